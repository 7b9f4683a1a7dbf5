// Integer arithmetic. Sums and low products of 16 bits use the 32-bit handlers, as the upper half
// of such a register is arbitrary.
#include "cpu/ops/arithmetic/arithmetic.h"

VECTOR2(add_32, U32, U32, U32, a + b)
VECTOR2(add_64, U64, U64, U64, a + b)
VECTOR2(sub_32, U32, U32, U32, a - b)
VECTOR2(sub_64, U64, U64, U64, a - b)
VECTOR2(mul_32, U32, U32, U32, (a * b))
VECTOR2(mul_64, U64, U64, U64, (a * b))
VECTOR3(mad_32, U32, U32, U32, U32, (a * b) + c)
VECTOR3(mad_64, U64, U64, U64, U64, (a * b) + c)
VECTOR1(neg_32, U32, U32, 0 - a)
VECTOR1(neg_64, U64, U64, 0 - a)
VECTOR1(abs_s32, U32, S32, a < 0 ? 0 - (uint32_t)a : (uint32_t)a)
VECTOR2(min_u32, U32, U32, U32, MIN_OF(a, b))
VECTOR2(min_s32, S32, S32, S32, MIN_OF(a, b))
VECTOR2(max_u32, U32, U32, U32, MAX_OF(a, b))
VECTOR2(max_s32, S32, S32, S32, MAX_OF(a, b))
VECTOR2(min_s64, S64, S64, S64, MIN_OF(a, b))
VECTOR2(max_s64, S64, S64, S64, MAX_OF(a, b))

// Doubles divide 32-bit integers exactly, and in vectors. The ISA leaves a division by zero open;
// the GPU gives all ones.
LANE_FUNCTION uint32_t divide_32(uint32_t a, uint32_t b, bool is_signed, bool remainder)
{
    uint32_t a_sign = is_signed ? 0 - (a >> 31) : 0;
    uint32_t b_sign = is_signed ? 0 - (b >> 31) : 0;
    double divisor = ((b ^ b_sign) - b_sign) | (b == 0);
    uint32_t magnitude = (uint32_t)(((a ^ a_sign) - a_sign) / divisor);
    uint32_t quotient = (magnitude ^ a_sign ^ b_sign) - (a_sign ^ b_sign);
    return (remainder ? a - quotient * b : quotient) | -(uint32_t)(b == 0);
}

VECTOR2(div_u32, U32, U32, U32, divide_32(a, b, false, false))
VECTOR2(div_s32, U32, U32, U32, divide_32(a, b, true, false))
VECTOR2(rem_u32, U32, U32, U32, divide_32(a, b, false, true))
VECTOR2(rem_s32, U32, U32, U32, divide_32(a, b, true, true))

VECTOR2(mul_hi_u32, U32, U32, U32, ((uint64_t)a * b) >> 32)
VECTOR2(mul_hi_s32, U32, S32, S32, ((int64_t)a * b) >> 32)
VECTOR2(mul_wide_u16, U32, U16, U16, ((uint32_t)a * b))
VECTOR2(mul_wide_s16, S32, S16, S16, (a * b))
VECTOR2(mul_wide_u32, U64, U32, U32, ((uint64_t)a * b))
VECTOR2(mul_wide_s32, S64, S32, S32, ((int64_t)a * b))
VECTOR3(mad_wide_u16, U32, U16, U16, U32, ((uint32_t)a * b) + c)
VECTOR3(mad_wide_s16, U32, S16, S16, U32, (uint32_t)(a *b) + c)
VECTOR3(mad_wide_u32, U64, U32, U32, U64, ((uint64_t)a * b) + c)
VECTOR3(mad_wide_s32, U64, S32, S32, U64, (uint64_t)((int64_t)a *b) + c)

uint64_t multiply_half(uint64_t a, uint64_t b, unsigned bits, bool is_signed, bool high)
{
    if (!high)
        return a * b;
    if (bits < 64)
        return is_signed ? (uint64_t)((int64_t)(a * b) >> bits) : a * b >> bits;
    if (is_signed)
        return (uint64_t)((__int128)(int64_t)a * (int64_t)b >> 64);
    return (uint64_t)((unsigned __int128)a * b >> 64);
}

static uint64_t saturate_if_asked(const Sources *in, uint64_t value)
{
    return in->mode & MODE_SATURATE ? (uint64_t)clamp_to_bits((int64_t)value, 32, true) : value;
}

static bool is_less(uint64_t a, uint64_t b, bool is_signed)
{
    return is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t divide(uint64_t a, uint64_t b, bool is_signed, bool remainder)
{
    if (b == 0)
        return UINT64_MAX;
    if (!is_signed)
        return remainder ? a % b : a / b;
    if (b == UINT64_MAX)
        return remainder ? 0 : 0 - a;
    return (uint64_t)(remainder ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
}

static uint64_t compute(Operation operation, uint64_t a, uint64_t b, bool is_signed)
{
    switch (operation) {
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MIN:
        return is_less(a, b, is_signed) ? a : b;
    case OP_MAX:
        return is_less(a, b, is_signed) ? b : a;
    case OP_ABS:
        return is_less(a, 0, is_signed) ? 0 - a : a;
    default:
        return divide(a, b, is_signed, operation == OP_REM);
    }
}

static uint64_t relu_if_asked(const Sources *in, uint64_t value)
{
    return in->mode & MODE_RELU && (int64_t)value < 0 ? 0 : value;
}

// The mode's variant is the operation.
SCALAR(any_operation)
{
    uint64_t value = compute(in->mode & MODE_VARIANT, in->a, in->b, in->is_signed);
    return relu_if_asked(in, saturate_if_asked(in, value));
}

SCALAR(any_operation_on_pairs)
{
    bool is_signed = in->type == PTX_S16X2;
    uint64_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += 16) {
        uint64_t value = compute(in->mode & MODE_VARIANT, extend(in->a >> shift, 16, is_signed),
                                 extend(in->b >> shift, 16, is_signed), is_signed);
        result |= (relu_if_asked(in, value) & 0xFFFF) << shift;
    }
    return result;
}

// Serves mul.hi too, whose c stays 0.
SCALAR(mad_high)
{
    return saturate_if_asked(in,
                             multiply_half(in->a, in->b, in->bits, in->is_signed, true) + in->c);
}

static void decode_product(Decoder *decoder, Operation operation, PtxType type)
{
    static const Handler LOW[2][2] = {{mul_32, mul_64}, {mad_32, mad_64}};
    static const Handler WIDE[2][6] = {{mul_wide_u16, mul_wide_s16, mul_wide_u32, mul_wide_s32},
                                       {mad_wide_u16, mad_wide_s16, mad_wide_u32, mad_wide_s32}};
    bool adds = operation == OP_MAD;
    unsigned sources = operation_sources(operation);
    unsigned bits = data_bits(type);
    if (take_modifier(decoder, "lo")) {
        emit_uniform(decoder, LOW[adds][bits == 64], 0, type, sources);
    } else if (take_modifier(decoder, "wide")) {
        PtxType wide = bits == 16 ? PTX_B32 : PTX_B64;
        emit_typed(decoder, WIDE[adds][integer_type_index(type)], 0,
                   (Signature){wide, {type, type, adds ? wide : PTX_NO_TYPE}});
    } else if (!take_modifier(decoder, "hi")) {
        reject_invalid(decoder, "an integer product needs .lo, .hi or .wide");
    } else if (!adds && bits == 32) {
        emit_uniform(decoder, type == PTX_S32 ? mul_hi_s32 : mul_hi_u32, 0, type, sources);
    } else {
        uint32_t mode = type == PTX_S32 ? take_flag(decoder, "sat", MODE_SATURATE) : 0;
        emit_scalar(decoder, mad_high, mode, uniform_signature(type, sources));
    }
}

// The modifiers that the operation can have on this type.
static uint32_t take_integer_flags(Decoder *decoder, Operation operation, PtxType type)
{
    if ((operation == OP_ADD || operation == OP_SUB) && type == PTX_S32)
        return take_flag(decoder, "sat", MODE_SATURATE);
    if ((operation == OP_MIN || operation == OP_MAX) && (type == PTX_S32 || type == PTX_S16X2))
        return take_flag(decoder, "relu", MODE_RELU);
    return 0;
}

void decode_integer(Decoder *decoder, Operation operation, PtxType type)
{
    // By integer_type_index.
    static const Handler FAST[OP_COUNT][6] = {
        [OP_ADD] = {add_32, add_32, add_32, add_32, add_64, add_64},
        [OP_SUB] = {sub_32, sub_32, sub_32, sub_32, sub_64, sub_64},
        [OP_NEG] = {neg_32, neg_32, neg_32, neg_32, neg_64, neg_64},
        [OP_DIV] = {[2] = div_u32, div_s32},
        [OP_REM] = {[2] = rem_u32, rem_s32},
        [OP_MIN] = {[2] = min_u32, min_s32, NULL, min_s64},
        [OP_MAX] = {[2] = max_u32, max_s32, NULL, max_s64},
        [OP_ABS] = {[3] = abs_s32},
    };
    uint32_t flags = take_integer_flags(decoder, operation, type);
    Signature signature = uniform_signature(type, operation_sources(operation));
    if (type == PTX_U16X2 || type == PTX_S16X2) {
        if (operation == OP_ADD || operation == OP_MIN || operation == OP_MAX)
            emit_scalar(decoder, any_operation_on_pairs, operation | flags, signature);
    } else if (!is_integer_type(type) || operation == OP_FMA || operation > OP_NEG) {
        reject_unsupported(decoder);
    } else if (operation == OP_MUL || operation == OP_MAD) {
        decode_product(decoder, operation, type);
    } else if (!flags && FAST[operation][integer_type_index(type)]) {
        emit_typed(decoder, FAST[operation][integer_type_index(type)], 0, signature);
    } else {
        emit_scalar(decoder, any_operation, operation | flags, signature);
    }
}

SCALAR(mad24)
{
    uint64_t product = extend(in->a, 24, in->is_signed) * extend(in->b, 24, in->is_signed);
    if (in->mode & MODE_HIGH)
        product = extend(product >> 16, 32, in->is_signed);
    return saturate_if_asked(in, product + in->c);
}

void decode_mul24(Decoder *decoder)
{
    PtxType type = take_type(decoder);
    int half = take_choice(decoder, "lo hi");
    uint32_t mode = half == 1 ? MODE_HIGH | take_flag(decoder, "sat", MODE_SATURATE) : 0;
    unsigned sources = decoder_op(decoder) == PTX_OP_MAD24 ? 3 : 2;
    if (half >= 0 && (type == PTX_U32 || type == PTX_S32))
        emit_scalar(decoder, mad24, mode, uniform_signature(type, sources));
}

SCALAR(sad)
{
    return in->c + (is_less(in->a, in->b, in->is_signed) ? in->b - in->a : in->a - in->b);
}

void decode_sad(Decoder *decoder)
{
    PtxType type = take_type(decoder);
    if (is_integer_type(type))
        emit_scalar(decoder, sad, 0, uniform_signature(type, 3));
}

enum { DOT_A_SIGNED = 1, DOT_B_SIGNED = 2 };

// Element `index` of a word, with its sign extended if the mode has `signed_flag`.
LANE_FUNCTION uint32_t element(uint32_t word, unsigned bits, unsigned index, uint32_t signed_flag)
{
    uint32_t sign = signed_flag ? 1U << (bits - 1) : 0;
    return ((word >> index * bits & ((1U << bits) - 1)) ^ sign) - sign;
}

LANE_FUNCTION uint32_t dot_pair(uint32_t a, unsigned a_bits, uint32_t b, uint32_t mode)
{
    return element(a, a_bits, 0, mode & DOT_A_SIGNED) * element(b, 8, 0, mode & DOT_B_SIGNED) +
           element(a, a_bits, 1, mode & DOT_A_SIGNED) * element(b, 8, 1, mode & DOT_B_SIGNED);
}

VECTOR3(dp4a, U32, U32, U32, U32, c + dot_pair(a, 8, b, mode) + dot_pair(a >> 16, 8, b >> 16, mode))
VECTOR3(dp2a, U32, U32, U32, U32, c + dot_pair(a, 16, b >> (mode & MODE_HIGH ? 16 : 0), mode))

void decode_dot_product(Decoder *decoder)
{
    bool is_dp4a = decoder_op(decoder) == PTX_OP_DP4A;
    int half = is_dp4a ? 0 : take_choice(decoder, "lo hi");
    int a_signed = take_choice(decoder, "u32 s32");
    int b_signed = take_choice(decoder, "u32 s32");
    uint32_t mode =
        (half ? MODE_HIGH : 0) | (a_signed ? DOT_A_SIGNED : 0U) | (b_signed ? DOT_B_SIGNED : 0U);
    if (half >= 0 && b_signed >= 0)
        emit_uniform(decoder, is_dp4a ? dp4a : dp2a, mode, PTX_B32, 3);
}
