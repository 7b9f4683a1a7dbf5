// The race detector. Two accesses race if they touch the same byte, one of them writes, and neither
// happens before the other by the PTX memory model. That is a property of the program's
// synchronisation rather than of timing, so one run finds races that it did not itself suffer from.
//
// This file takes the machine's events. Those of synchronisation go to order.c, which keeps what
// each thread knows as vector clocks (clock.c). An access is cut into lines (accesses.c) and
// compared (conflicts.c) with the earlier ones in the shadow memory (history.c). A pair that is not
// ordered is graded (verdict.c) by what the two statements are for (sites.c, uses.c) and by their
// values, and put into words (advice.c). locks.c adds what the order of one run would hide.
//
// Host threads share only the shadow of global memory, which has a lock for each line, and the
// releases to the grid. Whichever of two accesses comes second finds the other's record, so the
// verdict is the same on any number of cores.
#include "cpu/tools/races/detector.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/tools/races/accesses.h"
#include "cpu/tools/races/conflicts.h"
#include "cpu/tools/races/locks.h"
#include "cpu/tools/races/verdict.h"

// Asynchronous work counts as done at one instant, at its issue, by an agent that no thread knows
// until it has waited.
typedef struct WorkRaces {
    Time time;
    Clock *past; // of the issuing thread, which a copy's signal passes on
} WorkRaces;

static WarpRaces *races_of(const Observer *self, const Warp *warp)
{
    return OBSERVER_STATE(self, warp);
}

static WarpOrder *order_of(const Observer *self, const Warp *warp)
{
    return races_of(self, warp)->order;
}

// Lifetimes

static bool launch_start(Observer *self, Grid *grid, Error *error)
{
    (void)error;
    Detector *detector = (Detector *)self;
    sites_init(&detector->sites, grid);
    const KernelTraits *kernel = &detector->sites.kernel;
    bool has_clusters = grid->cluster_size > 1;
    detector->has_flags =
        kernel->has_shared_polls || (kernel->has_releases && kernel->has_strong_reads);
    detector->barriers_clear = !has_clusters && !kernel->has_async;
    if (detector->barriers_clear && !detector->has_flags && !kernel->has_partial_barriers)
        detector->shared_witnesses = WITNESSES_WARPS;
    if (!has_clusters && !(kernel->has_grid_releases && kernel->has_strong_reads))
        detector->global_witnesses = WITNESSES_BLOCKS;
    if (kernel->has_strong_reads)
        detector->stripes = ARENA_ARRAY(&detector->arena, Stripe, STRIPE_COUNT);
    return true;
}

static void launch_end(Observer *self, Grid *grid)
{
    Detector *detector = (Detector *)self;
    if (atomic_load(&detector->has_gaps))
        notes_add(grid->settings->notes, NOTE_WARNING, grid->launch->where,
                  "thousands of warps of %s access one place, and only the first of them were "
                  "checked for races there; a smaller grid checks them all",
                  grid->launch->kernel->source_name);
    for (size_t i = 0; i < grid->memory->global.count; i++) {
        Window *window = &grid->memory->global.items[i];
        const WindowRaces *shadow = OBSERVER_STATE(self, window);
        if (shadow)
            pages_free(shadow->lines, shadow_size(window));
        OBSERVER_STATE(self, window) = NULL;
    }
    for (size_t i = 0; i < detector->pools.count; i++)
        history_free_pool(&detector->pools.items[i]);
    for (unsigned i = 0; i < STRIPE_COUNT && detector->stripes; i++)
        releases_free(&detector->stripes[i].releases);
    sites_free(&detector->sites);
    arena_free(&detector->arena);
}

static void create_block(Observer *self, ClusterRaces *cluster, Block *block)
{
    Arena *arena = &cluster->arena;
    const Grid *grid = block->grid;
    BlockRaces *races = OBSERVER_STATE(self, block) = ARENA_NEW(arena, BlockRaces);
    races->cluster = cluster;
    races->block = block;
    races->order.cluster = &cluster->order;
    races->order.warps = ARENA_ARRAY(arena, WarpOrder, grid->warps);
    races->order.warp_count = grid->warps;
    races->warps = ARENA_ARRAY(arena, WarpRaces, grid->warps);
    for (unsigned i = 0; i < grid->warps; i++) {
        WarpRaces *warp = OBSERVER_STATE(self, block->warps[i]) = &races->warps[i];
        *warp = (WarpRaces){.order = &races->order.warps[i], .block = races};
        warp->order->block = &races->order;
        warp->order->index = i;
        if (cluster->detector->sites.kernel.is_triton)
            warp->has_stored = ARENA_ARRAY(arena, bool, grid->code->origins.count);
    }
    races->windows = ARENA_ARRAY(arena, WindowRaces, block->shared.count);
    for (size_t i = 0; i < block->shared.count; i++) {
        Window *window = &block->shared.items[i];
        WindowRaces *shadow = OBSERVER_STATE(self, window) = &races->windows[i];
        shadow->lines = arena_alloc(arena, 1, shadow_size(window));
        // No element straddles two zones.
        shadow->zone_shift = (unsigned)__builtin_ctz(LARGEST_ACCESS);
        while (window->size > UINT64_C(64) << shadow->zone_shift)
            shadow->zone_shift++;
    }
    order_reset_block(&races->order);
}

static bool cluster_create(Observer *self, Cluster *cluster)
{
    Detector *detector = (Detector *)self;
    ClusterRaces *races = OBSERVER_STATE(self, cluster) = memory_alloc(1, sizeof *races);
    races->detector = detector;
    races->order.stripes = detector->stripes;
    races->order.size = cluster->grid->cluster_size;
    races->pool.total = &detector->pool_total;
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++)
        create_block(self, races, cluster->blocks[rank]);
    return true;
}

static void reset_cluster(Observer *self, Cluster *cluster)
{
    ClusterRaces *races = OBSERVER_STATE(self, cluster);
    order_reset_cluster(&races->order);
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        BlockRaces *block = OBSERVER_STATE(self, cluster->blocks[rank]);
        order_reset_block(&block->order);
        accesses_clear_shared(block);
        block->order.index = block->block->index;
        block->last_flag = NULL;
        for (unsigned i = 0; i < cluster->grid->warps; i++) {
            WarpRaces *warp = &block->warps[i];
            warp->just_fenced = warp->holding = 0;
            if (warp->has_stored)
                memset(warp->has_stored, 0, cluster->grid->code->origins.count);
        }
    }
}

static void cluster_end(Observer *self, Cluster *cluster)
{
    ClusterRaces *races = OBSERVER_STATE(self, cluster);
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++)
        verdict_end_block(OBSERVER_STATE(self, cluster->blocks[rank]));
    for (size_t i = 0; i < races->repeated.count; i++) {
        ShadowLine *line = races->repeated.items[i];
        spin_lock(&line->lock);
        history_forget_repeats(line, cluster->blocks[0]->index);
        spin_unlock(&line->lock);
    }
    races->repeated.count = 0;
}

static void cluster_free(Observer *self, Cluster *cluster)
{
    Detector *detector = (Detector *)self;
    ClusterRaces *races = OBSERVER_STATE(self, cluster);
    reset_cluster(self, cluster);
    pthread_mutex_lock(&detector->lock);
    *LIST_ADD(&detector->arena, &detector->pools) = races->pool;
    pthread_mutex_unlock(&detector->lock);
    arena_free(&races->order.arena);
    arena_free(&races->site_cache.arena);
    arena_free(&races->arena);
    free(races);
}

static void block_exit(Observer *self, Block *block)
{
    if (block->grid->cluster_size > 1)
        conflicts_check_exit(OBSERVER_STATE(self, block));
}

// Synchronisation

static void fence(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes)
{
    const Detector *detector = (Detector *)self;
    const Origin *origin = instruction->origin;
    WarpRaces *races = races_of(self, warp);
    if (origin->proxy == PTX_PROXY_ASYNC) {
        order_proxy_fence(races->order, lanes, PROXY_ASYNC);
    } else if (origin->proxy == PTX_PROXY_TENSORMAP) {
        if (order_acquires(origin->order))
            order_proxy_fence(races->order, lanes, PROXY_TENSORMAP);
    } else if (origin->proxy == PTX_PROXY_GENERIC) {
        order_fence(races->order, lanes, origin->order, origin->scope);
        locks_note_fence(races, lanes, origin);
        races->just_fenced |= detector->sites.kernel.has_polls ? lanes : 0;
    }
}

static void barrier_arrive(Observer *self, Warp *warp, const Instruction *instruction,
                           unsigned number)
{
    (void)instruction;
    order_barrier_arrive(order_of(self, warp), number);
}

static void barrier_complete(Observer *self, Block *block, unsigned number, const Barrier *barrier)
{
    BlockRaces *races = OBSERVER_STATE(self, block);
    if (order_barrier_complete(&races->order, number, barrier, block->live_warps) &&
        ((Detector *)self)->barriers_clear)
        accesses_clear_shared(races);
}

static void warp_sync(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes)
{
    if (instruction->origin->statement->op == PTX_OP_BAR_WARP_SYNC)
        order_warp_sync(order_of(self, warp), lanes);
    else
        order_warp_meet(order_of(self, warp), lanes, !(warp->live & ~lanes));
}

static void cluster_arrive(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes)
{
    WarpOrder *order = order_of(self, warp);
    order_arrive(order, lanes, instruction->origin->order, &order->block->cluster->arriving);
}

// The barrier waits for each thread to arrive or to exit.
static void threads_exit(Observer *self, Warp *warp, Lanes lanes)
{
    WarpOrder *order = order_of(self, warp);
    if (((Detector *)self)->sites.kernel.has_cluster_barriers)
        order_arrive(order, lanes, PTX_ORDER_RELEASE, &order->block->cluster->arriving);
}

static void cluster_complete(Observer *self, Cluster *cluster)
{
    ClusterRaces *races = OBSERVER_STATE(self, cluster);
    order_complete_phase(&races->order.arriving, &races->order.arrived);
}

static void cluster_wait(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes)
{
    WarpOrder *order = order_of(self, warp);
    order_wait(order, lanes, instruction->origin->order, &order->block->cluster->arrived);
}

// Asynchronous work

static void async_start(Observer *self, AsyncWork *work)
{
    WarpOrder *order = order_of(self, work->warp);
    WorkRaces *races = OBSERVER_STATE(self, work) = memory_alloc(1, sizeof *races);
    if (work->kind == ASYNC_TX)
        order_snapshot(order, work->lanes, &races->past);
    races->time = order_tick(order->block);
}

// Groups end in the order of their issue, so this covers the lanes' earlier work of its kind too.
static Epoch epoch_of(Observer *self, const AsyncWork *work, Lanes lanes, bool writes)
{
    const WorkRaces *races = OBSERVER_STATE(self, work);
    ClusterRaces *cluster = races_of(self, work->warp)->block->cluster;
    return (Epoch){races->time + 1, work->kind == ASYNC_WGMMA ? ALL_LANES : lanes,
                   accesses_agent(cluster, work, writes)};
}

static void async_waited(Observer *self, AsyncWork *work, Warp *warp, Lanes lanes,
                         bool is_read_only)
{
    order_await(order_of(self, warp), lanes, epoch_of(self, work, lanes, false));
    if (work->kind == ASYNC_BULK && !is_read_only)
        order_await(order_of(self, warp), lanes, epoch_of(self, work, lanes, true));
}

static void async_end(Observer *self, AsyncWork *work)
{
    WorkRaces *races = OBSERVER_STATE(self, work);
    clock_clear(&races->past);
    free(races);
}

static void signal_mbarrier(Observer *self, const MbarrierEvent *event, Knowledge *arriving)
{
    const AsyncWork *work = event->work;
    if (work->kind == ASYNC_ARRIVAL)
        return;
    const WorkRaces *races = OBSERVER_STATE(self, work);
    clock_join(&arriving->ordered, races->past);
    clock_add(&arriving->ordered, work->warp->block->index, 0,
              epoch_of(self, work, event->lanes, true));
}

static void mbarrier(Observer *self, const MbarrierEvent *event)
{
    WarpOrder *order = order_of(self, event->warp);
    MbarrierOrder *object =
        order_mbarrier(order->block->cluster, event->place.window->bytes + event->place.offset);
    PtxOrder semantics = event->instruction->origin->order;
    if (event->action != MBARRIER_SIGNAL && event->action != MBARRIER_FLIP)
        accesses_mbarrier(self, event);
    switch (event->action) {
    case MBARRIER_INIT:
    case MBARRIER_INVALIDATE:
        order_reset_mbarrier(object);
        break;
    case MBARRIER_ARRIVE:
        order_arrive(order, event->lanes, semantics, &object->arriving);
        break;
    case MBARRIER_SIGNAL:
        signal_mbarrier(self, event, &object->arriving);
        break;
    case MBARRIER_FLIP:
        order_complete_phase(&object->arriving, &object->arrived);
        break;
    case MBARRIER_ACQUIRE:
        order_wait(order, event->lanes, semantics, &object->arrived);
        break;
    case MBARRIER_COUNT_TX:
        break;
    }
}

void races_attach(Grid *grid)
{
    static const ObserverOps OPS = {
        .launch_start = launch_start,
        .launch_end = launch_end,
        .cluster_create = cluster_create,
        .cluster_free = cluster_free,
        .cluster_start = reset_cluster,
        .cluster_end = cluster_end,
        .threads_exit = threads_exit,
        .block_exit = block_exit,
        .access = accesses_begin,
        .access_done = accesses_end,
        .access_range = accesses_range,
        .allocate = accesses_allocate,
        .deallocate = accesses_deallocate,
        .fence = fence,
        .barrier_arrive = barrier_arrive,
        .barrier_complete = barrier_complete,
        .warp_sync = warp_sync,
        .cluster_arrive = cluster_arrive,
        .cluster_complete = cluster_complete,
        .cluster_wait = cluster_wait,
        .mbarrier = mbarrier,
        .async_start = async_start,
        .async_wait = async_waited,
        .async_end = async_end,
    };
    Detector *detector = ARENA_NEW(&grid->arena, Detector);
    detector->grid = grid;
    detector->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    observer_attach(grid, &detector->observer, &OPS);
}
