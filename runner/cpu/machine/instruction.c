#include "cpu/machine/instruction.h"

#define EIGHT_BITS(n)                                                                              \
    1U << (n), 2U << (n), 4U << (n), 8U << (n), 16U << (n), 32U << (n), 64U << (n), 128U << (n)

_Alignas(32) const uint32_t LANE_BITS[WARP_SIZE] = {EIGHT_BITS(0), EIGHT_BITS(8), EIGHT_BITS(16),
                                                    EIGHT_BITS(24)};

VECTORIZED static void blend_words(LaneU32 *restrict to, const LaneU32 *restrict from, Lanes lanes)
{
    INDEPENDENT_LANES
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t keep = -(uint32_t)((lanes & LANE_BITS[lane]) == 0);
        to[lane] = (to[lane] & keep) | (from[lane] & ~keep);
    }
}

VECTORIZED static void blend_pairs(LaneU64 *restrict to, const LaneU64 *restrict from, Lanes lanes)
{
    INDEPENDENT_LANES
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t keep = -(uint64_t)((lanes & LANE_BITS[lane]) == 0);
        to[lane] = (to[lane] & keep) | (from[lane] & ~keep);
    }
}

void blend32(void *to, const void *from, Lanes lanes)
{
    blend_words(to, from, lanes);
}

void blend64(void *to, const void *from, Lanes lanes)
{
    blend_pairs(to, from, lanes);
}
