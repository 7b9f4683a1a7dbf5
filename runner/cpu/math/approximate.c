// The .approx instructions. Each is worked out in double and rounded, which is well within the
// ISA's bounds. They use series rather than libm, whose last bits differ between systems.
#include "cpu/math/arithmetic.h"
#include "cpu/math/ieee.h"

// Adding this rounds a small double to a whole number, which the sum has in its low bits.
#define ROUNDER 0x1.8p52

LANE_FUNCTION double pick(bool condition, double yes, double no)
{
    return f64_value(pick64(condition, f64_bits(yes), f64_bits(no)));
}

// e^x - 1, for |x| up to 0.35.
LANE_FUNCTION double small_expm1(double x)
{
    double tail = 1 / 720. + x * (1 / 5040. + x * (1 / 40320. + x * (1 / 362880.)));
    return x * (1 + x * (1 / 2. + x * (1 / 6. + x * (1 / 24. + x * (1 / 120. + x * tail)))));
}

LANE_FUNCTION double power_of_two(double x)
{
    x = pick(x > 200, 200, pick(x < -200, -200, x));
    double whole = x + ROUNDER;
    double scale = f64_value((f64_bits(whole) + 1023) << 52);
    return (1 + small_expm1((x - (whole - ROUNDER)) * M_LN2)) * scale;
}

LANE_FUNCTION double logarithm(double x)
{
    // x is m * 2^exponent, with m within a factor of sqrt(2) of 1.
    uint64_t shifted = f64_bits(x) + f64_bits(1) - f64_bits(M_SQRT1_2);
    double exponent = f64_value(f64_bits(ROUNDER) + (shifted >> 52)) - ROUNDER - 1023;
    double m = f64_value((shifted & low_bits(52)) + f64_bits(M_SQRT1_2));
    double s = (m - 1) / (m + 1);
    double z = s * s;
    double series = 1 + z * (1 / 3. + z * (1 / 5. + z * (1 / 7. + z * (1 / 9. + z * (1 / 11.)))));
    double result = pick(x < INFINITY, exponent + 2 * M_LOG2E * s * series, x);
    return pick(x == 0, -INFINITY, pick(x < 0, NAN, result));
}

// The sine of x plus `phase` turns. Like the GPU, it first converts x to turns in single precision,
// rounding toward zero, which is what limits its accuracy for large x.
LANE_FUNCTION double sine(double x, double phase)
{
    double turns = f64_value(f64_bits(x * (float)(0.5 / M_PI)) & ~low_bits(52 - 23));
    turns = pick(fabs(turns) < 0x1p24, turns, turns * 0);
    turns = pick(phase == 0, turns, turns + phase);
    turns -= turns + ROUNDER - ROUNDER;
    double y = 2 * M_PI * pick(fabs(turns) > 0.25, copysign(0.5, turns) - turns, turns);
    double z = y * y;
    double tail = 1 / 362880. - z * (1 / 39916800. - z * (1 / 6227020800.));
    return y * (1 - z * (1 / 6. - z * (1 / 120. - z * (1 / 5040. - z * tail))));
}

LANE_FUNCTION double hyperbolic_tangent(double x)
{
    double twice = 2 * fabs(x);
    double grown = pick(twice < 0.35, small_expm1(twice), power_of_two(twice * M_LOG2E) - 1);
    return copysign(grown / (grown + 2), x);
}

// div.approx multiplies by a reciprocal, which is zero where it would be subnormal.
LANE_FUNCTION double fast_quotient(double a, double b)
{
    return a / pick(fabs(b) > 0x1p126, copysign(INFINITY, b), b);
}

#define APPROXIMATION(name, second, expression)                                                    \
    LANE_FUNCTION double name##_value(double a, double b)                                          \
    {                                                                                              \
        (void)b;                                                                                   \
        return expression;                                                                         \
    }                                                                                              \
    VECTOR_HANDLER(                                                                                \
        name, U32, U32, U32, U32, second, second,                                                  \
        f32_finish((float)name##_value(f32_source(a, mode), f32_source(b, mode)), mode))

APPROXIMATION(div_f32, 2, fast_quotient(a, b))
APPROXIMATION(rsqrt_f32, 1, 1 / sqrt(a))
APPROXIMATION(ex2_f32, 1, power_of_two(a))
APPROXIMATION(lg2_f32, 1, logarithm(a))
APPROXIMATION(sin_f32, 1, sine(a, 0))
APPROXIMATION(cos_f32, 1, sine(a, 0.25))
APPROXIMATION(tanh_f32, 1, hyperbolic_tangent(a))

// tanh with MODE_HIGH, else ex2.
SCALAR(half_function)
{
    const Minifloat *format = float_format(in->type);
    uint64_t result = 0;
    for (unsigned shift = 0; shift < in->bits; shift += 16) {
        double x = narrow_source(format, in->a >> shift, in->mode);
        double y = in->mode & MODE_HIGH ? hyperbolic_tangent(x) : power_of_two(x);
        result |= (uint64_t)narrow_result(format, y, in->mode) << shift;
    }
    return result;
}

static uint64_t flushed_upper_word(uint64_t bits)
{
    return bits & (bits & F64_INFINITY ? ~low_bits(32) : F64_SIGN);
}

// With .ftz these read and write only the upper 32 bits. rsqrt with MODE_HIGH, else rcp.
SCALAR(coarse_f64)
{
    double x = f64_value(flushed_upper_word(in->a));
    double y = 1 / (in->mode & MODE_HIGH ? sqrt(x) : x);
    return isnan(y) ? (uint64_t)F32_NAN << 32 : flushed_upper_word(f64_bits(y) + (1U << 31));
}

VECTOR1(rsqrt_f64, U64, F64, f64_result(1 / sqrt(a), a, 0, 0))

void decode_approximate(Decoder *decoder, Operation operation, DataType type)
{
    static const Handler F32_HANDLERS[OP_COUNT] = {
        [OP_DIV] = div_f32, [OP_RSQRT] = rsqrt_f32, [OP_EX2] = ex2_f32,   [OP_LG2] = lg2_f32,
        [OP_SIN] = sin_f32, [OP_COS] = cos_f32,     [OP_TANH] = tanh_f32,
    };
    if (type == TYPE_F32 && (operation == OP_RCP || operation == OP_SQRT)) {
        decode_f32(decoder, operation);
        return;
    }
    uint32_t mode = take_flag(decoder, "ftz", MODE_FTZ);
    Signature signature = uniform_signature(type, operation_sources(operation));
    if (type == TYPE_F32)
        emit_typed(decoder, F32_HANDLERS[operation], mode, signature);
    else if (is_half_type(type) && (operation == OP_EX2 || operation == OP_TANH))
        emit_scalar(decoder, half_function, operation == OP_TANH ? MODE_HIGH : mode, signature);
    else if (type == TYPE_F64 && mode && (operation == OP_RCP || operation == OP_RSQRT))
        emit_scalar(decoder, coarse_f64, operation == OP_RSQRT ? MODE_HIGH : 0, signature);
    else if (type == TYPE_F64 && operation == OP_RSQRT)
        emit_typed(decoder, rsqrt_f64, 0, signature);
}
