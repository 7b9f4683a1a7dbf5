// Single-precision arithmetic that IEEE 754 defines. The host does the rounding.
#include "cpu/ops/arithmetic/arithmetic.h"

// Defines `name`, for round to nearest with no modifiers, and name_general_rounded for the rest.
// The expression gives `times` the result, with one rounding.
#define F32_OPERATION(name, second, third, expression)                                             \
    LANE_FUNCTION float name##_value(float a, float b, float c, float times)                       \
    {                                                                                              \
        (void)b, (void)c;                                                                          \
        return expression;                                                                         \
    }                                                                                              \
    LANE_FUNCTION uint32_t name##_finished(float a, float b, float c, uint32_t mode)               \
    {                                                                                              \
        return f32_finish_product(name##_value(a, b, c, 1), name##_value(a, b, c, 2), mode);       \
    }                                                                                              \
    VECTOR_HANDLER(name, U32, F32, F32, F32, second, third, f32_result(name##_value(a, b, c, 1)))  \
    VECTOR_HANDLER(                                                                                \
        name##_general, U32, U32, U32, U32, second, third,                                         \
        name##_finished(f32_source(a, mode), f32_source(b, mode), f32_source(c, mode), mode))      \
    ROUNDED(name##_general)

F32_OPERATION(add_f32, 2, 2, (a + b) * times)
F32_OPERATION(sub_f32, 2, 2, (a - b) * times)
F32_OPERATION(mul_f32, 2, 2, (a * times) * b)
F32_OPERATION(fma_f32, 2, 3, fmaf((a * times), b, (c * times)))
F32_OPERATION(div_f32, 2, 2, (a * times) / b)
F32_OPERATION(rcp_f32, 1, 1, times / a)
F32_OPERATION(sqrt_f32, 1, 1, sqrtf(a) * times)
F32_OPERATION(abs_f32, 1, 1, fabsf(a) * times)
F32_OPERATION(neg_f32, 1, 1, -a *times)

// Orders as the values do, with -0 below +0.
LANE_FUNCTION int32_t order_key(uint32_t bits)
{
    return (int32_t)(bits ^ (uint32_t)((int32_t)bits >> 31) >> 1);
}

// The maximum with MODE_HIGH, else the minimum.
LANE_FUNCTION uint32_t extremum(uint32_t a, uint32_t b, uint32_t mode)
{
    uint32_t dropped_sign = mode & MODE_XORSIGN ? F32_SIGN : 0;
    uint32_t sign = (a ^ b) & dropped_sign;
    a = f32_flush(a, mode) & ~dropped_sign;
    b = f32_flush(b, mode) & ~dropped_sign;
    uint32_t swap = (a ^ b) & (mode & MODE_HIGH ? UINT32_MAX : 0);
    uint32_t chosen = pick32(order_key(a) < order_key(b), a, b) ^ swap;
    chosen = pick32(f32_is_nan(a), b, pick32(f32_is_nan(b), a, chosen));
    uint32_t poisoned = pick32(mode & MODE_NAN, F32_NAN, chosen);
    chosen = pick32(f32_is_nan(a), poisoned, pick32(f32_is_nan(b), poisoned, chosen));
    return pick32(f32_is_nan(chosen), F32_NAN, chosen | sign);
}

VECTOR2(extremum_f32, U32, U32, U32, extremum(a, b, mode))

void decode_f32(Decoder *decoder, Operation operation)
{
    static const struct {
        Handler plain, general;
    } HANDLERS[OP_COUNT] = {
        [OP_ADD] = {add_f32, add_f32_general_rounded},
        [OP_SUB] = {sub_f32, sub_f32_general_rounded},
        [OP_MUL] = {mul_f32, mul_f32_general_rounded},
        [OP_MAD] = {fma_f32, fma_f32_general_rounded},
        [OP_FMA] = {fma_f32, fma_f32_general_rounded},
        [OP_DIV] = {div_f32, div_f32_general_rounded},
        [OP_RCP] = {rcp_f32, rcp_f32_general_rounded},
        [OP_SQRT] = {sqrt_f32, sqrt_f32_general_rounded},
        [OP_ABS] = {abs_f32, abs_f32_general_rounded},
        [OP_NEG] = {neg_f32, neg_f32_general_rounded},
    };
    uint32_t mode = take_flag(decoder, "ftz", MODE_FTZ);
    if (operation == OP_MIN || operation == OP_MAX) {
        mode |= take_extremum_flags(decoder) | (operation == OP_MAX ? MODE_HIGH : 0);
        emit_uniform(decoder, extremum_f32, mode, PTX_F32, 2);
        return;
    }
    mode |= (uint32_t)take_rounding(decoder, ROUND_NEAREST_EVEN);
    if (operation <= OP_FMA)
        mode |= take_flag(decoder, "sat", MODE_SATURATE);
    emit_uniform(decoder, mode ? HANDLERS[operation].general : HANDLERS[operation].plain, mode,
                 PTX_F32, operation_sources(operation));
}

VECTOR2(copysign_f32, U32, U32, U32, (a & F32_SIGN) | (b & ~F32_SIGN))
VECTOR2(copysign_f64, U64, U64, U64, (a & F64_SIGN) | (b & ~F64_SIGN))

void decode_copysign(Decoder *decoder)
{
    PtxType type = take_type(decoder);
    if (type == PTX_F32 || type == PTX_F64)
        emit_uniform(decoder, type == PTX_F32 ? copysign_f32 : copysign_f64, 0, type, 2);
}
