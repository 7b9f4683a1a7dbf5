// Exact integer arithmetic on blocks: a vector loop where the operands' bounds rule out overflow,
// and 128-bit arithmetic lane by lane where they do not.
#include <assert.h>

#include "base/vectorized.h"
#include "formula/eval/operations.h"

typedef enum Trouble {
    TROUBLE_NONE,
    TROUBLE_OVERFLOW,
    TROUBLE_ZERO_DIVISOR,
    TROUBLE_NEGATIVE_SHIFT,
    TROUBLE_NEGATIVE_POWER,
} Trouble;

static const char *const TROUBLES[] = {
    [TROUBLE_OVERFLOW] = INTEGER_OVERFLOW_CAUSE,
    [TROUBLE_ZERO_DIVISOR] = "divides by zero",
    [TROUBLE_NEGATIVE_SHIFT] = "shifts by a negative amount",
    [TROUBLE_NEGATIVE_POWER] = "raises an integer to a negative power; make the base real, as in "
                               "2.0 ** k",
};

static Integer floor_divide(Integer a, Integer b)
{
    Integer quotient = a / b;
    return quotient - (quotient * b != a && (a < 0) != (b < 0));
}

static Trouble multiply(Integer a, Integer b, Integer *product)
{
    return __builtin_mul_overflow(a, b, product) ? TROUBLE_OVERFLOW : TROUBLE_NONE;
}

static Trouble raise_to(Integer base, Integer exponent, bool wraps, Integer *power)
{
    if (exponent < 0)
        return TROUBLE_NEGATIVE_POWER;
    bool overflowed = false;
    for (*power = 1; exponent > 0; exponent >>= 1) {
        if (exponent & 1)
            overflowed |= __builtin_mul_overflow(*power, base, power);
        if (exponent > 1)
            overflowed |= __builtin_mul_overflow(base, base, &base);
    }
    return overflowed && !wraps ? TROUBLE_OVERFLOW : TROUBLE_NONE;
}

static Trouble shift(Operator op, Integer a, Integer amount, Integer *result)
{
    if (amount < 0)
        return TROUBLE_NEGATIVE_SHIFT;
    int bits = (int)MIN_OF(amount, 64);
    if (op == OP_SHIFT_LEFT)
        return multiply(a, (Integer)1 << bits, result);
    *result = a >> bits;
    return TROUBLE_NONE;
}

static Trouble divide(Operator op, Integer a, Integer b, Integer *result)
{
    if (b == 0)
        return TROUBLE_ZERO_DIVISOR;
    Integer quotient = op == OP_CEIL_DIVIDE ? -floor_divide(-a, b) : floor_divide(a, b);
    *result = op == OP_MODULO ? a - quotient * b : quotient;
    return TROUBLE_NONE;
}

// The operations that are one C expression, on Integer and int64_t alike.
#define SIMPLE_OPERATIONS(X)                                                                       \
    X(OP_BIT_OR, a | b)                                                                            \
    X(OP_BIT_XOR, a ^ b)                                                                           \
    X(OP_BIT_AND, (a & b))                                                                         \
    X(OP_EQUAL, a == b)                                                                            \
    X(OP_NOT_EQUAL, a != b)                                                                        \
    X(OP_LESS, a < b)                                                                              \
    X(OP_LESS_EQUAL, a <= b)                                                                       \
    X(OP_GREATER, a > b)                                                                           \
    X(OP_GREATER_EQUAL, a >= b)                                                                    \
    X(OP_MIN, a < b ? a : b)                                                                       \
    X(OP_MAX, a > b ? a : b)

static Trouble compute(Operator op, bool wraps, Integer a, Integer b, Integer *result)
{
    switch (op) {
#define EXACT_CASE(name, formula)                                                                  \
    case name:                                                                                     \
        *result = (formula);                                                                       \
        return TROUBLE_NONE;
        SIMPLE_OPERATIONS(EXACT_CASE)
        EXACT_CASE(OP_ADD, a + b)
        EXACT_CASE(OP_SUBTRACT, a - b)
        EXACT_CASE(OP_DISTANCE, a < b ? b - a : a - b)
    case OP_MULTIPLY:
        return multiply(a, b, result);
    case OP_POWER:
        return raise_to(a, b, wraps, result);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
        return shift(op, a, b, result);
    default:
        return divide(op, a, b, result);
    }
}

bool integer_fold(Operator op, Integer a, Integer b, Integer *result)
{
    const Integer limit = (Integer)1 << 120; // so that a further sum cannot overflow
    bool shifts_far = (op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT) && b > 64;
    return !shifts_far && compute(op, false, a, b, result) == TROUBLE_NONE && -limit < *result &&
           *result < limit;
}

static Trouble compute_checked(const Expr *expr, Integer a, Integer b, Integer *result)
{
    Trouble trouble = compute(expr->op, expr->wraps, a, b, result);
    if (trouble == TROUBLE_NONE && !integer_in_range(*result))
        trouble = TROUBLE_OVERFLOW;
    if (trouble != TROUBLE_OVERFLOW || !expr->wraps)
        return trouble;
    *result = (uint64_t)*result;
    return TROUBLE_NONE;
}

// Not inlined, so that its array is not part of every frame of a deep formula.
__attribute__((noinline)) static bool compute_lane_by_lane(Evaluator *evaluator, const Expr *expr,
                                                           Lanes *out, const Lanes *right)
{
    Integer results[LANE_COUNT];
    bool is_uniform = out->form == LANES_UNIFORM && right->form == LANES_UNIFORM;
    size_t count = is_uniform ? 1 : evaluator->count;
    for (size_t k = 0; k < count; k++) {
        Trouble trouble =
            compute_checked(expr, lanes_integer(out, k), lanes_integer(right, k), &results[k]);
        if (trouble == TROUBLE_NONE)
            continue;
        if (lane_counts(evaluator, k, count))
            return evaluator_refuse(evaluator, expr, k, "%s", TROUBLES[trouble]);
        results[k] = 0;
    }
    lanes_set_integers(out, results, count);
    return true;
}

typedef struct Bounds {
    Integer low;
    Integer high;
} Bounds;

// For an operation that is monotonic in each operand.
static bool bound_by_corners(Operator op, const Lanes *a, const Lanes *b, Bounds *bounds)
{
    for (int corner = 0; corner < 4; corner++) {
        Integer value = 0;
        if (compute(op, false, corner & 1 ? a->high : a->low, corner & 2 ? b->high : b->low,
                    &value) != TROUBLE_NONE)
            return false;
        bounds->low = corner ? MIN_OF(bounds->low, value) : value;
        bounds->high = corner ? MAX_OF(bounds->high, value) : value;
    }
    return bounds_fit_word(bounds->low, bounds->high);
}

static bool bound_bitwise(Operator op, const Lanes *a, const Lanes *b, Bounds *bounds)
{
    if (op == OP_BIT_AND && (a->low >= 0 || b->low >= 0)) {
        *bounds =
            (Bounds){0, MIN_OF(a->low >= 0 ? a->high : b->high, b->low >= 0 ? b->high : a->high)};
        return true;
    }
    if (a->low < 0 || b->low < 0) {
        *bounds = (Bounds){INT64_MIN, INT64_MAX};
        return a->high <= INT64_MAX && b->high <= INT64_MAX;
    }
    uint64_t any = (uint64_t)a->high | (uint64_t)b->high | 1;
    *bounds = (Bounds){0, UINT64_MAX >> __builtin_clzll(any)};
    return true;
}

// Whether `run_loop` gives the exact result for all operands within their bounds.
static bool bound_result(const Expr *expr, const Lanes *a, const Lanes *b, Bounds *bounds)
{
    bool is_signed = a->high <= INT64_MAX && b->high <= INT64_MAX;
    switch (expr->op) {
    case OP_SHIFT_LEFT:
        if (b->low < 0 || b->high > 63)
            return false;
        // fall through
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
        if (bound_by_corners(expr->op, a, b, bounds))
            return true;
        *bounds = (Bounds){0, INTEGER_HIGHEST};
        return expr->wraps;
    case OP_SHIFT_RIGHT:
        return a->low >= 0 && b->high <= 63 && bound_by_corners(expr->op, a, b, bounds);
    case OP_FLOOR_DIVIDE:
        return a->low >= 0 && b->low > 0 && bound_by_corners(expr->op, a, b, bounds);
    case OP_MODULO:
        *bounds = (Bounds){0, MIN_OF(a->high, b->high - 1)};
        return a->low >= 0 && b->low > 0;
    case OP_BIT_OR:
    case OP_BIT_XOR:
    case OP_BIT_AND:
        return bound_bitwise(expr->op, a, b, bounds);
    case OP_MIN:
    case OP_MAX:
        return is_signed && bound_by_corners(expr->op, a, b, bounds);
    default:
        *bounds = (Bounds){0, 1};
        return is_signed && operator_compares(expr->op);
    }
}

#define LOOP_CASE(Word, name, formula)                                                             \
    case name:                                                                                     \
        for (size_t k = 0; k < count; k++) {                                                       \
            Word a = (Word)out[k];                                                                 \
            Word b = (Word)right[k];                                                               \
            out[k] = (uint64_t)(formula);                                                          \
        }                                                                                          \
        break;
#define SIGNED_CASE(name, formula) LOOP_CASE(int64_t, name, formula)

VECTORIZED static void run_loop(Operator op, uint64_t *restrict out, const uint64_t *restrict right,
                                size_t count)
{
    switch (op) {
        SIMPLE_OPERATIONS(SIGNED_CASE)
        LOOP_CASE(uint64_t, OP_ADD, a + b)
        LOOP_CASE(uint64_t, OP_SUBTRACT, a - b)
        LOOP_CASE(uint64_t, OP_MULTIPLY, (a * b))
        LOOP_CASE(uint64_t, OP_SHIFT_LEFT, a << b)
        LOOP_CASE(uint64_t, OP_SHIFT_RIGHT, a >> b)
        LOOP_CASE(uint64_t, OP_FLOOR_DIVIDE, a / b)
        LOOP_CASE(uint64_t, OP_MODULO, a % b)
    default:
        break;
    }
}

// i + 1, i // 4096 and i % 4096 mostly stay a ramp or uniform, which keeps reads contiguous.
static bool keep_form(Operator op, Lanes *out, const Lanes *right, Bounds bounds, size_t count)
{
    bool shifts_ramp = out->form == LANES_RAMP && right->form == LANES_UNIFORM;
    bool shifts_by_ramp = out->form == LANES_UNIFORM && right->form == LANES_RAMP;
    bool is_ramp =
        (op == OP_ADD && (shifts_ramp || shifts_by_ramp)) || (op == OP_SUBTRACT && shifts_ramp);
    if (bounds.low == bounds.high)
        lanes_set_integer(out, bounds.low);
    else if (is_ramp && bounds.high - bounds.low == (Integer)count - 1)
        lanes_set_ramp(out, bounds.low, count);
    else if (op == OP_MODULO && shifts_ramp && out->low / right->low == out->high / right->low)
        lanes_set_ramp(out, out->low % right->low, count);
    else
        return false;
    return true;
}

// For i // 3 and i % 251, counting is several times faster than dividing.
static void divide_ramp(Operator op, Lanes *out, uint64_t divisor, size_t count)
{
    uint64_t quotient = (uint64_t)out->low / divisor;
    uint64_t remainder = (uint64_t)out->low % divisor;
    for (size_t k = 0; k < count; k++) {
        out->bits[k] = op == OP_MODULO ? remainder : quotient;
        if (++remainder == divisor) {
            remainder = 0;
            quotient++;
        }
    }
    out->form = LANES_VARIED;
}

bool integer_binary(Evaluator *evaluator, const Expr *expr, Lanes *out, Lanes *right)
{
    Bounds bounds = {0};
    bool is_uniform = out->form == LANES_UNIFORM && right->form == LANES_UNIFORM;
    if (is_uniform || !bound_result(expr, out, right, &bounds))
        return compute_lane_by_lane(evaluator, expr, out, right);
    assert(bounds_fit_word(bounds.low, bounds.high));
    if (keep_form(expr->op, out, right, bounds, evaluator->count))
        return true;
    bool divides = expr->op == OP_MODULO || expr->op == OP_FLOOR_DIVIDE;
    if (divides && out->form == LANES_RAMP && right->form == LANES_UNIFORM)
        divide_ramp(expr->op, out, (uint64_t)right->low, evaluator->count);
    else
        run_loop(expr->op, out->bits, right->bits, lanes_pair(out, right, evaluator->count));
    out->low = bounds.low;
    out->high = bounds.high;
    return true;
}
