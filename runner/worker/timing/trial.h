// One combination, set up on the device and giving samples. A sample is one pass through the spec's
// steps, so each launch meets the data that it would meet in a plain run; or the mean of several
// passes, if a launch is too short for one timing.
#ifndef PTXRUN_WORKER_TIMING_TRIAL_H
#define PTXRUN_WORKER_TIMING_TRIAL_H

#include "run/session.h"
#include "worker/timing/measurement.h"
#include "worker/timing/snapshot.h"

// Starts zeroed but for its first two members, and must not move.
typedef struct Trial {
    RunOptions run;
    TimingOptions options;

    Arena arena;
    Session session;
    Snapshot snapshot;
    uint64_t bytes;             // of device memory
    struct Timeline *timelines; // by step
    struct Timeline *whole;     // the sum of all steps
    Total total;
    size_t passes; // in a sample
    bool has_samples;
} Trial;

// Plans it, and so learns its `bytes`. `trial_close` follows either way. These five record a
// failure in `result`, which must outlive the trial.
bool trial_plan(Trial *trial, const Spec *spec, Backends *backends, Result *result);
// Sets it up and warms it. Alone on the device, it makes do with less memory if it must.
bool trial_start(Trial *trial, bool is_alone);
// One pass that does not count. Those before the first sample settle how many make a sample.
bool trial_warm(Trial *trial);
bool trial_sample(Trial *trial);
// After the last sample: holds the very code that was timed to the spec's expectations once more.
bool trial_verify(Trial *trial);

// Whether every median is known well.
bool trial_is_tight(Trial *trial);
// What `timings` gets lasts as long as the trial.
void trial_summarize(Trial *trial, Timings *timings);
void trial_close(Trial *trial);

#endif
