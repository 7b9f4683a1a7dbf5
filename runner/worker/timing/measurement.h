// What a benchmark asks for, and what it gets, for one combination.
#ifndef PTXRUN_WORKER_TIMING_MEASUREMENT_H
#define PTXRUN_WORKER_TIMING_MEASUREMENT_H

#include "device/device.h"
#include "worker/timing/statistics.h"

typedef struct TimingOptions {
    bool hot;
    bool profile;
    unsigned samples; // 0: until the medians are known well
    double max_time;  // seconds of sampling for each combination; 0 is the default
} TimingOptions;

// Of one [launch]. Where it runs several times in the spec, these are means, and the shape and the
// usage are those of the first time.
typedef struct Measurement {
    size_t step; // tells the [launch], in every combination alike
    const char *label;
    const char *kernel;
    const char *arguments; // its integer parameters, which are mostly sizes: "1024, 16"
    Summary time;
    size_t throttled;  // samples
    uint64_t launches; // in a sample
    double bytes;
    double flops;
    Dim3 grid;
    Dim3 block;
    uint64_t shared; // static and dynamic
    KernelUsage usage;
    LaunchCounts counts;
} Measurement;

// Of all the launches in one pass through the spec.
typedef struct Total {
    Summary time;
    uint64_t launches;
    double bytes;
    double flops;
    uint64_t buffer_bytes;
} Total;

typedef struct Timings {
    Total total;
    LIST(Measurement) launches;
    // When the batch began to be sampled. Combinations with the same value took turns.
    double batch;
} Timings;

#endif
