// The fast way to memory: one check for a warp whose lanes all reach into the same object. Anything
// else, and every fault, is left to access_lane. Inline, so that it becomes part of vector code.
#ifndef PTXRUN_CPU_MACHINE_WARP_ADDRESSES_H
#define PTXRUN_CPU_MACHINE_WARP_ADDRESSES_H

#include "cpu/machine/observer.h"

typedef struct WarpAddresses {
    _Alignas(32) int32_t deltas[WARP_SIZE]; // from `first`; 0 in lanes that do not execute
    uint8_t *first;
    Place place; // of `first`
    AccessPattern pattern;
} WarpAddresses;

// Forced into each handler, these would take a sanitizer ten seconds to instrument.
#if defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
#define ADDRESSES_FUNCTION static inline
#else
#define ADDRESSES_FUNCTION static inline __attribute__((always_inline))
#endif

// Written with vector types, since compilers make much of the reduction that ends a plain loop.
typedef uint32_t __attribute__((vector_size(32), aligned(4), may_alias)) EightWords;
typedef uint64_t __attribute__((vector_size(32), aligned(8), may_alias)) FourPairs;
typedef uint64_t __attribute__((vector_size(16))) TwoPairs;

// Whether the addresses of each half rise by `stride` from lane to lane.
ADDRESSES_FUNCTION bool addresses_have_stride(const void *addresses, Width width, unsigned stride)
{
    FourPairs errors = {0};
    for (size_t half = 0; half < 2; half++) {
        if (width == WIDTH_WORD) {
            const EightWords *a = (const EightWords *)addresses + 2 * half;
            EightWords first = (EightWords){0, 1, 2, 3, 4, 5, 6, 7} * stride + a[0][0];
            errors |= (FourPairs)((a[0] ^ first) | (a[1] ^ (first + 8 * stride)));
        } else {
            const FourPairs *a = (const FourPairs *)addresses + 4 * half;
            FourPairs first = (FourPairs){0, 1, 2, 3} * stride + a[0][0];
            errors |= (a[0] ^ first) | (a[1] ^ (first + 4 * stride)) |
                      (a[2] ^ (first + 8 * stride)) | (a[3] ^ (first + 12 * stride));
        }
    }
    TwoPairs folded = (TwoPairs){errors[0], errors[1]} | (TwoPairs){errors[2], errors[3]};
    return (folded[0] | folded[1]) == 0;
}

// For a whole warp. Fails unless each half is contiguous, or uniform, and lies in the window.
ADDRESSES_FUNCTION bool addresses_find_pattern(WarpAddresses *resolved, const void *addresses,
                                               Width width, unsigned size)
{
    uint64_t first = lane_value(addresses, width, 0);
    bool is_uniform = lane_value(addresses, width, 1) == first;
    if (!(is_uniform ? addresses_have_stride(addresses, width, 0)
                     : addresses_have_stride(addresses, width, size)))
        return false;
    uint32_t stride = is_uniform ? 0 : size;
    uint64_t gap = lane_value(addresses, width, HALF_WARP) - first;
    uint64_t low = resolved->place.offset, high = low + gap;
    uint64_t room = resolved->place.window->size, length = (HALF_WARP - 1) * stride + size;
    if (length > room || MAX_OF(low, high) > room - length || gap & (size - 1) ||
        (int64_t)gap != (int32_t)gap || (int64_t)gap > INT32_MAX / 2)
        return false;
    EightWords steps = (EightWords){0, 1, 2, 3, 4, 5, 6, 7} * stride;
    EightWords *deltas = (EightWords *)resolved->deltas;
    deltas[0] = steps;
    deltas[1] = steps + 8 * stride;
    deltas[2] = deltas[0] + (uint32_t)gap;
    deltas[3] = deltas[1] + (uint32_t)gap;
    resolved->pattern = is_uniform ? PATTERN_UNIFORM : PATTERN_CONTIGUOUS;
    return true;
}

// Fails if the addresses lie too far apart.
ADDRESSES_FUNCTION bool addresses_measure(Lanes lanes, const void *addresses, Width width,
                                          uint64_t first, int32_t *restrict deltas)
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
ADDRESSES_FUNCTION bool addresses_fit_window(const WarpAddresses *resolved, unsigned size)
{
    uint64_t offset = resolved->place.offset;
    uint32_t before = (uint32_t)MIN_OF(offset, INT32_MAX);
    uint32_t after = (uint32_t)MIN_OF(resolved->place.window->size - size - offset, INT32_MAX);
    uint32_t bad = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t delta = (uint32_t)resolved->deltas[lane];
        bad |= (uint32_t)(delta + before > before + after) | (delta & (size - 1));
    }
    return bad == 0;
}

// The same for local memory, where each lane has a stack and bounds of its own.
ADDRESSES_FUNCTION bool addresses_fit_stacks(WarpAddresses *resolved, const Warp *warp, Lanes lanes,
                                             unsigned size)
{
    uint32_t stride = warp->block->stack_stride;
    uint32_t first = (uint32_t)resolved->place.offset;
    uint32_t bad = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t executes = -(uint32_t)((lanes & LANE_BITS[lane]) != 0);
        uint32_t offset = first + (uint32_t)resolved->deltas[lane];
        uint32_t top = warp->stack_top[lane];
        bad |=
            ((uint32_t)(offset >= top) | (uint32_t)(offset + size > top) | (offset & (size - 1))) &
            executes;
        resolved->deltas[lane] =
            (int32_t)(((uint32_t)resolved->deltas[lane] + lane * stride) & executes);
    }
    return bad == 0;
}

// The first lane's access is sound. Fails unless the others are too.
ADDRESSES_FUNCTION bool addresses_fit(const Access *access, Lanes lanes, const void *addresses,
                                      Width width, WarpAddresses *resolved)
{
    bool is_local = resolved->place.space == PTX_LOCAL;
    if (lanes == ALL_LANES && !is_local &&
        addresses_find_pattern(resolved, addresses, width, access->size))
        return true;
    resolved->pattern = PATTERN_SCATTERED;
    uint64_t first = lane_value(addresses, width, lowest_lane(lanes));
    return addresses_measure(lanes, addresses, width, first, resolved->deltas) &&
           (is_local ? addresses_fit_stacks(resolved, access->warp, lanes, access->size)
                     : addresses_fit_window(resolved, access->size));
}

// If it succeeds, the access is sound, and has been counted. addresses_begin_access must follow.
ADDRESSES_FUNCTION bool addresses_resolve(const Access *access, Lanes lanes, const void *addresses,
                                          Width width, int32_t offset, WarpAddresses *resolved)
{
    Place *place = &resolved->place;
    uint64_t first = lane_value(addresses, width, lowest_lane(lanes));
    uint64_t address = first + (uint64_t)(int64_t)offset;
    access_resolve(access, width == WIDTH_PAIR ? address : (uint32_t)address, place);
    const Window *window = place->window;
    if (!window || !window->bytes || window->heap || place->address & (access->size - 1) ||
        !window_holds(window, place->address, access->size) ||
        (access->writes && is_read_only(place->space)))
        return false;
    place->offset = place->address - window->base;
    resolved->first = window->bytes + place->offset;
    if (!addresses_fit(access, lanes, addresses, width, resolved))
        return false;
    access_count(access, place->space, lane_count(lanes));
    return true;
}

// These two stand around the moving of the bytes. `stored` is as in AccessEvent, and the end may be
// left out for an access that is always weak.
ADDRESSES_FUNCTION void addresses_begin_access(const Access *access, Lanes lanes,
                                               const WarpAddresses *resolved, const void *stored)
{
    if (!is_observed(access->warp))
        return;
    AccessEvent event = {access, lanes, resolved->place, resolved->deltas, resolved->pattern,
                         stored};
    NOTIFY(access->warp->block->grid, access, &event);
}

ADDRESSES_FUNCTION void addresses_end_access(const Access *access, Lanes lanes,
                                             const WarpAddresses *resolved, Lanes wrote)
{
    if (!is_observed(access->warp) || !is_strong(access->instruction->origin))
        return;
    AccessEvent event = {access, lanes, resolved->place, resolved->deltas,
                         .pattern = resolved->pattern};
    NOTIFY(access->warp->block->grid, access_done, &event, wrote);
}

#endif
