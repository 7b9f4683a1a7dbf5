// Doing jobs in this process.
#ifndef PTXRUN_WORKER_PERFORM_H
#define PTXRUN_WORKER_PERFORM_H

#include "worker/job.h"

// What a process keeps from one job to the next.
typedef struct Workbench {
    Backends *backends;
    ProgramCache *programs;
} Workbench;

// Opens no device yet.
Workbench workbench_create(void);
void workbench_free(Workbench *workbench);

typedef struct JobListener {
    void *context;
    // A stretch of work begins, for which the job's time limit holds. May be NULL.
    void (*started)(void *context, const Job *job);
    // How many of the unfinished jobs are done, in all.
    void (*advanced)(void *context, double jobs);
    void (*finished)(void *context, JobResult *result);
} JobListener;

// Does one job, or several of kind JOB_TIME. Returns false if the process can do nothing more, as
// after a GPU fault. The last result then says so, and some jobs may have none.
bool jobs_perform(const Jobs *jobs, Workbench *workbench, const JobListener *listener);

#endif
