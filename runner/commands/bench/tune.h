// The course of a benchmark: which combinations are tried, and which are then measured again.
#ifndef PTXRUN_COMMANDS_BENCH_TUNE_H
#define PTXRUN_COMMANDS_BENCH_TUNE_H

#include "commands/bench/baseline.h"

// Fills `bench->combinations` with those that were tried, in the order of the sweep. Fails where
// there is no device, or not the baseline's, or nothing was tried.
bool bench_tune(Bench *bench, const Baseline *baseline, Error *error);

#endif
