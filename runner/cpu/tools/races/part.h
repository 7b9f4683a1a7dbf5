// The part of an access that lies in one line, and the values that it stores. Inline, so that it
// becomes part of vector code.
#ifndef PTXRUN_CPU_TOOLS_RACES_PART_H
#define PTXRUN_CPU_TOOLS_RACES_PART_H

#include <string.h>

#include "cpu/tools/races/state.h"

// Its lanes map to its bytes as a Record's do.
typedef struct LinePart {
    uint64_t line; // in the window
    ByteMask bytes;
    Lanes lanes;
    unsigned shift;
} LinePart;

static inline unsigned lowest_byte(ByteMask bytes)
{
    return (unsigned)__builtin_ctzll(bytes);
}

// Lanes in a row access the whole line, in elements of at least 2 bytes.
static inline bool part_is_whole_line(const LinePart *part)
{
    Lanes run = part->lanes >> lowest_lane(part->lanes);
    return part->bytes == UINT64_MAX && part->shift >= 1 && part->shift != SHIFT_BROADCAST &&
           !(run & (run + 1));
}

static inline WordMask differing_words(const uint8_t *a, const uint8_t *b)
{
    Lanes words = 0;
    for (unsigned i = 0; i < LINE_SIZE / 4; i++)
        words |= LANE_BITS[i] & -(Lanes)(((const LaneU32 *)a)[i] != ((const LaneU32 *)b)[i]);
    return (WordMask)words;
}

static inline bool differs(const uint8_t *a, const uint8_t *b, unsigned size)
{
    return size == 4 ? memcmp(a, b, 4) : size == 2 ? memcmp(a, b, 2) : memcmp(a, b, size);
}

// Declares `lane` and `at`, the offset of its element in the line. Of a broadcast it visits one.
#define FOR_EACH_ELEMENT(lane, at, part, size)                                                     \
    for (ByteMask left_ = (part)->bytes, lanes_ = (part)->lanes, (lane), (at);                     \
         left_ && ((lane) = lowest_lane((Lanes)lanes_), (at) = lowest_byte(left_), true);          \
         left_ &= ~bytes_at((unsigned)(at), size), lanes_ &= lanes_ - 1)

static inline __attribute__((always_inline)) ByteMask
part_differences(const AccessCheck *check, const LinePart *part, const uint8_t *stored)
{
    unsigned size = check->access->size;
    const uint8_t *memory = check->window->bytes + part->line * LINE_SIZE;
    if (part_is_whole_line(part) && size >= 4)
        return bytes_of(differing_words(memory, stored + lowest_lane(part->lanes) * size));
    ByteMask differences = 0;
    FOR_EACH_ELEMENT(lane, at, part, size)
    {
        if (differs(memory + at, stored + lane * size, size))
            differences |= bytes_at((unsigned)at, size);
    }
    return differences;
}

// The machine will store the same just after. But the next write is compared with what memory
// holds, and may come first: from another lane of this instruction, or from another core.
static inline void part_store_early(const AccessCheck *check, const LinePart *part,
                                    const uint8_t *stored)
{
    unsigned size = check->access->size;
    uint8_t *memory = check->window->bytes + part->line * LINE_SIZE;
    if (part_is_whole_line(part)) {
        memcpy(memory, stored + lowest_lane(part->lanes) * size, LINE_SIZE);
        return;
    }
    FOR_EACH_ELEMENT(lane, at, part, size)
    {
        if (size == 4)
            memcpy(memory + at, stored + lane * size, 4);
        else
            memcpy(memory + at, stored + lane * size, size);
    }
}

// Those of the bytes, of the line at that offset, that are marked as never written.
static inline ByteMask part_unwritten(const AccessCheck *check, uint64_t offset, ByteMask bytes)
{
    static const uint8_t WRITTEN[LINE_SIZE] __attribute__((aligned(4)));
    const Window *window = check->window;
    if (!window->unwritten)
        return 0;
    const uint8_t *unwritten = window->unwritten + offset;
    if (window->size - offset >= LINE_SIZE && !differing_words(unwritten, WRITTEN))
        return 0;
    ByteMask found = 0;
    for (; bytes; bytes &= bytes - 1)
        found |= unwritten[lowest_byte(bytes)] ? bytes & -bytes : 0;
    return found;
}

#endif
