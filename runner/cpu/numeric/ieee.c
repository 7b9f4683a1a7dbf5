#include "cpu/numeric/ieee.h"

const Minifloat *float_format(PtxType type)
{
    static const Minifloat *const FORMATS[PTX_TYPE_COUNT] = {
        [PTX_F16] = &MINIFLOAT_F16,     [PTX_F16X2] = &MINIFLOAT_F16,
        [PTX_BF16] = &MINIFLOAT_BF16,   [PTX_BF16X2] = &MINIFLOAT_BF16,
        [PTX_E4M3X2] = &MINIFLOAT_E4M3, [PTX_E5M2X2] = &MINIFLOAT_E5M2,
        [PTX_TF32] = &MINIFLOAT_TF32,   [PTX_F32] = &MINIFLOAT_F32,
    };
    return FORMATS[type];
}

bool is_half_type(PtxType type)
{
    return float_format(type) == &MINIFLOAT_F16 || float_format(type) == &MINIFLOAT_BF16;
}

unsigned format_bits(const Minifloat *format)
{
    return 1 + format->exponent_bits + format->mantissa_bits;
}

static uint32_t flush(const Minifloat *format, uint32_t bits, uint32_t mode)
{
    uint32_t exponent = bits >> format->mantissa_bits & (uint32_t)low_bits(format->exponent_bits);
    return mode & MODE_FTZ && exponent == 0 ? bits & ~(uint32_t)low_bits(format->mantissa_bits)
                                            : bits;
}

double narrow_source(const Minifloat *format, uint64_t bits, uint32_t mode)
{
    return minifloat_decode(format, flush(format, (uint32_t)bits, mode));
}

uint32_t narrow_result(const Minifloat *format, double value, uint32_t mode)
{
    if (mode & MODE_SATURATE)
        value = value > 0 ? MIN_OF(value, 1) : 0;
    if (mode & MODE_RELU && value <= 0)
        value = 0;
    Rounding rounding = mode & MODE_VARIANT;
    // What is flushed is decided as for f32_finish_product.
    if (mode & MODE_FTZ && fabs(value) < 1) {
        uint32_t twice = minifloat_encode(format, 2 * value, rounding, false);
        if ((twice & low_bits(format_bits(format) - 1)) >> format->mantissa_bits < 2)
            value *= 0;
    }
    return minifloat_encode(format, value, rounding, mode & MODE_FINITE);
}
