// Without checks, a GPU tells only that a kernel faulted, and is then lost to the process. To learn
// where, the spec is run again with checks in a fresh one, which prints and writes nothing.
#ifndef PTXRUN_WORKER_RERUN_H
#define PTXRUN_WORKER_RERUN_H

#include "worker/job.h"

// If `result` has such a fault and the job wants it explained, puts the rerun's faults in its
// place, or adds a note on why not. The rerun gets what is left of the job's time limit.
void rerun_explain_fault(const Job *job, Backends *backends, Result *result);

#endif
