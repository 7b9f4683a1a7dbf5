#include "cpu/tools/shadow.h"

#include <stdio.h>
#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/spread.h"
#include "cpu/tools/order.h"
#include "cpu/tools/taint.h"

// Types

static bool is_wrong_float_type(const Access *access, const Window *window)
{
    PtxType type = access->instruction->origin->scalar;
    if ((type != PTX_F32 && type != PTX_F64) || !window->region)
        return false;
    const Type *element = window->region->type.element;
    return type_is_scalar(element) && element->size * 8 != data_bits(type) &&
           scalar_info(element->leaves[0].scalar)->is_real;
}

static void hint_at_type(const Access *access, unsigned lane, const Region *region)
{
    char text[512];
    snprintf(
        text, sizeof text,
        "%.200s %s '%.100s' as f%u, but it holds %s; declare the buffer with the kernel's type",
        access->warp->block->grid->launch->kernel->source_name, access->writes ? "writes" : "reads",
        region->name, access->size * 8, region->type.element->name);
    report_hint(access->warp, access->instruction, lane, text);
}

// Unwritten bytes

static bool is_buffer(const Place *place)
{
    return place->space == PTX_GLOBAL && !place->window->heap;
}

// Whether the place is known not to be padding. Memory declared as bytes may hold anything, and
// compilers copy padding as bytes, also where the spec has declared the struct as an array of
// words.
static bool holds_value(const Access *access, const Place *place)
{
    const Type *element = place->window->region->type.element;
    if (element->size == 1)
        return access->size == 1;
    const PtxInstruction *statement = access->instruction->origin->statement;
    bool moves_bytes = statement && ptx_type_info(ptx_instruction_type(statement, 0))->size == 1;
    size_t offset = place->offset % element->size;
    for (size_t i = 0; i < element->leaf_count; i++) {
        size_t size = scalar_info(element->leaves[i].scalar)->size;
        if (offset - element->leaves[i].offset < size)
            return size == 1 || !moves_bytes;
    }
    return false;
}

// Their values are lost from sight in the matrix product, which may well drop them.
static bool loads_matrix(const Access *access)
{
    const PtxInstruction *statement = access->instruction->origin->statement;
    return statement && (string_equals(statement->opcode, "ldmatrix") ||
                         string_equals(statement->opcode, "wmma"));
}

static void check_read(const Access *access, unsigned lane, const Place *place)
{
    // A vector or a copied struct may be written in part, and the rest never be used.
    if (memchr(place->window->unwritten + place->offset, 0, access->size)) {
        taint_note_elements(access, lane, place);
        return;
    }
    if (!is_buffer(place) && loads_matrix(access)) {
        report_hint(access->warp, access->instruction, lane,
                    "this loads part of a matrix that nothing has written, which is harmless only "
                    "if the results that it enters are dropped");
    } else if ((is_buffer(place) && holds_value(access, place)) ||
               !taint_note_read(access, lane, place)) {
        Incident incident = {FAULT_UNINITIALIZED, "read of uninitialized memory",
                             .detail = "nothing has written there"};
        access_report(access, lane, place, &incident);
    }
}

// A copy of what was never written is as good as unwritten.
static void check_write(const Access *access, unsigned lane, const Place *place)
{
    bool is_tainted = taint_stored(access->warp) >> lane & 1;
    if (is_tainted && is_buffer(place) && holds_value(access, place)) {
        taint_report_store(access, lane);
        is_tainted = false;
    }
    if (place->window->unwritten)
        memset(place->window->unwritten + place->offset, is_tainted, access->size);
}

// Races

static Stamp stamp_of_lane(const Access *access, unsigned lane)
{
    const Warp *warp = access->warp;
    const Block *block = warp->block;
    return order_stamp_at(block, block->order->time) |
           (Stamp)(warp->index * WARP_SIZE + lane) << block->grid->races->thread_shift |
           (Stamp)access->instruction->origin->index << STAMP_ORIGIN_SHIFT;
}

static unsigned bytes_in_word(uint64_t offset, unsigned size)
{
    return size >= 4 ? STAMP_BYTES : ((1U << size) - 1) << (offset & 3);
}

static bool tolerates(Strength a, Strength b, bool b_writes)
{
    return a == STRENGTH_SWAP || (a == STRENGTH_BOUND && !b_writes) ||
           (a != STRENGTH_PLAIN && b != STRENGTH_PLAIN);
}

static bool is_out_of_scope(const Access *access, const Witness *earlier)
{
    return earlier->block != access->warp->block->index &&
           (access->instruction->origin->is_block_scope || earlier->origin->is_block_scope);
}

static bool is_in_triton_program(const Access *access, const Witness *earlier)
{
    const Block *block = access->warp->block;
    return block->grid->launch->kernel->producer == PRODUCER_TRITON &&
           earlier->block == block->index;
}

// Triton keeps copies of a value in several threads and lets all of them store it, though rounding
// may have left them slightly different. In shared memory, which is the compiler's own, they may be
// of different warps.
static bool stores_triton_copy(const Access *access, const Place *place, const Witness *earlier)
{
    return is_in_triton_program(access, earlier) &&
           earlier->origin == access->instruction->origin &&
           (place->space == PTX_SHARED || earlier->thread / WARP_SIZE == access->warp->index);
}

static bool is_race(const Access *access, unsigned lane, const Place *place, const Witness *earlier,
                    bool earlier_writes)
{
    const Warp *warp = access->warp;
    Strength own = access->instruction->origin->strength, other = earlier->origin->strength;
    if (place->space == PTX_SHARED && earlier->block != warp->block->index)
        return false;
    if (is_out_of_scope(access, earlier))
        own = other = STRENGTH_PLAIN;
    if (tolerates(own, other, earlier_writes) || tolerates(other, own, access->writes))
        return false;
    if (stores_triton_copy(access, place, earlier))
        return false;
    // Only plain data needs a fence: the flag or counter that signals it comes after the fence.
    if (warp->order->has_acquired && (other != STRENGTH_PLAIN || !earlier_writes))
        return false;
    return !order_precedes(warp, lane, earlier);
}

static const char *cure_for(const Access *access, const Witness *earlier)
{
    const Warp *warp = access->warp;
    if (is_out_of_scope(access, earlier))
        return "an atomic of block scope, such as atomicAdd_block, is not atomic between blocks";
    if (is_in_triton_program(access, earlier))
        return "no tl.debug_barrier() lies between the two; where a tile has fewer elements than "
               "there are threads, the spare ones read it too, so a lower num_warps may do";
    if (warp->order->has_acquired)
        return "if a flag or lock orders the two, the writer needs a __threadfence() before it";
    if (earlier->block != warp->block->index)
        return "nothing orders the two blocks; use atomics, or a second launch";
    return earlier->thread / WARP_SIZE == warp->index
               ? "no __syncwarp() or __syncthreads() lies between the two"
               : "no __syncthreads() lies between the two";
}

// Tells whether the access races with the stamped one. If `is_reported`, it says so.
static bool check_stamp(const Access *access, unsigned lane, const Place *place, Stamp stamp,
                        bool was_write, bool is_reported)
{
    if (!(stamp & bytes_in_word(place->offset, access->size)))
        return false;
    Witness earlier = order_read_stamp(access->warp->block->grid, stamp);
    if (!is_race(access, lane, place, &earlier, was_write))
        return false;
    if (is_reported) {
        Incident incident = {
            FAULT_RACE,
            place->space == PTX_SHARED ? "race in shared memory" : "race in global memory",
            .detail = cure_for(access, &earlier),
            .other = earlier.origin,
            .other_access = !was_write                  ? "read"
                            : earlier.origin->is_atomic ? "atomic"
                                                        : "write",
            .other_block = earlier.block,
            .other_thread = earlier.thread,
        };
        access_report(access, lane, place, &incident);
    }
    return true;
}

static bool is_plain(const Access *access, Stamp stamp)
{
    return stamp &&
           order_read_stamp(access->warp->block->grid, stamp).origin->strength == STRENGTH_PLAIN;
}

// Returns whether it reported a race.
static bool check_word(const Access *access, unsigned lane, const Place *place, uint64_t word,
                       bool changes_nothing, bool may_report)
{
    Stamp *write = &place->window->writes[word], *read = &place->window->reads[word];
    Stamp own = stamp_of_lane(access, lane) | bytes_in_word(place->offset, access->size);
    Stamp last_write = __atomic_load_n(write, __ATOMIC_RELAXED);
    if (!access->writes) {
        __atomic_store_n(read, own, __ATOMIC_RELAXED);
        return may_report && !(last_write & STAMP_AGREED) &&
               check_stamp(access, lane, place, last_write, true, true);
    }
    // Threads often store the same value, such as a flag, and then any order gives the same.
    if (changes_nothing && check_stamp(access, lane, place, last_write, true, false))
        own |= STAMP_AGREED;
    Stamp last_read = __atomic_load_n(read, __ATOMIC_RELAXED);
    __atomic_store_n(write, own, __ATOMIC_RELAXED);
    // A thread that clears a counter is often the first to add to it, and the others must still be
    // ordered after the clearing.
    if (access->reads && is_plain(access, last_write))
        __atomic_store_n(read, last_write | STAMP_DISPLACED, __ATOMIC_RELAXED);
    return may_report && !changes_nothing &&
           (check_stamp(access, lane, place, last_write, true, true) ||
            check_stamp(access, lane, place, last_read, last_read & STAMP_DISPLACED, true));
}

static void check_races(const Access *access, unsigned lane, const Place *place, const void *stored)
{
    bool changes_nothing =
        stored && memcmp(stored, place->window->bytes + place->offset, access->size) == 0;
    bool has_reported = false;
    for (unsigned at = 0; at < access->size; at += 4)
        has_reported |= check_word(access, lane, place, (place->offset + at) / 4, changes_nothing,
                                   !has_reported);
}

void shadow_note_lane(const Access *access, unsigned lane, const Place *place, const void *stored)
{
    if (is_wrong_float_type(access, place->window))
        hint_at_type(access, lane, place->window->region);
    if (access->reads && place->window->unwritten)
        check_read(access, lane, place);
    if (access->writes)
        check_write(access, lane, place);
    if (place->window->writes)
        check_races(access, lane, place, stored);
}

void shadow_renew(Grid *grid, uint64_t address, uint64_t size)
{
    const Window *window = windows_find(&grid->memory->global, PTX_GLOBAL, address);
    uint64_t offset = address - window->base;
    if (window->unwritten)
        memset(window->unwritten + offset, 1, size);
    memset(window->writes + offset / 4, 0, (size + 3) / 4 * sizeof(Stamp));
    memset(window->reads + offset / 4, 0, (size + 3) / 4 * sizeof(Stamp));
}

// A warp at a time. All that these decide is that there is nothing to report.

// Stamps that plainly precede an access: none, the thread's own, and those from `oldest` up to the
// block's last barrier.
typedef struct Quiet {
    int64_t oldest;
    int64_t settled;
    Stamp who;
    Stamp own; // of lane 0, with the bytes of a whole word
    Stamp lane_step;
} Quiet;

SPREAD_FUNCTION bool is_quiet(const Quiet *quiet, Stamp stamp, Stamp own)
{
    return (stamp == 0) | (((stamp ^ own) & quiet->who) == 0) |
           (((int64_t)stamp >= quiet->oldest) & ((int64_t)stamp < quiet->settled));
}

// For half a warp that accesses consecutive elements of `words` words each.
SPREAD_FUNCTION bool stamp_run(const Quiet *quiet, Stamp own, Stamp *restrict writes,
                               Stamp *restrict reads, unsigned words, bool is_write)
{
    Stamp stamps[HALF_WARP * 4];
    for (unsigned lane = 0; lane < HALF_WARP; lane++, own += quiet->lane_step) {
        for (unsigned k = 0; k < words; k++)
            stamps[lane * words + k] = own;
    }
    uint64_t loud = 0;
    for (unsigned i = 0; i < HALF_WARP * words; i++)
        loud |= !is_quiet(quiet, writes[i], stamps[i]);
    for (unsigned i = 0; is_write && i < HALF_WARP * words; i++)
        loud |= !is_quiet(quiet, reads[i], stamps[i]);
    if (loud)
        return false;
    Stamp *to = is_write ? writes : reads;
    for (unsigned i = 0; i < HALF_WARP * words; i++)
        to[i] = stamps[i];
    return true;
}

SPREAD_FUNCTION bool stamp_contiguous(const Access *access, const Spread *spread,
                                      const Quiet *quiet, unsigned words)
{
    const Window *window = spread->place.window;
    for (unsigned lane = 0; lane < WARP_SIZE; lane += HALF_WARP) {
        uint64_t word = (spread->place.offset + (uint64_t)spread->deltas[lane]) / 4;
        if (!stamp_run(quiet, quiet->own + lane * quiet->lane_step, window->writes + word,
                       window->reads + word, words, access->writes))
            return false;
    }
    return true;
}

SPREAD_FUNCTION bool stamp_lanes(const Access *access, Lanes lanes, const Spread *spread,
                                 const Quiet *quiet)
{
    const Window *window = spread->place.window;
    Stamp *to = access->writes ? window->writes : window->reads;
    unsigned size = access->size;
    bool is_write = access->writes;
    FOR_EACH_LANE (lane, lanes) {
        uint64_t offset = spread->place.offset + (uint64_t)spread->deltas[lane];
        Stamp own = ((quiet->own + lane * quiet->lane_step) & ~(Stamp)STAMP_BYTES) |
                    bytes_in_word(offset, size);
        for (uint64_t word = offset / 4; word * 4 < offset + size; word++) {
            Stamp write = window->writes[word], read = is_write ? window->reads[word] : 0;
            if ((write & own & STAMP_BYTES && !is_quiet(quiet, write, own)) ||
                (read & own & STAMP_BYTES && !is_quiet(quiet, read, own)))
                return false;
            to[word] = own;
        }
    }
    return true;
}

// Of the lanes that read one place, two are enough: only the write of one of them could be quiet to
// it and not to the others. The second leaves its stamp, which would hide the other reads from a
// write of its own. So it is not the first or last thread, which are the ones that tend to write.
#define TWO_OF_EACH_HALF 0x40014001U

VECTORIZED static bool stamp_spread(const Access *access, Lanes lanes, const Spread *spread)
{
    const Block *block = access->warp->block;
    const RaceDetector *races = block->grid->races;
    Quiet quiet = {
        .oldest = spread->place.space == PTX_SHARED ? 0 : (int64_t)order_stamp_at(block, 0),
        .settled = (int64_t)order_stamp_at(block, block->order->settled),
        .who = races->who,
        .own = stamp_of_lane(access, 0) | STAMP_BYTES,
        .lane_step = (Stamp)1 << races->thread_shift,
    };
    if (spread->pattern == PATTERN_CONTIGUOUS && access->size == 4)
        return stamp_contiguous(access, spread, &quiet, 1);
    if (spread->pattern == PATTERN_CONTIGUOUS && access->size == 8)
        return stamp_contiguous(access, spread, &quiet, 2);
    if (spread->pattern == PATTERN_CONTIGUOUS && access->size == 16)
        return stamp_contiguous(access, spread, &quiet, 4);
    if (access->writes)
        return stamp_lanes(access, lanes, spread, &quiet);
    if (spread->pattern == PATTERN_UNIFORM)
        return stamp_lanes(access, TWO_OF_EACH_HALF, spread, &quiet);
    // For the same reason the last lane goes first.
    Lanes last = 0x80000000U >> __builtin_clz(lanes);
    return stamp_lanes(access, last, spread, &quiet) &&
           stamp_lanes(access, lanes & ~last, spread, &quiet);
}

// Looks at the first byte of each word alone.
VECTORIZED static bool is_written(const Spread *spread, Lanes lanes, unsigned size)
{
    const uint8_t *unwritten = spread->place.window->unwritten + spread->place.offset;
    uint8_t found = 0;
    if (spread->pattern == PATTERN_CONTIGUOUS && size == 4) {
        for (unsigned i = 0; i < HALF_WARP * 4; i++)
            found |= unwritten[i] | (unwritten + spread->deltas[HALF_WARP])[i];
        return !found;
    }
    FOR_EACH_LANE (lane, spread->pattern == PATTERN_UNIFORM ? TWO_OF_EACH_HALF : lanes) {
        for (unsigned at = 0; at < size; at += 4)
            found |= (unwritten + spread->deltas[lane])[at];
    }
    return !found;
}

static void mark_written(const Spread *spread, Lanes lanes, unsigned size)
{
    uint8_t *unwritten = spread->place.window->unwritten + spread->place.offset;
    if (spread->pattern == PATTERN_CONTIGUOUS) {
        memset(unwritten, 0, (size_t)HALF_WARP * size);
        memset(unwritten + spread->deltas[HALF_WARP], 0, (size_t)HALF_WARP * size);
        return;
    }
    FOR_EACH_LANE (lane, lanes) {
        if (size == 4)
            memset(unwritten + spread->deltas[lane], 0, 4);
        else
            memset(unwritten + spread->deltas[lane], 0, size);
    }
}

bool shadow_note_spread(const Access *access, Lanes lanes, const Spread *spread)
{
    const Window *window = spread->place.window;
    bool is_atomic = access->reads && access->writes;
    if (is_atomic || taint_stored(access->warp) ||
        (window->unwritten && access->reads && !is_written(spread, lanes, access->size)))
        return false;
    if (window->writes && !stamp_spread(access, lanes, spread))
        return false;
    if (window->unwritten && access->writes)
        mark_written(spread, lanes, access->size);
    if (is_wrong_float_type(access, window))
        hint_at_type(access, lowest_lane(lanes), window->region);
    return true;
}
