// Casts, and the checked conversions that lose nothing but float rounding.
#include <math.h>

#include "base/vectorized.h"
#include "formula/eval/operations.h"

// Whether a real is the result of arithmetic, and not a number that was written or read as it is.
static bool may_be_rounded(const Expr *real)
{
    if (real->kind == EXPR_FUNCTION)
        return !real->function->gives_integer;
    if (real->kind == EXPR_CHOICE)
        return may_be_rounded(real->operands[1]) || may_be_rounded(real->operands[2]);
    if (real->kind == EXPR_BINARY && real->node->kind == NODE_UNARY)
        return may_be_rounded(real->operands[1]);
    return real->kind != EXPR_CONSTANT && real->kind != EXPR_LOAD;
}

static bool refuse_real(Evaluator *evaluator, const Expr *expr, size_t lane, double real)
{
    NumberText number = real_format(real);
    if (!(real >= -0x1p63 && real < 0x1p64))
        return evaluator_refuse(evaluator, expr, lane, "meets %s, which no integer can hold",
                                number.text);
    if (fabs(real) >= 0x1p53)
        return evaluator_refuse(evaluator, expr, lane,
                                "is about %s, where reals skip integers; keep to integers with // "
                                "and **, or accept the rounding with i64(...) or u64(...)",
                                number.text);
    return evaluator_refuse(evaluator, expr, lane,
                            "is %s, but an integer is needed here; %s, or truncate with a cast "
                            "such as i32(...)",
                            number.text,
                            expr->operands[0]->kind == EXPR_RANDOM ? "use randint(lo, hi)"
                                                                   : "divide with // or cdiv()");
}

// Truncates, or with `must_be_whole` refuses a fraction, and what may have lost its last digits.
__attribute__((noinline)) static bool reals_to_integers(Evaluator *evaluator, const Expr *expr,
                                                        Lanes *lanes, bool must_be_whole)
{
    Integer values[LANE_COUNT];
    size_t count = lanes_stored(lanes, evaluator->count);
    bool is_exact = !may_be_rounded(expr->operands[0]);
    for (size_t k = 0; k < count; k++) {
        double real = lanes->reals[k];
        bool in_range = real >= -0x1p63 && real < 0x1p64;
        values[k] = !in_range       ? 0
                    : real < 0x1p63 ? (Integer)(int64_t)real
                                    : (Integer)(uint64_t)real;
        bool is_whole = fabs(real) < 0x1p53 ? (double)(int64_t)values[k] == real : is_exact;
        if ((!in_range || (must_be_whole && !is_whole)) && lane_counts(evaluator, k, count))
            return refuse_real(evaluator, expr, k, real);
    }
    lanes_set_integers(lanes, values, count);
    return true;
}

bool convert_to_whole(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    return reals_to_integers(evaluator, expr, out, true);
}

static void wrap_integers(Lanes *lanes, Scalar scalar, size_t count)
{
    const ScalarInfo *info = scalar_info(scalar);
    if (lanes->low >= info->lowest && lanes->high <= info->highest)
        return;
    unsigned char packed[LANE_COUNT * sizeof(int64_t)];
    count = lanes_stored(lanes, count);
    scalar_store_integers(scalar, lanes->integers, count, packed, info->size);
    scalar_load_integers(scalar, packed, info->size, count, lanes->integers);
    lanes->low = info->lowest;
    lanes->high = info->highest;
    if (lanes->form == LANES_UNIFORM)
        lanes_set_integer(lanes, info->is_signed ? (Integer)lanes->integers[0] : lanes->bits[0]);
}

static void round_reals(Lanes *lanes, Scalar scalar, size_t count)
{
    unsigned char packed[LANE_COUNT * sizeof(double)];
    size_t size = scalar_info(scalar)->size;
    count = lanes_stored(lanes, count);
    scalar_store_reals(scalar, lanes->reals, count, packed, size);
    scalar_load_reals(scalar, packed, size, count, lanes->reals);
}

bool convert_cast(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    if (expr->gives == NUMBER_REAL) {
        round_reals(out, expr->cast, evaluator->count);
        return true;
    }
    if (expr->operands[0]->gives == NUMBER_REAL && !reals_to_integers(evaluator, expr, out, false))
        return false;
    wrap_integers(out, expr->cast, evaluator->count);
    return true;
}

static bool check_integers_fit(Evaluator *evaluator, const Expr *expr, const Lanes *values,
                               Store store)
{
    const ScalarInfo *info = scalar_info(store.scalar);
    Integer lowest = store.either_sign ? -(info->highest + 1) / 2 : info->lowest;
    if (values->low >= lowest && values->high <= info->highest)
        return true;
    for (size_t k = 0; k < evaluator->count; k++) {
        Integer value = lanes_integer(values, k);
        if ((value < lowest || value > info->highest) &&
            lane_counts(evaluator, k, evaluator->count))
            return evaluator_refuse(evaluator, expr, k,
                                    "is %s, which does not fit %s (%s to %s); write %s(...) to "
                                    "convert it as C would",
                                    integer_format(value).text, info->name,
                                    integer_format(lowest).text, integer_format(info->highest).text,
                                    info->name);
    }
    return true;
}

VECTORIZED static bool any_reaches(const double *reals, double limit, size_t count)
{
    int64_t found = 0;
    for (size_t k = 0; k < count; k++)
        found += fabs(reals[k]) < limit ? 0 : 1;
    return found != 0;
}

static bool check_reals_fit(Evaluator *evaluator, const Expr *expr, const Lanes *values,
                            Store store)
{
    const ScalarInfo *info = scalar_info(store.scalar);
    if (store.may_overflow || store.scalar == SCALAR_F64 ||
        !any_reaches(values->reals, info->overflow, evaluator->count))
        return true;
    for (size_t k = 0; k < evaluator->count; k++) {
        double value = values->reals[k];
        if (!scalar_holds_real(store.scalar, value) && lane_counts(evaluator, k, evaluator->count))
            return evaluator_refuse(evaluator, expr, k,
                                    "is %s, which is %s for %s; use a wider type, or write "
                                    "%s(...) to convert it anyway",
                                    real_format(value).text,
                                    isnan(value) ? "no value" : "too large", info->name,
                                    info->name);
    }
    return true;
}

// A store saturates, as CUDA's conversion does, though e5m2 has infinities.
static void restore_e5m2_infinities(const Lanes *values, size_t count, uint8_t *to, size_t stride)
{
    enum { POSITIVE = 0x7C, NEGATIVE = 0xFC };
    for (size_t k = 0; k < count; k++) {
        if (isinf(values->reals[k]))
            to[k * stride] = values->reals[k] > 0 ? POSITIVE : NEGATIVE;
    }
}

bool convert_and_store(Evaluator *evaluator, const Expr *expr, Lanes *values, Store store, void *to,
                       size_t stride)
{
    lanes_spread(values, evaluator->count);
    if (expr->gives == NUMBER_REAL) {
        if (!check_reals_fit(evaluator, expr, values, store))
            return false;
        scalar_store_reals(store.scalar, values->reals, evaluator->count, to, stride);
        if (store.scalar == SCALAR_E5M2)
            restore_e5m2_infinities(values, evaluator->count, to, stride);
        return true;
    }
    if (!check_integers_fit(evaluator, expr, values, store))
        return false;
    scalar_store_integers(store.scalar, values->integers, evaluator->count, to, stride);
    return true;
}
