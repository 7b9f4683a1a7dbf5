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

typedef struct Combination Combination;

// The same for a combination's total. Its rivals, its contest, are those that passed and state the
// same work.
typedef struct TotalStanding {
    const Combination *fastest;
    Ratio ratio;
} TotalStanding;

struct Combination {
    const Case *sweep;
    uint64_t code_digest; // see JobResult
    bool is_tried;
    bool is_confirmed;   // its time is from a second measurement, among the leaders
    bool is_passed_over; // it was not measured again in time, so it ranks below those that were
    Status status;
    const char *findings; // the report of what went wrong
    json_t *error;
    double batch;   // the combinations of one batch took turns
    LIST(Row) rows; // if it passed
    Total total;
    TotalStanding standing;
    const Combination *sorts_with; // the fastest of its contest, even of one; NULL after a failure
};

typedef LIST(Combination *) Combinations;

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
    double start;
    Cases cases;               // all that the sweep has
    Combinations combinations; // those that were tried, in the same order
    Combinations ranking;      // the same, in the order of the report
    size_t resumed;            // how many results come from an earlier run
    DeviceInfo device;
    bool lacked_room;        // so some that should have taken turns did not
    bool is_cut_short;       // and `error` says why
    const char *interrupted; // where the work was then
    Status status;
    Error error; // why, unless the status is STATUS_PASS
} Bench;

#define EACH_OF(combination, list)                                                                 \
    for (Combination **at_ = (list).items, *(combination) = NULL;                                  \
         at_ && at_ < (list).items + (list).count && ((combination) = *at_); at_++)
#define EACH_COMBINATION(combination, bench) EACH_OF(combination, (bench)->combinations)
#define EACH_RANKED(combination, bench) EACH_OF(combination, (bench)->ranking)

#define EACH_ROW(row, combination)                                                                 \
    for (Row * (row) = (combination)->rows.items;                                                  \
         (row) && (row) < (combination)->rows.items + (combination)->rows.count; (row)++)

// "cold", "hot" or "profile".
const char *bench_mode(const BenchOptions *options);
// "saxpy" or "saxpy [n=64]", in the arena.
const char *row_name(Arena *arena, const char *label, const char *combination);

bool bench_has_times(const Bench *bench);
// The swept vars, with the values of some combination.
const Assignments *bench_swept(const Bench *bench);
// The flops that it states in all, or else the bytes; 0 for neither.
double combination_work(const Combination *combination);
// Whether it is to be named as the fastest of its contest.
bool combination_has_won(const Combination *combination);

// Fills in the ranking and the standings of the totals. Contests come by their best time, each with
// its fastest first, and failures last.
void bench_sort(Bench *bench);
// The same, and the standings of every row.
void bench_rank(Bench *bench);

#endif
