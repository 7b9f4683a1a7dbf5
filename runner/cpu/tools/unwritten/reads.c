#include "cpu/tools/unwritten/reads.h"

#include <string.h>

#include "cpu/machine/findings.h"

Taint *unwritten_follow(const Observer *self, Warp *warp)
{
    if (!OBSERVER_STATE(self, warp)) {
        OBSERVER_STATE(self, warp) = taint_create(warp);
        observer_follow(self, warp, true);
    }
    return OBSERVER_STATE(self, warp);
}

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
    return statement &&
           (ptx_kind(statement) == PTX_KIND_COLLECTIVE || statement->op == PTX_OP_WGMMA_MMA_ASYNC);
}

static void report_read(const Access *access, unsigned lane, const Place *place)
{
    Incident incident = {FAULT_UNINITIALIZED, "read of uninitialized memory",
                         .detail = "nothing has written there"};
    if (is_buffer(place) || !loads_matrix(access))
        access_report(access, lane, place, &incident);
    else
        report_warning(
            access->warp, access->instruction, lane,
            "this loads part of a matrix that nothing has written, which is harmless only "
            "if the results that it enters are dropped");
}

// A vector or a copied struct may be written in part, and the rest never be used.
static void check_read(const Observer *self, const Access *access, unsigned lane,
                       const Place *place)
{
    const uint8_t *unwritten = place->window->unwritten + place->offset;
    if (!memchr(unwritten, 1, access->size))
        return;
    if (memchr(unwritten, 0, access->size)) {
        if (access->size >= 8 && !loads_matrix(access))
            taint_note_elements(unwritten_follow(self, access->warp), access, lane, place);
    } else if (loads_matrix(access) || (is_buffer(place) && holds_value(access, place)) ||
               !taint_note_read(unwritten_follow(self, access->warp), access, lane, place)) {
        report_read(access, lane, place);
    }
}

// A copy of what was never written is as good as unwritten.
static void check_write(const Observer *self, const Access *access, unsigned lane,
                        const Place *place)
{
    Taint *taint = OBSERVER_STATE(self, access->warp);
    bool is_tainted = taint_stored(taint) >> lane & 1;
    if (is_tainted && is_buffer(place) && holds_value(access, place)) {
        taint_report_store(taint, access, lane);
        is_tainted = false;
    }
    if (is_tainted && place->space == PTX_SHARED)
        OBSERVER_STATE(self, place->window) = NULL;
    if (place->window->unwritten)
        memset(place->window->unwritten + place->offset, is_tainted, access->size);
}

static __attribute__((noinline)) void check_lanes(const Observer *self, const AccessEvent *event)
{
    const Access *access = event->access;
    FOR_EACH_LANE (lane, event->lanes) {
        Place place = event_place(event, lane);
        if (access->reads && place.window->unwritten)
            check_read(self, access, lane, &place);
        if (access->writes)
            check_write(self, access, lane, &place);
    }
}

static inline uint64_t flags_at(const uint8_t *unwritten, unsigned size)
{
    uint64_t found = 0, word = 0;
    if (size == 4) {
        memcpy(&word, unwritten, 4);
        return word;
    }
    if (size < 4)
        return unwritten[0] | unwritten[size - 1];
    for (unsigned at = 0; at < size; at += sizeof word) {
        memcpy(&word, unwritten + at, sizeof word);
        found |= word;
    }
    return found;
}

typedef uint64_t __attribute__((vector_size(32), aligned(1), may_alias)) ManyFlags;

// For two runs of `size` bytes, a multiple of 32.
static inline bool are_runs_written(const uint8_t *low, const uint8_t *high, unsigned size)
{
    ManyFlags found = {0};
    for (unsigned at = 0; at < size; at += sizeof found)
        found |= *(const ManyFlags *)(low + at) | *(const ManyFlags *)(high + at);
    return !(found[0] | found[1] | found[2] | found[3]);
}

static inline __attribute__((always_inline)) bool is_written(const AccessEvent *event)
{
    const uint8_t *unwritten = event->place.window->unwritten + event->place.offset;
    unsigned size = event->access->size;
    if (event->pattern != PATTERN_SCATTERED) {
        const uint8_t *high = unwritten + event->deltas[HALF_WARP];
        if (event->pattern == PATTERN_UNIFORM)
            return !(flags_at(unwritten, size) | flags_at(high, size));
        if (size > 1)
            return are_runs_written(unwritten, high, HALF_WARP * size);
        return !(flags_at(unwritten, HALF_WARP * size) | flags_at(high, HALF_WARP * size));
    }
    uint64_t found = 0;
    FOR_EACH_LANE (lane, event->lanes)
        found |= flags_at(unwritten + event->deltas[lane], size);
    return !found;
}

static __attribute__((noinline)) void mark_written(const AccessEvent *event)
{
    uint8_t *unwritten = event->place.window->unwritten + event->place.offset;
    unsigned size = event->access->size;
    if (event->pattern == PATTERN_CONTIGUOUS) {
        memset(unwritten, 0, (size_t)HALF_WARP * size);
        memset(unwritten + event->deltas[HALF_WARP], 0, (size_t)HALF_WARP * size);
        return;
    }
    FOR_EACH_LANE (lane, event->lanes) {
        if (size == 4)
            memset(unwritten + event_delta(event, lane), 0, 4);
        else
            memset(unwritten + event_delta(event, lane), 0, size);
    }
}

VECTORIZED void unwritten_check(const Observer *self, const AccessEvent *event)
{
    const Access *access = event->access;
    bool is_tracked = event->place.window->unwritten;
    if ((access->reads && is_tracked && !is_written(event)) ||
        (access->writes && taint_stored(OBSERVER_STATE(self, access->warp))))
        check_lanes(self, event);
    else if (!access->reads && is_tracked)
        mark_written(event);
}

// A bulk copy moves a tile whole, even one that is filled in part.
void unwritten_check_range(const Access *access, unsigned lane, const Place *place)
{
    if (!place->window->unwritten || access->size == 0)
        return;
    uint8_t *unwritten = place->window->unwritten + place->offset;
    if (access->reads && !memchr(unwritten, 0, access->size))
        report_read(access, lane, place);
    if (access->writes)
        memset(unwritten, access->instruction->origin->statement->op == PTX_OP_DISCARD,
               access->size);
}
