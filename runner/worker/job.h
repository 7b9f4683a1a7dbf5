// A piece of work and what came of it. Both are complete in themselves, so they can pass between
// processes that share nothing but the executable.
#ifndef PTXRUN_WORKER_JOB_H
#define PTXRUN_WORKER_JOB_H

#include "run/run.h"
#include "worker/timing/measurement.h"
#include "worker/wire.h"

typedef enum JobKind {
    JOB_OPEN_DEVICE, // a worker's first job, so that no other's time limit pays for it
    JOB_COMPILE,     // compile its modules into the caches, without opening a device
    JOB_RUN,         // run the spec once
    JOB_TIME,        // time its launches, in turns with the jobs that were sent along with it
} JobKind;

typedef struct Job {
    JobKind kind;
    const Spec *spec; // only its path and text are sent
    RunOptions run;   // `echo` and `programs` are not sent
    bool explains_faults;
    size_t most_printed; // of the kernels' text only about so many last bytes are kept; 0 is all
    TimingOptions timing;
    DeviceInfo compiles_for; // of JOB_COMPILE
    int caching_gpu;         // ... and the GPU whose driver shall compile them too, or -1

    // The pool fills in the rest.
    size_t number;
    DeviceChoice device;
    unsigned worker;  // which of the pool's, for spreading them over the GPUs
    unsigned threads; // its share of the cores
} Job;

typedef LIST(Job) Jobs;

// Starts zeroed. Release with result_free(&result->run).
typedef struct JobResult {
    size_t number; // the job's
    Result run;    // its `values`, `plan` and `observed` are not sent
    bool is_interrupted;
    bool is_interim; // of JOB_TIME: the samples so far, which a later result replaces
    bool ends_worker;
    uint64_t code_digest; // of JOB_COMPILE: of the modules as compiled; 0 if one failed
    unsigned gpu_count;   // of JOB_OPEN_DEVICE
    Timings timings;      // of JOB_TIME
} JobResult;

void wire_job(Wire *wire, Job *job);
// A wire that reads must do so into `result->run.arena`.
void wire_job_result(Wire *wire, JobResult *result);

// Makes `error` the outcome, at the job's spec unless it has a place.
void job_fail(const Job *job, const Error *error, JobResult *result);

#endif
