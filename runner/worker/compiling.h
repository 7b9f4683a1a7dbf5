// Compiling a spec's modules ahead of its run, into the caches of ptxrun and of the driver.
#ifndef PTXRUN_WORKER_COMPILING_H
#define PTXRUN_WORKER_COMPILING_H

#include "worker/perform.h"

// Does a JOB_COMPILE. It fails only where a module does; other mistakes are left for the run.
void compile_ahead(const Job *job, Workbench *workbench, JobResult *result);

#endif
