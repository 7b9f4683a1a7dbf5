// A GPU tells only that a kernel faulted, and is then lost to the process. To learn where, the spec
// is run again under --check in a fresh one, which prints and writes nothing.
#ifndef PTXRUN_CLI_EXPLAIN_H
#define PTXRUN_CLI_EXPLAIN_H

#include "cli/cli.h"

bool explain_is_wanted(const Arguments *arguments, const Result *result);
// Puts the rerun's faults in place of those that the result could not place, or adds a note on why
// not. `time_limit` is that of the whole run, or 0.
void explain_faults(const Arguments *arguments, const Spec *spec, double time_limit,
                    Result *result);

// Whether this process is such a rerun, and if so, all that it has to do.
bool explain_is_rerun(void);
Status explain_rerun(const Arguments *arguments);

#endif
