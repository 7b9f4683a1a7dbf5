// The results of a sweep on disk, as they come, so that `--resume` can go on after Ctrl-C or a
// kill.
//
// A journal is a file in the user's cache, one for each spec, device and set of flags. It is only
// appended to, and each record has a checksum, so one that a kill has torn is dropped alone. A
// record holds a combination's label, its JobResult as on the wire, and a digest of all that the
// result depends on. The digest includes the executable, so no other version ever decodes a result.
#ifndef PTXRUN_COMMANDS_BENCH_JOURNAL_H
#define PTXRUN_COMMANDS_BENCH_JOURNAL_H

#include "commands/bench/state.h"
#include "worker/job.h"

typedef struct Journal Journal;

// Never NULL: where no file can be kept, a note says so. Without --resume, the results of a run
// that was finished are forgotten.
Journal *journal_open(const Bench *bench);
void journal_close(Journal *journal, bool is_finished);

// Whether there is a result for it, current or not.
bool journal_has(const Journal *journal, const Combination *combination);
// Fills in a zeroed `result`, if the stored one still holds.
bool journal_get(const Journal *journal, const Combination *combination, JobResult *result);
// Does nothing for a combination without a `code_digest`.
void journal_put(Journal *journal, const Combination *combination, JobResult *result);

#endif
