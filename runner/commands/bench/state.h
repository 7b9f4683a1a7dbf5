// What a benchmark has found so far. The worker that measures and the process that reports each
// hold a copy, and news.h keeps the two alike.
#ifndef PTXRUN_COMMANDS_BENCH_STATE_H
#define PTXRUN_COMMANDS_BENCH_STATE_H

#include "commands/bench/bench.h"
#include "commands/bench/statistics.h"
#include "plan/cases.h"
#include "report/json.h"

// Of one [launch]. Where it runs several times in the spec, these are means, and the shape and the
// usage are those of the first time.
typedef struct Measurement {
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

typedef struct Row Row;

// A row's time over that of the fastest of its rivals, which may be the row itself.
typedef struct Standing {
    const Row *fastest; // NULL without rivals
    Ratio ratio;
} Standing;

typedef enum Phase { PHASE_UNCHECKED, PHASE_CHECKED, PHASE_SETTLED } Phase;

typedef struct Combination {
    const Case *sweep;
    Phase phase;
    Status status;
    const char *findings; // the report of what went wrong
    json_t *error;
    unsigned batch; // the combinations of one batch took turns
    LIST(Row) rows; // if it is settled and passed
} Combination;

struct Row {
    const Combination *combination;
    size_t step; // tells the [launch], in every combination alike
    const char *label;
    const char *kernel;
    Measurement measured;
    Standing among_launches;
    Standing among_combinations;
    bool has_baseline;
    bool regressed;
    Ratio to_baseline;
};

typedef struct Bench {
    Arena arena;
    const Spec *spec;
    const BenchOptions *options;
    LIST(Combination) combinations;
    bool has_device;
    DeviceInfo device;
    unsigned batches;
    double batch_progress; // in combinations
    Status status;
    Error error; // why, unless the status is STATUS_PASS
} Bench;

#define EACH_COMBINATION(combination, bench)                                                       \
    for (Combination * (combination) = (bench)->combinations.items;                                \
         (combination) < (bench)->combinations.items + (bench)->combinations.count;                \
         (combination)++)

#define EACH_ROW(row, combination)                                                                 \
    for (Row * (row) = (combination)->rows.items;                                                  \
         (row) && (row) < (combination)->rows.items + (combination)->rows.count; (row)++)

// "cold", "hot" or "profile".
const char *bench_mode(const BenchOptions *options);
// "saxpy" or "saxpy [n=64]", in the arena.
const char *row_name(Arena *arena, const char *label, const char *combination);

bool bench_has_times(const Bench *bench);
// Fills in the standings of every row.
void bench_rank(Bench *bench);

#endif
