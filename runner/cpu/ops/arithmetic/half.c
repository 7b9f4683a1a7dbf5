// Arithmetic on f16, bf16 and their pairs. It is done in double, where products are exact, and
// rounded once.
#include "cpu/ops/arithmetic/arithmetic.h"

static double extremum(double a, double b, bool maximum, uint32_t mode)
{
    if (mode & MODE_XORSIGN) {
        double magnitude = extremum(fabs(a), fabs(b), maximum, mode & MODE_NAN);
        return !signbit(a) == !signbit(b) ? magnitude : -magnitude;
    }
    if (isnan(a) || isnan(b))
        return mode & MODE_NAN ? NAN : isnan(a) ? b : a;
    bool a_is_less = a < b || (a == b && signbit(a));
    return a_is_less != maximum ? a : b;
}

static double compute(Operation operation, double a, double b, double c, uint32_t mode)
{
    switch (operation) {
    case OP_ADD:
        return sum_to_odd(a, b);
    case OP_SUB:
        return sum_to_odd(a, -b);
    case OP_MUL:
        return a * b;
    case OP_FMA:
        return sum_to_odd(a * b, c);
    case OP_ABS:
        return fabs(a);
    case OP_NEG:
        return -a;
    default:
        return extremum(a, b, operation == OP_MAX, mode);
    }
}

// The NaN with which a tensor map fills what lies outside the tensor, of either sign.
static bool is_fill(uint64_t half)
{
    return (half & 0x7FFF) == 0x7FF7;
}

// The mode's variant is the operation. MODE_HIGH is .oob, under which such a factor gives zero.
SCALAR(half_operation)
{
    const Minifloat *format = float_format(in->type);
    uint32_t mode = in->mode & ~(uint32_t)MODE_VARIANT;
    uint64_t result = 0;
    for (unsigned shift = 0; shift < in->bits; shift += 16) {
        if (mode & MODE_HIGH && (is_fill(in->a >> shift) || is_fill(in->b >> shift)))
            continue;
        double value = compute(in->mode & MODE_VARIANT, narrow_source(format, in->a >> shift, mode),
                               narrow_source(format, in->b >> shift, mode),
                               narrow_source(format, in->c >> shift, mode), mode);
        result |= (uint64_t)narrow_result(format, value, mode) << shift;
    }
    return result;
}

LANE_FUNCTION uint32_t fma_to_odd(uint32_t a, uint32_t b, uint32_t c)
{
    return f64_to_f32_cut(sum_to_odd((double)f32_value(a) * f32_value(b), f32_value(c)), 1);
}

LANE_FUNCTION uint32_t f16_fma(uint32_t a, uint32_t b, uint32_t c)
{
    return f32_to_f16(fma_to_odd(f16_to_f32(a), f16_to_f32(b), f16_to_f32(c)));
}

LANE_FUNCTION uint32_t bf16_fma(uint32_t a, uint32_t b, uint32_t c)
{
    return f32_to_bf16(fma_to_odd(a << 16, b << 16, c << 16));
}

VECTOR3(fma_f16x2, U32, U32, U32, U32, f16_fma(a, b, c) | f16_fma(a >> 16, b >> 16, c >> 16) << 16)
VECTOR3(fma_bf16x2, U32, U32, U32, U32,
        bf16_fma(a, b, c) | bf16_fma(a >> 16, b >> 16, c >> 16) << 16)

// Without modifiers, sums and products are all done as a fused multiply-add of pairs.
static void emit_as_fma(Decoder *decoder, Operation operation, PtxType type, bool is_f16)
{
    const uint32_t signs = 0x80008000;
    uint32_t ones = is_f16 ? 0x3C003C00 : 0x3F803F80;
    add_result(decoder, 0, type);
    add_source(decoder, 2, type);
    if (operation == OP_ADD || operation == OP_SUB)
        add_constant(decoder, operation == OP_SUB ? signs | ones : ones, PTX_B32);
    add_source(decoder, 1, type);
    if (operation == OP_MUL)
        add_constant(decoder, signs, PTX_B32);
    if (operation == OP_FMA)
        add_source(decoder, 3, type);
    emit(decoder, is_f16 ? fma_f16x2 : fma_bf16x2, 0);
}

uint32_t half_reduce(Operation operation, PtxType type, uint32_t a, uint32_t b)
{
    Sources in = {.a = a, .b = b, .mode = operation, .type = type, .bits = data_bits(type)};
    return (uint32_t)half_operation_lane(&in);
}

void decode_half(Decoder *decoder, Operation operation, PtxType type)
{
    bool is_f16 = float_format(type) == &MINIFLOAT_F16;
    uint32_t mode = operation | (is_f16 ? take_flag(decoder, "ftz", MODE_FTZ) : 0);
    if (operation == OP_MIN || operation == OP_MAX) {
        mode |= take_extremum_flags(decoder);
    } else if (operation <= OP_FMA && operation != OP_MAD) {
        take_modifier(decoder, "rn");
        mode |= is_f16 ? take_flag(decoder, "sat", MODE_SATURATE) : 0;
        mode |= operation == OP_FMA
                    ? take_flag(decoder, "relu", MODE_RELU) | take_flag(decoder, "oob", MODE_HIGH)
                    : 0;
    } else if (operation != OP_ABS && operation != OP_NEG) {
        return;
    }
    if (mode == operation && operation <= OP_FMA)
        emit_as_fma(decoder, operation, type, is_f16);
    else
        emit_scalar(decoder, half_operation, mode,
                    uniform_signature(type, operation_sources(operation)));
}
