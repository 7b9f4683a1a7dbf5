// Floating-point bits as the GPU treats them: its NaNs, flushing and clamping.
#ifndef PTXRUN_CPU_NUMERIC_IEEE_H
#define PTXRUN_CPU_NUMERIC_IEEE_H

#include <math.h>

#include "cpu/numeric/bits.h"
#include "ptx/parse/types.h"
#include "value/minifloat.h"

// The `mode` of the functions below: how a result is rounded, flushed and clamped.
enum {
    MODE_VARIANT = 0xF, // a Rounding
    MODE_FTZ = 1 << 4,
    MODE_SATURATE = 1 << 5,
    MODE_RELU = 1 << 6,
    MODE_FINITE = 1 << 7, // .satfinite
};

#define F32_SIGN 0x80000000U
#define F32_ONE 0x3F800000U
#define F32_INFINITY 0x7F800000U
#define F32_NAN 0x7FFFFFFFU // the result of any f32 arithmetic that gives a NaN
#define F32_LEAST_NORMAL 0x00800000U

#define F64_SIGN 0x8000000000000000U
#define F64_INFINITY 0x7FF0000000000000U
#define F64_QUIET 0x0008000000000000U
#define F64_NAN 0xFFF8000000000000U // the result of an invalid operation

LANE_FUNCTION bool f32_is_nan(uint32_t bits)
{
    return (int32_t)(bits & ~F32_SIGN) > (int32_t)F32_INFINITY;
}

LANE_FUNCTION uint32_t f32_result(float value)
{
    return isnan(value) ? F32_NAN : f32_bits(value);
}

// With MODE_FTZ, a subnormal becomes a zero of its sign.
LANE_FUNCTION uint32_t f32_flush(uint32_t bits, uint32_t mode)
{
    uint32_t kept = mode & MODE_FTZ ? F32_SIGN : UINT32_MAX;
    return pick32((bits & F32_INFINITY) == 0, bits & kept, bits);
}

LANE_FUNCTION float f32_source(uint32_t bits, uint32_t mode)
{
    return f32_value(f32_flush(bits, mode));
}

// Applies MODE_FTZ, and MODE_SATURATE: a clamp to [+0, 1] that takes a NaN to 0.
LANE_FUNCTION uint32_t f32_finish(float value, uint32_t mode)
{
    uint32_t bits = f32_flush(f32_result(value), mode);
    uint32_t clamped = pick32(bits > F32_INFINITY, 0, MIN_OF(bits, F32_ONE));
    return pick32(mode & MODE_SATURATE, clamped, bits);
}

// Under MODE_FTZ, a product or quotient is flushed if it would be subnormal when rounded to the
// full 24 bits. Where it has come out as the least normal number, `twice` the operation tells.
LANE_FUNCTION uint32_t f32_finish_product(float value, float twice, uint32_t mode)
{
    uint32_t bits = f32_bits(value);
    uint32_t rounded_up = pick32(fabsf(twice) < 0x1p-125F, mode & MODE_FTZ ? 1 : 0, 0);
    bits -= pick32((bits & ~F32_SIGN) == F32_LEAST_NORMAL, rounded_up, 0);
    return f32_finish(f32_value(bits), mode);
}

LANE_FUNCTION uint32_t f16_flush(uint32_t bits, uint32_t mode)
{
    uint32_t kept = mode & MODE_FTZ ? 0x8000 : 0xFFFF;
    return pick32((bits & 0x7C00) == 0, bits & kept, bits);
}

// The three conversions below are minifloat's for the common case, in a form that vectorises.

LANE_FUNCTION uint32_t f16_to_f32(uint32_t half)
{
    int32_t magnitude = half & 0x7FFF;
    uint32_t normal = ((uint32_t)magnitude << 13) + ((127U - 15) << 23);
    uint32_t bits = pick32(magnitude < 0x400, f32_bits((float)magnitude * 0x1p-24F), normal);
    bits = pick32(magnitude == 0x7C00, F32_INFINITY, bits) | (half & 0x8000) << 16;
    return pick32(magnitude > 0x7C00, F32_NAN, bits);
}

LANE_FUNCTION uint32_t f32_to_f16(uint32_t bits)
{
    uint32_t magnitude = bits & ~F32_SIGN;
    uint32_t normal = (magnitude - ((127U - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    // Beside 0.5, the last place of a float is that of a subnormal half.
    uint32_t subnormal = f32_bits(f32_value(magnitude) + 0.5F) - f32_bits(0.5F);
    uint32_t half = pick32(magnitude < f32_bits(0x1p-14F), subnormal, MIN_OF(normal, 0x7C00));
    return pick32(f32_is_nan(bits), 0x7FFF, half | (bits >> 16 & 0x8000));
}

LANE_FUNCTION uint32_t f32_to_bf16(uint32_t bits)
{
    return pick32(f32_is_nan(bits), 0x7FFF, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

// f64 arithmetic passes a NaN operand on, made quiet. The first of these three wins.
LANE_FUNCTION uint64_t f64_result(double value, double first, double second, double third)
{
    uint64_t nan = pick64(isnan(third), f64_bits(third), F64_NAN);
    nan = pick64(isnan(second), f64_bits(second), nan);
    nan = pick64(isnan(first), f64_bits(first), nan);
    return pick64(isnan(value), nan | F64_QUIET, f64_bits(value));
}

// The format of a float type or of each half of a pair; NULL for f64 and for other types.
const Minifloat *float_format(PtxType type);
bool is_half_type(PtxType type); // f16, bf16 and their pairs
unsigned format_bits(const Minifloat *format);

// The value, with subnormals flushed under MODE_FTZ.
double narrow_source(const Minifloat *format, uint64_t bits, uint32_t mode);
// Rounds as the mode says, and applies MODE_FTZ, MODE_SATURATE, MODE_RELU and MODE_FINITE.
uint32_t narrow_result(const Minifloat *format, double value, uint32_t mode);

// a + b, with the last bit set if it is inexact. Rounding that to a narrow format gives what
// rounding the exact sum would.
LANE_FUNCTION double sum_to_odd(double a, double b)
{
    // Knuth's two-sum gives the rounding error exactly, or a NaN if the sum is not finite.
    double sum = a + b;
    double b_part = sum - a;
    double error = (a - (sum - b_part)) + (b - b_part);
    uint64_t rounded_away = (f64_bits(error) ^ f64_bits(sum)) >> 63;
    return f64_value(pick64(fabs(error) > 0, (f64_bits(sum) - rounded_away) | 1, f64_bits(sum)));
}

// Rounds toward zero, and sets the bits of `sticky` if that is inexact. The value must be zero or
// above 2^-290 in magnitude.
LANE_FUNCTION uint32_t f64_to_f32_cut(double value, uint32_t sticky)
{
    float nearest = (float)value;
    // Scaled so that only zero becomes zero; a NaN where the value is not finite.
    float excess = (float)((fabs((double)nearest) - fabs(value)) * 0x1p200);
    uint32_t bits = f32_result(nearest);
    return pick32(fabsf(excess) > 0, (bits - (excess > 0)) | sticky, bits);
}

#endif
