// sum, minof and maxof. The lanes hold either many elements at one term, or many terms of one
// element. Terms are combined in the same order both ways, so the result does not depend on which.
//
// A result is remembered by the values of the sum's keys (see sum_keys.c and memo.h). For a block,
// only the first lane with each new value is worked out; then every lane reads the memo.
#include <assert.h>
#include <math.h>
#include <string.h>

#include "formula/eval/memo.h"
#include "formula/eval/operations.h"

// With fewer elements than this in a block, a long sum is better spread over the lanes itself.
enum { FEW_ELEMENTS = 32 };
// The same holds where at most one lane in this many counts.
enum { SPARSE_LANES = 16 };
// A shorter sum takes no longer to work out than to look up.
enum { FEWEST_REMEMBERED_TERMS = 16 };

typedef struct RangeReduction {
    Evaluator *evaluator;
    const Expr *expr;
    Lanes *from;
    Lanes *to;
    Lanes *variable;
    Lanes *terms;
} RangeReduction;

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
static bool accumulate(const RangeReduction *reduction, Lanes *totals, Lanes *terms)
{
    if (reduction->expr->gives != NUMBER_REAL)
        return integer_binary(reduction->evaluator, reduction->expr, totals, terms);
    real_binary(reduction->expr->op, totals, terms, reduction->evaluator->count);
    return true;
}

static Integer term_count(const RangeReduction *reduction, size_t lane)
{
    return lanes_integer(reduction->to, lane) - lanes_integer(reduction->from, lane);
}

// Sets the variable for term `step` of each element, and marks the elements that have that term.
__attribute__((noinline)) static bool select_step(const RangeReduction *reduction, Integer step,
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
static bool reduce_even_ranges(const RangeReduction *reduction, Lanes *totals)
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

static bool reduce_ragged_ranges(const RangeReduction *reduction, Lanes *totals)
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

static bool fold_integers(const RangeReduction *reduction, size_t count, Integer *total)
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
static bool reduce_terms(const RangeReduction *reduction, Integer from, Integer to, Number *total)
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

static bool reduce_element(const RangeReduction *reduction, size_t lane, Number *total)
{
    PinnedLane saved;
    evaluator_pin(reduction->evaluator, reduction->expr, lane, &saved);
    bool ok = reduce_terms(reduction, lanes_integer(reduction->from, lane),
                           lanes_integer(reduction->to, lane), total);
    evaluator_unpin(reduction->evaluator, &saved);
    return ok;
}

__attribute__((noinline)) static bool reduce_each_element(const RangeReduction *reduction,
                                                          size_t count, Lanes *totals)
{
    Integer integers[LANE_COUNT];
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
static bool is_uniform(const RangeReduction *reduction)
{
    for (unsigned slot = 0; slot < reduction->expr->slot; slot++) {
        if (reduction->expr->slots >> slot & 1 &&
            reduction->evaluator->slots[slot]->form != LANES_UNIFORM)
            return false;
    }
    return true;
}

static bool check_has_terms(const RangeReduction *reduction)
{
    Evaluator *evaluator = reduction->evaluator;
    for (size_t k = 0; reduction->expr->op != OP_ADD && k < evaluator->count; k++) {
        if (term_count(reduction, k) <= 0 && lane_counts(evaluator, k, evaluator->count))
            return evaluator_refuse(evaluator, reduction->expr, k, NO_TERMS_CAUSE);
    }
    return true;
}

static Integer most_terms(const RangeReduction *reduction)
{
    return reduction->to->high - reduction->from->low;
}

// `wanted` is how many lanes count, at most.
static bool reduce(const RangeReduction *reduction, size_t wanted, Lanes *totals)
{
    size_t count = is_uniform(reduction) ? 1 : reduction->evaluator->count;
    if (count == 1 || (count <= FEW_ELEMENTS && most_terms(reduction) > FEW_ELEMENTS) ||
        (wanted <= count / SPARSE_LANES && most_terms(reduction) >= SPARSE_LANES))
        return reduce_each_element(reduction, count, totals);
    set_number(totals, identity(reduction->expr));
    if (reduction->from->form == LANES_UNIFORM && reduction->to->form == LANES_UNIFORM)
        return reduce_even_ranges(reduction, totals);
    return reduce_ragged_ranges(reduction, totals);
}

// Works out the lanes that have claimed their cells, and fills those.
static bool fill_cells(const RangeReduction *reduction, Memo *memo, const MemoCell *cells,
                       const uint8_t *is_new, size_t new_count, Lanes *totals)
{
    Evaluator *evaluator = reduction->evaluator;
    const uint8_t *outer = evaluator->mask;
    evaluator->mask = is_new;
    bool ok = reduce(reduction, new_count, totals);
    evaluator->mask = outer;
    for (size_t k = 0; ok && k < evaluator->count; k++) {
        if (!is_new[k])
            continue;
        MemoCell cell = cells[k];
        cell.page->bits[cell.index] = totals->bits[totals->form == LANES_UNIFORM ? 0 : k];
        if (reduction->expr->gives != NUMBER_REAL) {
            Integer total = lanes_integer(totals, k);
            cell.page->bits[cell.index] = (uint64_t)total;
            cell.page->negative |= (uint32_t)(total < 0) << cell.index;
        }
        memo->terms += (uint64_t)MAX_OF(term_count(reduction, k), 0);
    }
    if (!ok)
        memo_forget(memo);
    return ok;
}

// Idle lanes get 0.
__attribute__((noinline)) static void read_cells(const MemoCell *cells, const uint8_t *mask,
                                                 size_t count, NumberKind kind, Lanes *totals)
{
    Integer integers[LANE_COUNT];
    for (size_t k = 0; k < count; k++) {
        bool counts = !mask || mask[k];
        totals->bits[k] = counts ? cells[k].page->bits[cells[k].index] : 0;
        if (kind != NUMBER_REAL)
            integers[k] = counts && cells[k].page->negative >> cells[k].index & 1
                              ? (Integer)totals->integers[k]
                              : (Integer)totals->bits[k];
    }
    totals->form = count == 1 ? LANES_UNIFORM : LANES_VARIED;
    if (kind != NUMBER_REAL)
        lanes_set_integers(totals, integers, count);
}

__attribute__((noinline)) static bool reduce_by_keys(const RangeReduction *reduction,
                                                     Lanes *const *keys, Lanes *totals)
{
    Evaluator *evaluator = reduction->evaluator;
    const SumKeys *sum_keys = reduction->expr->sum_keys;
    const uint8_t *mask = evaluator->mask;
    bool is_one_sum = true;
    for (size_t i = 0; i < sum_keys->count; i++)
        is_one_sum &= keys[i]->form == LANES_UNIFORM;

    Memo *memo = memo_open(evaluator, sum_keys);
    MemoCell cells[LANE_COUNT];
    uint8_t is_new[LANE_COUNT];
    size_t count = is_one_sum ? 1 : evaluator->count;
    size_t new_count = memo_claim(memo, keys, is_one_sum ? NULL : mask, count, cells, is_new);
    if (is_one_sum && new_count > 0) {
        // A lane that counts must stand for all, since another may be out of an array's bounds.
        const uint8_t *first = mask ? memchr(mask, 1, evaluator->count) : NULL;
        assert(first || !mask);
        size_t lane = first ? (size_t)(first - mask) : 0;
        memset(is_new, 0, evaluator->count);
        is_new[lane] = 1;
        cells[lane] = cells[0];
    }
    if (new_count > 0 && !fill_cells(reduction, memo, cells, is_new, new_count, totals))
        return false;
    read_cells(cells, is_one_sum ? NULL : mask, count, reduction->expr->gives, totals);
    return true;
}

static bool reduce_or_recall(const RangeReduction *reduction, Lanes *totals)
{
    Evaluator *evaluator = reduction->evaluator;
    const SumKeys *sum_keys = reduction->expr->sum_keys;
    bool is_short =
        most_terms(reduction) < FEWEST_REMEMBERED_TERMS && !reduction->expr->operands[2]->is_costly;
    if (!sum_keys || is_short)
        return reduce(reduction, evaluator->count, totals);
    Lanes *keys[MAX_SUM_KEYS];
    // A key may fail where the sum does not, which guards it with ?: or has no terms.
    bool has_keys = true;
    for (size_t i = 0; i < sum_keys->count; i++) {
        keys[i] = evaluator_take(evaluator);
        has_keys = has_keys && evaluate(evaluator, sum_keys->keys[i], keys[i]);
    }
    bool ok = has_keys ? reduce_by_keys(reduction, keys, totals)
                       : reduce(reduction, evaluator->count, totals);
    for (size_t i = 0; i < sum_keys->count; i++)
        evaluator_give_back(evaluator, keys[i]);
    return ok;
}

bool evaluate_reduction(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    Lanes *scratch[4];
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        scratch[i] = evaluator_take(evaluator);
    RangeReduction reduction = {evaluator, expr, scratch[0], scratch[1], scratch[2], scratch[3]};
    bool ok = evaluate(evaluator, expr->operands[0], reduction.from) &&
              evaluate(evaluator, expr->operands[1], reduction.to) && check_has_terms(&reduction);
    evaluator->slots[expr->slot] = reduction.variable;
    ok = ok && reduce_or_recall(&reduction, out);
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        evaluator_give_back(evaluator, scratch[i]);
    return ok;
}
