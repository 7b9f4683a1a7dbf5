// The worker's side of a benchmark. It goes in short steps, so that the parent can show progress,
// and so that the worker's successor can go on after a fault.
#ifndef PTXRUN_COMMANDS_BENCH_SAMPLER_H
#define PTXRUN_COMMANDS_BENCH_SAMPLER_H

#include "commands/bench/state.h"
#include "worker/pool.h"

typedef struct Sampler Sampler;

// `*at_work` always tells which combination is running: the one to blame if the process dies.
Sampler *sampler_create(Bench *bench, volatile size_t *at_work);

// Checks one combination, sets one up, or samples for a moment, and appends the outcome to `news`.
// Returns false if the device is lost.
bool sampler_step(Sampler *sampler, Workbench *workbench, Text *news);

// Seconds after which a step must have hung.
double sampler_step_limit(const Bench *bench);

// Gives back what it holds on the device. The sampler itself is released with free().
void sampler_stop(Sampler *sampler);

#endif
