// What --counts and --trace found, as a Result holds it.
#ifndef PTXRUN_RUN_OBSERVED_H
#define PTXRUN_RUN_OBSERVED_H

#include "device/profile.h"
#include "device/watch.h"

typedef struct LineCounts {
    Location where;
    Counts counts;
    Waste wastes[TRAFFIC_KINDS]; // the worst request of each kind
} LineCounts;

// One [launch], over all its runs.
typedef struct CountedLaunch {
    const char *label;
    Location where;
    const char *ptx_path; // beside which the sources may lie
    uint64_t runs;
    Counts total;
    LIST(LineCounts) lines; // the worst first
} CountedLaunch;

typedef struct TracedStep {
    TraceStep step;
    const char *launch; // "step#3", where this is the first step shown of that run; else NULL
    const char *ptx_path;
} TracedStep;

typedef struct TracedThread {
    FaultSite thread;    // only the block and the thread
    const char *element; // that it was chosen for; may be NULL
    LIST(TracedStep) steps;
    size_t head;       // how many of them come before those left out
    uint64_t left_out; // steps
} TracedThread;

typedef struct Observed {
    bool has_counts;
    Counts total;
    LIST(CountedLaunch) launches;
    TracedThread *trace; // NULL for none
} Observed;

// Sums a profile by source line, in `arena`.
void counted_launch_add_lines(CountedLaunch *launch, const Profile *profile, Arena *arena);

// Appends what is wrong with the request: "tile: lanes are 128 bytes (32 elements) apart, ...".
void waste_describe(const Waste *waste, Text *out);

#endif
