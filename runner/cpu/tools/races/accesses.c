#include "cpu/tools/races/accesses.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/tools/races/conflicts.h"
#include "cpu/tools/races/locks.h"

enum { MOST_DEFERRED = 1 << 14 };

// Cutting into lines

typedef void PartHandler(const AccessCheck *check, const LinePart *part, const uint8_t *stored);

static inline unsigned shift_of(unsigned size)
{
    return (unsigned)__builtin_ctz(size);
}

// `count` lanes from `lane` on access consecutive elements.
static inline void cut_run(const AccessCheck *check, PartHandler *handle, const uint8_t *stored,
                           uint64_t offset, unsigned size, unsigned lane, unsigned count)
{
    while (count > 0) {
        unsigned at = offset % LINE_SIZE, taken = MIN_OF(count, (LINE_SIZE - at) >> shift_of(size));
        LinePart part = {offset / LINE_SIZE, bytes_at(at, taken * size),
                         ALL_LANES >> (WARP_SIZE - taken) << lane,
                         taken > 1 ? shift_of(size) : SHIFT_BROADCAST};
        handle(check, &part, stored);
        offset += taken * size;
        lane += taken;
        count -= taken;
    }
}

// Neighbouring lanes stay together while they rise through one line, or all have one address and,
// if they store, one value.
static inline void cut_lanes(const AccessCheck *check, PartHandler *handle,
                             const AccessEvent *event, Lanes lanes, unsigned size)
{
    LinePart part = {0};
    uint64_t last = 0;
    FOR_EACH_LANE (lane, lanes) {
        uint64_t offset = event->place.offset + (uint64_t)event_delta(event, lane);
        ByteMask bytes = bytes_at(offset % LINE_SIZE, size);
        bool is_alone = !(part.lanes & (part.lanes - 1));
        if (part.lanes && offset == last && part.shift == SHIFT_BROADCAST &&
            (!event->stored || memcmp(event->stored + lowest_lane(part.lanes) * size,
                                      event->stored + lane * size, size) == 0)) {
            part.lanes |= 1U << lane;
        } else if (part.lanes && offset > last && offset / LINE_SIZE == part.line &&
                   (is_alone || part.shift != SHIFT_BROADCAST)) {
            part =
                (LinePart){part.line, part.bytes | bytes, part.lanes | 1U << lane, shift_of(size)};
        } else {
            if (part.lanes)
                handle(check, &part, event->stored);
            part = (LinePart){offset / LINE_SIZE, bytes, 1U << lane, SHIFT_BROADCAST};
        }
        last = offset;
    }
    if (part.lanes)
        handle(check, &part, event->stored);
}

static inline void cut(const AccessCheck *check, PartHandler *handle, const AccessEvent *event,
                       Lanes lanes, unsigned size)
{
    uint64_t low = event->place.offset;
    if (lanes != ALL_LANES || event->pattern == PATTERN_SCATTERED ||
        (event->pattern == PATTERN_UNIFORM && event->stored)) {
        cut_lanes(check, handle, event, lanes, size);
        return;
    }
    uint64_t high = low + (uint64_t)event->deltas[HALF_WARP];
    unsigned stride = event->pattern == PATTERN_CONTIGUOUS ? size : 0;
    unsigned count = high == low + HALF_WARP * stride ? WARP_SIZE : HALF_WARP;
    for (unsigned lane = 0; lane < WARP_SIZE; lane += count, low = high) {
        LinePart part = {low / LINE_SIZE, bytes_at(low % LINE_SIZE, size),
                         ALL_LANES >> (WARP_SIZE - count) << lane, SHIFT_BROADCAST};
        if (stride)
            cut_run(check, handle, event->stored, low, size, lane, count);
        else
            handle(check, &part, NULL);
    }
}

// Deferred reads. Between two barriers, most of shared memory is either only read or only written.
// So a read of zones that have not been written is just noted, and entered in the history only if a
// write to its zones follows before the barrier.

static inline uint64_t zones_between(const WindowRaces *shadow, uint64_t first, uint64_t last)
{
    return (UINT64_C(2) << (last >> shadow->zone_shift)) -
           (UINT64_C(1) << (first >> shadow->zone_shift));
}

static inline uint64_t zones_of(const WindowRaces *shadow, const AccessEvent *event)
{
    uint64_t low = event->place.offset, zones = 0;
    if (event->pattern == PATTERN_SCATTERED) {
        FOR_EACH_LANE (lane, event->lanes)
            zones |= UINT64_C(1) << ((low + (uint64_t)event->deltas[lane]) >> shadow->zone_shift);
        return zones;
    }
    uint64_t high = low + (uint64_t)event->deltas[HALF_WARP];
    uint64_t reach = event->pattern == PATTERN_UNIFORM ? 0 : (HALF_WARP - 1) * event->access->size;
    return zones_between(shadow, low, low + reach) | zones_between(shadow, high, high + reach);
}

static void enter_part(const AccessCheck *check, const LinePart *part, const uint8_t *stored)
{
    (void)stored;
    conflicts_enter(check, part);
}

static void drop_deferred(BlockRaces *block)
{
    block->deferred.count = block->deferred_deltas.count = block->zoned_count = 0;
    for (size_t i = 0; i < block->block->shared.count; i++)
        block->windows[i].deferred_zones = 0;
}

// What the event of a deferred read points at.
typedef struct EventParts {
    Access access;
    LaneDeltas halves;
} EventParts;

static AccessEvent event_of(const BlockRaces *block, const DeferredRead *read, EventParts *parts)
{
    parts->access = (Access){.size = read->size, .reads = true};
    parts->halves.of[HALF_WARP] = read->delta;
    bool is_scattered = read->pattern == PATTERN_SCATTERED;
    return (AccessEvent){.access = &parts->access,
                         .lanes = read->lanes,
                         .place = {.offset = read->offset},
                         .deltas = is_scattered ? block->deferred_deltas.items[read->delta].of
                                                : parts->halves.of,
                         .pattern = read->pattern};
}

static void enter_deferred(BlockRaces *block)
{
    for (size_t i = 0; i < block->deferred.count; i++) {
        const DeferredRead *read = &block->deferred.items[i];
        AccessCheck check = {.warp = &block->warps[read->warp],
                             .cluster = block->cluster,
                             .site = read->site,
                             .traits = read->site->traits,
                             .stamp = {block->order.index, read->warp, read->time},
                             .space = PTX_SHARED,
                             .window = &block->block->shared.items[read->window - block->windows],
                             .shadow = read->window};
        EventParts parts;
        AccessEvent event = event_of(block, read, &parts);
        cut(&check, enter_part, &event, read->lanes, read->size);
    }
    drop_deferred(block);
}

static __attribute__((noinline)) void make_room_to_defer(BlockRaces *block)
{
    if (block->deferred.count >= MOST_DEFERRED) {
        enter_deferred(block);
    } else {
        LIST_ADD(&block->cluster->arena, &block->deferred);
        block->deferred.count--;
    }
}

static __attribute__((noinline)) int32_t keep_deltas(BlockRaces *block, const int32_t *deltas)
{
    memcpy(LIST_ADD(&block->cluster->arena, &block->deferred_deltas), deltas, sizeof(LaneDeltas));
    return (int32_t)block->deferred_deltas.count - 1;
}

// The list must have room.
static inline void defer_read(WarpRaces *warp, const Site *site, WindowRaces *shadow,
                              const AccessEvent *event, int32_t delta)
{
    BlockRaces *block = warp->block;
    DeferredRead *read = &block->deferred.items[block->deferred.count++];
    *read = (DeferredRead){shadow,
                           site,
                           block->order.time,
                           event->lanes,
                           (uint32_t)event->place.offset,
                           delta,
                           (uint8_t)warp->order->index,
                           (uint8_t)event->access->size,
                           (uint8_t)event->pattern};
}

static bool try_deferring(WarpRaces *warp, const Site *site, WindowRaces *shadow,
                          const AccessEvent *event)
{
    BlockRaces *block = warp->block;
    if (shadow->written_zones && zones_of(shadow, event) & shadow->written_zones)
        return false;
    if (block->deferred.count == block->deferred.capacity)
        make_room_to_defer(block);
    bool is_scattered = event->pattern == PATTERN_SCATTERED;
    defer_read(warp, site, shadow, event,
               is_scattered ? keep_deltas(block, event->deltas) : event->deltas[HALF_WARP]);
    return true;
}

static void note_written_zones(const AccessCheck *check, uint64_t zones)
{
    BlockRaces *block = check->warp->block;
    for (; block->zoned_count < block->deferred.count; block->zoned_count++) {
        const DeferredRead *read = &block->deferred.items[block->zoned_count];
        EventParts parts;
        AccessEvent event = event_of(block, read, &parts);
        read->window->deferred_zones |= zones_of(read->window, &event);
    }
    if (zones & check->shadow->deferred_zones)
        enter_deferred(block);
    check->shadow->written_zones |= zones;
}

void accesses_clear_shared(BlockRaces *block)
{
    drop_deferred(block);
    for (size_t i = 0; i < block->block->shared.count; i++)
        block->windows[i].written_zones = 0;
    for (size_t i = 0; i < block->used_lines.count; i++)
        history_clear(block->used_lines.items[i], &block->cluster->pool);
    block->used_lines.count = 0;
}

// Describing an access

// A window of global memory gets its shadow when it is first accessed. NULL for lack of memory.
static WindowRaces *create_shadow(Detector *detector, Window *window)
{
    pthread_mutex_lock(&detector->lock);
    void **state = &OBSERVER_STATE(&detector->observer, window);
    WindowRaces *shadow = *state;
    ShadowLine *lines = shadow ? NULL : pages_allocate(shadow_size(window));
    if (lines) {
        shadow = ARENA_NEW(&detector->arena, WindowRaces);
        shadow->lines = lines;
        __atomic_store_n(state, shadow, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&detector->lock);
    if (!shadow)
        abandon_for_memory(detector->grid);
    return shadow;
}

static inline WindowRaces *shadow_of(Detector *detector, Window *window)
{
    WindowRaces *shadow =
        __atomic_load_n(&OBSERVER_STATE(&detector->observer, window), __ATOMIC_ACQUIRE);
    return shadow ? shadow : create_shadow(detector, window);
}

Agent accesses_agent(ClusterRaces *cluster, const AsyncWork *work, bool writes)
{
    unsigned channel = work->kind == ASYNC_COPY    ? CHANNEL_COPY
                       : work->kind == ASYNC_WGMMA ? CHANNEL_WGMMA
                       : work->kind != ASYNC_BULK
                           ? order_mbarrier(&cluster->order, work->mbarrier)->channel
                       : writes ? CHANNEL_BULK_WRITE
                                : CHANNEL_BULK_READ;
    return agent_of(channel, work->warp->index);
}

// Returns false for memory in which threads cannot race.
static inline __attribute__((always_inline)) bool describe(Detector *detector, const Access *access,
                                                           unsigned lane, const Place *place,
                                                           AccessCheck *check)
{
    if (place->space != PTX_GLOBAL && place->space != PTX_SHARED)
        return false;
    WarpRaces *warp = OBSERVER_STATE(&detector->observer, access->warp);
    ClusterRaces *cluster = warp->block->cluster;
    const Site *site = sites_find(&detector->sites, &cluster->site_cache, access->warp,
                                  access->instruction->origin, lane);
    *check = (AccessCheck){access,
                           warp,
                           cluster,
                           site,
                           site->traits,
                           {warp->block->order.index, warp->order->index, warp->block->order.time},
                           place->space,
                           place->window,
                           shadow_of(detector, place->window)};
    cluster->serial++;
    if (site->polls_only_global && place->space == PTX_SHARED)
        check->traits &= ~(Traits)TRAIT_POLLED;
    if (access->writes)
        check->traits |= TRAIT_WRITE | (access->reads ? TRAIT_ATOMIC : 0);
    if (access->writes && warp->has_stored)
        warp->has_stored[site->path.origin->index] = true;
    if (access->work) {
        check->stamp.agent = accesses_agent(cluster, access->work, access->writes);
        check->traits |= TRAIT_ASYNC;
        // Of a reduction's two ends, only the target is strong.
        if (!(check->traits & TRAIT_ATOMIC))
            check->traits &= ~(Traits)(TRAIT_STRONG | TRAIT_CLUSTER_SCOPE | TRAIT_GRID_SCOPE);
    }
    if (access->is_tensor_map)
        check->traits = (check->traits & ~(Traits)TRAIT_ASYNC_PROXY) | TRAIT_TENSOR_MAP;
    return check->shadow != NULL;
}

static void check_lanes(const AccessCheck *check, const AccessEvent *event, Lanes lanes)
{
    if (check->space == PTX_SHARED && check->traits & TRAIT_WRITE)
        note_written_zones(check, zones_of(check->shadow, event));
    cut(check, conflicts_check, event, lanes, event->access->size);
}

// Strong accesses

// Whether `access_done` will follow.
static inline bool is_bracketed(const Access *access)
{
    const Origin *origin = access->instruction->origin;
    if (!is_strong(origin) || access->work)
        return false;
    PtxOpcode op = origin->statement->op;
    return op == PTX_OP_LD || op == PTX_OP_ST || op == PTX_OP_ATOM || op == PTX_OP_RED;
}

static const uint8_t *address_of(const AccessEvent *event, unsigned lane)
{
    return event->place.window->bytes + event->place.offset + event_delta(event, lane);
}

// In rising order, so that no two host threads wait for each other.
static void lock_stripes(ClusterRaces *cluster, const AccessEvent *event)
{
    assert(cluster->locked_count == 0);
    if (!cluster->detector->stripes || event->place.space != PTX_GLOBAL)
        return;
    uint64_t wanted[STRIPE_COUNT / 64] = {0};
    FOR_EACH_LANE (lane, event->lanes) {
        unsigned index = order_stripe_index(address_of(event, lane));
        wanted[index / 64] |= UINT64_C(1) << index % 64;
    }
    for (unsigned i = 0; i < COUNT_OF(wanted); i++) {
        for (; wanted[i]; wanted[i] &= wanted[i] - 1) {
            unsigned index = i * 64 + (unsigned)__builtin_ctzll(wanted[i]);
            spin_lock(&cluster->detector->stripes[index].lock);
            cluster->locked[cluster->locked_count++] = (uint16_t)index;
        }
    }
}

static void unlock_stripes(ClusterRaces *cluster)
{
    while (cluster->locked_count > 0)
        spin_unlock(&cluster->detector->stripes[cluster->locked[--cluster->locked_count]].lock);
}

// Lanes with one address go together, so each learns what all of them release.
static void synchronize(const AccessCheck *check, const AccessEvent *event, Lanes wrote)
{
    const Detector *detector = check->cluster->detector;
    const Origin *origin = check->site->path.origin;
    bool is_shared = check->space == PTX_SHARED;
    StrongAccess strong = {
        .order = origin->order,
        .scope = origin->order == PTX_ORDER_WEAK ? PTX_SCOPE_GPU : origin->scope,
        .is_shared = is_shared,
        .is_atomic = check->access->reads,
        .signals_unfenced = is_shared && detector->sites.kernel.has_shared_polls,
    };
    if (!detector->has_flags || (!detector->sites.kernel.has_releases && !strong.signals_unfenced))
        return;
    // A thread that makes nothing of the value cannot know which store it has read. But an acquire
    // may follow a poll that has told it.
    bool reads = check->access->reads && origin->statement->op != PTX_OP_RED &&
                 (!check->site->is_inert || order_acquires(origin->order));
    for (Lanes left = event->lanes, same; left; left &= ~same) {
        strong.address = address_of(event, lowest_lane(left));
        same = 0;
        FOR_EACH_LANE (lane, left)
            same |= (Lanes)(address_of(event, lane) == strong.address) << lane;
        // Before the write, for what an atomic releases includes what it acquires; and after it,
        // for what its other lanes release.
        strong.lanes = same;
        if (reads && (!(same & wrote) || order_acquires(origin->order)))
            order_strong_read(check->warp->order, &strong);
        if (!(strong.lanes = same & wrote))
            continue;
        order_strong_write(check->warp->order, &strong);
        strong.lanes = same;
        if (reads)
            order_strong_read(check->warp->order, &strong);
    }
}

// A store is compared with the value before it, and a read learns from the value that it has found.
static void check_strong(AccessCheck *check, const AccessEvent *event, Lanes wrote)
{
    Traits traits = check->traits;
    if (wrote)
        check_lanes(check, event, wrote);
    check->traits &=
        ~(Traits)(TRAIT_WRITE | TRAIT_ATOMIC | (traits & TRAIT_WRITE ? TRAIT_CONDITIONAL : 0));
    if (event->lanes & ~wrote)
        check_lanes(check, event, event->lanes & ~wrote);
    check->traits = traits;
    if (is_observing(traits))
        check->warp->block->last_flag = check->site;
    synchronize(check, event, wrote);
    if (check->warp->holding || traits & TRAIT_POLLED)
        locks_note_access(check, event, wrote);
}

// A pointer from the host to a __constant__ is a global address. One made by cvta.const is not.
static void check_constant(Detector *detector, const AccessEvent *event)
{
    const Access *access = event->access;
    if (access->space == PTX_GLOBAL && detector->sites.kernel.has_generic_constants)
        report_warning(access->warp, access->instruction, lowest_lane(event->lanes),
                       "a global load, such as __ldg, is given the address of a __constant__ "
                       "variable; read that directly");
}

VECTORIZED static void check_weak(AccessCheck *check, const AccessEvent *event)
{
    WarpRaces *warp = check->warp;
    if (warp->just_fenced & event->lanes && event->stored) {
        check->traits |= TRAIT_SIGNAL;
        lock_stripes(check->cluster, event);
        check_strong(check, event, event->lanes);
        unlock_stripes(check->cluster);
        return;
    }
    check_lanes(check, event, event->lanes);
    if (warp->holding & event->lanes && !check->access->work)
        locks_note_access(check, event, check->access->writes ? event->lanes : 0);
}

static bool may_defer(const Detector *detector, const WarpRaces *warp, const Site *site,
                      const AccessEvent *event)
{
    return event->place.space == PTX_SHARED && !event->access->writes && detector->barriers_clear &&
           !((site->traits & TRAIT_STRONG) | warp->holding | warp->just_fenced);
}

static __attribute__((noinline)) void begin_slowly(Detector *detector, const AccessEvent *event)
{
    AccessCheck check;
    if (event->place.space == PTX_CONST)
        check_constant(detector, event);
    if (!describe(detector, event->access, lowest_lane(event->lanes), &event->place, &check) ||
        (may_defer(detector, check.warp, check.site, event) &&
         try_deferring(check.warp, check.site, check.shadow, event)))
        return;
    if (!is_bracketed(event->access)) {
        check_weak(&check, event);
    } else {
        lock_stripes(check.cluster, event);
        if (!event->access->reads)
            check_strong(&check, event, event->lanes);
    }
    check.warp->just_fenced &= ~event->lanes;
}

// Tiled kernels spend most of their accesses on reads of a tile that is complete, so those take a
// path without any call.
void accesses_begin(Observer *self, const AccessEvent *event)
{
    Detector *detector = (Detector *)self;
    const Origin *origin = event->access->instruction->origin;
    WarpRaces *warp = OBSERVER_STATE(self, event->access->warp);
    const Site *site = &detector->sites.by_origin[origin->index];
    if (may_defer(detector, warp, site, event) && event->pattern != PATTERN_SCATTERED &&
        origin->function == detector->sites.kernel_function &&
        warp->block->deferred.count < warp->block->deferred.capacity) {
        WindowRaces *shadow = OBSERVER_STATE(self, event->place.window);
        if (!shadow->written_zones) {
            defer_read(warp, site, shadow, event, event->deltas[HALF_WARP]);
            return;
        }
    }
    if (event->place.space != PTX_LOCAL)
        begin_slowly(detector, event);
}

void accesses_end(Observer *self, const AccessEvent *event, Lanes wrote)
{
    const Access *access = event->access;
    WarpRaces *warp = OBSERVER_STATE(self, access->warp);
    AccessCheck check;
    if (access->reads && is_bracketed(access) &&
        describe((Detector *)self, access, lowest_lane(event->lanes), &event->place, &check))
        check_strong(&check, event, access->writes ? wrote : 0);
    unlock_stripes(warp->block->cluster);
}

static void check_range(const AccessCheck *check, uint64_t offset, uint64_t size, Lanes lanes)
{
    if (check->space == PTX_SHARED && check->traits & TRAIT_WRITE && size > 0)
        note_written_zones(check, zones_between(check->shadow, offset, offset + size - 1));
    for (uint64_t end = offset + size, next; offset < end; offset = next) {
        next = MIN_OF(end, align_up(offset + 1, LINE_SIZE));
        LinePart part = {offset / LINE_SIZE,
                         bytes_at(offset % LINE_SIZE, (unsigned)(next - offset)), lanes,
                         SHIFT_BROADCAST};
        conflicts_check(check, &part, NULL);
    }
}

void accesses_range(Observer *self, const Access *access, unsigned lane, const Place *place)
{
    AccessCheck check;
    if (describe((Detector *)self, access, lane, place, &check))
        check_range(&check, place->offset, access->size, 1U << lane);
}

void accesses_mbarrier(Observer *self, const MbarrierEvent *event)
{
    bool is_wait = event->action == MBARRIER_ACQUIRE;
    bool is_plain = event->action == MBARRIER_INIT || event->action == MBARRIER_INVALIDATE;
    Access access = {event->warp, event->instruction, PTX_SHARED,
                     8,           .reads = !is_plain, .writes = !is_wait};
    AccessCheck check;
    if (!describe((Detector *)self, &access, lowest_lane(event->lanes), &event->place, &check))
        return;
    // CUTLASS arrives at another block's mbarrier with the default scope, .cta, so none counts.
    check.traits = (check.traits & (TRAIT_WRITE | TRAIT_ATOMIC | TRAIT_ACCEPTED)) | TRAIT_MBARRIER;
    if (!is_plain)
        check.traits |= TRAIT_STRONG | TRAIT_CLUSTER_SCOPE | TRAIT_GRID_SCOPE;
    if (is_wait)
        check.traits |= TRAIT_TESTED | TRAIT_POLLED;
    check_range(&check, event->place.offset, access.size, event->lanes);
}

// free() counts as a write to all of the block.
void accesses_deallocate(Observer *self, Warp *warp, const Instruction *instruction, unsigned lane,
                         const Place *place, uint64_t size)
{
    Access access = {warp, instruction, PTX_GLOBAL, (unsigned)MIN_OF(size, UINT32_MAX),
                     .writes = true};
    accesses_range(self, &access, lane, place);
}

void accesses_allocate(Observer *self, Warp *warp, unsigned lane, const Place *place, uint64_t size)
{
    (void)lane;
    WindowRaces *shadow =
        place->space == PTX_GLOBAL ? shadow_of((Detector *)self, place->window) : NULL;
    if (!shadow)
        return;
    ClusterRaces *cluster = OBSERVER_STATE(self, warp->block->cluster);
    for (uint64_t offset = place->offset, end = offset + size, next; offset < end; offset = next) {
        next = MIN_OF(end, align_up(offset + 1, LINE_SIZE));
        ShadowLine *line = &shadow->lines[offset / LINE_SIZE];
        spin_lock(&line->lock);
        if (line->packing && !history_unpack(line, &cluster->pool, &cluster->detector->sites))
            report_out_of_memory(warp->block);
        history_forget(line, &cluster->pool,
                       bytes_at(offset % LINE_SIZE, (unsigned)(next - offset)));
        spin_unlock(&line->lock);
    }
}
