// Stored golden files depend on every bit that this file produces, so none may ever change. That
// is also why it has its own logarithm and sine: libm's differ between machines.
#include "formula/eval/random.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/vectorized.h"
#include "formula/eval/operations.h"

static const uint64_t GOLDEN_STEP = 0x9E3779B97F4A7C15;
static const uint64_t BITS_OF_ONE = 0x3FF0000000000000;

// SplitMix64's output function (Steele, Lea and Flood).
static inline uint64_t mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
}

uint64_t random_key(uint64_t seed, const char *array_name, unsigned call)
{
    uint64_t key = mix(mix(seed + GOLDEN_STEP) ^ hash_bytes(array_name, strlen(array_name)));
    return mix(key + call);
}

static inline double real_from_bits(uint64_t bits)
{
    double real = 0;
    memcpy(&real, &bits, sizeof real);
    return real;
}

// In [0, 1), from the top 52 bits.
static inline double unit_interval(uint64_t bits)
{
    return real_from_bits(BITS_OF_ONE | bits >> 12) - 1;
}

// For a normal x > 0: with x = m * 2^e and m near 1, log m = 2 atanh((m - 1) / (m + 1)).
static inline double logarithm(double x)
{
    static const uint64_t BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD;
    static const uint64_t BITS_OF_TWO_TO_52 = 0x4330000000000000;
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    bits += BITS_OF_ONE - BITS_OF_ROOT_HALF;
    double exponent = real_from_bits(BITS_OF_TWO_TO_52 | bits >> 52) - (0x1p52 + 1023);
    double m = real_from_bits((bits & (UINT64_MAX >> 12)) + BITS_OF_ROOT_HALF);

    double s = (m - 1) / (m + 1);
    double series = 0;
#pragma GCC unroll 8
    for (int odd = 15; odd >= 1; odd -= 2)
        series = series * (s * s) + 1.0 / odd;
    return exponent * M_LN2 + 2 * s * series;
}

// For |x| <= pi/2, by its Taylor series.
static inline double sine(double x)
{
    double series = 1;
#pragma GCC unroll 8
    for (int even = 16; even >= 2; even -= 2)
        series = 1 - series * (x * x) * (1.0 / (even * (even + 1)));
    return x * series;
}

VECTORIZED static void draw_bits(uint64_t *bits, uint64_t key, uint64_t first, size_t count)
{
    uint64_t state = key + (first + 1) * GOLDEN_STEP;
    for (size_t k = 0; k < count; k++, state += GOLDEN_STEP)
        bits[k] = mix(state);
}

VECTORIZED static void shape_uniform(Lanes *lanes, size_t count)
{
    // Scaled a hair, so that rounding to f32 cannot give 1.
    for (size_t k = 0; k < count; k++)
        lanes->reals[k] = unit_interval(lanes->bits[k]) * (1 - 0x1p-24);
}

// Box and Muller's transform.
VECTORIZED static void shape_normal(Lanes *lanes, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        uint64_t bits = lanes->bits[k];
        double radius = sqrt(fabs(2 * logarithm(1 - unit_interval(bits))));
        lanes->reals[k] = radius * sine((unit_interval(mix(bits + GOLDEN_STEP)) - 0.5) * M_PI);
    }
}

__attribute__((noinline)) static bool shape_integers(Evaluator *evaluator, const Expr *expr,
                                                     const Lanes *low, const Lanes *high,
                                                     Lanes *out)
{
    __extension__ typedef unsigned __int128 Wide;
    Integer values[LANE_COUNT];
    for (size_t k = 0; k < evaluator->count; k++) {
        Integer from = lanes_integer(low, k);
        Integer width = lanes_integer(high, k) - from;
        if (width <= 0 && lane_counts(evaluator, k, evaluator->count))
            return evaluator_refuse(evaluator, expr, k,
                                    "has nothing to pick from; hi is left out, so it must be "
                                    "above lo");
        Wide span = (Wide)MAX_OF(width, 0);
        Wide offset = ((Wide)out->bits[k] * (uint64_t)span >> 64) + (span >> 64 ? out->bits[k] : 0);
        values[k] = from + (Integer)offset;
    }
    lanes_set_integers(out, values, evaluator->count);
    return true;
}

bool evaluate_random(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    // A random call is never inside a sum, so the index is a ramp.
    draw_bits(out->bits, expr->random.key, evaluator->slots[INDEX_SLOT]->bits[0], evaluator->count);
    out->form = LANES_VARIED;
    if (expr->random.distribution != RANDOM_INTEGER) {
        (expr->random.distribution == RANDOM_NORMAL ? shape_normal
                                                    : shape_uniform)(out, evaluator->count);
        return true;
    }
    Lanes *low = evaluator_take(evaluator);
    Lanes *high = evaluator_take(evaluator);
    bool ok = evaluate(evaluator, expr->operands[0], low) &&
              evaluate(evaluator, expr->operands[1], high) &&
              shape_integers(evaluator, expr, low, high, out);
    evaluator_give_back(evaluator, high);
    evaluator_give_back(evaluator, low);
    return ok;
}
