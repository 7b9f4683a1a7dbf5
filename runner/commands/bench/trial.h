// One combination, set up on the device and giving samples. A sample is one pass through the spec's
// steps, so each launch meets the data that it would meet in a plain run; or the mean of several
// passes, if a launch is too short for one timing.
#ifndef PTXRUN_COMMANDS_BENCH_TRIAL_H
#define PTXRUN_COMMANDS_BENCH_TRIAL_H

#include "commands/bench/snapshot.h"
#include "commands/bench/state.h"
#include "run/session.h"
#include "worker/pool.h"

typedef struct Trial {
    Arena arena;
    const Bench *bench;
    Combination *combination;
    RunOptions run;
    Result result;
    Session session;
    Snapshot snapshot;
    uint64_t bytes;             // of device memory
    struct Timeline *timelines; // by step
    size_t passes;              // in a sample
    bool has_samples;
} Trial;

// How the combination is run, for its check as for its trial.
RunOptions trial_options(const Bench *bench, const Combination *combination,
                         const Workbench *workbench);

// Plans it, and so learns its `bytes`. `trial_free` follows either way. These four record a
// failure in the trial's result.
bool trial_plan(Trial **trial, const Bench *bench, Combination *combination, Workbench *workbench);
// Sets it up and warms it. Alone on the device, it makes do with less memory if it must.
bool trial_start(Trial *trial, bool is_alone);
// One pass that does not count. Those before the first sample settle how many make a sample.
bool trial_warm(Trial *trial);
bool trial_sample(Trial *trial);

// Whether every median is known well.
bool trial_is_tight(Trial *trial);
// Appends a row for each launch.
void trial_report(Trial *trial, Text *news);
void trial_free(Trial *trial);

#endif
