// A suite's cases and what became of them. The console, JSON and JUnit reports are views of it.
#ifndef PTXRUN_COMMANDS_TEST_STATE_H
#define PTXRUN_COMMANDS_TEST_STATE_H

#include "commands/test/discover.h"
#include "commands/test/suite.h"
#include "plan/files.h"
#include "report/json.h"
#include "worker/job.h"

// Of a case's printed text, for the console and JUnit. The JSON record has all of it.
enum { KEPT_PRINTED = 64 << 10 };

// Zeroed, the case has not run.
typedef struct Outcome {
    bool done;
    Status status;
    double seconds;
    const char *device; // its id; NULL if the case reached none
    const char *kind;   // these three are its error's, where it has one
    const char *message;
    Location where;
    const char *report;  // notes and findings, as printable text
    const char *printed; // the end of what the kernels printed, if a report will show it
    const char *checks;  // what it was checked for, in words; NULL unless it launched and passed
    LIST(Note) warnings;
    bool skip_refused; // it failed for --no-skip
    json_t *record;    // kept under --json only
} Outcome;

typedef struct SuiteCase {
    const char *path;
    const Spec *spec; // its path and text alone
    const char *name; // "specs/matmul.ini[n=64,tile=8]"
    Assignments swept;
    Assignments defines; // those of the command line that the spec knows, and the swept ones
    double timeout;      // in force
    bool unreadable;     // its spec could not be expanded, so it failed without a run
    FileUses files;
    Strings settled_goldens; // see RunOptions
    uint64_t hash;           // for shards
    Outcome outcome;
} SuiteCase;

typedef struct Tally {
    size_t passed;
    size_t failed;
    size_t skipped;
    size_t not_run;
} Tally;

typedef struct Suite {
    Arena arena;
    const SuiteOptions *options;
    RunOptions run; // for every case
    LIST(SuiteCase) cases;
    json_t *devices; // those used, by id
    json_t *updated; // the files that --update wrote, as keys
    double seconds;
    bool cut_short;
    Error why_cut_short;
    const char *interrupted; // where the cases under way were then, and what they had printed
} Suite;

static inline bool case_failed(const SuiteCase *test)
{
    const Outcome *outcome = &test->outcome;
    return outcome->done && outcome->status != STATUS_PASS && outcome->status != STATUS_SKIP;
}

Tally suite_tally(const Suite *suite);

// Fills `suite->cases` with those that the options select, in the order of the report. Refuses a
// suite that would write over a file which has another use, or cannot write one.
bool suite_collect(Suite *suite, const SpecFiles *files, Error *error);

// Under --strict, the first warning that concerns no single case, which fails the suite; else NULL.
const Note *suite_fatal_warning(const Suite *suite);

// What the reports need of a result. Also notes the device used and the files updated.
Outcome outcome_of(Suite *suite, const SuiteCase *test, Result *result);

// The shell command that runs the case alone.
void case_format_rerun(const SuiteCase *test, const SuiteOptions *options, Text *out);

#endif
