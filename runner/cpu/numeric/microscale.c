#include "cpu/numeric/microscale.h"

#include "cpu/numeric/ieee.h"

enum { UE8M0_NAN = 0xFF };

typedef struct MicroLayout {
    int mantissa_bits;
    int least_exponent; // of a normal number
    uint32_t sign;
} MicroLayout;

static const MicroLayout LAYOUTS[] = {
    [MICRO_E2M1] = {1, 0, 1 << 3},
    [MICRO_E2M3] = {3, 0, 1 << 5},
    [MICRO_E3M2] = {2, -2, 1 << 5},
};

float microfloat_decode(Microfloat format, uint32_t bits)
{
    MicroLayout layout = LAYOUTS[format];
    int magnitude = (int)(bits & (layout.sign - 1));
    int binade = MAX_OF(magnitude >> layout.mantissa_bits, 1) - 1;
    float value = ldexpf((float)(magnitude - (binade << layout.mantissa_bits)),
                         layout.least_exponent + binade - layout.mantissa_bits);
    return bits & layout.sign ? -value : value;
}

uint32_t microfloat_encode(Microfloat format, float value)
{
    MicroLayout layout = LAYOUTS[format];
    if (isnan(value))
        return layout.sign - 1;
    float magnitude = MIN_OF(fabsf(value), microfloat_decode(format, layout.sign - 1));
    int exponent = MAX_OF(ilogbf(magnitude), layout.least_exponent);
    // The leading one, and a carry out of the mantissa, add to the exponent.
    int significand = (int)rintf(ldexpf(magnitude, layout.mantissa_bits - exponent));
    int bits = ((exponent - layout.least_exponent) << layout.mantissa_bits) + significand;
    return (uint32_t)bits | (signbit(value) ? layout.sign : 0);
}

uint32_t ue8m0_encode(uint32_t bits, bool rounds_up, bool saturates)
{
    if (f32_is_nan(bits))
        return UE8M0_NAN;
    uint32_t magnitude = bits & ~F32_SIGN;
    // The least scale is 2^-127, and there is no zero.
    bool is_inexact = magnitude % F32_LEAST_NORMAL != 0 && magnitude > F32_LEAST_NORMAL / 2;
    uint32_t scale = magnitude / F32_LEAST_NORMAL + (rounds_up && is_inexact);
    return saturates ? MIN_OF(scale, UE8M0_NAN - 1) : scale;
}

uint32_t ue8m0_to_bf16(uint32_t scale)
{
    uint32_t bits = scale ? scale * F32_LEAST_NORMAL : F32_LEAST_NORMAL / 2;
    return (scale == UE8M0_NAN ? F32_NAN : bits) >> 16;
}
