// CUDA documents only that a filter's weights have 8 bits after the point. The rest of this model
// was fitted to an sm_90's results, and the differential suite holds it to them.
//
// A coordinate becomes a fixed-point position with those 8 bits. The eight weights are whole
// 256ths too, and add up to one. Integers are blended exactly and rounded to 16 bits. Floats are
// shifted to a common exponent first, a plane of four at a time, and rounded to their own format.
#include "cpu/numeric/sampler.h"

#include "cpu/numeric/ieee.h"

enum {
    WHOLE = 256, // a texel, or all the weight
    PLANE_TEXELS = 4,
    GUARD_BITS = 4, // that a shifted float keeps below its format's last place
    NO_EXPONENT = -300,
};

Sampler sampler_of(const DeviceObject *object)
{
    const ArrayType *array = &object->buffer->type;
    Sampler sampler = {.object = object,
                       .channel = array->element->leaves[0].scalar,
                       .channels = (unsigned)array->element->leaf_count,
                       .rank = array->shape.rank};
    sampler.channel_size = (unsigned)scalar_info(sampler.channel)->size;
    for (unsigned axis = 0; axis < TEXTURE_MAX_RANK; axis++)
        sampler.extents[axis] =
            axis < sampler.rank ? (int64_t)array->shape.extents[sampler.rank - 1 - axis] : 1;
    return sampler;
}

// In 256ths of a texel. A normalized coordinate keeps more bits in a long texture.
static double position_of(const Sampler *sampler, unsigned axis, float coordinate)
{
    // Far outside, all that counts is the side. A NaN or a subnormal is zero.
    double value = isnormal(coordinate) || isinf(coordinate) ? coordinate : 0;
    value = MIN_OF(MAX_OF(value, -0x1p32), 0x1p32);
    if (!sampler->object->texture.normalized_coordinates)
        return value * WHOLE;
    const int64_t *extents = sampler->extents;
    int64_t longest = axis == 2 ? extents[2] : MAX_OF(MAX_OF(extents[0], extents[1]), extents[2]);
    int bits = 21 + (longest > 8192) + (longest > 65536);
    return floor(value * f64_power_of_two(bits)) * f64_power_of_two(-bits) * (double)extents[axis] *
           WHOLE;
}

static int64_t apply_address_mode(AddressMode mode, int64_t index, int64_t extent)
{
    if (mode == ADDRESS_CLAMP)
        return MIN_OF(MAX_OF(index, 0), extent - 1);
    if (mode == ADDRESS_BORDER)
        return index >= 0 && index < extent ? index : OUTSIDE_TEXTURE;
    int64_t period = mode == ADDRESS_MIRROR ? 2 * extent : extent;
    index = (index % period + period) % period;
    return index < extent ? index : period - 1 - index;
}

Footprint sampler_locate(const Sampler *sampler, Sampling sampling, const float *coordinates,
                         const int32_t *offsets)
{
    Footprint footprint = {0};
    for (unsigned axis = 0; axis < sampler->rank; axis++) {
        AddressMode mode = sampler->object->texture.address[sampler->rank - 1 - axis];
        int64_t extent = sampler->extents[axis];
        double exact = position_of(sampler, axis, coordinates[axis]);
        // A texel's value stands at its centre.
        int64_t position = sampling == SAMPLE_NEAREST ? (int64_t)floor(exact / WHOLE) * WHOLE
                                                      : (int64_t)floor(exact + 0.5) - WHOLE / 2;
        position += (int64_t)offsets[axis] * WHOLE;
        if (mode == ADDRESS_CLAMP && sampling == SAMPLE_BLENDED)
            position = MIN_OF(MAX_OF(position, 0), (extent - 1) * WHOLE);
        footprint.fractions[axis] = (int32_t)(position & (WHOLE - 1));
        for (int64_t side = 0; side < 2; side++)
            footprint.indices[axis][side] =
                apply_address_mode(mode, (position >> 8) + side, extent);
    }
    return footprint;
}

bool footprint_uses(const Footprint *footprint, unsigned texel)
{
    for (unsigned axis = 0; axis < TEXTURE_MAX_RANK; axis++) {
        if (texel >> axis & 1 && footprint->fractions[axis] == 0)
            return false;
    }
    return true;
}

static int32_t share_of(int32_t weight, int32_t fraction)
{
    return (weight * fraction + WHOLE / 2) / WHOLE;
}

// The weight is split along z, then x, then y. One side is rounded and the other gets the rest.
static void find_weights(const Footprint *footprint, int32_t weights[FOOTPRINT_TEXELS])
{
    const int32_t *fractions = footprint->fractions;
    for (size_t z = 0; z < 2; z++) {
        int32_t *plane = &weights[z * PLANE_TEXELS];
        int32_t both = z ? fractions[2] : WHOLE - fractions[2];
        int32_t right = share_of(both, fractions[0]);
        plane[0] = share_of(both - right, WHOLE - fractions[1]);
        plane[2] = both - right - plane[0];
        plane[3] = share_of(right, fractions[1]);
        plane[1] = right - plane[3];
    }
}

static bool is_signed(const Sampler *sampler)
{
    return scalar_info(sampler->channel)->lowest < 0;
}

static int64_t integer_value(const Sampler *sampler, uint32_t channel)
{
    return (int64_t)extend(channel, 8 * sampler->channel_size, is_signed(sampler));
}

// The integer that reads as 1.
static int64_t full_scale(const Sampler *sampler, unsigned bits)
{
    return (int64_t)low_bits(bits - is_signed(sampler));
}

static uint32_t normalize(const Sampler *sampler, int64_t value, unsigned bits)
{
    return f32_bits((float)MAX_OF((double)value / (double)full_scale(sampler, bits), -1));
}

// Unlike cvt, these two keep a NaN's sign and payload, and leave a signalling one so.
static uint32_t widen_half(uint32_t half)
{
    uint32_t bits = f16_to_f32(half);
    return f32_is_nan(bits) ? half >> 15 << 31 | F32_INFINITY | (half & 0x3FF) << 13 : bits;
}

static uint32_t narrow_to_half(uint32_t bits)
{
    if (f32_is_nan(bits))
        return bits >> 31 << 15 | 0x7C00 | MAX_OF(bits >> 13 & 0x3FF, 1);
    return minifloat_encode(&MINIFLOAT_F16, f32_value(bits), ROUND_TOWARD_ZERO, false);
}

uint32_t sampler_border(const Sampler *sampler)
{
    const Texture *texture = &sampler->object->texture;
    if (scalar_info(sampler->channel)->is_real)
        return sampler_narrow(sampler, f32_bits((float)texture->border));
    if (!texture->reads_normalized)
        return (uint32_t)(int64_t)texture->border;
    double value = isnan(texture->border) ? 0 : (float)texture->border;
    value = MIN_OF(MAX_OF(value, is_signed(sampler) ? -1 : 0), 1);
    // It is cut to four bits more than a channel has, and only then scaled. A tie goes toward zero.
    unsigned bits = 8 * sampler->channel_size;
    double steps = f64_power_of_two((int)bits + GUARD_BITS - is_signed(sampler));
    double scaled = floor(fabs(value) * steps) / steps * (double)full_scale(sampler, bits);
    return (uint32_t)(int32_t)copysign(ceil(scaled - 0.5), value);
}

uint32_t sampler_convert(const Sampler *sampler, uint32_t channel)
{
    if (scalar_info(sampler->channel)->is_real)
        return sampler->channel == SCALAR_F16 ? widen_half(channel) : channel;
    int64_t value = integer_value(sampler, channel);
    return sampler->object->texture.reads_normalized
               ? normalize(sampler, value, 8 * sampler->channel_size)
               : (uint32_t)value;
}

static uint32_t blend_integers(const Sampler *sampler, const int32_t *weights,
                               const uint32_t *channels)
{
    int64_t sum = 0;
    for (unsigned i = 0; i < FOOTPRINT_TEXELS; i++)
        sum += weights[i] * integer_value(sampler, channels[i]);
    // Bytes are stretched to 16 bits: by 257 / 256, or by nearly 128 / 127 where they are signed.
    if (sampler->channel == SCALAR_I8)
        return normalize(sampler, sum + ((sum + (sum >> 12) * 16 + 64) >> 7), 16);
    return normalize(sampler, (sum * (sampler->channel == SCALAR_U8 ? 257 : 1) + WHOLE / 2) >> 8,
                     16);
}

static int exponent_in(const Minifloat *format, double value)
{
    return MAX_OF(ilogb(value), 2 - (1 << (format->exponent_bits - 1)));
}

// Of finite values. Gives the exponent to which they were shifted.
static int blend_plane(const Minifloat *format, const int32_t *weights, const double *values,
                       double *sum)
{
    int exponent = NO_EXPONENT;
    for (unsigned i = 0; i < PLANE_TEXELS; i++) {
        if (weights[i] != 0 && values[i] != 0)
            exponent = MAX_OF(exponent, exponent_in(format, values[i]));
    }
    double unit = f64_power_of_two(exponent - (int)format->mantissa_bits - GUARD_BITS);
    *sum = 0;
    for (unsigned i = 0; exponent != NO_EXPONENT && i < PLANE_TEXELS; i++)
        *sum += trunc(values[i] / unit) * unit * weights[i] / WHOLE;
    return exponent;
}

static uint32_t blend_floats(const Sampler *sampler, const Footprint *footprint,
                             const int32_t *weights, const uint32_t *channels)
{
    const Minifloat *format = sampler->channel == SCALAR_F16 ? &MINIFLOAT_F16 : &MINIFLOAT_F32;
    double values[FOOTPRINT_TEXELS] = {0};
    double special = 0; // an infinity or a NaN counts even where its weight has rounded to zero
    bool is_negative_zero = true;
    for (unsigned i = 0; i < FOOTPRINT_TEXELS; i++) {
        if (!footprint_uses(footprint, i))
            continue;
        float value = f32_source(sampler_convert(sampler, channels[i]), MODE_FTZ);
        is_negative_zero &= f32_bits(value) == F32_SIGN;
        *(isfinite(value) ? &values[i] : &special) += value;
    }
    double result = is_negative_zero ? -0.0 : special;
    if (!is_negative_zero && special == 0) {
        // The planes meet on a grid of exponents in steps of four, and are rounded down to it.
        double sums[2];
        int near = blend_plane(format, weights, values, &sums[0]);
        int far = blend_plane(format, weights + PLANE_TEXELS, values + PLANE_TEXELS, &sums[1]);
        int exponent = ((MAX_OF(near, far) + 3) & ~3) - 3;
        double unit = f64_power_of_two(exponent - (int)format->mantissa_bits - GUARD_BITS) / WHOLE;
        result = (floor(sums[0] / unit) + floor(sums[1] / unit)) * unit + 0;
    }
    return f32_flush(
        sampler_convert(sampler, minifloat_encode(format, result, ROUND_NEAREST_AWAY, false)),
        MODE_FTZ);
}

uint32_t sampler_blend(const Sampler *sampler, const Footprint *footprint,
                       const uint32_t channels[FOOTPRINT_TEXELS])
{
    int32_t weights[FOOTPRINT_TEXELS];
    find_weights(footprint, weights);
    return scalar_info(sampler->channel)->is_real
               ? blend_floats(sampler, footprint, weights, channels)
               : blend_integers(sampler, weights, channels);
}

// Whatever could be blended goes through the filter, with all the weight.
uint32_t sampler_gather(const Sampler *sampler, uint32_t channel)
{
    if (!scalar_info(sampler->channel)->is_real && !sampler->object->texture.reads_normalized)
        return sampler_convert(sampler, channel);
    return sampler_blend(sampler, &(Footprint){0}, (uint32_t[FOOTPRINT_TEXELS]){channel});
}

uint32_t sampler_narrow(const Sampler *sampler, uint32_t bits)
{
    if (sampler->channel_size == sizeof bits)
        return bits;
    if (sampler->channel == SCALAR_F16)
        return narrow_to_half(bits);
    int64_t value = (int64_t)extend(bits, 32, is_signed(sampler));
    return (uint32_t)clamp_to_bits(value, 8 * sampler->channel_size, is_signed(sampler));
}
