// Numbered jobs run in worker processes, because a GPU fault kills its process for good. A fault,
// crash or hang costs one job: the worker is replaced and the rest still run.
//
// Workers are forks, so they see whatever the caller had built. The caller must not have opened
// the driver, and must have no other thread.
#ifndef PTXRUN_WORKER_POOL_H
#define PTXRUN_WORKER_POOL_H

#include "run/run.h"

// What a worker keeps from one job to the next.
typedef struct Workbench {
    Backends *backends;
    ProgramCache *programs;
} Workbench;

typedef struct JobOutcome {
    const Text *reply;  // NULL if the worker died or overran
    const Error *error; // ... and then this says which, without a location
    double seconds;
} JobOutcome;

typedef struct Pool {
    size_t job_count;
    unsigned workers; // 0: one for each GPU, or for each core on the CPU device
    DeviceChoice device;
    // Its listener hears, in the first worker, what opening the device had to say, and in the
    // caller of workers that could not start. May be NULL.
    Notes *notes;
    void *context;

    // In a worker, whose standard output leads nowhere. Fills `reply` with any bytes. Returns false
    // if the process can run nothing more, as after Result.device_lost.
    bool (*work)(void *context, size_t job, Workbench *bench, Text *reply);
    // Seconds that the job may take, or 0 for ever. The job should keep this limit itself; a worker
    // that is still silent a little later is killed.
    double (*time_limit)(void *context, size_t job);
    // In the caller, as each job ends. Jobs start in order. Returns false to stop them all.
    bool (*finished)(void *context, size_t job, const JobOutcome *outcome);
} Pool;

// No worker outlives the call. SIGINT, SIGTERM or SIGHUP ends it early, and is left in
// `*stop_signal` (else 0) for the caller to report what finished and then pass to process_die_of.
// A worker opens its device before it takes a job, so that no time limit pays for it. The call
// fails only where jobs are left and no worker can get that far.
bool pool_run(const Pool *pool, int *stop_signal, Error *error);

#endif
