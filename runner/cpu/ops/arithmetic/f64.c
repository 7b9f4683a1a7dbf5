// Double-precision arithmetic that IEEE 754 defines. The host does the rounding.
#include "cpu/ops/arithmetic/arithmetic.h"

VECTOR2(add_f64, U64, F64, F64, f64_result(a + b, b, a, 0))
VECTOR2(sub_f64, U64, F64, F64, f64_result(a - b, b, a, 0))
VECTOR2(mul_f64, U64, F64, F64, f64_result(a *b, b, a, 0))
VECTOR3(fma_f64, U64, F64, F64, F64, f64_result(fma(a, b, c), b, c, a))
VECTOR2(div_f64, U64, F64, F64, f64_result(a / b, a, b, 0))
VECTOR1(rcp_f64, U64, F64, f64_result(1 / a, a, 0, 0))
VECTOR1(sqrt_f64, U64, F64, f64_result(sqrt(a), a, 0, 0))
VECTOR1(abs_f64, U64, F64, f64_result(fabs(a), a, 0, 0))
VECTOR1(neg_f64, U64, F64, f64_result(-a, a, 0, 0))
ROUNDED(add_f64)
ROUNDED(sub_f64)
ROUNDED(mul_f64)
ROUNDED(fma_f64)
ROUNDED(div_f64)
ROUNDED(rcp_f64)
ROUNDED(sqrt_f64)

// Orders as the values do, with -0 below +0.
LANE_FUNCTION int64_t order_key(double value)
{
    uint64_t bits = f64_bits(value);
    return (int64_t)(bits ^ pick64((int64_t)bits < 0, ~F64_SIGN, 0));
}

// A NaN loses to a number.
LANE_FUNCTION uint64_t choose(double a, double b, bool prefers_a)
{
    uint64_t chosen = pick64(prefers_a, f64_bits(a), f64_bits(b));
    chosen = pick64(isnan(a), f64_bits(b), pick64(isnan(b), f64_bits(a), chosen));
    return f64_result(f64_value(chosen), b, 0, 0);
}

VECTOR2(min_f64, U64, F64, F64, choose(a, b, order_key(a) < order_key(b)))
VECTOR2(max_f64, U64, F64, F64, choose(a, b, order_key(a) > order_key(b)))

void decode_f64(Decoder *decoder, Operation operation)
{
    static const struct {
        Handler nearest, directed;
    } HANDLERS[OP_COUNT] = {
        [OP_ADD] = {add_f64, add_f64_rounded},
        [OP_SUB] = {sub_f64, sub_f64_rounded},
        [OP_MUL] = {mul_f64, mul_f64_rounded},
        [OP_MAD] = {fma_f64, fma_f64_rounded},
        [OP_FMA] = {fma_f64, fma_f64_rounded},
        [OP_DIV] = {div_f64, div_f64_rounded},
        [OP_RCP] = {rcp_f64, rcp_f64_rounded},
        [OP_SQRT] = {sqrt_f64, sqrt_f64_rounded},
        [OP_ABS] = {abs_f64, NULL},
        [OP_NEG] = {neg_f64, NULL},
        [OP_MIN] = {min_f64, NULL},
        [OP_MAX] = {max_f64, NULL},
    };
    uint32_t rounding = (uint32_t)take_rounding(decoder, ROUND_NEAREST_EVEN);
    emit_uniform(decoder, rounding ? HANDLERS[operation].directed : HANDLERS[operation].nearest,
                 rounding, PTX_F64, operation_sources(operation));
}
