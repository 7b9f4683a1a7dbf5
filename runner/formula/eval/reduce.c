// sum, minof and maxof. The lanes hold either many elements at one term, or many terms of one
// element. Terms are combined in the same order both ways, so the result does not depend on which.
#include <math.h>
#include <string.h>

#include "formula/eval/operations.h"

// With fewer elements than this in a block, a long sum is better spread over the lanes itself.
enum { FEW_ELEMENTS = 32 };

typedef struct Reduction {
    Evaluator *evaluator;
    const Expr *expr;
    Lanes *from;
    Lanes *to;
    Lanes *variable;
    Lanes *terms;
} Reduction;

static void set_number(Lanes *lanes, Number number)
{
    if (number.kind == NUMBER_REAL)
        lanes_set_real(lanes, number.real);
    else
        lanes_set_integer(lanes, number.integer);
}

static Number identity(const Expr *expr)
{
    if (expr->op == OP_ADD)
        return (Number){.kind = expr->gives};
    if (expr->op == OP_MIN)
        return (Number){expr->gives, INTEGER_HIGHEST, INFINITY};
    return (Number){expr->gives, INTEGER_LOWEST, -INFINITY};
}

// Combines the terms into `totals`, lane by lane.
static bool accumulate(const Reduction *reduction, Lanes *totals, Lanes *terms)
{
    if (reduction->expr->gives != NUMBER_REAL)
        return integer_binary(reduction->evaluator, reduction->expr, totals, terms);
    real_binary(reduction->expr->op, totals, terms, reduction->evaluator->count);
    return true;
}

static Integer term_count(const Reduction *reduction, size_t lane)
{
    return lanes_integer(reduction->to, lane) - lanes_integer(reduction->from, lane);
}

// Sets the variable for term `step` of each element, and marks the elements that have that term.
__attribute__((noinline)) static bool select_step(const Reduction *reduction, Integer step,
                                                  uint8_t *mask)
{
    const Evaluator *evaluator = reduction->evaluator;
    Integer values[LANE_COUNT];
    for (size_t k = 0; k < evaluator->count; k++) {
        mask[k] = step < term_count(reduction, k) && lane_counts(evaluator, k, evaluator->count);
        values[k] = lanes_integer(reduction->from, k) + (mask[k] ? step : 0);
    }
    if (reduction->from->form == LANES_UNIFORM)
        lanes_set_integer(reduction->variable, reduction->from->low + step);
    else
        lanes_set_integers(reduction->variable, values, evaluator->count);
    return memchr(mask, 1, evaluator->count) != NULL;
}

// Every element has the same terms.
static bool reduce_even_ranges(const Reduction *reduction, Lanes *totals)
{
    Evaluator *evaluator = reduction->evaluator;
    for (Integer t = reduction->from->low; t < reduction->to->low; t++) {
        lanes_set_integer(reduction->variable, t);
        if (!evaluator_tick(evaluator) ||
            !evaluate(evaluator, reduction->expr->operands[2], reduction->terms) ||
            !accumulate(reduction, totals, reduction->terms))
            return false;
    }
    return true;
}

static bool reduce_ragged_ranges(const Reduction *reduction, Lanes *totals)
{
    Evaluator *evaluator = reduction->evaluator;
    const Expr *expr = reduction->expr;
    const uint8_t *outer = evaluator->mask;
    Lanes *idle = evaluator_take(evaluator);
    uint8_t mask[LANE_COUNT];
    bool ok = true;
    for (Integer step = 0; ok && select_step(reduction, step, mask); step++) {
        evaluator->mask = mask;
        ok = evaluator_tick(evaluator) && evaluate(evaluator, expr->operands[2], reduction->terms);
        if (ok) {
            set_number(idle, identity(expr));
            lanes_blend(reduction->terms, idle, expr->gives, mask, evaluator->count);
            ok = accumulate(reduction, totals, reduction->terms);
        }
        evaluator->mask = outer;
    }
    evaluator_give_back(evaluator, idle);
    return ok;
}

static void fold_reals(Operator op, const Lanes *terms, size_t count, double *total)
{
    for (size_t k = 0; k < count; k++) {
        double term = lanes_real(terms, k);
        if (op == OP_ADD)
            *total += term;
        else if (!isnan(*total) && !(op == OP_MIN ? *total < term : *total > term))
            *total = term;
    }
}

static bool fold_integers(const Reduction *reduction, size_t count, Integer *total)
{
    const Expr *expr = reduction->expr;
    for (size_t k = 0; k < count; k++) {
        Integer term = lanes_integer(reduction->terms, k);
        if (expr->op != OP_ADD)
            *total = expr->op == OP_MIN ? MIN_OF(*total, term) : MAX_OF(*total, term);
        else
            *total += term;
        if (integer_in_range(*total))
            continue;
        if (!expr->wraps)
            return evaluator_refuse(reduction->evaluator, expr, 0, INTEGER_OVERFLOW_CAUSE);
        *total = (uint64_t)*total;
    }
    return true;
}

// The evaluator's other slots are uniform here.
static bool reduce_terms(const Reduction *reduction, Integer from, Integer to, Number *total)
{
    Evaluator *evaluator = reduction->evaluator;
    const Expr *expr = reduction->expr;
    *total = identity(expr);
    for (Integer t = from; t < to; t += (Integer)evaluator->count) {
        evaluator->count = (size_t)MIN_OF(to - t, LANE_COUNT);
        lanes_set_ramp(reduction->variable, t, evaluator->count);
        if (!evaluator_tick(evaluator) || !evaluate(evaluator, expr->operands[2], reduction->terms))
            return false;
        if (expr->gives == NUMBER_REAL)
            fold_reals(expr->op, reduction->terms, evaluator->count, &total->real);
        else if (!fold_integers(reduction, evaluator->count, &total->integer))
            return false;
    }
    return true;
}

// Pins the enclosing slots to their values in `lane`, and reduces for that element alone.
static bool reduce_element(const Reduction *reduction, size_t lane, Number *total)
{
    Evaluator *evaluator = reduction->evaluator;
    const Evaluator outer = *evaluator;
    Lanes *pinned[MAX_SLOTS];
    unsigned slot_count = reduction->expr->slot;
    for (unsigned slot = 0; slot < slot_count; slot++) {
        pinned[slot] = evaluator_take(evaluator);
        lanes_set_integer(pinned[slot], lanes_integer(outer.slots[slot], lane));
        evaluator->slots[slot] = pinned[slot];
    }
    evaluator->mask = NULL;
    bool ok = reduce_terms(reduction, lanes_integer(reduction->from, lane),
                           lanes_integer(reduction->to, lane), total);
    for (unsigned slot = 0; slot < slot_count; slot++) {
        evaluator->slots[slot] = outer.slots[slot];
        evaluator_give_back(evaluator, pinned[slot]);
    }
    evaluator->mask = outer.mask;
    evaluator->count = outer.count;
    return ok;
}

static bool reduce_each_element(const Reduction *reduction, size_t count, Lanes *totals)
{
    Integer integers[FEW_ELEMENTS];
    for (size_t k = 0; k < count; k++) {
        Number total = {0};
        if (lane_counts(reduction->evaluator, k, count) && !reduce_element(reduction, k, &total))
            return false;
        integers[k] = total.integer;
        totals->reals[k] = total.real;
    }
    totals->form = count == 1 ? LANES_UNIFORM : LANES_VARIED;
    if (reduction->expr->gives != NUMBER_REAL)
        lanes_set_integers(totals, integers, count);
    return true;
}

// Whether every element has the same result.
static bool is_uniform(const Reduction *reduction)
{
    for (unsigned slot = 0; slot < reduction->expr->slot; slot++) {
        if (reduction->expr->slots >> slot & 1 &&
            reduction->evaluator->slots[slot]->form != LANES_UNIFORM)
            return false;
    }
    return true;
}

static bool check_has_terms(const Reduction *reduction)
{
    Evaluator *evaluator = reduction->evaluator;
    for (size_t k = 0; reduction->expr->op != OP_ADD && k < evaluator->count; k++) {
        if (term_count(reduction, k) <= 0 && lane_counts(evaluator, k, evaluator->count))
            return evaluator_refuse(evaluator, reduction->expr, k,
                                    "has no terms; its upper bound is left out, so it must be "
                                    "above the lower");
    }
    return true;
}

static bool reduce(const Reduction *reduction, Lanes *totals)
{
    size_t count = is_uniform(reduction) ? 1 : reduction->evaluator->count;
    Integer most_terms = reduction->to->high - reduction->from->low;
    if (count == 1 || (count <= FEW_ELEMENTS && most_terms > FEW_ELEMENTS))
        return reduce_each_element(reduction, count, totals);
    set_number(totals, identity(reduction->expr));
    if (reduction->from->form == LANES_UNIFORM && reduction->to->form == LANES_UNIFORM)
        return reduce_even_ranges(reduction, totals);
    return reduce_ragged_ranges(reduction, totals);
}

bool evaluate_reduction(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    Lanes *scratch[4];
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        scratch[i] = evaluator_take(evaluator);
    Reduction reduction = {evaluator, expr, scratch[0], scratch[1], scratch[2], scratch[3]};
    bool ok = evaluate(evaluator, expr->operands[0], reduction.from) &&
              evaluate(evaluator, expr->operands[1], reduction.to) && check_has_terms(&reduction);
    evaluator->slots[expr->slot] = reduction.variable;
    ok = ok && reduce(&reduction, out);
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        evaluator_give_back(evaluator, scratch[i]);
    return ok;
}
