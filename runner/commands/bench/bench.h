// `ptxrun bench`: the combinations of a sweep are checked and timed, and the fastest is named.
#ifndef PTXRUN_COMMANDS_BENCH_BENCH_H
#define PTXRUN_COMMANDS_BENCH_BENCH_H

#include "report/text.h"
#include "run/run.h"
#include "worker/timing/measurement.h"

// Either limit is 0 where there is none.
typedef struct Budget {
    unsigned count; // of combinations
    double seconds;
} Budget;

typedef struct BenchOptions {
    Assignments sweeps;
    TimingOptions timing;
    Budget budget;
    uint64_t seed; // of the search
    bool resume;
    const char *csv;
    const char *plot;
    const char *baseline;
    const char *max_slowdown; // as typed

    RunOptions run;
    DeviceChoice device;
    Notes *notes;
    bool json;
} BenchOptions;

// Times the spec and prints the report. Fails, having printed nothing, only where it could not
// begin; later trouble is in the report and in `*status`.
bool bench_run(const Spec *spec, const BenchOptions *options, Status *status, Error *error);

#endif
