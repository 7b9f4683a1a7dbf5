#include "cpu/machine/access.h"

#include <stdio.h>
#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/heap.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/warp_addresses.h"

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
    const Block *block = access->warp->block;
    uint32_t own = shared_address_in(block->grid, (uint32_t)place->address, block->rank);
    if (place->space == PTX_SHARED && !place->window &&
        windows_find(&block->shared, PTX_SHARED, own))
        return block->grid->cluster_size > 1
                   ? "the cluster has no block of the rank that the address names"
                   : "the address is in another block, and the launch has no clusters; set "
                     "`cluster` in [launch]";
    if (place->space == PTX_LOCAL && place->address - STACK_BASE < access->warp->stack_reached)
        return "if the pointer came from a function, its local variables ended when it returned";
    if (place->space == PTX_GLOBAL && place->address < NULL_PAGE_SIZE &&
        atomic_load(&access->warp->block->grid->has_malloc_failed))
        return "malloc has returned null in this launch; `heap` in [module] gives it more room";
    return NULL;
}

// As access_resolve, but it looks in the other blocks of the cluster too.
static void resolve_in_cluster(const Access *access, uint64_t address, Place *place)
{
    access_resolve(access, address, place);
    const Cluster *cluster = access->warp->block->cluster;
    uint32_t rank = shared_address_rank(cluster->grid, place->address);
    if (!place->window && place->space == PTX_SHARED && rank < cluster->grid->cluster_size)
        place->window = windows_find(&cluster->blocks[rank]->shared, PTX_SHARED, place->address);
}

// A GPU ends the launch if the other block is not there yet. A cluster that has polled global
// memory may have learnt in that way that all its blocks run, as by a grid-wide barrier.
static void report_early_access(const Access *access, unsigned lane, const Place *place)
{
    access_report(access, lane, place,
                  &(Incident){FAULT_OTHER, "access to a block that may not have started",
                              "the blocks of a cluster need not start together; put a "
                              "cluster.sync() before the first use of another's shared memory",
                              .is_warning = access->warp->block->cluster->has_polled});
}

// For the shared memory of another block.
static bool check_peer(const Access *access, unsigned lane, const Place *place)
{
    const Block *peer = place->window->block;
    char detail[256];
    if (!access->instruction->origin->reaches_cluster) {
        snprintf(detail, sizeof detail,
                 "the address is in the block of rank %u, which only .shared::cluster or a generic "
                 "address reaches",
                 peer->rank);
        return refuse(access, lane, place, FAULT_OUT_OF_BOUNDS, detail);
    }
    if (!peer->live_warps) {
        snprintf(detail, sizeof detail,
                 "block (%u,%u,%u), of rank %u, has exited; end the kernel with a cluster.sync(), "
                 "so that no block exits while another uses its shared memory",
                 peer->position.x, peer->position.y, peer->position.z, peer->rank);
        access_report(access, lane, place,
                      &(Incident){FAULT_OTHER, "access to the shared memory of an exited block",
                                  detail, .is_fatal = true});
        return false;
    }
    if (!peer->cluster->has_synchronized && peer->grid->settings->check)
        report_early_access(access, lane, place);
    return true;
}

static bool locate(const Access *access, unsigned lane, uint64_t address, unsigned alignment,
                   Place *place)
{
    resolve_in_cluster(access, address, place);
    if (place->address & (alignment - 1))
        return refuse(access, lane, place, FAULT_MISALIGNED, NULL);
    const Window *window = place->window;
    Window bounds = {.base = STACK_BASE, .size = access->warp->stack_top[lane]};
    bool is_local = place->space == PTX_LOCAL;
    if (!window || !window_holds(is_local ? &bounds : window, place->address, access->size))
        return refuse(access, lane, place, FAULT_OUT_OF_BOUNDS, explain_stray(access, place));
    if (window->heap && !check_heap_block(access, lane, place))
        return false;
    if (window->block && window->block != access->warp->block && !check_peer(access, lane, place))
        return false;
    if (access->writes && is_read_only(place->space))
        return refuse(access, lane, place, FAULT_OUT_OF_BOUNDS,
                      "kernels can only read this memory");
    place->offset =
        place->address - window->base + (is_local ? lane * access->warp->block->stack_stride : 0);
    return true;
}

bool access_locate(const Access *access, unsigned lane, uint64_t address, Place *place)
{
    return locate(access, lane, address, access->size, place);
}

static const int32_t NO_DELTAS[WARP_SIZE];

uint8_t *access_begin(const Access *access, unsigned lane, uint64_t address, const void *stored,
                      Place *place)
{
    if (!access_locate(access, lane, address, place))
        return NULL;
    access_count(access, place->space, 1);
    if (is_observed(access->warp)) {
        uint8_t values[WARP_SIZE * LARGEST_ACCESS];
        if (stored)
            memcpy(values + lane * access->size, stored, access->size);
        AccessEvent event = {access, 1U << lane, *place, NO_DELTAS,
                             .stored = stored ? values : NULL};
        NOTIFY(access->warp->block->grid, access, &event);
    }
    return place->window->bytes + place->offset;
}

void access_end(const Access *access, unsigned lane, const Place *place, bool wrote)
{
    if (!is_strong(access->instruction->origin))
        return;
    AccessEvent event = {access, 1U << lane, *place, .deltas = NO_DELTAS};
    NOTIFY(access->warp->block->grid, access_done, &event, (Lanes)wrote << lane);
}

uint8_t *access_lane(const Access *access, unsigned lane, uint64_t address, const void *stored)
{
    Place place;
    return access_begin(access, lane, address, stored, &place);
}

uint8_t *access_range(const Access *access, unsigned lane, uint64_t address)
{
    Place place;
    if (!locate(access, lane, address, 1, &place))
        return NULL;
    access_count(access, place.space, 1);
    NOTIFY(access->warp->block->grid, access_range, access, lane, &place);
    return place.window->bytes + place.offset;
}

bool access_is_aligned(const Access *access, unsigned lane, uint64_t address, unsigned alignment)
{
    if ((address & (alignment - 1)) == 0)
        return true;
    Place place;
    resolve_in_cluster(access, address, &place);
    char detail[64];
    snprintf(detail, sizeof detail, "this address must be a multiple of %u", alignment);
    return refuse(access, lane, &place, FAULT_MISALIGNED, detail);
}

uint32_t shared_address_at(const Block *block, uint32_t offset)
{
    uint32_t address = (uint32_t)block->shared.start + offset, least_distance = UINT32_MAX;
    for (size_t i = 1; i < block->shared.count; i++) {
        const Window *window = &block->shared.items[i];
        uint32_t start = (uint32_t)window->base % LARGEST_SMALL_OBJECT;
        uint32_t end = start + (uint32_t)window->size;
        uint32_t distance = offset < start ? start - offset : offset < end ? 0 : offset - end + 1;
        if (distance < least_distance) {
            least_distance = distance;
            address = (uint32_t)window->base - start + offset;
        }
    }
    return address;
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

VECTORIZED static bool resolve_addresses(const Access *access, Lanes lanes,
                                         const LaneU64 *addresses, WarpAddresses *resolved)
{
    return addresses_resolve(access, lanes, addresses, WIDTH_PAIR, 0, resolved);
}

Lanes warp_locate(const Access *access, Lanes lanes, const LaneU64 *addresses, uint8_t **bytes)
{
    WarpAddresses resolved;
    bool is_regular = lanes && resolve_addresses(access, lanes, addresses, &resolved);
    if (is_regular)
        addresses_begin_access(access, lanes, &resolved, NULL);
    FOR_EACH_LANE (lane, lanes) {
        bytes[lane] = is_regular ? resolved.first + resolved.deltas[lane]
                                 : access_lane(access, lane, addresses[lane], NULL);
        if (!bytes[lane])
            lanes &= ~(1U << lane);
    }
    return lanes;
}

void warp_load(Warp *warp, const Instruction *instruction, Lanes lanes, PtxSpace space,
               const LaneU64 *addresses, unsigned size, void *data)
{
    Access access = {warp, instruction, space, size, .reads = true};
    WarpAddresses resolved;
    bool is_regular = lanes && resolve_addresses(&access, lanes, addresses, &resolved);
    if (is_regular)
        addresses_begin_access(&access, lanes, &resolved, NULL);
    FOR_EACH_LANE (lane, lanes) {
        const uint8_t *from = is_regular ? resolved.first + resolved.deltas[lane]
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
    WarpAddresses resolved;
    bool is_regular = lanes && resolve_addresses(&access, lanes, addresses, &resolved);
    if (is_regular)
        addresses_begin_access(&access, lanes, &resolved, data);
    FOR_EACH_LANE (lane, lanes) {
        const uint8_t *from = (const uint8_t *)data + lane * size;
        uint8_t *to = is_regular ? resolved.first + resolved.deltas[lane]
                                 : access_lane(&access, lane, addresses[lane], from);
        if (to)
            copy_sized(to, from, size);
    }
}
