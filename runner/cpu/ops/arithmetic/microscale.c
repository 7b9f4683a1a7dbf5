// cvt to and from pairs of fp4, fp6 and ue8m0, which came with sm_100.
#include "cpu/numeric/microscale.h"

#include "cpu/ops/arithmetic/arithmetic.h"

// The first three are those of Microfloat.
#define NARROW_TYPES "e2m1x2 e2m3x2 e3m2x2 ue8m0x2"
enum { UE8M0 = MICRO_E3M2 + 1, FIRST_WIDE };

// The mode's variant is the narrow type, and MODE_HIGH is .rp.

static unsigned element_width(uint32_t mode)
{
    return (mode & MODE_VARIANT) == MICRO_E2M1 ? 4 : 8;
}

static uint32_t narrow(uint32_t single, uint32_t mode)
{
    if ((mode & MODE_VARIANT) == UE8M0)
        return ue8m0_encode(single, mode & MODE_HIGH, mode & MODE_FINITE);
    float value = f32_value(single);
    return microfloat_encode(mode & MODE_VARIANT, mode & MODE_RELU && value <= 0 ? 0 : value);
}

static uint32_t half_to_f32(PtxType pair, uint64_t half)
{
    return pair == PTX_F16X2 ? f16_to_f32((uint32_t)half) : (uint32_t)half << 16;
}

// The upper element comes from a and the lower from b, or both from a pair in a.
SCALAR(narrow_pair)
{
    bool from_pair = in->type != PTX_F32;
    uint32_t high = from_pair ? half_to_f32(in->type, in->a >> 16) : (uint32_t)in->a;
    uint32_t low = from_pair ? half_to_f32(in->type, in->a) : (uint32_t)in->b;
    return narrow(high, in->mode) << element_width(in->mode) | narrow(low, in->mode);
}

static uint32_t widen(const Sources *in, uint64_t bits)
{
    if ((in->mode & MODE_VARIANT) == UE8M0)
        return ue8m0_to_bf16(bits & 0xFF);
    return narrow_result(float_format(in->result_type),
                         microfloat_decode(in->mode & MODE_VARIANT, (uint32_t)bits),
                         in->mode & MODE_RELU);
}

SCALAR(widen_pair)
{
    return widen(in, in->a >> element_width(in->mode)) << 16 | widen(in, in->a);
}

bool is_microscale_conversion(const PtxInstruction *cvt)
{
    return ptx_has_modifier(cvt, "e2m1x2") || ptx_has_modifier(cvt, "e2m3x2") ||
           ptx_has_modifier(cvt, "e3m2x2") || ptx_has_modifier(cvt, "ue8m0x2");
}

void decode_microscale_conversion(Decoder *decoder)
{
    static const PtxType WIDE_TYPES[] = {PTX_F32, PTX_F16X2, PTX_BF16X2};
    int to = take_choice(decoder, NARROW_TYPES " f32 f16x2 bf16x2");
    int from = take_choice(decoder, NARROW_TYPES " f32 f16x2 bf16x2");
    int narrow_type = MIN_OF(to, from);
    if (narrow_type < 0 || MAX_OF(to, from) < FIRST_WIDE)
        return;
    PtxType wide = WIDE_TYPES[MAX_OF(to, from) - FIRST_WIDE];
    PtxType packed = narrow_type == MICRO_E2M1 ? PTX_B8 : PTX_B16;
    uint32_t mode = (uint32_t)narrow_type | take_flag(decoder, "relu", MODE_RELU) |
                    take_flag(decoder, "satfinite", MODE_FINITE) |
                    (take_rounding(decoder, ROUND_NEAREST_EVEN) == ROUND_UP ? MODE_HIGH : 0U);
    allow_wide_registers(decoder);
    if (to == narrow_type)
        emit_scalar(decoder, narrow_pair, mode,
                    (Signature){packed, {wide, wide == PTX_F32 ? wide : PTX_NO_TYPE}});
    else if (wide != PTX_F32)
        emit_scalar(decoder, widen_pair, mode, (Signature){wide, {packed}});
}
