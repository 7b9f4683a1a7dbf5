// Single-precision arithmetic that IEEE 754 defines. The host does the rounding.
#include "cpu/decode/moves.h"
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

VECTOR3(extremum_of_three, U32, U32, U32, U32, extremum(extremum(a, b, mode), c, mode))
VECTOR3(extreme_magnitude, U32, U32, U32, U32,
        extremum(extremum(a & ~F32_SIGN, b & ~F32_SIGN, mode), c & ~F32_SIGN, mode))

uint32_t f32_extremum(uint32_t a, uint32_t b, uint32_t mode)
{
    return extremum(a, b, mode);
}

static void decode_extremum(Decoder *decoder, Operation operation)
{
    uint32_t mode = take_flag(decoder, "ftz", MODE_FTZ) | take_extremum_flags(decoder) |
                    (operation == OP_MAX ? MODE_HIGH : 0);
    if (operand_count(decoder) == 4)
        emit_uniform(decoder, take_modifier(decoder, "abs") ? extreme_magnitude : extremum_of_three,
                     mode, PTX_F32, 3);
    else
        emit_uniform(decoder, extremum_f32, mode, PTX_F32, 2);
}

// NULL for an operation that f32 lacks.
static Handler take_handler(Decoder *decoder, Operation operation, uint32_t *mode)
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
    *mode =
        take_flag(decoder, "ftz", MODE_FTZ) | (uint32_t)take_rounding(decoder, ROUND_NEAREST_EVEN);
    if (operation <= OP_FMA)
        *mode |= take_flag(decoder, "sat", MODE_SATURATE);
    return *mode ? HANDLERS[operation].general : HANDLERS[operation].plain;
}

VECTOR1(widen_factor, U32, U32, pick32(mode == PTX_F16, f16_to_f32(a), a << 16))

// As in add.f32.f16 and fma.rn.f32.bf16: all sources but the last are halves.
static void decode_mixed(Decoder *decoder, Operation operation, PtxType half)
{
    uint32_t mode;
    Handler handler = take_handler(decoder, operation, &mode);
    unsigned last = operation_sources(operation);
    Register widened[MOST_SOURCES];
    for (unsigned i = 1; i < last; i++) {
        widened[i] = new_register(decoder, WIDTH_WORD);
        EMIT_WITH(decoder, widen_factor, half, RESULT(widened[i]),
                  SOURCE(source_part(decoder, i, 0, half)));
    }
    add_result(decoder, 0, PTX_F32);
    for (unsigned i = 1; i < last; i++)
        add_operand(decoder, SOURCE(widened[i]));
    add_source(decoder, last, PTX_F32);
    emit(decoder, handler, mode);
}

void decode_f32(Decoder *decoder, Operation operation)
{
    int half = operation <= OP_FMA ? take_choice(decoder, "f16 bf16") : -1;
    if (operation == OP_MIN || operation == OP_MAX) {
        decode_extremum(decoder, operation);
    } else if (half >= 0) {
        decode_mixed(decoder, operation, half ? PTX_BF16 : PTX_F16);
    } else {
        uint32_t mode;
        Handler handler = take_handler(decoder, operation, &mode);
        emit_uniform(decoder, handler, mode, PTX_F32, operation_sources(operation));
    }
}

// The operation on f32, once for each half. The ISA has no neg, but contract.c writes one.
void decode_f32x2(Decoder *decoder, Operation operation)
{
    uint32_t mode;
    Handler handler = take_handler(decoder, operation, &mode);
    unsigned sources = operation_sources(operation);
    if (!handler)
        return;
    DraftOperand halves[2][1 + MOST_SOURCES];
    for (unsigned half = 0; half < 2; half++) {
        halves[half][0] = RESULT(new_register(decoder, WIDTH_WORD));
        for (unsigned i = 1; i <= sources; i++) {
            Register word = new_register(decoder, WIDTH_WORD);
            emit_field(decoder, word, source_part(decoder, i, 0, PTX_B64), 32 * half);
            halves[half][i] = SOURCE(word);
        }
        emit_with(decoder, handler, mode, halves[half], 1 + sources);
    }
    emit_pairing(decoder, result_part(decoder, 0, 0, PTX_B64), halves[0][0].id, halves[1][0].id);
    finish_instruction(decoder);
}

VECTOR2(copysign_f32, U32, U32, U32, (a & F32_SIGN) | (b & ~F32_SIGN))
VECTOR2(copysign_f64, U64, U64, U64, (a & F64_SIGN) | (b & ~F64_SIGN))

void decode_copysign(Decoder *decoder)
{
    PtxType type = take_type(decoder);
    if (type == PTX_F32 || type == PTX_F64)
        emit_uniform(decoder, type == PTX_F32 ? copysign_f32 : copysign_f64, 0, type, 2);
}
