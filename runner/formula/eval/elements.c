// Reading elements of arrays, and taking their addresses.
#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/vectorized.h"
#include "formula/eval/operations.h"

static bool refuse_index(Evaluator *evaluator, const Expr *expr, size_t lane, Integer index)
{
    Text type = {0};
    array_format_type(&expr->subscript.array->type, &type);
    evaluator_refuse(evaluator, expr, lane,
                     "has the index %s, which is not in 0 <= index < %" PRIu64
                     " (%s is %s); correct it, or guard it with ?: or 'where'",
                     integer_format(index).text, expr->subscript.extent,
                     expr->subscript.array->name, text_string(&type));
    text_free(&type);
    return false;
}

// Idle lanes may hold any index. They get that of a lane that counts, so a read can ignore masks.
static bool check_each_index(Evaluator *evaluator, const Expr *expr, Lanes *index, Integer last)
{
    size_t count = lanes_stored(index, evaluator->count);
    Integer low = last;
    Integer high = 0;
    for (size_t k = 0; k < count; k++) {
        Integer value = lanes_integer(index, k);
        if (!lane_counts(evaluator, k, count))
            continue;
        if (value < 0 || value > last)
            return refuse_index(evaluator, expr, k, value);
        low = MIN_OF(low, value);
        high = MAX_OF(high, value);
    }
    for (size_t k = 0; k < count; k++) {
        if (!lane_counts(evaluator, k, count))
            index->bits[k] = (uint64_t)low;
    }
    index->low = low;
    index->high = high;
    return true;
}

static bool evaluate_index(Evaluator *evaluator, const Expr *expr, Lanes *index)
{
    if (!evaluate(evaluator, expr->operands[1], index))
        return false;
    Integer last = (Integer)expr->subscript.extent - !expr->subscript.may_be_end;
    return (index->low >= 0 && index->high <= last) ||
           check_each_index(evaluator, expr, index, last);
}

VECTORIZED static void scale_and_add(uint64_t *restrict outer, uint64_t extent,
                                     const uint64_t *restrict inner, size_t count)
{
    for (size_t k = 0; k < count; k++)
        outer[k] = outer[k] * extent + inner[k];
}

// Both are within their extents, so nothing can overflow.
static void join_indices(Lanes *outer, uint64_t extent, Lanes *inner, size_t count)
{
    Integer low = outer->low * extent + inner->low;
    Integer high = outer->high * extent + inner->high;
    if (outer->form == LANES_UNIFORM && inner->form != LANES_VARIED) {
        lanes_set_ramp(outer, low, inner->form == LANES_RAMP ? count : 1);
        return;
    }
    scale_and_add(outer->bits, extent, inner->bits, lanes_pair(outer, inner, count));
    outer->low = low;
    outer->high = high;
}

bool evaluate_subscript(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    if (!expr->operands[0])
        return evaluate_index(evaluator, expr, out);
    if (!evaluate(evaluator, expr->operands[0], out))
        return false;
    Lanes *inner = evaluator_take(evaluator);
    bool ok = evaluate_index(evaluator, expr, inner);
    if (ok)
        join_indices(out, expr->subscript.extent, inner, evaluator->count);
    evaluator_give_back(evaluator, inner);
    return ok;
}

// Leaves each element in the low bytes of its lane.
static void gather(Lanes *lanes, const unsigned char *first, uint64_t stride, size_t size,
                   size_t count)
{
    uint64_t low = (uint64_t)lanes->low;
    for (size_t k = 0; k < count; k++) {
        const unsigned char *element = first + (lanes->bits[k] - low) * stride;
        // Constant sizes let the common copies be single moves.
        if (size == sizeof(uint32_t))
            memcpy(&lanes->bits[k], element, sizeof(uint32_t));
        else if (size == sizeof(uint64_t))
            memcpy(&lanes->bits[k], element, sizeof(uint64_t));
        else
            memcpy(&lanes->bits[k], element, size);
    }
}

static void unpack(Scalar scalar, const void *from, size_t stride, size_t count, Lanes *out)
{
    const ScalarInfo *info = scalar_info(scalar);
    out->form = count == 1 ? LANES_UNIFORM : LANES_VARIED;
    if (info->is_real) {
        scalar_load_reals(scalar, from, stride, count, out->reals);
        return;
    }
    scalar_load_integers(scalar, from, stride, count, out->integers);
    out->low = info->lowest;
    // A kernel may have left any byte in a bool.
    out->high = scalar == SCALAR_BOOL ? UINT8_MAX : info->highest;
    if (count == 1)
        lanes_set_integer(out, info->is_signed ? (Integer)out->integers[0] : out->bits[0]);
}

static bool load(Evaluator *evaluator, const Expr *expr, Lanes *index, Lanes *out)
{
    const Environment *environment = &evaluator->environment;
    uint64_t stride = expr->access.stride;
    size_t size = scalar_info(expr->access.scalar)->size;
    assert(index->low >= 0 && index->low <= index->high); // in idle lanes too
    const unsigned char *first =
        environment->fetch(environment->context, expr->access.array, expr->access.is_old,
                           (uint64_t)index->low * stride + expr->access.offset,
                           (uint64_t)(index->high - index->low) * stride + size, evaluator->error);
    if (!first)
        return false;

    size_t count = index->form == LANES_UNIFORM ? 1 : evaluator->count;
    if (index->form == LANES_VARIED) {
        gather(index, first, stride, size, count);
        unpack(expr->access.scalar, index->bits, sizeof index->bits[0], count, out);
    } else {
        unpack(expr->access.scalar, first, stride, count, out);
    }
    return true;
}

static bool check_sign(Evaluator *evaluator, const Expr *expr, const Lanes *loaded)
{
    if (!scalar_has_top_bit(expr->access.scalar, lanes_integer(loaded, 0)))
        return true;
    Excerpt name = node_excerpt(expr->source, expr->node);
    Scalar with = scalar_as_signed(expr->access.scalar);
    Scalar without = scalar_as_unsigned(expr->access.scalar);
    return evaluator_refuse(
        evaluator, expr, 0,
        "is %s if signed and %s if not, and PTX does not tell which; write %s(%s) or %s(%s)",
        scalar_format(with, loaded->bits).text, scalar_format(without, loaded->bits).text,
        scalar_info(with)->name, name.text, scalar_info(without)->name, name.text);
}

bool evaluate_load(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    Lanes *index = evaluator_take(evaluator);
    bool ok = evaluate(evaluator, expr->operands[0], index) && load(evaluator, expr, index, out);
    evaluator_give_back(evaluator, index);
    return ok && (!expr->access.is_sign_unknown || check_sign(evaluator, expr, out));
}

// Turns indices into an e2m1 array into those of its bytes.
static bool halve_indices(Evaluator *evaluator, const Expr *expr, Lanes *index)
{
    lanes_spread(index, evaluator->count);
    for (size_t k = 0; k < evaluator->count; k++) {
        if (index->bits[k] % 2 && lane_counts(evaluator, k, evaluator->count))
            return evaluator_refuse(evaluator, expr, k,
                                    "lies in the middle of a byte, which two e2m1 numbers share; "
                                    "take the address at an even index");
        index->bits[k] /= 2;
    }
    index->form = evaluator->count == 1 ? LANES_UNIFORM : LANES_VARIED;
    index->low /= 2;
    index->high /= 2;
    return true;
}

bool evaluate_address(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    const Type *element = expr->access.array->type.element; // NULL for a symbol of no known type
    if (!evaluate(evaluator, expr->operands[0], out) ||
        (element && type_is_packed(element) && !halve_indices(evaluator, expr, out)))
        return false;
    uint64_t base =
        evaluator->environment.addresses[expr->access.array->index] + expr->access.offset;
    size_t count = lanes_stored(out, evaluator->count);
    for (size_t k = 0; k < count; k++)
        out->bits[k] = base + out->bits[k] * expr->access.stride;
    out->low = base + out->low * expr->access.stride;
    out->high = base + out->high * expr->access.stride;
    return true;
}
