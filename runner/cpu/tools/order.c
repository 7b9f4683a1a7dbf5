#include "cpu/tools/order.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_TIME_BITS = 4 };

static unsigned bits_for(uint64_t largest)
{
    return 64 - (unsigned)__builtin_clzll(largest | 1);
}

static uint64_t stamps_size(const Window *window)
{
    return (window->size + 3) / 4 * sizeof(Stamp);
}

static bool add_stamps(Windows *windows)
{
    for (size_t i = 0; i < windows->count; i++) {
        Window *window = &windows->items[i];
        if (window->region && !((window->writes = pages_allocate(stamps_size(window))) &&
                                (window->reads = pages_allocate(stamps_size(window)))))
            return false;
    }
    return true;
}

static void remove_stamps(Windows *windows)
{
    for (size_t i = 0; i < windows->count; i++) {
        Window *window = &windows->items[i];
        pages_free(window->writes, stamps_size(window));
        pages_free(window->reads, stamps_size(window));
        window->writes = window->reads = NULL;
    }
}

static uint64_t published_size(const Grid *grid)
{
    return grid->code->has_releases ? grid->block_count * grid->warps * sizeof(uint32_t) : 0;
}

bool races_start(Grid *grid, Error *error)
{
    RaceDetector *races = grid->races = ARENA_NEW(&grid->arena, RaceDetector);
    races->thread_shift = STAMP_ORIGIN_SHIFT + bits_for(grid->code->origins.count);
    races->time_shift = races->thread_shift + STAMP_THREAD_BITS;
    // The top bit stays clear, so that stamps compare as signed numbers, which vectorises.
    races->block_shift = 63 - bits_for(grid->block_count);
    if (races->block_shift < races->time_shift + LEAST_TIME_BITS)
        return UNAVAILABLE(error, NOWHERE, "this launch has too many blocks for --check");
    races->last_time = UINT32_MAX >> (32 - MIN_OF(races->block_shift - races->time_shift, 32));
    races->who = ~(Stamp)0 << races->block_shift | (((Stamp)1 << STAMP_THREAD_BITS) - 1)
                                                       << races->thread_shift;
    races->published = pages_allocate(published_size(grid));
    return (races->published && add_stamps(&grid->memory->global)) ||
           UNAVAILABLE(
               error, NOWHERE,
               "out of memory for --check, which takes up to five times that of the buffers");
}

void races_end(Grid *grid)
{
    if (!grid->races)
        return;
    if (atomic_load(&grid->races->has_given_up))
        notes_add(
            grid->settings->notes, NOTE_WARNING, grid->launch->where,
            "a block of %s synchronised more than %u times; races after that were not checked",
            grid->launch->kernel->source_name, grid->races->last_time);
    remove_stamps(&grid->memory->global);
    pages_free(grid->races->published, published_size(grid));
}

bool order_create(Block *block)
{
    block->order = memory_alloc(1, sizeof(BlockOrder) + block->grid->warps * sizeof(WarpOrder));
    for (unsigned i = 0; i < block->grid->warps; i++)
        block->warps[i]->order = &block->order->warps[i];
    return add_stamps(&block->shared);
}

// Shared memory keeps the stamps of earlier blocks. They are lower than any of this one's.
void order_start(Block *block)
{
    memset(block->order, 0, sizeof(BlockOrder));
    for (unsigned i = 0; i < block->grid->warps; i++)
        memset(&block->order->warps[i], 0, offsetof(WarpOrder, lane_seen));
}

void order_free(Block *block)
{
    remove_stamps(&block->shared);
    free(block->order);
}

static uint32_t tick(Block *block)
{
    BlockOrder *order = block->order;
    if (order->time < block->grid->races->last_time)
        return ++order->time;
    atomic_store(&block->grid->races->has_given_up, true);
    return order->time;
}

VECTORIZED static void join(uint32_t *restrict into, const uint32_t *restrict from)
{
    for (unsigned i = 0; i < MOST_WARPS; i++)
        into[i] = MAX_OF(into[i], from[i]);
}

void order_arrive_at_barrier(Warp *warp, unsigned number)
{
    BlockOrder *order = warp->block->order;
    warp->order->seen[warp->index] = tick(warp->block);
    join(order->barriers[number].seen, warp->order->seen);
    order->barriers[number].has_acquired |= warp->order->has_acquired;
}

void order_complete_barrier(Block *block, unsigned number)
{
    BlockOrder *order = block->order;
    uint32_t waiting = block->barriers[number].waiting;
    if ((block->live_warps & ~waiting) == 0)
        order->settled = tick(block);
    FOR_EACH_LANE (index, waiting) {
        join(order->warps[index].seen, order->barriers[number].seen);
        order->warps[index].has_acquired |= order->barriers[number].has_acquired;
    }
    memset(&order->barriers[number], 0, sizeof order->barriers[number]);
}

void order_meet_in_warp(Warp *warp, Lanes lanes)
{
    WarpOrder *order = warp->order;
    uint32_t now = tick(warp->block);
    if (lanes == warp->live) {
        order->seen[warp->index] = now;
        return;
    }
    if (!order->has_lane_order)
        memset(order->lane_seen, 0, sizeof order->lane_seen);
    order->has_lane_order = true;
    uint32_t common[WARP_SIZE] = {0};
    FOR_EACH_LANE (lane, lanes) {
        join(common, order->lane_seen[lane]);
        common[lane] = now;
    }
    FOR_EACH_LANE (lane, lanes)
        memcpy(order->lane_seen[lane], common, sizeof common);
}

void order_release(Warp *warp, bool to_grid)
{
    Block *block = warp->block;
    BlockOrder *order = block->order;
    order->released[warp->index] = tick(block);
    join(order->released, warp->order->seen);
    if (!to_grid)
        return;
    uint32_t *published = &block->grid->races->published[block->index * block->grid->warps];
    for (unsigned i = 0; i < block->grid->warps; i++) {
        bool knows_releases = i == warp->index || warp->order->has_acquired;
        uint32_t known = knows_releases ? order->released[i] : warp->order->seen[i];
        known = MAX_OF(MAX_OF(known, order->settled), published[i]);
        __atomic_store_n(&published[i], known, __ATOMIC_RELEASE);
    }
}

Witness order_read_stamp(const Grid *grid, Stamp stamp)
{
    const RaceDetector *races = grid->races;
    uint64_t origin = (stamp & (((Stamp)1 << races->thread_shift) - 1)) >> STAMP_ORIGIN_SHIFT;
    return (Witness){
        .block = (stamp >> races->block_shift) - 1,
        .thread = (uint32_t)(stamp >> races->thread_shift) & ((1U << STAMP_THREAD_BITS) - 1),
        .time = (uint32_t)(stamp >> races->time_shift) & races->last_time,
        .origin = grid->code->origins.items[origin],
    };
}

static bool precedes_in_block(const Warp *warp, unsigned lane, const Witness *earlier)
{
    const BlockOrder *block = warp->block->order;
    const WarpOrder *order = warp->order;
    unsigned other_warp = earlier->thread / WARP_SIZE, other_lane = earlier->thread % WARP_SIZE;
    uint32_t seen = MAX_OF(block->settled, order->seen[other_warp]);
    if (order->has_acquired)
        seen = MAX_OF(seen, block->released[other_warp]);
    if (other_warp == warp->index && order->has_lane_order)
        seen = MAX_OF(seen, order->lane_seen[lane][other_lane]);
    return earlier->time < seen || (other_warp == warp->index && other_lane == lane);
}

bool order_precedes(const Warp *warp, unsigned lane, const Witness *earlier)
{
    const Grid *grid = warp->block->grid;
    if (atomic_load_explicit(&grid->races->has_given_up, memory_order_relaxed))
        return true;
    if (earlier->block == warp->block->index)
        return precedes_in_block(warp, lane, earlier);
    if (!warp->order->has_acquired || !grid->code->has_releases)
        return false;
    const uint32_t *published = &grid->races->published[earlier->block * grid->warps];
    return earlier->time <
           __atomic_load_n(&published[earlier->thread / WARP_SIZE], __ATOMIC_ACQUIRE);
}
