// The fast way to memory: one check for a warp whose lanes all reach into the same object. Anything
// else, and every fault, is left to access_lane. Inline, so that it becomes part of vector code.
#ifndef PTXRUN_CPU_SPREAD_H
#define PTXRUN_CPU_SPREAD_H

#include "cpu/access.h"

// Blocks 16 threads wide are common, so each half of the warp is taken by itself.
enum { HALF_WARP = WARP_SIZE / 2 };

typedef enum Pattern {
    PATTERN_SCATTERED,
    PATTERN_CONTIGUOUS, // these two only where all lanes execute
    PATTERN_UNIFORM,
} Pattern;

typedef struct Spread {
    _Alignas(32) int32_t deltas[WARP_SIZE]; // from `first`; 0 in lanes that do not execute
    uint8_t *first;
    Place place; // of `first`
    Pattern pattern;
} Spread;

// In check/shadow.c. Records the access, unless some lane needs a closer look.
bool shadow_note_spread(const Access *access, Lanes lanes, const Spread *spread);

#define SPREAD_FUNCTION static inline __attribute__((always_inline))

// Fails if the addresses lie too far apart.
SPREAD_FUNCTION bool spread_measure(Lanes lanes, const void *addresses, Width width, uint64_t first,
                                    int32_t *restrict deltas)
{
    uint32_t far = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t executes = -(uint32_t)((lanes & LANE_BITS[lane]) != 0);
        uint64_t delta = lane_value(addresses, width, lane) - first;
        deltas[lane] = (int32_t)((uint32_t)delta & executes);
        if (width == WIDTH_PAIR)
            far |= (uint32_t)((delta + (UINT64_C(1) << 31)) >> 32) & executes;
    }
    return far == 0;
}

// The window holds the first lane's access. Fails unless it holds all, and all are aligned.
SPREAD_FUNCTION bool spread_classify(Spread *spread, Lanes lanes, unsigned size)
{
    enum { BAD = 1, NOT_CONTIGUOUS = 2, NOT_UNIFORM = 4 };
    const int32_t *deltas = spread->deltas;
    uint64_t offset = spread->place.offset;
    int32_t least = -(int32_t)MIN_OF(offset, INT32_MAX);
    int32_t most = (int32_t)MIN_OF(spread->place.window->size - size - offset, INT32_MAX);
    int32_t found = 0;
    for (unsigned lane = 0; lane < HALF_WARP; lane++) {
        int32_t low = deltas[lane], high = deltas[HALF_WARP + lane];
        uint32_t step = lane * size;
        uint32_t high_step = (uint32_t)high - (uint32_t)deltas[HALF_WARP];
        found |= (BAD & -((MIN_OF(low, high) < least) | (MAX_OF(low, high) > most) |
                          (((uint32_t)(low | high) & (size - 1)) != 0))) |
                 (NOT_CONTIGUOUS & -((((uint32_t)low ^ step) | (high_step ^ step)) != 0)) |
                 (NOT_UNIFORM & -(((uint32_t)low | high_step) != 0));
    }
    spread->pattern = lanes != ALL_LANES          ? PATTERN_SCATTERED
                      : !(found & NOT_CONTIGUOUS) ? PATTERN_CONTIGUOUS
                      : !(found & NOT_UNIFORM)    ? PATTERN_UNIFORM
                                                  : PATTERN_SCATTERED;
    return !(found & BAD);
}

// The same for local memory, where each lane has a stack and bounds of its own.
SPREAD_FUNCTION bool spread_over_stacks(Spread *spread, const Warp *warp, Lanes lanes,
                                        unsigned size)
{
    uint32_t stride = warp->block->stack_stride;
    uint32_t first = (uint32_t)spread->place.offset;
    uint32_t bad = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t executes = -(uint32_t)((lanes & LANE_BITS[lane]) != 0);
        uint32_t offset = first + (uint32_t)spread->deltas[lane];
        uint32_t top = warp->stack_top[lane];
        bad |=
            ((uint32_t)(offset >= top) | (uint32_t)(offset + size > top) | (offset & (size - 1))) &
            executes;
        spread->deltas[lane] =
            (int32_t)(((uint32_t)spread->deltas[lane] + lane * stride) & executes);
    }
    spread->pattern = PATTERN_SCATTERED;
    return bad == 0;
}

// If it succeeds, the access is sound, and has been counted and checked.
SPREAD_FUNCTION bool spread_find(const Access *access, Lanes lanes, const void *addresses,
                                 Width width, int32_t offset, Spread *spread)
{
    Place *place = &spread->place;
    uint64_t first = lane_value(addresses, width, lowest_lane(lanes));
    uint64_t address = first + (uint64_t)(int64_t)offset;
    access_resolve(access, width == WIDTH_PAIR ? address : (uint32_t)address, place);
    const Window *window = place->window;
    if (!window || !window->bytes || window->heap || place->address & (access->size - 1) ||
        !window_holds(window, place->address, access->size) ||
        (access->writes && place->space >= SPACE_CONST) ||
        !spread_measure(lanes, addresses, width, first, spread->deltas))
        return false;
    place->offset = place->address - window->base;
    spread->first = window->bytes + place->offset;
    if (place->space == SPACE_LOCAL ? !spread_over_stacks(spread, access->warp, lanes, access->size)
                                    : !spread_classify(spread, lanes, access->size))
        return false;
    if (access->warp->order && !shadow_note_spread(access, lanes, spread))
        return false;
    access_count(access, place->space, lane_count(lanes));
    return true;
}

#endif
