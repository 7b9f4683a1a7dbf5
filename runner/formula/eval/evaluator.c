// The formula evaluator: a tree-walking interpreter that is vectorised, as a column store's is.
//
// A span of elements is cut into blocks of up to LANE_COUNT. `evaluate` walks the tree once for a
// block, and each node runs one tight loop over its lanes, so the cost of interpreting is shared by
// hundreds of elements. A node leaves its result in `out`, and borrows scratch blocks for further
// operands, which it gives back before it returns.
//
// Forms. A block that is uniform or a ramp stores only its first lane (see lanes.h). `i` starts as
// a ramp, and operations keep these forms where they can, so that x[i + 1] is one contiguous read
// and a constant costs nothing per lane.
//
// Masks. ?:, &&, || and `where` do not branch by lane. Both sides run on all lanes under a mask,
// and their results are blended. A lane that is masked out computes garbage, but may raise no error
// and read no memory out of bounds. At least one lane always counts, so an error in a uniform value
// is a real one.
//
// Slots. The variables of a formula are the flat index and the variable of each enclosing sum. Slot
// n holds the lanes of the variable that is bound at depth n; reduce.c binds those of sums, and
// remembers their results.
//
// No result depends on where blocks begin or end, and so none on the number of threads.
#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/vectorized.h"
#include "formula/eval/memo.h"
#include "formula/eval/operations.h"

enum { TICKS_PER_LOOK = 64, SHORTEST_ROW = 32 };

void evaluator_free(Evaluator *evaluator)
{
    for (Memo *memo = evaluator->memos; memo; memo = memo->next)
        memo_forget(memo);
    arena_free(&evaluator->arena);
    *evaluator = (Evaluator){.environment = evaluator->environment};
}

Lanes *evaluator_take(Evaluator *evaluator)
{
    Lanes *lanes = evaluator->free_lanes;
    if (!lanes)
        return ARENA_NEW(&evaluator->arena, Lanes);
    evaluator->free_lanes = lanes->next_free;
    return lanes;
}

void evaluator_give_back(Evaluator *evaluator, Lanes *lanes)
{
    lanes->next_free = evaluator->free_lanes;
    evaluator->free_lanes = lanes;
}

void evaluator_pin(Evaluator *evaluator, const Expr *expr, size_t lane, PinnedLane *saved)
{
    *saved = (PinnedLane){.count = evaluator->count, .mask = evaluator->mask};
    for (unsigned slot = 0; expr->slots >> slot; slot++) {
        if (!(expr->slots >> slot & 1))
            continue;
        saved->outer_slots[slot] = evaluator->slots[slot];
        saved->pinned[slot] = evaluator_take(evaluator);
        lanes_set_integer(saved->pinned[slot], lanes_integer(evaluator->slots[slot], lane));
        evaluator->slots[slot] = saved->pinned[slot];
    }
    evaluator->count = 1;
    evaluator->mask = NULL;
}

void evaluator_unpin(Evaluator *evaluator, const PinnedLane *saved)
{
    for (unsigned slot = 0; slot < MAX_SLOTS; slot++) {
        if (!saved->pinned[slot])
            continue;
        evaluator->slots[slot] = saved->outer_slots[slot];
        evaluator_give_back(evaluator, saved->pinned[slot]);
    }
    evaluator->count = saved->count;
    evaluator->mask = saved->mask;
}

bool evaluator_tick(Evaluator *evaluator)
{
    if (++evaluator->ticks % TICKS_PER_LOOK != 0)
        return true;
    return deadline_check(evaluator->environment.deadline, "evaluating a formula",
                          evaluator->error);
}

bool evaluator_refuse(Evaluator *evaluator, const Expr *expr, size_t lane, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    error_set(evaluator->error, STATUS_INVALID, expr_location(expr), "'%s' %s",
              node_excerpt(expr->source, expr->node).text, cause);
    if (expr->needs & NEEDS_INDEX)
        error_prepend(evaluator->error, "at i = %" PRIu64 ", ",
                      (uint64_t)lanes_integer(evaluator->slots[INDEX_SLOT], lane));
    return false;
}

static void evaluate_axis(const Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    const Lanes *index = evaluator->slots[INDEX_SLOT];
    assert(index->form != LANES_VARIED);
    uint64_t stride = expr->axis.stride;
    uint64_t extent = expr->axis.extent;
    uint64_t first = (uint64_t)index->low / stride;
    uint64_t last = (uint64_t)index->high / stride;
    if (first == last) {
        lanes_set_integer(out, first % extent);
    } else if (stride == 1 && first / extent == last / extent) {
        lanes_set_ramp(out, first % extent, evaluator->count);
    } else {
        for (size_t k = 0; k < evaluator->count; k++)
            out->bits[k] = (index->bits[0] + k) / stride % extent;
        out->form = LANES_VARIED;
        out->low = 0;
        out->high = extent - 1;
    }
}

VECTORIZED static size_t select_lanes(const uint64_t *restrict condition, bool wanted,
                                      const uint8_t *restrict within, uint8_t *restrict mask,
                                      size_t count)
{
    for (size_t k = 0; k < count; k++)
        mask[k] = (condition[k] != 0) == wanted;
    for (size_t k = 0; within && k < count; k++)
        mask[k] &= within[k];
    unsigned selected = 0;
    for (size_t k = 0; k < count; k++)
        selected += mask[k];
    return selected;
}

VECTORIZED static void blend_bits(uint64_t *restrict out, const uint64_t *restrict other,
                                  const uint8_t *restrict keep, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        uint64_t kept = 0 - (uint64_t)keep[k];
        out[k] = (out[k] & kept) | (other[k] & ~kept);
    }
}

void lanes_blend(Lanes *out, Lanes *other, NumberKind kind, const uint8_t *keep, size_t count)
{
    lanes_spread(out, count);
    lanes_spread(other, count);
    if (kind != NUMBER_REAL) {
        Integer low = MIN_OF(out->low, other->low);
        Integer high = MAX_OF(out->high, other->high);
        for (size_t k = 0; !bounds_fit_word(low, high) && k < count; k++)
            out->is_negative[k] = lanes_integer(keep[k] ? out : other, k) < 0;
        out->low = low;
        out->high = high;
    }
    blend_bits(out->bits, other->bits, keep, count);
}

// Each branch runs under a mask, so that an error in a lane that does not take it is none.
static bool evaluate_both_branches(Evaluator *evaluator, const Expr *expr, const uint8_t *then_mask,
                                   const uint8_t *else_mask, Lanes *out)
{
    const uint8_t *outer = evaluator->mask;
    evaluator->mask = then_mask;
    bool ok = evaluate(evaluator, expr->operands[1], out);
    Lanes *other = evaluator_take(evaluator);
    evaluator->mask = else_mask;
    ok = ok && evaluate(evaluator, expr->operands[2], other);
    evaluator->mask = outer;
    if (ok)
        lanes_blend(out, other, expr->gives, then_mask, evaluator->count);
    evaluator_give_back(evaluator, other);
    return ok;
}

static bool evaluate_choice(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    if (!evaluate(evaluator, expr->operands[0], out))
        return false;
    if (out->form == LANES_UNIFORM)
        return evaluate(evaluator, expr->operands[out->bits[0] ? 1 : 2], out);

    size_t count = lanes_stored(out, evaluator->count);
    Lanes *scratch = evaluator_take(evaluator);
    uint8_t *then_mask = (uint8_t *)scratch->bits;
    uint8_t *else_mask = then_mask + LANE_COUNT;
    bool takes_then = select_lanes(out->bits, true, evaluator->mask, then_mask, count) > 0;
    bool takes_else = select_lanes(out->bits, false, evaluator->mask, else_mask, count) > 0;
    assert(takes_then || takes_else);
    bool ok = takes_then && takes_else
                  ? evaluate_both_branches(evaluator, expr, then_mask, else_mask, out)
                  : evaluate(evaluator, expr->operands[takes_then ? 1 : 2], out);
    evaluator_give_back(evaluator, scratch);
    return ok;
}

static bool evaluate_binary(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    if (!evaluate(evaluator, expr->operands[0], out))
        return false;
    Lanes *right = evaluator_take(evaluator);
    bool ok = evaluate(evaluator, expr->operands[1], right);
    if (ok && expr->operands[0]->gives == NUMBER_REAL)
        real_binary(expr->op, out, right, evaluator->count);
    else if (ok)
        ok = integer_binary(evaluator, expr, out, right);
    evaluator_give_back(evaluator, right);
    return ok;
}

static bool evaluate_function(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    Lanes *arguments[MAX_OPERANDS] = {out};
    bool ok = evaluate(evaluator, expr->operands[0], out);
    for (size_t i = 1; ok && i < MAX_OPERANDS && expr->operands[i]; i++) {
        arguments[i] = evaluator_take(evaluator);
        ok = evaluate(evaluator, expr->operands[i], arguments[i]);
    }
    if (ok)
        real_function(expr->function, arguments, evaluator->count);
    for (size_t i = 1; i < MAX_OPERANDS && arguments[i]; i++)
        evaluator_give_back(evaluator, arguments[i]);
    return ok;
}

static bool evaluate_leaf(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    if (expr->kind == EXPR_SLOT)
        lanes_copy(out, evaluator->slots[expr->slot], evaluator->count);
    else if (expr->kind == EXPR_AXIS)
        evaluate_axis(evaluator, expr, out);
    else if (expr->kind == EXPR_COUNTER)
        lanes_set_integer(out, evaluator->environment.counters[expr->slot]);
    else if (expr->gives == NUMBER_REAL)
        lanes_set_real(out, expr->constant.real);
    else if (integer_in_range(expr->constant.integer))
        lanes_set_integer(out, expr->constant.integer);
    else
        return evaluator_refuse(evaluator, expr, 0, INTEGER_OVERFLOW_CAUSE);
    return true;
}

bool evaluate(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    assert(evaluator->count >= 1 && evaluator->count <= LANE_COUNT);
    if (expr->is_wide)
        return evaluate_wide(evaluator, expr, out);
    switch (expr->kind) {
    case EXPR_CONSTANT:
    case EXPR_SLOT:
    case EXPR_AXIS:
    case EXPR_COUNTER:
        return evaluate_leaf(evaluator, expr, out);
    case EXPR_TO_REAL:
        if (!evaluate(evaluator, expr->operands[0], out))
            return false;
        lanes_to_real(out, evaluator->count);
        return true;
    case EXPR_TO_WHOLE:
        return evaluate(evaluator, expr->operands[0], out) &&
               convert_to_whole(evaluator, expr, out);
    case EXPR_CAST:
        return evaluate(evaluator, expr->operands[0], out) && convert_cast(evaluator, expr, out);
    case EXPR_BINARY:
        return evaluate_binary(evaluator, expr, out);
    case EXPR_CHOICE:
        return evaluate_choice(evaluator, expr, out);
    case EXPR_FUNCTION:
        return evaluate_function(evaluator, expr, out);
    case EXPR_RANDOM:
        return evaluate_random(evaluator, expr, out);
    case EXPR_REDUCE:
        return evaluate_reduction(evaluator, expr, out);
    case EXPR_SUBSCRIPT:
        return evaluate_subscript(evaluator, expr, out);
    case EXPR_LOAD:
        return evaluate_load(evaluator, expr, out);
    case EXPR_ADDRESS:
        return evaluate_address(evaluator, expr, out);
    }
    return false;
}

// Evaluates the block that starts `done` elements into the span, with `values` to work in.
typedef bool (*BlockTask)(Evaluator *evaluator, const Expr *expr, Lanes *values, size_t done,
                          void *context);

// A block ends with its row, so that i0 is uniform and i1 a ramp and reads stay contiguous.
static size_t block_length(Span span, size_t done)
{
    size_t length = MIN_OF(span.count - done, LANE_COUNT);
    uint64_t row =
        span.shape && span.shape->rank > 1 ? span.shape->extents[span.shape->rank - 1] : 0;
    return row < SHORTEST_ROW ? length : MIN_OF(length, row - (span.first + done) % row);
}

static bool evaluate_span(Evaluator *evaluator, const Expr *expr, Span span, BlockTask task,
                          void *context, Error *error)
{
    Lanes *index = evaluator_take(evaluator);
    Lanes *values = evaluator_take(evaluator);
    evaluator->error = error;
    evaluator->slots[INDEX_SLOT] = index;
    bool ok = true;
    for (size_t done = 0, length = 0; ok && done < span.count; done += length) {
        length = block_length(span, done);
        evaluator->count = length;
        evaluator->mask = span.selected ? span.selected + done : NULL;
        if (evaluator->mask && !memchr(evaluator->mask, 1, length))
            continue;
        lanes_set_ramp(index, span.first + done, length);
        ok = evaluator_tick(evaluator) && task(evaluator, expr, values, done, context);
        assert(evaluator->count == length && evaluator->slots[INDEX_SLOT] == index);
    }
    evaluator_give_back(evaluator, values);
    evaluator_give_back(evaluator, index);
    return ok || error_locate(error, expr_location(expr));
}

static bool keep_number(Evaluator *evaluator, const Expr *expr, Lanes *values, size_t done,
                        void *context)
{
    if (!evaluate(evaluator, expr, values))
        return false;
    *(Number *)context = lanes_number(values, expr->gives, done);
    return true;
}

bool evaluate_number(Evaluator *evaluator, const Expr *expr, Number *number, Error *error)
{
    return evaluate_span(evaluator, expr, (Span){.count = 1}, keep_number, number, error);
}

static bool keep_truth(Evaluator *evaluator, const Expr *expr, Lanes *values, size_t done,
                       void *context)
{
    if (!evaluate(evaluator, expr, values))
        return false;
    lanes_spread(values, evaluator->count);
    select_lanes(values->bits, true, evaluator->mask, (uint8_t *)context + done, evaluator->count);
    return true;
}

bool evaluate_condition(Evaluator *evaluator, const Expr *expr, Span span, uint8_t *truth,
                        Error *error)
{
    memset(truth, 0, span.count);
    return evaluate_span(evaluator, expr, span, keep_truth, truth, error);
}

typedef struct Destination {
    Store store;
    unsigned char *bytes;
    size_t stride;
} Destination;

static bool store_block(Evaluator *evaluator, const Expr *expr, Lanes *values, size_t done,
                        void *context)
{
    const Destination *to = context;
    unsigned char *first = to->bytes + done * to->stride;
    if (scalar_is_wide(to->store.scalar))
        return evaluate_and_store_wide(evaluator, expr, to->store.scalar, first, to->stride);
    return evaluate(evaluator, expr, values) &&
           convert_and_store(evaluator, expr, values, to->store, first, to->stride);
}

bool evaluate_into(Evaluator *evaluator, const Expr *expr, Span span, Store store, void *to,
                   size_t stride, Error *error)
{
    Destination destination = {store, to, stride};
    return evaluate_span(evaluator, expr, span, store_block, &destination, error);
}
