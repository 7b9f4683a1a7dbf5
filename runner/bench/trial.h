// One combination, set up on the device and giving samples. A sample is one pass through the spec's
// steps, so each launch meets the data that it would meet in a plain run.
#ifndef PTXRUN_BENCH_TRIAL_H
#define PTXRUN_BENCH_TRIAL_H

#include "bench/snapshot.h"
#include "bench/state.h"
#include "run/session.h"
#include "suite/pool.h"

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
} Trial;

// How the combination is run, for its check as for its trial.
RunOptions trial_options(const Bench *bench, const Combination *combination,
                         const Workbench *workbench);

// Plans it, and so learns its `bytes`. `trial_free` follows either way. These three record a
// failure in the trial's result.
bool trial_plan(Trial **trial, const Bench *bench, Combination *combination, Workbench *workbench);
// Sets it up and warms it. Alone on the device, it makes do with less memory if it must.
bool trial_start(Trial *trial, bool is_alone);
bool trial_sample(Trial *trial, bool is_kept);

// Whether every median is known well.
bool trial_is_tight(Trial *trial);
// Appends a row for each launch.
void trial_report(Trial *trial, Text *news);
void trial_free(Trial *trial);

#endif
