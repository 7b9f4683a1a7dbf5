// How an sm_90's texture unit finds, converts and blends texels.
#ifndef PTXRUN_CPU_NUMERIC_SAMPLER_H
#define PTXRUN_CPU_NUMERIC_SAMPLER_H

#include "device/object.h"

enum { TEXEL_CHANNELS = 4, FOOTPRINT_TEXELS = 8, OUTSIDE_TEXTURE = -1 };

// A texture or surface as the hardware sees it: x is the first axis.
typedef struct Sampler {
    const DeviceObject *object;
    Scalar channel;
    unsigned channels;
    unsigned channel_size; // bytes
    unsigned rank;
    int64_t extents[TEXTURE_MAX_RANK]; // 1 for an axis that it lacks
} Sampler;

Sampler sampler_of(const DeviceObject *object);

// The texels around a point. Texel n of it takes bit `axis` of n as its side on each axis.
typedef struct Footprint {
    int64_t indices[TEXTURE_MAX_RANK][2]; // or OUTSIDE_TEXTURE, for the border
    int32_t fractions[TEXTURE_MAX_RANK];  // the second side's share, in 256ths
} Footprint;

typedef enum Sampling {
    SAMPLE_NEAREST, // texel 0 alone
    SAMPLE_BLENDED,
    SAMPLE_GATHERED, // texels 0 to 3, whatever their shares
} Sampling;

// `offsets` count texels.
Footprint sampler_locate(const Sampler *sampler, Sampling sampling, const float *coordinates,
                         const int32_t *offsets);
// Whether the texel has a share on every axis. Only those are read.
bool footprint_uses(const Footprint *footprint, unsigned texel);

// Below, a channel is given as the bits that memory holds, and a result is that of a register.

uint32_t sampler_border(const Sampler *sampler);
// A texel that is not blended.
uint32_t sampler_convert(const Sampler *sampler, uint32_t channel);
uint32_t sampler_blend(const Sampler *sampler, const Footprint *footprint,
                       const uint32_t channels[FOOTPRINT_TEXELS]);
// One of the four results of tld4.
uint32_t sampler_gather(const Sampler *sampler, uint32_t channel);

// What sust.p stores of a register.
uint32_t sampler_narrow(const Sampler *sampler, uint32_t bits);

#endif
