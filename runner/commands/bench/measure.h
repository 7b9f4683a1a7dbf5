// Checks and times the combinations of a benchmark, in a worker process.
#ifndef PTXRUN_COMMANDS_BENCH_MEASURE_H
#define PTXRUN_COMMANDS_BENCH_MEASURE_H

#include "commands/bench/baseline.h"

// Gives each combination its status, and its rows if it passed. Fails where there is no device, or
// not the baseline's.
bool bench_measure(Bench *bench, const Baseline *baseline, Error *error);

#endif
