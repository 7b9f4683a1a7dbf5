// Jobs run in worker processes, because a GPU fault kills its process for good. A fault, crash or
// hang costs one job: the worker is replaced and the rest still run.
#ifndef PTXRUN_WORKER_POOL_H
#define PTXRUN_WORKER_POOL_H

#include "worker/job.h"

typedef struct PoolOptions {
    unsigned workers; // 0: one for each GPU, or for each core on the CPU device
    DeviceChoice device;
    bool in_process; // no workers, for a profiler; so a fault ends all
    bool is_cold;    // start new workers even under `ptxrun warm`
    // Hears what opening the device had to say, and of workers that could not start. May be NULL.
    Notes *notes;
} PoolOptions;

typedef struct JobQueue {
    size_t count;
    void *context;
    // Fills in a zeroed job. Its spec must stay as it is for as long as the pool lives.
    void (*describe)(void *context, size_t number, Job *job);
    // As each job ends, and with its interim results; they start in order. Returns false to stop
    // them all.
    bool (*finished)(void *context, JobResult *result);
    // For JOB_TIME: how many jobs go to a worker together, and who hears of their progress.
    size_t group;
    void (*advanced)(void *context, double jobs);
} JobQueue;

typedef struct Pool Pool;

// Workers start when there are jobs for them, and stay until the pool is freed.
Pool *pool_create(const PoolOptions *options);
void pool_free(Pool *pool);

// Starts the first worker ahead of its jobs, so that it opens its device meanwhile.
void pool_start(Pool *pool);

// Fails only where jobs are left and no worker can open its device. An interrupt (backstop.h) ends
// it early, once the jobs under way have said where they were.
bool pool_run(Pool *pool, const JobQueue *queue, Error *error);

// The device of the first worker to open one. If there is none yet, it starts the workers for so
// many `jobs` to come. NULL on an error or interrupt.
const DeviceInfo *pool_device(Pool *pool, size_t jobs, Error *error);

#endif
