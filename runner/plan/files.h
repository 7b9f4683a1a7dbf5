// The files that a spec reads and writes, and the rule that keeps them from being lost: a file that
// something writes has no other use. The rule holds within one run, and among the cases of a suite.
#ifndef PTXRUN_PLAN_FILES_H
#define PTXRUN_PLAN_FILES_H

#include "base/map.h"
#include "plan/options.h"
#include "spec/spec.h"

typedef enum FileRole {
    ROLE_SPEC,
    ROLE_MODULE,
    ROLE_SOURCE, // a header, or another file that belongs to a module or a [host] function
    ROLE_INPUT,
    ROLE_REFERENCE, // equals = file(...)
    ROLE_GOLDEN,    // equals = golden(...)
    ROLE_OUTPUT,
    ROLE_SAVE,
    ROLE_REPORT, // of a command, such as JUnit's
} FileRole;

typedef struct FileUse {
    FileRole role;
    bool is_written;
    const char *path; // as seen from the working directory
    Location where;   // in the spec; NOWHERE for a flag
    const char *user; // for messages: the flag, or the case in a suite; may be NULL
} FileUse;

typedef LIST(FileUse) FileUses;

// Lists the files of one combination of a spec from its text alone, so nothing is compiled. What
// cannot be worked out is left out, for planning to report. Where the count of a [repeat] is not
// known beforehand, its rounds are followed for as long as their files exist.
void files_list(const Spec *spec, const RunOptions *options, Arena *arena, FileUses *uses);

// Adds what only planning shows to be read: the files that the modules and the [host] functions
// were made from, and a file behind standard input.
struct Plan;
void files_list_indirect(struct Plan *plan, FileUses *uses);

// The uses so far of each file, by whatever path or link. Zeroed, it is empty.
typedef struct FileLedger {
    Arena arena;
    Map by_identity;
} FileLedger;

// Refuses a use that would replace a file which has another use, or whose file another would
// replace, and a file that cannot be written. Expectations may share a golden file. The strings of
// `use` must outlive the ledger.
bool ledger_add(FileLedger *ledger, const FileUse *use, Error *error);
// The first use of a file, and how many it has; NULL where it has none.
const FileUse *ledger_find(FileLedger *ledger, const char *path, size_t *count);
void ledger_free(FileLedger *ledger);

// Takes the format off the FILE:FORMAT of --save. `*format` is NULL where there is none.
const char *save_path(Arena *arena, const char *value, const char **format);

#endif
