// The GPU's special function unit, bit for bit. Its functions take and give the bits of an f32,
// read a subnormal as zero and never give one.
//
// The upper bits of the argument choose a segment, and the lower 17 are the place in it. The
// quadratic's three terms are added in fixed point, with a bias, and the sum is cut to 24 bits.
// Those sums are exact in a double, which vectorises better than a 64-bit integer.
//
// This structure, the squarer and the handling of signs follow envytools' model of the Tesla unit
// (nvhw/sfu.c in github.com/envytools/envytools). The weights and biases are those that give an
// sm_90's results with the tables in sfu_tables.c.
#ifndef PTXRUN_CPU_NUMERIC_SFU_H
#define PTXRUN_CPU_NUMERIC_SFU_H

#include "cpu/numeric/ieee.h"
#include "cpu/numeric/sfu_tables.h"

enum { PLACE_BITS = 17, PLACE_MASK = (1 << PLACE_BITS) - 1, F32_MANTISSA = 0x7FFFFF };

// About place^2 / 2^19: the squarer drops the low bits of each partial product.
LANE_FUNCTION int32_t sfu_square(int32_t place)
{
    int32_t sum = 0;
#pragma GCC unroll 16
    for (int bit = 2; bit < PLACE_BITS; bit++)
        sum += place >> (18 - bit) & -(place >> bit & 1);
    return sum >> 1;
}

// The weights of the three terms.
typedef struct Weights {
    double constant, linear, quadratic;
} Weights;

LANE_FUNCTION double sfu_sum(const Quadratic *table, uint32_t segment, uint32_t bits,
                             Weights weights)
{
    const int32_t *coefficients = (const int32_t *)table;
    int32_t first = 3 * (int32_t)segment;
    int32_t place = bits & PLACE_MASK;
    return weights.constant * coefficients[first] +
           weights.linear * coefficients[first + 1] * place +
           weights.quadratic * coefficients[first + 2] * sfu_square(place);
}

// Toward zero. The value must be zero or in the range of normal floats.
LANE_FUNCTION uint32_t sfu_cut(double value)
{
    return f32_bits((float)f64_value(f64_bits(value) & ~(uint64_t)0x1FFFFFFF));
}

LANE_FUNCTION int32_t sfu_exponent(uint32_t x)
{
    return (int32_t)(x >> 23 & 0xFF) - 127;
}

// A positive float times 2^exponent; zero where that is subnormal.
LANE_FUNCTION uint32_t sfu_scale(uint32_t bits, int32_t exponent)
{
    int32_t biased = (int32_t)(bits >> 23) + exponent;
    return pick32(biased <= 0, 0,
                  pick32(biased >= 0xFF, F32_INFINITY, bits + ((uint32_t)exponent << 23)));
}

// |x| with `point` bits after the point, cut toward zero, modulo 2^32.
LANE_FUNCTION uint32_t sfu_fixed(uint32_t x, int32_t point)
{
    uint32_t significand = (x & F32_MANTISSA) | F32_LEAST_NORMAL;
    int32_t shift = sfu_exponent(x) + point - 23;
    return pick32((uint32_t)shift < 32, significand << (shift & 31), 0) |
           pick32((uint32_t)-shift < 32, significand >> (-shift & 31), 0);
}

// For a function of positive numbers: its result at the ends, and a NaN for anything else.
LANE_FUNCTION uint32_t sfu_ends(uint32_t x, uint32_t inside, uint32_t at_zero, uint32_t at_infinity)
{
    uint32_t result = pick32(x < F32_INFINITY, inside, F32_NAN);
    return pick32((x & F32_INFINITY) == 0, at_zero, pick32(x == F32_INFINITY, at_infinity, result));
}

LANE_FUNCTION uint32_t sfu_rcp(uint32_t x)
{
    double sum = sfu_sum(RCP_SEGMENTS, x >> 16 & 127, x << 1, (Weights){0x1p13, 0.5, 1}) + 0x7E7;
    uint32_t inside = sfu_scale(sfu_cut(sum), -39 - sfu_exponent(x));
    return sfu_ends(x & ~F32_SIGN, inside, F32_INFINITY, 0) | (f32_is_nan(x) ? 0 : x & F32_SIGN);
}

// The upper half of a root's table is for odd exponents.
LANE_FUNCTION uint32_t sfu_root_segment(uint32_t x)
{
    return (x >> PLACE_BITS & 127) ^ 64;
}

LANE_FUNCTION uint32_t sfu_rsqrt(uint32_t x)
{
    double sum = sfu_sum(RSQRT_SEGMENTS, sfu_root_segment(x), x, (Weights){0x1p14, 1, 4}) + 0x3FFF;
    bool is_power_of_four = (x & 0xFFFFFF) == F32_LEAST_NORMAL;
    uint32_t root = pick32(is_power_of_four, f32_bits(0x1p40F), sfu_cut(sum));
    return sfu_ends(x, sfu_scale(root, -40 - (sfu_exponent(x) >> 1)), (x & F32_SIGN) | F32_INFINITY,
                    0);
}

LANE_FUNCTION uint32_t sfu_sqrt(uint32_t x)
{
    double sum = sfu_sum(SQRT_SEGMENTS, sfu_root_segment(x), x, (Weights){0x1p15, 1, 2}) + 0x7FFF;
    return sfu_ends(x, sfu_scale(sfu_cut(sum), (sfu_exponent(x) >> 1) - 40), x & F32_SIGN,
                    F32_INFINITY);
}

LANE_FUNCTION uint32_t sfu_ex2(uint32_t x)
{
    uint32_t fixed = pick32(sfu_exponent(x) < 7, sfu_fixed(x, 23), 128U << 23);
    // It negates by inverting the bits, unless the number is whole.
    fixed = pick32(x >> 31, ~fixed + ((fixed & F32_MANTISSA) == 0), fixed);
    double sum = sfu_sum(EX2_SEGMENTS, fixed >> PLACE_BITS & 63, fixed, (Weights){0x1p13, 1, 1});
    return pick32(f32_is_nan(x), F32_NAN,
                  sfu_scale(sfu_cut(sum + 0x17E2), ((int32_t)fixed >> 23) - 38));
}

LANE_FUNCTION uint32_t sfu_lg2(uint32_t x)
{
    double sum = sfu_sum(LG2_SEGMENTS, x >> PLACE_BITS & 63, x, (Weights){0x1p12, 1, 2}) + 0x345;
    // It drops two bits, and negates by inverting the rest.
    sum = f64_value(f64_bits(sum + 0x1p52) & ~(uint64_t)3) - 0x1p52;
    int32_t exponent = sfu_exponent(x);
    uint32_t inside = sfu_cut((sum + 4 * (exponent < 0)) * 0x1p-38 + exponent);
    return sfu_ends(x, pick32(x == F32_ONE, 0, inside), F32_SIGN | F32_INFINITY, F32_INFINITY);
}

// x / 2 pi, rounded toward zero.
LANE_FUNCTION uint32_t sfu_turns(float x)
{
    return sfu_cut((double)x * 0x1.45F306p-3);
}

// The sine or cosine of x turns.
LANE_FUNCTION uint32_t sfu_sine(uint32_t x, bool cosine)
{
    uint32_t fixed = sfu_fixed(x, 25) + ((uint32_t)cosine << 23);
    uint32_t sign = (fixed << 7 ^ (cosine ? 0 : x)) & F32_SIGN;
    fixed ^= 0 - (fixed >> 23 & 1);
    double sum = sfu_sum(SIN_SEGMENTS, fixed >> PLACE_BITS & 63, fixed, (Weights){0x1p12, 1, 1});
    return pick32((x & F32_INFINITY) == F32_INFINITY, F32_NAN, sfu_cut(sum * 0x1p-37) | sign);
}

// It passes a small argument through, even a subnormal one.
LANE_FUNCTION uint32_t sfu_tanh(uint32_t x)
{
    enum { LEAST = -8, MOST = 2 };
    int32_t exponent = sfu_exponent(x);
    uint32_t row = MIN_OF((uint32_t)(exponent - LEAST), MOST - LEAST);
    // The rows have 1, 1, 1, 2, 2, 4, 4, 4, 8, 16 and 8 segments.
    uint32_t choosing = 0U + (row > 2) + (row > 4) + (row > 7) + (row == 9);
    uint32_t first = row + (MAX_OF(row, 3) - 3) + 2 * (MAX_OF(row, 5) - 5) +
                     4 * (MAX_OF(row, 8) - 8) + 8 * (MAX_OF(row, 9) - 9);
    uint32_t bits = (x & F32_MANTISSA) >> (6 - choosing);
    double sum =
        sfu_sum(TANH_SEGMENTS, first + (bits >> PLACE_BITS), bits, (Weights){0x1p13, 1, 1});
    uint32_t inside = sfu_scale(sfu_cut(sum), MIN_OF((int32_t)row + LEAST, -1) - 38);
    uint32_t result = pick32(exponent > MOST, F32_ONE, inside) | (x & F32_SIGN);
    return pick32(f32_is_nan(x), F32_NAN, pick32(exponent < LEAST, x, result));
}

#endif
