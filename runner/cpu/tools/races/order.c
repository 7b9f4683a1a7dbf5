#include "cpu/tools/races/order.h"

#include <string.h>

typedef struct Release {
    const uint8_t *address;
    Clock *clock;
    const WarpOrder *warp; // these three say who released last
    uint64_t block;
    Lanes lanes;
    struct Release *next;
} Release;

static void knowledge_join(Knowledge *knowledge, const Knowledge *other)
{
    clock_join(&knowledge->ordered, other->ordered);
    for (unsigned scope = 0; scope < SCOPE_COUNT; scope++) {
        clock_join(&knowledge->pending[scope], other->pending[scope]);
        clock_join(&knowledge->released[scope], other->released[scope]);
    }
}

static void knowledge_clear(Knowledge *knowledge)
{
    clock_clear(&knowledge->ordered);
    for (unsigned scope = 0; scope < SCOPE_COUNT; scope++) {
        clock_clear(&knowledge->pending[scope]);
        clock_clear(&knowledge->released[scope]);
    }
}

// Views

#define FOR_EACH_VIEW(view, warp, of_lanes)                                                        \
    for (View * (view) = (warp)->views; (view) != (warp)->views + (warp)->view_count; (view)++)    \
        if ((view)->lanes & (of_lanes))

// Before the lanes learn something: afterwards each view has only such lanes, or none of them.
static void split_views(WarpOrder *warp, Lanes lanes)
{
    warp->block->has_clocks = true;
    FOR_EACH_VIEW(view, warp, lanes)
    {
        if (!(view->lanes & ~lanes))
            continue;
        assert(warp->view_count < WARP_SIZE);
        View *rest = &warp->views[warp->view_count++];
        *rest = (View){view->lanes & ~lanes, {0}};
        knowledge_join(&rest->knows, &view->knows);
        view->lanes &= lanes;
    }
}

// The lanes have all learned what each of them knew, so one view will do.
static void unite_views(WarpOrder *warp, Lanes lanes, const Knowledge *common)
{
    split_views(warp, lanes);
    unsigned kept = 0;
    for (unsigned i = 0; i < warp->view_count; i++) {
        if (warp->views[i].lanes & lanes)
            knowledge_clear(&warp->views[i].knows);
        else
            warp->views[kept++] = warp->views[i];
    }
    warp->views[kept] = (View){lanes, {0}};
    knowledge_join(&warp->views[kept].knows, common);
    warp->view_count = kept + 1;
}

const View *order_view(const WarpOrder *warp, unsigned lane)
{
    const View *view = warp->views;
    while (!(view->lanes >> lane & 1))
        view++;
    return view;
}

// The two times that stand in for clocks.
static void add_settled(const WarpOrder *warp, Clock **clock)
{
    const BlockOrder *block = warp->block;
    if (block->settled || warp->synced)
        clock_add(clock, block->index, block->settled,
                  (Epoch){warp->synced, ALL_LANES, warp->index});
}

static void add_own_past(WarpOrder *warp, Lanes lanes, Clock **clock)
{
    BlockOrder *block = warp->block;
    if (lanes != ALL_LANES && warp->synced > block->settled)
        add_settled(warp, clock);
    clock_add(clock, block->index, block->settled, (Epoch){order_tick(block), lanes, warp->index});
}

static void add_fenced_past(const WarpOrder *warp, Lanes lanes, unsigned scope, Clock **clock)
{
    for (Lanes left = lanes & warp->has_fenced[scope], same; left; left &= ~same) {
        Time time = warp->fenced[scope][lowest_lane(left)];
        same = 0;
        FOR_EACH_LANE (lane, left)
            same |= (Lanes)(warp->fenced[scope][lane] == time) << lane;
        clock_add(clock, warp->block->index, 0, (Epoch){time, same, warp->index});
    }
}

void order_snapshot(WarpOrder *warp, Lanes lanes, Clock **clock)
{
    Clock *own = NULL; // small, so that a large `clock` is joined once
    add_own_past(warp, lanes, &own);
    FOR_EACH_VIEW(view, warp, lanes)
    clock_join(&own, view->knows.ordered);
    clock_join(clock, own);
    clock_clear(&own);
}

// What a relaxed store of the lanes releases: all that came before their last fence.
static void add_released(WarpOrder *warp, Lanes lanes, unsigned scope, Clock **clock)
{
    Clock *own = NULL;
    add_fenced_past(warp, lanes, scope, &own);
    FOR_EACH_VIEW(view, warp, lanes)
    clock_join(&own, view->knows.released[scope]);
    clock_join(clock, own);
    clock_clear(&own);
}

// All that the lanes have learned, without their own accesses. Their fences go along, since
// __threadfence(), __syncthreads() and one thread's atomic are the usual way to release a block's
// writes.
static void share_knowledge(WarpOrder *warp, Lanes lanes, Knowledge *into)
{
    FOR_EACH_VIEW(view, warp, lanes)
    knowledge_join(into, &view->knows);
    for (unsigned scope = PTX_SCOPE_CTA; scope < SCOPE_COUNT; scope++)
        add_fenced_past(warp, lanes, scope, &into->released[scope]);
}

static bool is_pending(const Knowledge *knows, Timestamp stamp, Lanes lanes)
{
    for (unsigned scope = PTX_SCOPE_CTA; scope < SCOPE_COUNT; scope++) {
        if (clock_lanes(knows->pending[scope], PROXY_GENERIC, stamp) & lanes)
            return true;
    }
    return false;
}

static bool have_met(const WarpOrder *warp, Lanes both, Time since)
{
    return warp->all_met > since || (warp->some_met > since && !(both & ~warp->met_lanes));
}

static bool is_relayed(const WarpOrder *warp, unsigned lane, Timestamp earlier, Lanes theirs)
{
    for (const View *view = warp->views; view != warp->views + warp->view_count; view++) {
        bool knows = order_known_lanes(warp, view, earlier) & theirs ||
                     is_pending(&view->knows, earlier, theirs);
        if (knows && have_met(warp, (view->lanes & -view->lanes) | 1U << lane, warp->learned))
            return true;
    }
    return false;
}

Relation order_relation(const WarpOrder *warp, unsigned lane, Timestamp earlier,
                        unsigned earlier_lane)
{
    const View *view = order_view(warp, lane);
    Lanes theirs = 1U << earlier_lane, known = order_known_lanes(warp, view, earlier);
    bool is_same_warp = earlier.block == warp->block->index && earlier.agent == warp->index;
    if (known & theirs || (is_same_warp && lane == earlier_lane))
        return RELATION_ORDERED;
    if (is_pending(&view->knows, earlier, theirs))
        return RELATION_UNACQUIRED;
    Lanes signalled = clock_lanes(view->knows.pending[PTX_SCOPE_NONE], PROXY_GENERIC, earlier);
    if (signalled & theirs)
        return RELATION_UNFENCED;
    if (is_same_warp)
        return have_met(warp, theirs | 1U << lane, earlier.time) ? RELATION_MET : RELATION_NONE;
    if (is_relayed(warp, lane, earlier, theirs))
        return RELATION_RELAYED;
    if (earlier.agent < WARP_SIZE && (known || is_pending(&view->knows, earlier, ALL_LANES)))
        return RELATION_SIBLING;
    return signalled ? RELATION_UNFENCED : RELATION_NONE;
}

// Barriers

void order_barrier_arrive(WarpOrder *warp, unsigned number)
{
    BlockOrder *block = warp->block;
    block->arrivals[number][warp->index] = order_tick(block);
    if (block->has_clocks)
        share_knowledge(warp, ALL_LANES, &block->arriving[number]);
}

bool order_barrier_complete(BlockOrder *block, unsigned number, const Barrier *barrier,
                            uint32_t live_warps)
{
    Knowledge *common = &block->arriving[number];
    bool is_for_all = barrier->threads == 0 || barrier->threads == block->warp_count * WARP_SIZE;
    // Such a barrier waits for each warp to arrive or to exit.
    uint32_t exited = is_for_all ? ALL_LANES >> (MOST_WARPS - block->warp_count) & ~live_warps : 0;
    bool settles =
        !(live_warps & ~barrier->waiting) && lane_count(live_warps | exited) == block->warp_count;
    if (settles) {
        block->settled = order_tick(block);
        if (!block->has_clocks)
            return true;
    } else {
        FOR_EACH_LANE (index, barrier->arrived | exited) {
            Time time = exited >> index & 1 ? order_tick(block) : block->arrivals[number][index];
            clock_add(&common->ordered, block->index, 0, (Epoch){time, ALL_LANES, index});
        }
    }
    FOR_EACH_LANE (index, exited)
        share_knowledge(&block->warps[index], ALL_LANES, common);
    FOR_EACH_LANE (index, barrier->waiting) {
        unite_views(&block->warps[index], ALL_LANES, common);
        memset(block->warps[index].has_fenced, 0, sizeof block->warps[index].has_fenced);
    }
    knowledge_clear(common);
    return settles;
}

void order_warp_sync(WarpOrder *warp, Lanes lanes)
{
    BlockOrder *block = warp->block;
    Knowledge common = {0};
    if (lanes == ALL_LANES)
        warp->synced = order_tick(block);
    else
        clock_add(&common.ordered, block->index, 0, (Epoch){order_tick(block), lanes, warp->index});
    if (lanes == ALL_LANES && !block->has_clocks)
        return;
    share_knowledge(warp, lanes, &common);
    unite_views(warp, lanes, &common);
    knowledge_clear(&common);
}

void order_warp_meet(WarpOrder *warp, Lanes lanes, bool is_whole_warp)
{
    if (is_whole_warp) {
        warp->all_met = order_tick(warp->block);
    } else {
        warp->some_met = order_tick(warp->block);
        warp->met_lanes = lanes;
    }
}

// Barriers with phases

void order_arrive(WarpOrder *warp, Lanes lanes, PtxOrder order, Knowledge *arriving)
{
    if (!order_releases(order)) {
        add_released(warp, lanes, PTX_SCOPE_CTA, &arriving->ordered);
        return;
    }
    share_knowledge(warp, lanes, arriving);
    add_own_past(warp, lanes, &arriving->ordered);
}

void order_wait(WarpOrder *warp, Lanes lanes, PtxOrder order, const Knowledge *arrived)
{
    warp->learned = warp->block->time;
    split_views(warp, lanes);
    FOR_EACH_VIEW(view, warp, lanes)
    {
        if (order_acquires(order))
            knowledge_join(&view->knows, arrived);
        else
            clock_join(&view->knows.pending[PTX_SCOPE_CTA], arrived->ordered);
    }
}

void order_complete_phase(Knowledge *arriving, Knowledge *arrived)
{
    knowledge_join(arrived, arriving);
    knowledge_clear(arriving);
}

MbarrierOrder *order_mbarrier(ClusterOrder *cluster, const uint8_t *address)
{
    Map *map = &cluster->mbarriers_by_address;
    MbarrierOrder *mbarrier = map_get_slice(map, (const char *)&address, sizeof address);
    if (mbarrier)
        return mbarrier;
    mbarrier = ARENA_NEW(&cluster->arena, MbarrierOrder);
    mbarrier->address = address;
    mbarrier->channel =
        CHANNEL_MBARRIERS + (unsigned)(map->count % (CHANNEL_COUNT - CHANNEL_MBARRIERS));
    mbarrier->next = cluster->mbarriers;
    cluster->mbarriers = mbarrier;
    map_put_slice(map, &cluster->arena, (const char *)&mbarrier->address, sizeof address, mbarrier);
    return mbarrier;
}

void order_reset_mbarrier(MbarrierOrder *mbarrier)
{
    knowledge_clear(&mbarrier->arriving);
    knowledge_clear(&mbarrier->arrived);
}

// Fences and waits

void order_fence(WarpOrder *warp, Lanes lanes, PtxOrder order, PtxScope scope)
{
    unsigned widest = MIN_OF(scope, PTX_SCOPE_GPU);
    split_views(warp, lanes);
    FOR_EACH_VIEW(view, warp, lanes)
    {
        Knowledge *knows = &view->knows;
        for (unsigned i = PTX_SCOPE_CTA; i <= widest && order_acquires(order); i++) {
            clock_join(&knows->ordered, knows->pending[i]);
            clock_clear(&knows->pending[i]);
        }
        if (!order_releases(order))
            continue;
        add_settled(warp, &knows->ordered);
        for (unsigned i = PTX_SCOPE_CTA; i <= widest; i++) {
            clock_clear(&knows->released[i]);
            clock_join(&knows->released[i], knows->ordered);
        }
    }
    Time now = order_tick(warp->block);
    for (unsigned i = PTX_SCOPE_CTA; i <= widest && order_releases(order); i++) {
        warp->has_fenced[i] |= lanes;
        FOR_EACH_LANE (lane, lanes)
            warp->fenced[i][lane] = now;
    }
}

void order_proxy_fence(WarpOrder *warp, Lanes lanes, Proxy proxy)
{
    split_views(warp, lanes);
    FOR_EACH_VIEW(view, warp, lanes)
    {
        Clock *seen = NULL;
        order_snapshot(warp, view->lanes, &seen);
        clock_show(&view->knows.ordered, seen, proxy);
        clock_clear(&seen);
    }
}

void order_await(WarpOrder *warp, Lanes lanes, Epoch work)
{
    warp->learned = warp->block->time;
    split_views(warp, lanes);
    FOR_EACH_VIEW(view, warp, lanes)
    clock_add(&view->knows.ordered, warp->block->index, 0, work);
}

// Releases and acquires through memory

unsigned order_stripe_index(const uint8_t *address)
{
    uintptr_t line = (uintptr_t)address / 128;
    return (unsigned)((line ^ line / STRIPE_COUNT) % STRIPE_COUNT);
}

// NULL for a scope that reaches nobody whom the narrower ones do not.
static Releases *releases_for(const WarpOrder *warp, const StrongAccess *access, unsigned scope)
{
    ClusterOrder *cluster = warp->block->cluster;
    switch (scope) {
    case PTX_SCOPE_NONE:
        return access->signals_unfenced ? &warp->block->releases[scope] : NULL;
    case PTX_SCOPE_CTA:
        return &warp->block->releases[scope];
    case PTX_SCOPE_CLUSTER:
        return cluster->size > 1 ? &cluster->releases : NULL;
    default:
        return access->is_shared ? NULL
                                 : &cluster->stripes[order_stripe_index(access->address)].releases;
    }
}

static Release *find_release(const Releases *releases, const uint8_t *address)
{
    return map_get_slice(&releases->by_address, (const char *)&address, sizeof address);
}

static Release *add_release(Releases *releases, const uint8_t *address)
{
    Release *release = ARENA_NEW(&releases->arena, Release);
    *release = (Release){address, .next = releases->all};
    releases->all = release;
    map_put_slice(&releases->by_address, &releases->arena, (const char *)&release->address,
                  sizeof address, release);
    return release;
}

void order_strong_write(WarpOrder *warp, const StrongAccess *write)
{
    for (unsigned scope = 0; scope < SCOPE_COUNT; scope++) {
        Releases *releases = releases_for(warp, write, scope);
        if (!releases)
            continue;
        Release *release = find_release(releases, write->address);
        // A thread's later stores to the address still carry its release.
        if (release && !write->is_atomic &&
            !(release->warp == warp && release->block == warp->block->index &&
              release->lanes & write->lanes))
            clock_clear(&release->clock);
        if (scope > write->scope)
            continue;
        Clock *clock = NULL;
        if (scope == PTX_SCOPE_NONE) {
            FOR_EACH_VIEW(view, warp, write->lanes)
            clock_join(&clock, view->knows.pending[scope]);
        }
        if (scope == PTX_SCOPE_NONE || order_releases(write->order))
            order_snapshot(warp, write->lanes, &clock);
        else if (warp->block->has_clocks)
            add_released(warp, write->lanes, scope, &clock);
        if (!clock)
            continue;
        warp->block->has_clocks = true;
        release = release ? release : add_release(releases, write->address);
        release->warp = warp;
        release->block = warp->block->index;
        release->lanes = write->lanes;
        clock_join(&release->clock, clock);
        clock_clear(&clock);
    }
}

void order_strong_read(WarpOrder *warp, const StrongAccess *read)
{
    for (unsigned scope = 0; scope < SCOPE_COUNT && scope <= read->scope; scope++) {
        const Releases *releases = releases_for(warp, read, scope);
        const Release *release = releases ? find_release(releases, read->address) : NULL;
        if (!release || !release->clock)
            continue;
        bool acquires = scope > PTX_SCOPE_NONE && order_acquires(read->order);
        warp->learned = warp->block->time;
        split_views(warp, read->lanes);
        FOR_EACH_VIEW(view, warp, read->lanes)
        clock_join(acquires ? &view->knows.ordered : &view->knows.pending[scope], release->clock);
    }
}

// Lifetimes

void releases_free(Releases *releases)
{
    if (!releases->all)
        return;
    for (Release *release = releases->all; release; release = release->next)
        clock_clear(&release->clock);
    arena_free(&releases->arena);
    *releases = (Releases){0};
}

void order_reset_cluster(ClusterOrder *cluster)
{
    releases_free(&cluster->releases);
    if (cluster->arriving.ordered || cluster->arrived.ordered) {
        knowledge_clear(&cluster->arriving);
        knowledge_clear(&cluster->arrived);
    }
    // The next cluster will have its mbarriers at the same addresses.
    for (MbarrierOrder *mbarrier = cluster->mbarriers; mbarrier; mbarrier = mbarrier->next)
        order_reset_mbarrier(mbarrier);
}

void order_reset_block(BlockOrder *block)
{
    for (unsigned i = 0; i < block->warp_count; i++) {
        WarpOrder *warp = &block->warps[i];
        for (unsigned k = 0; k < warp->view_count && block->has_clocks; k++)
            knowledge_clear(&warp->views[k].knows);
        warp->view_count = 1;
        warp->views[0].lanes = ALL_LANES;
        warp->synced = warp->all_met = warp->some_met = warp->learned = 0;
        memset(warp->has_fenced, 0, sizeof warp->has_fenced);
    }
    for (unsigned i = 0; i < BARRIER_COUNT && block->has_clocks; i++)
        knowledge_clear(&block->arriving[i]);
    for (unsigned i = 0; i < COUNT_OF(block->releases); i++)
        releases_free(&block->releases[i]);
    block->time = block->settled = 0;
    block->has_clocks = false;
}
