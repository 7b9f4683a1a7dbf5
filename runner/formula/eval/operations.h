// The operations of the evaluator, which evaluator.c describes. Each leaves its result in `out`.
#ifndef PTXRUN_FORMULA_EVAL_OPERATIONS_H
#define PTXRUN_FORMULA_EVAL_OPERATIONS_H

#include "formula/eval/evaluator.h"

#define INTEGER_OVERFLOW_CAUSE                                                                     \
    "leaves the integers, -2**63 to 2**64 - 1; put it in u64(...) to wrap around, or make an "     \
    "operand real"

#define NO_TERMS_CAUSE "has no terms; its upper bound is left out, so it must be above the lower"

bool evaluate(Evaluator *evaluator, const Expr *expr, Lanes *out);

// Scratch blocks.
Lanes *evaluator_take(Evaluator *evaluator);
void evaluator_give_back(Evaluator *evaluator, Lanes *lanes);

// What evaluator_pin replaced.
typedef struct PinnedLane {
    const Lanes *outer_slots[MAX_SLOTS];
    Lanes *pinned[MAX_SLOTS];
    size_t count;
    const uint8_t *mask;
} PinnedLane;

// Narrows the block to one lane, as far as the slots that `expr` reads go, until evaluator_unpin.
void evaluator_pin(Evaluator *evaluator, const Expr *expr, size_t lane, PinnedLane *saved);
void evaluator_unpin(Evaluator *evaluator, const PinnedLane *saved);

// Looks at the deadline every so many calls.
bool evaluator_tick(Evaluator *evaluator);

// Whether an error in this lane is an error at all. `stored` is 1 for a uniform value.
static inline bool lane_counts(const Evaluator *evaluator, size_t lane, size_t stored)
{
    return stored == 1 || !evaluator->mask || evaluator->mask[lane];
}

// Fails with "'FORMULA' message", and the index of the element where that matters.
bool evaluator_refuse(Evaluator *evaluator, const Expr *expr, size_t lane, const char *format, ...)
    PRINTF_LIKE(4, 5);

// An operation on two constants, in more than 64 bits. False where it has no such result.
bool integer_fold(Operator op, Integer a, Integer b, Integer *result);
// `out` holds the left operand. Both operands may be overwritten.
bool integer_binary(Evaluator *evaluator, const Expr *expr, Lanes *out, Lanes *right);
void real_binary(Operator op, Lanes *out, Lanes *right, size_t count);
// `arguments[0]` takes the result.
void real_function(const RealFunction *function, Lanes *const *arguments, size_t count);

// `out` holds the operand.
bool convert_to_whole(Evaluator *evaluator, const Expr *expr, Lanes *out);
bool convert_cast(Evaluator *evaluator, const Expr *expr, Lanes *out);
bool convert_and_store(Evaluator *evaluator, const Expr *expr, Lanes *values, Store store, void *to,
                       size_t stride);

bool evaluate_random(Evaluator *evaluator, const Expr *expr, Lanes *out);
bool evaluate_reduction(Evaluator *evaluator, const Expr *expr, Lanes *out);
bool evaluate_subscript(Evaluator *evaluator, const Expr *expr, Lanes *out);
bool evaluate_load(Evaluator *evaluator, const Expr *expr, Lanes *out);
bool evaluate_address(Evaluator *evaluator, const Expr *expr, Lanes *out);

// For a formula that `is_wide`, whose result must be an ordinary number.
bool evaluate_wide(Evaluator *evaluator, const Expr *expr, Lanes *out);
// Evaluates any integer formula, and stores it as i128 or u128.
bool evaluate_and_store_wide(Evaluator *evaluator, const Expr *expr, Scalar scalar, void *to,
                             size_t stride);

// Keeps `out` where `keep` is 1, and takes `other` elsewhere.
void lanes_blend(Lanes *out, Lanes *other, NumberKind kind, const uint8_t *keep, size_t count);

#endif
