// What a benchmark has found so far. The table, the JSON, the CSV and the plot are views of it.
#ifndef PTXRUN_COMMANDS_BENCH_STATE_H
#define PTXRUN_COMMANDS_BENCH_STATE_H

#include "commands/bench/bench.h"
#include "plan/cases.h"
#include "report/json.h"

typedef struct Row Row;

// A row's time over that of the fastest of its rivals, which may be the row itself.
typedef struct Standing {
    const Row *fastest; // NULL without rivals
    Ratio ratio;
} Standing;

typedef struct Combination {
    const Case *sweep;
    Status status;
    const char *findings; // the report of what went wrong
    json_t *error;
    double batch;   // the combinations of one batch took turns
    LIST(Row) rows; // if it passed
} Combination;

struct Row {
    const Combination *combination;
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
    DeviceInfo device;
    unsigned batches;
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
