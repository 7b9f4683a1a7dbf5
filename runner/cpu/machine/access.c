#include "cpu/machine/access.h"

#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/heap.h"
#include "cpu/machine/spread.h"
#include "cpu/tools/shadow.h"

// What to call the memory that an access was aimed at. `storage` holds a region made for the
// purpose.
static const Region *nearest_region(const Warp *warp, unsigned lane, const Place *place,
                                    Region *storage)
{
    if (place->space == PTX_LOCAL) {
        *storage = bytes_region("stack", warp->stack_top[lane]);
        storage->address = STACK_BASE;
        return storage;
    }
    if (!place->window || !place->window->heap)
        return place->window ? place->window->region : NULL;
    HeapBlock block = heap_find(place->window->heap, place->address);
    *storage = bytes_region("heap_block", block.size);
    storage->address = block.address;
    return block.address ? storage : place->window->region;
}

void access_report(const Access *access, unsigned lane, const Place *place, Incident *incident)
{
    Region storage;
    incident->access = access_name(access);
    incident->space = place->space;
    incident->address = place->address;
    incident->size = access->size;
    incident->region = nearest_region(access->warp, lane, place, &storage);
    incident->variable = place->window ? place->window->variable : NULL;
    report(access->warp, access->instruction, lane, incident);
    incident->region = NULL;
}

static bool refuse(const Access *access, unsigned lane, const Place *place, FaultKind kind,
                   const char *detail)
{
    static const char *const SUMMARIES[2][3] = {
        {"out-of-bounds read", "out-of-bounds write", "out-of-bounds atomic"},
        {"misaligned read", "misaligned write", "misaligned atomic"},
    };
    const char *summary = SUMMARIES[kind == FAULT_MISALIGNED][access->writes << access->reads];
    access_report(access, lane, place, &(Incident){kind, summary, .detail = detail});
    return false;
}

static bool check_heap_block(const Access *access, unsigned lane, const Place *place)
{
    HeapBlock block = heap_find(place->window->heap, place->address);
    if (block.is_freed)
        return refuse(access, lane, place, FAULT_OUT_OF_BOUNDS, "the block has been freed");
    Window bounds = {.base = block.address, .size = block.size};
    return window_holds(&bounds, place->address, access->size) ||
           refuse(access, lane, place, FAULT_OUT_OF_BOUNDS, NULL);
}

static const char *explain_stray(const Access *access, const Place *place)
{
    if (access->space == PTX_GLOBAL && space_of(place->address) != PTX_GLOBAL)
        return "the address points into another memory space";
    if (place->space == PTX_LOCAL && place->address - STACK_BASE < access->warp->stack_reached)
        return "if the pointer came from a function, its local variables ended when it returned";
    if (place->space == PTX_GLOBAL && place->address < NULL_PAGE_SIZE &&
        atomic_load(&access->warp->block->grid->has_malloc_failed))
        return "malloc has returned null in this launch; `heap` in [module] gives it more room";
    return NULL;
}

static bool locate(const Access *access, unsigned lane, uint64_t address, Place *place)
{
    access_resolve(access, address, place);
    if (place->address & (access->size - 1))
        return refuse(access, lane, place, FAULT_MISALIGNED, NULL);
    const Window *window = place->window;
    Window bounds = {.base = STACK_BASE, .size = access->warp->stack_top[lane]};
    bool is_local = place->space == PTX_LOCAL;
    if (!window || !window_holds(is_local ? &bounds : window, place->address, access->size))
        return refuse(access, lane, place, FAULT_OUT_OF_BOUNDS, explain_stray(access, place));
    if (window->heap && !check_heap_block(access, lane, place))
        return false;
    if (access->writes && is_read_only(place->space))
        return refuse(access, lane, place, FAULT_OUT_OF_BOUNDS,
                      "kernels can only read this memory");
    place->offset =
        place->address - window->base + (is_local ? lane * access->warp->block->stack_stride : 0);
    return true;
}

uint8_t *access_lane(const Access *access, unsigned lane, uint64_t address, const void *stored)
{
    Place place;
    if (!locate(access, lane, address, &place))
        return NULL;
    access_count(access, place.space, 1);
    if (access->warp->order)
        shadow_note_lane(access, lane, &place, stored);
    return place.window->bytes + place.offset;
}

static inline void copy_sized(void *to, const void *from, unsigned size)
{
    if (size == 16)
        memcpy(to, from, 16);
    else if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, size);
}

VECTORIZED static bool find_spread(const Access *access, Lanes lanes, const LaneU64 *addresses,
                                   Spread *spread)
{
    return spread_find(access, lanes, addresses, WIDTH_PAIR, 0, spread);
}

void warp_load(Warp *warp, const Instruction *instruction, Lanes lanes, PtxSpace space,
               const LaneU64 *addresses, unsigned size, void *data)
{
    Access access = {warp, instruction, space, size, .reads = true};
    Spread spread;
    bool is_regular = lanes && find_spread(&access, lanes, addresses, &spread);
    FOR_EACH_LANE (lane, lanes) {
        const uint8_t *from = is_regular ? spread.first + spread.deltas[lane]
                                         : access_lane(&access, lane, addresses[lane], NULL);
        if (from)
            copy_sized((uint8_t *)data + lane * size, from, size);
        else
            memset((uint8_t *)data + lane * size, 0, size);
    }
}

void warp_store(Warp *warp, const Instruction *instruction, Lanes lanes, PtxSpace space,
                const LaneU64 *addresses, unsigned size, const void *data)
{
    Access access = {warp, instruction, space, size, .writes = true};
    Spread spread;
    bool is_regular = lanes && find_spread(&access, lanes, addresses, &spread);
    FOR_EACH_LANE (lane, lanes) {
        const uint8_t *from = (const uint8_t *)data + lane * size;
        uint8_t *to = is_regular ? spread.first + spread.deltas[lane]
                                 : access_lane(&access, lane, addresses[lane], from);
        if (to)
            copy_sized(to, from, size);
    }
}
