// Arithmetic and functions on blocks of doubles.
#include "formula/eval/reals.h"

#include <math.h>

#include "base/vectorized.h"
#include "formula/eval/operations.h"

// Takes the sign of the divisor, as Python's does.
static double floor_modulo(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// floor(a / b) would round first, and disagree with the modulo: 1 // 0.1 is 9.
static double floor_divide(double a, double b)
{
    return b == 0 || isinf(a) ? a / b : round((a - floor_modulo(a, b)) / b);
}

#define LOOP_CASE(name, member, formula)                                                           \
    case name:                                                                                     \
        for (size_t k = 0; k < count; k++) {                                                       \
            double a = out->reals[k];                                                              \
            double b = right->reals[k];                                                            \
            out->member[k] = (formula);                                                            \
        }                                                                                          \
        break;

VECTORIZED static void run_loop(Operator op, Lanes *restrict out, const Lanes *restrict right,
                                size_t count)
{
    switch (op) {
        LOOP_CASE(OP_ADD, reals, a + b)
        LOOP_CASE(OP_SUBTRACT, reals, a - b)
        LOOP_CASE(OP_MULTIPLY, reals, (a * b))
        LOOP_CASE(OP_DIVIDE, reals, a / b)
        LOOP_CASE(OP_FLOOR_DIVIDE, reals, floor_divide(a, b))
        LOOP_CASE(OP_MODULO, reals, floor_modulo(a, b))
        LOOP_CASE(OP_POWER, reals, b == 2 ? a * a : pow(a, b))
        // A NaN spreads, unlike in fmin and fmax, so that it cannot hide in a check.
        LOOP_CASE(OP_MIN, reals, a < b || isnan(a) ? a : b)
        LOOP_CASE(OP_MAX, reals, a > b || isnan(a) ? a : b)
        LOOP_CASE(OP_EQUAL, integers, a == b)
        LOOP_CASE(OP_NOT_EQUAL, integers, a != b)
        LOOP_CASE(OP_LESS, integers, a < b)
        LOOP_CASE(OP_LESS_EQUAL, integers, a <= b)
        LOOP_CASE(OP_GREATER, integers, a > b)
        LOOP_CASE(OP_GREATER_EQUAL, integers, a >= b)
    default:
        break;
    }
}

void real_binary(Operator op, Lanes *out, Lanes *right, size_t count)
{
    run_loop(op, out, right, lanes_pair(out, right, count));
    if (!operator_compares(op))
        return;
    bool is_uniform = out->form == LANES_UNIFORM;
    out->low = is_uniform ? out->integers[0] : 0;
    out->high = is_uniform ? out->integers[0] : 1;
}

static double is_nan(double x)
{
    return isnan(x) != 0;
}

static double is_infinite(double x)
{
    return isinf(x) != 0;
}

static double is_finite(double x)
{
    return isfinite(x) != 0;
}

static double sign_bit(double x)
{
    return signbit(x) != 0;
}

static double reciprocal_root(double x)
{
    return 1 / sqrt(x);
}

// lgamma itself writes a global.
static double log_gamma(double x)
{
    int sign = 0;
    return lgamma_r(x, &sign);
}

static double scale_by_two(double x, double exponent)
{
    return isnan(exponent) ? exponent : ldexp(x, (int)fmax(-1e5, fmin(exponent, 1e5)));
}

// Rounding a double's fma to float would round twice.
static double fma_single(double a, double b, double c)
{
    return fmaf((float)a, (float)b, (float)c);
}

static double next_single(double from, double toward)
{
    return nextafterf((float)from, (float)toward);
}

// clang-format off
#define ONE(name) {#name, .one = (name)}
#define TWO(name) {#name, .two = (name)}
static const RealFunction FUNCTIONS[] = {
    ONE(sin), ONE(cos), ONE(tan), ONE(asin), ONE(acos), ONE(atan), TWO(atan2),
    ONE(sinh), ONE(cosh), ONE(tanh), ONE(asinh), ONE(acosh), ONE(atanh),
    ONE(exp), ONE(exp2), ONE(exp10), ONE(expm1), ONE(log), ONE(log2), ONE(log10), ONE(log1p),
    ONE(logb), ONE(sqrt), ONE(cbrt), TWO(pow), TWO(hypot),
    ONE(erf), ONE(erfc), ONE(tgamma), ONE(j0), ONE(j1), ONE(y0), ONE(y1),
    ONE(floor), ONE(ceil), ONE(trunc), ONE(round), ONE(rint), ONE(nearbyint),
    ONE(fabs), TWO(fmod), TWO(remainder), TWO(copysign), TWO(fmin), TWO(fmax), TWO(fdim),
    TWO(nextafter),
    {"nextafterf", .two = next_single},
    {"rsqrt", .one = reciprocal_root},
    {"lgamma", .one = log_gamma},
    {"ldexp", .two = scale_by_two},
    {"scalbn", .two = scale_by_two},
    {"fma", .three = fma},
    {"fmaf", .three = fma_single},
    {"lround", .one = round, .gives_integer = true},
    {"llround", .one = round, .gives_integer = true},
    {"lrint", .one = rint, .gives_integer = true},
    {"llrint", .one = rint, .gives_integer = true},
    {"ilogb", .one = logb, .gives_integer = true},
    {"isnan", .one = is_nan, .gives_integer = true},
    {"isinf", .one = is_infinite, .gives_integer = true},
    {"isfinite", .one = is_finite, .gives_integer = true},
    {"signbit", .one = sign_bit, .gives_integer = true},
};
// clang-format on

const RealFunction *real_function_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        if (string_equals(FUNCTIONS[i].name, name))
            return &FUNCTIONS[i];
    }
    return NULL;
}

void real_functions_offer(Suggestion *suggestion)
{
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        suggestion_offer(suggestion, FUNCTIONS[i].name);
}

void real_function(const RealFunction *function, Lanes *const *arguments, size_t count)
{
    bool is_uniform = true;
    for (size_t i = 0; i < real_function_arity(function); i++)
        is_uniform = is_uniform && arguments[i]->form == LANES_UNIFORM;
    for (size_t i = 0; !is_uniform && i < real_function_arity(function); i++)
        lanes_spread(arguments[i], count);

    double *x = arguments[0]->reals;
    for (size_t k = 0; k < (is_uniform ? 1 : count); k++) {
        if (function->one)
            x[k] = function->one(x[k]);
        else if (function->two)
            x[k] = function->two(x[k], arguments[1]->reals[k]);
        else
            x[k] = function->three(x[k], arguments[1]->reals[k], arguments[2]->reals[k]);
    }
}
