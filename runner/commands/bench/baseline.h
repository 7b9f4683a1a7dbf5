// Holding a benchmark to the JSON record of an earlier one.
#ifndef PTXRUN_COMMANDS_BENCH_BASELINE_H
#define PTXRUN_COMMANDS_BENCH_BASELINE_H

#include "commands/bench/state.h"

// Zeroed, there is none, and the calls below do nothing.
typedef struct Baseline {
    const char *path;
    double max_slowdown; // 0.05 for 5%
    json_t *record;
} Baseline;

// Refuses at once whatever shows without a device. The caller frees it either way.
bool baseline_read(const Bench *bench, Baseline *baseline, Error *error);
bool baseline_check_device(const Baseline *baseline, const DeviceInfo *device, Error *error);
// Gives each row its ratio. Fails with STATUS_INVALID for a missing row, else with STATUS_FAIL for
// a regression.
bool baseline_compare(const Baseline *baseline, Bench *bench, Error *error);
void baseline_free(Baseline *baseline);

#endif
