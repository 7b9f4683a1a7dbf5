// cvt. Any conversion goes through a double or a 64-bit integer; common ones have vector handlers.
#include "cpu/ops/arithmetic/arithmetic.h"

static bool is_integer(PtxType type)
{
    return scalar_class(type) == PTX_CLASS_UNSIGNED || scalar_class(type) == PTX_CLASS_SIGNED;
}

static bool is_negative(const Sources *in)
{
    return in->is_signed && (int64_t)in->a < 0;
}

static uint64_t largest_integer(PtxType type)
{
    return low_bits(data_bits(type) - (scalar_class(type) == PTX_CLASS_SIGNED));
}

// The value nearest to a sign and a magnitude that an integer type can hold.
static uint64_t saturate_integer(PtxType type, bool negative, uint64_t magnitude)
{
    uint64_t largest = largest_integer(type);
    if (!negative)
        return MIN_OF(magnitude, largest);
    return scalar_class(type) == PTX_CLASS_SIGNED ? 0 - MIN_OF(magnitude, largest + 1) : 0;
}

SCALAR(integer_to_integer_saturated)
{
    return saturate_integer(in->result_type, is_negative(in), is_negative(in) ? 0 - in->a : in->a);
}

// .ftz concerns f32 alone.
static uint32_t mode_for(PtxType type, uint32_t mode)
{
    return type == PTX_F32 ? mode : mode & ~(uint32_t)MODE_FTZ;
}

static double source_value(const Sources *in, uint64_t bits)
{
    if (in->type == PTX_F64)
        return f64_value(bits);
    return narrow_source(float_format(in->type), bits, mode_for(in->type, in->mode));
}

static uint64_t result_bits(const Sources *in, double value)
{
    if (in->result_type == PTX_F64) {
        if (in->mode & MODE_SATURATE)
            value = value > 0 ? MIN_OF(value, 1) : 0;
        return f64_bits(value);
    }
    uint32_t bits =
        narrow_result(float_format(in->result_type), value, mode_for(in->result_type, in->mode));
    return in->result_type == PTX_TF32 ? bits << 13 : bits;
}

// Rounds to the 53 bits of a double: as the mode says for f64, and otherwise to odd, so that a
// second rounding does no harm.
static double integer_value(const Sources *in)
{
    bool negative = is_negative(in);
    uint64_t magnitude = negative ? 0 - in->a : in->a;
    unsigned excess = magnitude >> 53 ? 11 - (unsigned)__builtin_clzll(magnitude) : 0;
    uint64_t kept = magnitude >> excess;
    bool inexact = magnitude & low_bits(excess);
    Rounding rounding = in->mode & MODE_VARIANT;
    if (in->result_type != PTX_F64)
        kept |= inexact;
    else if (rounding == ROUND_NEAREST_EVEN)
        return negative ? (double)(int64_t)in->a : (double)in->a;
    else if (rounding == (negative ? ROUND_DOWN : ROUND_UP))
        kept += inexact;
    double value = (double)kept * (1U << excess);
    return negative ? -value : value;
}

SCALAR(integer_to_float)
{
    return result_bits(in, integer_value(in));
}

static double round_to_whole(double value, uint32_t mode)
{
    static double (*const FUNCTIONS[])(double) = {rint, trunc, floor, ceil};
    return isnan(value) ? f64_value(f64_bits(value) | F64_QUIET)
                        : FUNCTIONS[mode & MODE_VARIANT](value);
}

SCALAR(float_to_integer)
{
    double value = round_to_whole(source_value(in, in->a), in->mode);
    unsigned bits = data_bits(in->result_type);
    if (isnan(value))
        return in->type == PTX_F64 || bits == 64 ? (uint64_t)1 << (bits - 1) : 0;
    uint64_t magnitude = fabs(value) < 0x1p64 ? (uint64_t)fabs(value) : UINT64_MAX;
    return saturate_integer(in->result_type, value < 0, magnitude);
}

// A NaN's sign and leading payload, made quiet.
static uint64_t narrow_nan(const Minifloat *format, uint64_t bits)
{
    unsigned width = format_bits(format);
    uint64_t payload = ((bits | F64_QUIET) & low_bits(52)) >> (52 - format->mantissa_bits);
    return bits >> 63 << (width - 1) | low_bits(format->exponent_bits) << format->mantissa_bits |
           payload;
}

// A NaN's payload survives a conversion to or from f64, and a rounding of its bits to tf32.
SCALAR(float_to_float)
{
    bool flushes = mode_for(in->type, in->mode) & MODE_FTZ;
    double value = source_value(in, flushes && f32_is_nan((uint32_t)in->a) ? F32_NAN : in->a);
    if (isnan(value) && !(in->mode & MODE_SATURATE)) {
        if (in->type == PTX_F64 && in->result_type != PTX_F64)
            return narrow_nan(float_format(in->result_type), in->a);
        if ((in->mode & MODE_VARIANT) == ROUND_NEAREST_AWAY)
            return ((in->a >> 13) - !!(in->mode & MODE_FINITE)) << 13;
    }
    if (in->mode & MODE_WHOLE)
        value = round_to_whole(value, in->mode);
    return result_bits(in, value);
}

// The upper half comes from a and the lower from b, or both from a pair in a.
SCALAR(float_to_pair)
{
    bool from_pair = is_pair_type(in->type);
    double high = source_value(in, from_pair ? in->a >> in->bits / 2 : in->a);
    double low = source_value(in, from_pair ? in->a : in->b);
    return result_bits(in, high) << data_bits(in->result_type) / 2 | result_bits(in, low);
}

// Between integers of 32 bits or fewer, and to or from 64.
VECTOR1(u8_to_32, U32, U8, a)
VECTOR1(s8_to_32, S32, S8, a)
VECTOR1(u16_to_32, U32, U16, a)
VECTOR1(s16_to_32, S32, S16, a)
VECTOR1(copy_32, U32, U32, a)
VECTOR1(truncate_64, U32, U64, a)
VECTOR1(u8_to_64, U64, U8, a)
VECTOR1(s8_to_64, S64, S8, a)
VECTOR1(u16_to_64, U64, U16, a)
VECTOR1(s16_to_64, S64, S16, a)
VECTOR1(u32_to_64, U64, U32, a)
VECTOR1(s32_to_64, S64, S32, a)
VECTOR1(copy_64, U64, U64, a)

static Handler find_integer_handler(PtxType to, PtxType from)
{
    static const Handler HANDLERS[PTX_TYPE_COUNT][2] = {
        [PTX_U8] = {u8_to_32, u8_to_64},    [PTX_S8] = {s8_to_32, s8_to_64},
        [PTX_U16] = {u16_to_32, u16_to_64}, [PTX_S16] = {s16_to_32, s16_to_64},
        [PTX_U32] = {copy_32, u32_to_64},   [PTX_S32] = {copy_32, s32_to_64},
        [PTX_U64] = {truncate_64, copy_64}, [PTX_S64] = {truncate_64, copy_64},
    };
    return HANDLERS[from][data_bits(to) == 64];
}

LANE_FUNCTION uint32_t truncate_to_s32(uint32_t bits)
{
    bool fits = (int32_t)(bits & ~F32_SIGN) < (int32_t)f32_bits(0x1p31F);
    uint32_t limit = pick32(f32_is_nan(bits), 0, INT32_MAX + (bits >> 31));
    return pick32(fits, (uint32_t)(int32_t)f32_value(pick32(fits, bits, 0)), limit);
}

// Adding 2^23 rounds to a whole number, and that is then corrected for other directions.
LANE_FUNCTION float f32_to_whole(float value, uint32_t mode)
{
    Rounding rounding = mode & MODE_VARIANT;
    uint32_t sign = f32_bits(value) & F32_SIGN;
    float magnitude = fabsf(value);
    float nearest = magnitude + 0x1p23F - 0x1p23F;
    uint32_t grows = pick32(sign, rounding == ROUND_DOWN, rounding == ROUND_UP);
    uint32_t step = pick32(grows, pick32(nearest < magnitude, F32_ONE, 0),
                           pick32(nearest > magnitude, F32_SIGN | F32_ONE, 0));
    float whole = nearest + f32_value(pick32(rounding == ROUND_NEAREST_EVEN, 0, step));
    return f32_value(pick32(magnitude < 0x1p23F, f32_bits(whole) | sign, f32_bits(value)));
}

VECTOR1(s32_to_f32, F32, S32, a)
VECTOR1(u32_to_f32, F32, U32, a)
VECTOR1(s16_to_f32, F32, S16, a)
VECTOR1(u16_to_f32, F32, U16, a)
VECTOR1(s32_to_f64, F64, S32, a)
VECTOR1(u32_to_f64, F64, U32, a)
VECTOR1(f32_to_s32, U32, U32, truncate_to_s32(a))
VECTOR1(f32_to_rounded_s32, U32, U32,
        truncate_to_s32(f32_bits(f32_to_whole(f32_source(a, mode), mode))))
VECTOR1(f32_to_whole_f32, U32, U32, f32_finish(f32_to_whole(f32_source(a, mode), mode), mode))
VECTOR1(f32_to_tf32, U32, U32,
        (a + pick32((a & F32_INFINITY) == F32_INFINITY, 0, 0x1000)) >> 13 << 13)
VECTOR1(f32_to_f32, U32, F32, f32_finish(a, mode))
VECTOR1(f32_to_f64, F64, F32, a)
VECTOR1(f64_to_f32, F32, F64, a)
VECTOR1(widen_f16, U32, U32, f16_to_f32(a))
VECTOR1(widen_bf16, U32, U32, a << 16)
VECTOR1(narrow_f16, U32, U32, f32_to_f16(a))
VECTOR1(narrow_bf16, U32, U32, f32_to_bf16(a))
VECTOR2(narrow_f16x2, U32, U32, U32, f32_to_f16(a) << 16 | f32_to_f16(b))
VECTOR2(narrow_bf16x2, U32, U32, U32, f32_to_bf16(a) << 16 | f32_to_bf16(b))

static Handler find_vector_handler(PtxType to, PtxType from, uint32_t mode)
{
    static const struct {
        PtxType to, from;
        uint32_t mode;
        Handler handler;
    } ROWS[] = {
        {PTX_F32, PTX_S32, 0, s32_to_f32},
        {PTX_F32, PTX_U32, 0, u32_to_f32},
        {PTX_F32, PTX_S16, 0, s16_to_f32},
        {PTX_F32, PTX_U16, 0, u16_to_f32},
        {PTX_F64, PTX_S32, 0, s32_to_f64},
        {PTX_F64, PTX_U32, 0, u32_to_f64},
        {PTX_S32, PTX_F32, MODE_WHOLE | ROUND_TOWARD_ZERO, f32_to_s32},
        {PTX_TF32, PTX_F32, ROUND_NEAREST_AWAY, f32_to_tf32},
        {PTX_F32, PTX_F32, MODE_SATURATE, f32_to_f32},
        {PTX_F32, PTX_F32, 0, copy_32},
        {PTX_F64, PTX_F64, 0, copy_64},
        {PTX_F64, PTX_F32, 0, f32_to_f64},
        {PTX_F32, PTX_F64, 0, f64_to_f32},
        {PTX_F32, PTX_F16, 0, widen_f16},
        {PTX_F32, PTX_BF16, 0, widen_bf16},
        {PTX_F16, PTX_F32, 0, narrow_f16},
        {PTX_BF16, PTX_F32, 0, narrow_bf16},
        {PTX_F16X2, PTX_F32, 0, narrow_f16x2},
        {PTX_BF16X2, PTX_F32, 0, narrow_bf16x2},
    };
    if (is_integer(to) && is_integer(from))
        return mode ? NULL : find_integer_handler(to, from);
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        if (ROWS[i].to == to && ROWS[i].from == from && ROWS[i].mode == mode)
            return ROWS[i].handler;
    }
    if (from == PTX_F32 && mode & MODE_WHOLE && !(mode & (MODE_RELU | MODE_FINITE)))
        return to == PTX_F32 ? f32_to_whole_f32 : to == PTX_S32 ? f32_to_rounded_s32 : NULL;
    return NULL;
}

static Handler find_scalar_handler(PtxType to, PtxType from, uint32_t mode)
{
    bool to_float = scalar_class(to) == PTX_CLASS_FLOAT;
    bool from_float = scalar_class(from) == PTX_CLASS_FLOAT && from != PTX_TF32;
    if (is_integer(from) && is_integer(to))
        return mode == MODE_SATURATE ? integer_to_integer_saturated : NULL;
    if (is_integer(from))
        return to_float ? integer_to_float : NULL;
    if (from_float && is_integer(to))
        return mode & MODE_WHOLE ? float_to_integer : NULL;
    if (from_float && to_float)
        return float_to_float;
    bool to_pair = is_pair_type(to) && float_format(to);
    bool from_pair = is_pair_type(from) && float_format(from);
    return to_pair && (from_pair || from == PTX_F32) ? float_to_pair : NULL;
}

// The variant is half the width of each of the two fields, less one; MODE_HIGH makes them signed.
SCALAR(pack)
{
    unsigned bits = 2 * ((in->mode & MODE_VARIANT) + 1);
    uint64_t high = (uint64_t)clamp_to_bits((int64_t)in->a, bits, in->mode & MODE_HIGH);
    uint64_t low = (uint64_t)clamp_to_bits((int64_t)in->b, bits, in->mode & MODE_HIGH);
    return (in->c << bits | (high & low_bits(bits))) << bits | (low & low_bits(bits));
}

static void decode_pack(Decoder *decoder)
{
    int field = take_choice(decoder, "u2 s2 u4 s4 u8 s8 u16 s16");
    if (field < 0 || !take_modifier(decoder, "sat") || !take_modifier(decoder, "s32"))
        return;
    uint32_t mode = ((1U << field / 2) - 1) | (field % 2 ? MODE_HIGH : 0);
    PtxType rest = take_modifier(decoder, "b32") ? PTX_B32 : PTX_NO_TYPE;
    emit_scalar(decoder, pack, mode, (Signature){PTX_B32, {PTX_S32, PTX_S32, rest}});
}

static uint32_t take_conversion_mode(Decoder *decoder)
{
    uint32_t mode = take_flag(decoder, "ftz", MODE_FTZ) | take_flag(decoder, "sat", MODE_SATURATE) |
                    take_flag(decoder, "relu", MODE_RELU) |
                    take_flag(decoder, "satfinite", MODE_FINITE);
    int whole = take_choice(decoder, "rni rzi rmi rpi");
    if (whole >= 0)
        return mode | MODE_WHOLE | (uint32_t)whole;
    if (take_modifier(decoder, "rna"))
        return mode | ROUND_NEAREST_AWAY;
    return mode | (uint32_t)take_rounding(decoder, ROUND_NEAREST_EVEN);
}

void decode_cvt(Decoder *decoder)
{
    if (take_modifier(decoder, "pack")) {
        decode_pack(decoder);
        return;
    }
    if (is_microscale_conversion(decoder_instruction(decoder))) {
        decode_microscale_conversion(decoder);
        return;
    }
    uint32_t mode = take_conversion_mode(decoder);
    PtxType to = take_type(decoder);
    PtxType from = take_type(decoder);
    // The GPU ignores .ftz here, which shows when rounding away from zero.
    if (to == PTX_F16)
        mode &= ~(uint32_t)MODE_FTZ;
    bool two_sources = is_pair_type(to) && from == PTX_F32;
    Signature signature = {to, {from, two_sources ? from : PTX_NO_TYPE}};
    allow_wide_registers(decoder);
    Handler vector = find_vector_handler(to, from, mode);
    if (vector)
        emit_typed(decoder, vector, mode, signature);
    else
        emit_scalar(decoder, find_scalar_handler(to, from, mode), mode, signature);
}
