// Evaluates formulas a block of elements at a time.
#ifndef PTXRUN_FORMULA_EVAL_EVALUATOR_H
#define PTXRUN_FORMULA_EVAL_EVALUATOR_H

#include "base/clock.h"
#include "base/map.h"
#include "formula/eval/lanes.h"

// What formulas see of a run. While planning, all but the deadline is zero.
typedef struct Environment {
    Deadline deadline;
    const uint64_t *counters;  // by depth of [repeat]
    const uint64_t *addresses; // by Array.index
    // `size` bytes of an array from `offset`, valid until the next fetch; NULL on failure.
    const void *(*fetch)(void *context, const Array *array, bool is_old, uint64_t offset,
                         uint64_t size, Error *error);
    void *context;
} Environment;

// Belongs to one thread. It remembers sums, so it must not outlive a write to the arrays that its
// formulas read. Start with `Evaluator evaluator = {.environment = ...};`.
typedef struct Evaluator {
    Environment environment;
    Arena arena;
    Lanes *free_lanes;
    struct Memo *memos; // a list, with one for each sum
    Map memos_by_id;
    const Lanes *slots[MAX_SLOTS];
    size_t count;        // of lanes in use
    const uint8_t *mask; // 1 for the lanes that count; NULL for all. At least one always does.
    unsigned ticks;      // since the deadline was looked at
    Error *error;
} Evaluator;

void evaluator_free(Evaluator *evaluator);

// A formula that needs no index.
bool evaluate_number(Evaluator *evaluator, const Expr *expr, Number *number, Error *error);

// Elements `first` to `first + count` of an array, of which `selected` (if not NULL) picks some.
typedef struct Span {
    const Shape *shape;
    uint64_t first;
    size_t count;
    const uint8_t *selected;
} Span;

// Sets `truth[k]` to 1 where element k is selected and the formula is not zero, else to 0.
bool evaluate_condition(Evaluator *evaluator, const Expr *expr, Span span, uint8_t *truth,
                        Error *error);

// How a formula's values are stored.
typedef struct Store {
    Scalar scalar;
    bool either_sign;  // PTX's .uN stands for signed types too
    bool may_overflow; // an expected real may round to infinity
} Store;

// Stores the formula's value for element k at `to + k*stride`, refusing one that does not fit.
// What is stored for an element that is not selected is arbitrary.
bool evaluate_into(Evaluator *evaluator, const Expr *expr, Span span, Store store, void *to,
                   size_t stride, Error *error);

#endif
