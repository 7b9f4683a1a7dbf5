// The .approx instructions, and div.full: the special function unit, with the scaling that the
// assembler puts around it to handle subnormals.
#include "cpu/numeric/sfu.h"
#include "cpu/ops/arithmetic/arithmetic.h"
#include "cpu/ops/arithmetic/contract.h"

LANE_FUNCTION float pick(bool condition, float yes, float no)
{
    return f32_value(pick32(condition, f32_bits(yes), f32_bits(no)));
}

// The sources have been flushed under MODE_FTZ, so only a zero is tiny then.
LANE_FUNCTION bool is_tiny(float x)
{
    return fabsf(x) < 0x1p-126F;
}

LANE_FUNCTION float scale_up(float x)
{
    return pick(is_tiny(x), 0x1p24F, 1);
}

// MODE_HIGH scales a divisor whose reciprocal would be subnormal.
LANE_FUNCTION float scaled_for_divisor(float x, float divisor, uint32_t mode)
{
    float scale = pick(fabsf(divisor) > 0x1p126F, mode & MODE_HIGH ? 0.25F : 1, scale_up(divisor));
    return f32_source(f32_bits(x * scale), mode);
}

LANE_FUNCTION float reciprocal(float b, uint32_t mode)
{
    return f32_value(sfu_rcp(f32_bits(scaled_for_divisor(b, b, mode))));
}

// The assembler works out a constant's reciprocal itself, correctly rounded.
LANE_FUNCTION float constant_reciprocal(float b, uint32_t mode)
{
    return f32_source(f32_bits(1 / scaled_for_divisor(b, b, mode)), MODE_FTZ);
}

LANE_FUNCTION float power_of_two(float x, uint32_t mode)
{
    bool halves = x < (mode & MODE_FTZ ? -INFINITY : -126);
    float power = f32_value(sfu_ex2(f32_bits(x * pick(halves, 0.5F, 1))));
    return power * pick(halves, power, 1);
}

LANE_FUNCTION float product(float a, float b, uint32_t mode)
{
    return f32_value(f32_finish_product(a * b, 2 * a * b, mode));
}

#define APPROXIMATION(name, second, expression)                                                    \
    LANE_FUNCTION float name##_value(float a, float b, uint32_t mode)                              \
    {                                                                                              \
        (void)a, (void)b, (void)mode;                                                              \
        return expression;                                                                         \
    }                                                                                              \
    VECTOR_HANDLER(name, U32, U32, U32, U32, second, second,                                       \
                   f32_finish(name##_value(f32_source(a, mode), f32_source(b, mode), mode), mode))

#define SCALED(function, x) f32_value(function(f32_bits((x)*scale_up(x))))

APPROXIMATION(div_f32, 2, product(scaled_for_divisor(a, b, mode), reciprocal(b, mode), mode))
APPROXIMATION(div_dividend, 2, scaled_for_divisor(a, b, mode))
APPROXIMATION(div_reciprocal, 2, reciprocal(b, mode))
APPROXIMATION(div_constant, 2, constant_reciprocal(b, mode))
APPROXIMATION(rcp_f32, 1, scaled_for_divisor(1, a, mode) * reciprocal(a, mode))
APPROXIMATION(sqrt_f32, 1, SCALED(sfu_sqrt, a) * pick(is_tiny(a), 0x1p-12F, 1))
APPROXIMATION(rsqrt_f32, 1, SCALED(sfu_rsqrt, a) * pick(is_tiny(a), 0x1p12F, 1))
APPROXIMATION(ex2_f32, 1, power_of_two(a, mode))
APPROXIMATION(lg2_f32, 1, SCALED(sfu_lg2, a) - pick(is_tiny(a), 24, 0))
APPROXIMATION(sin_f32, 1, f32_value(sfu_sine(sfu_turns(a), false)))
APPROXIMATION(cos_f32, 1, f32_value(sfu_sine(sfu_turns(a), true)))
APPROXIMATION(tanh_f32, 1, f32_value(sfu_tanh(f32_bits(a))))

// tanh with MODE_HIGH, else ex2.
SCALAR(half_function)
{
    const Minifloat *format = float_format(in->type);
    uint64_t result = 0;
    for (unsigned shift = 0; shift < in->bits; shift += 16) {
        uint32_t x = f32_bits((float)narrow_source(format, in->a >> shift, in->mode));
        uint32_t y = in->mode & MODE_HIGH ? sfu_tanh(x) : sfu_ex2(x);
        double value = f32_value(y) > minifloat_max(format) ? INFINITY : f32_value(y);
        result |= (uint64_t)narrow_result(format, value, ROUND_TOWARD_ZERO) << shift;
    }
    return result;
}

// The unit's functions of a double use only its upper 32 bits, and give only those.
static double coarse_f64(double x, bool root)
{
    uint64_t bits = f64_bits(x);
    int exponent = (int)(bits >> 52 & 0x7FF) - 1023;
    if (isnan(f64_value(bits & ~low_bits(32))) || (root && x <= -0x1p-1022))
        return f64_value((uint64_t)F32_NAN << 32);
    if (exponent == -1023 || exponent == 1024)
        return copysign(exponent < 0 ? INFINITY : 0, x);
    uint32_t odd = root ? (uint32_t)exponent & 1 : 0;
    uint32_t reduced = F32_ONE + (odd << 23) + ((uint32_t)(bits >> 32 & 0xFFFFF) << 3);
    float y = f32_value((root ? sfu_rsqrt(reduced) : sfu_rcp(reduced)) & ~7U);
    double result = ldexp(y, root ? -(exponent >> 1) : -exponent);
    return copysign(result < 0x1p-1022 ? 0 : result, x);
}

// rsqrt with MODE_HIGH, else rcp.
SCALAR(flushing_f64)
{
    return f64_bits(coarse_f64(f64_value(in->a), in->mode & MODE_HIGH));
}

// One step of third order from the coarse root.
SCALAR(rsqrt_f64)
{
    double x = f64_value(in->a);
    if (!(x > 0 && x < INFINITY))
        return f64_result(1 / sqrt(x), x, 0, 0);
    double scale = x < 0x1p-1022 ? 0x1p27 : 1;
    x *= scale * scale;
    double y = coarse_f64(x, true);
    double error = fma(x, -(y * y), 1);
    return f64_bits(fma(fma(error, 0.375, 0.5), y * error, y) * scale);
}

void decode_approximate(Decoder *decoder, Operation operation, PtxType type, bool full_range)
{
    static const Handler F32_HANDLERS[OP_COUNT] = {
        [OP_DIV] = div_f32,     [OP_RCP] = rcp_f32, [OP_SQRT] = sqrt_f32,
        [OP_RSQRT] = rsqrt_f32, [OP_EX2] = ex2_f32, [OP_LG2] = lg2_f32,
        [OP_SIN] = sin_f32,     [OP_COS] = cos_f32, [OP_TANH] = tanh_f32,
    };
    static const Handler FACTORS[] = {div_dividend, div_reciprocal, div_constant};
    if (take_modifier(decoder, PRODUCT_OF_FACTORS)) {
        decode_f32(decoder, OP_MUL);
        return;
    }
    int factor =
        take_choice(decoder, DIVIDEND_FACTOR " " RECIPROCAL_FACTOR " " CONSTANT_RECIPROCAL_FACTOR);
    uint32_t mode = take_flag(decoder, "ftz", MODE_FTZ);
    Signature signature = uniform_signature(type, operation_sources(operation));
    if (type == PTX_F32)
        emit_typed(decoder, factor < 0 ? F32_HANDLERS[operation] : FACTORS[factor],
                   full_range || operation == OP_RCP ? mode | MODE_HIGH : mode, signature);
    else if (is_half_type(type) && (operation == OP_EX2 || operation == OP_TANH))
        emit_scalar(decoder, half_function, operation == OP_TANH ? MODE_HIGH : mode, signature);
    else if (type == PTX_F64 && mode && (operation == OP_RCP || operation == OP_RSQRT))
        emit_scalar(decoder, flushing_f64, operation == OP_RSQRT ? MODE_HIGH : 0, signature);
    else if (type == PTX_F64 && operation == OP_RSQRT)
        emit_scalar(decoder, rsqrt_f64, 0, signature);
}
