// The views of a finished benchmark.
#ifndef PTXRUN_COMMANDS_BENCH_VIEWS_H
#define PTXRUN_COMMANDS_BENCH_VIEWS_H

#include "commands/bench/state.h"

// Adds nothing where no combination has a time.
void bench_add_table(Report *report, const Bench *bench);
// What went wrong with each that has none.
void bench_add_failures(Report *report, const Bench *bench);

// Also the format of a baseline.
json_t *json_from_bench(const Bench *bench);

void bench_format_csv(const Bench *bench, Text *out);
void bench_format_plot(const Bench *bench, Text *out);

// The unit in which a time reads best.
typedef struct TimeUnit {
    const char *name;
    double seconds;
} TimeUnit;

TimeUnit time_unit(double seconds);

#endif
