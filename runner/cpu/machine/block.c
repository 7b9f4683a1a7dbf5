#include "cpu/machine/block.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/machine/async.h"
#include "cpu/machine/interpreter.h"
#include "cpu/machine/mbarrier.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/special.h"
#include "cpu/machine/stack.h"
#include "cpu/machine/sync.h"
#include "cpu/machine/warp.h"

enum { SLICE_LENGTH = 1 << 16 }; // statements

static void fill_preset(Warp *warp, const Preset *preset)
{
    void *slot = slot_at(warp, preset->slot);
    uint64_t value = preset->value;
    if (preset->kind == PRESET_SHARED)
        value += warp->block->shared.items[preset->argument + 1].base;
    if (preset->kind == PRESET_PARAM) {
        value = 0;
        memcpy(&value, warp->block->grid->params.items[1].bytes + preset->value, preset->argument);
    }
    Special special = {(SpecialKind)value, preset->argument};
    bool is_special = preset->kind == PRESET_SPECIAL;
    if (preset->width == WIDTH_PREDICATE)
        *(LaneU32 *)slot = (is_special ? special_value(warp, special, 0) : value) ? ALL_LANES : 0;
    else if (!is_special)
        set_all_lanes(slot, preset->width, value);
    else
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            set_lane_value(slot, preset->width, lane, special_value(warp, special, lane));
}

// These have one value for a whole block.
VECTORIZED static void fill_block_presets(Block *block)
{
    const Presets *presets = &block->grid->code->block_presets;
    for (size_t k = 0; k < presets->count; k++) {
        const Preset *preset = &presets->items[k];
        Special special = {(SpecialKind)preset->value, preset->argument};
        uint64_t value = special_value(block->warps[0], special, 0);
        for (unsigned i = 0; i < block->grid->warps; i++)
            set_all_lanes(slot_at(block->warps[i], preset->slot), preset->width, value);
    }
}

static void free_window(Window *window)
{
    pages_free(window->bytes, window->size);
    pages_free(window->unwritten, window->size);
}

static bool create_warp(Block *block, unsigned index)
{
    const Grid *grid = block->grid;
    Warp *warp = block->warps[index] = aligned_alloc(64, grid->code->warp_size);
    if (!warp)
        return false;
    memset(warp, 0, grid->code->warp_size);
    warp->block = block;
    warp->index = index;
    warp->stack = (Window){.base = STACK_BASE, .size = (uint64_t)WARP_SIZE * block->stack_stride};
    for (size_t i = 0; i < grid->code->launch_presets.count; i++)
        fill_preset(warp, &grid->code->launch_presets.items[i]);
    return grid->stack_size == 0 || (warp->stack.bytes = pages_allocate(warp->stack.size));
}

static bool create_shared(Block *block)
{
    const Grid *grid = block->grid;
    size_t count = grid->code->shared.count;
    block->shared = (Windows){.items = memory_alloc(count + 1, sizeof(Window)),
                              .count = count + 1,
                              .start = (uint64_t)block->rank << grid->rank_shift};
    block->shared_regions = memory_alloc(count + 1, sizeof(Region));
    for (size_t i = 0; i < count; i++) {
        Region *region = &block->shared_regions[i];
        *region = grid->shared[i];
        region->address += block->shared.start;
        Window *window = &block->shared.items[i + 1];
        *window = (Window){.base = region->address,
                           .size = array_bytes(&region->type),
                           .region = region,
                           .variable = grid->code->shared.items[i].variable,
                           .block = block};
        if (!(window->bytes = pages_allocate(window->size)))
            return false;
    }
    return true;
}

static void open_shortcuts(Block *block)
{
    const Grid *grid = block->grid;
    const Windows *spaces[] = {
        [PTX_GENERIC] = &grid->memory->global, [PTX_GLOBAL] = &grid->memory->global,
        [PTX_SHARED] = &block->shared,         [PTX_CONST] = &grid->memory->constant,
        [PTX_PARAM] = &grid->params,
    };
    for (PtxSpace space = 0; space <= PTX_PARAM; space++) {
        if (!spaces[space])
            continue;
        uint32_t count = (uint32_t)spaces[space]->count;
        block->shortcuts[space] = (Shortcut){
            spaces[space]->items, count, block->is_observed ? 0 : count,
            space <= PTX_GLOBAL ? GLOBAL_WINDOW_BITS : SMALL_WINDOW_BITS, spaces[space]->start};
    }
}

Block *block_create(Cluster *cluster, unsigned rank)
{
    Grid *grid = cluster->grid;
    Block *block = memory_alloc(1, sizeof *block);
    block->grid = grid;
    block->cluster = cluster;
    block->rank = rank;
    block->is_observed = grid->observer_count > 0;
    // An odd number of cache lines, so that the lanes' stacks do not evict each other.
    block->stack_stride = (uint32_t)align_up(grid->stack_size, 64) | 64;
    bool ok = create_shared(block);
    open_shortcuts(block);
    for (unsigned i = 0; ok && i < grid->warps; i++)
        ok = create_warp(block, i);
    if (ok)
        return block;
    block_free(block);
    return NULL;
}

void block_free(Block *block)
{
    for (unsigned i = 0; i < MOST_WARPS && block->warps[i]; i++) {
        Warp *warp = block->warps[i];
        free_window(&warp->stack);
        stack_free(warp);
        free(warp->async);
        free(warp);
    }
    for (size_t i = 0; i < block->shared.count; i++)
        free_window(&block->shared.items[i]);
    free(block->shared.items);
    free(block->shared_regions);
    text_free(&block->printed);
    free(block);
}

static void start_warp(Warp *warp)
{
    const Grid *grid = warp->block->grid;
    const Code *code = grid->code;
    uint32_t threads = grid->threads - warp->index * WARP_SIZE;
    warp->live = threads >= WARP_SIZE ? ALL_LANES : (1U << threads) - 1;
    warp->ready.count = 1;
    warp->ready.items[0] =
        (Group){code->functions.items[code->functions.count - 1].entry, warp->live};
    warp->resting.count = warp->parked.count = 0;
    warp->has_arrived = false;
    warp->cluster_arrived = warp->cluster_passed = 0;
    warp->failed_wait.instruction = NULL;
    if (warp->attempts.has_begun)
        warp->attempts = (Attempts){0};
    warp->long_turns = 0;
    warp->polls = warp->last_polls = 0;
    for (size_t i = 0; i < code->cleared.count; i++)
        memset(slot_at(warp, code->cleared.items[i].first), 0,
               4 * (size_t)code->cleared.items[i].count);
    if (grid->stack_size > 0)
        stack_reset(warp);
}

uint64_t block_start_cost(const Grid *grid)
{
    enum { BYTES_A_STATEMENT = 1024 };
    uint64_t bytes = grid->code->static_shared + grid->launch->shared +
                     (uint64_t)grid->threads * grid->code->frames_size +
                     (uint64_t)grid->warps * grid->code->warp_size;
    return bytes / BYTES_A_STATEMENT;
}

void block_place(Block *block)
{
    const Grid *grid = block->grid;
    Dim3 size = grid->cluster, at = block->cluster->position, all = grid->launch->grid;
    Dim3 within = block->rank ? position_in(size, block->rank) : (Dim3){0};
    at = (Dim3){at.x * size.x + within.x, at.y * size.y + within.y, at.z * size.z + within.z};
    block->position = at;
    block->index = ((uint64_t)at.z * all.y + at.y) * all.x + at.x;
    for (unsigned i = 0; block->is_observed && i < grid->warps; i++)
        block->warps[i]->followers = 0;
}

void block_start(Block *block)
{
    const Grid *grid = block->grid;
    block->is_stopped = false;
    block->issued = block->changes = 0;
    block->stall.has_failed_wait = false;
    block->live_warps = ALL_LANES >> (MOST_WARPS - grid->warps);
    FOR_EACH_LANE (number, block->busy_barriers)
        block->barriers[number] = (Barrier){0};
    block->busy_barriers = 0;
    for (size_t i = 1; i < block->shared.count; i++)
        memset(block->shared.items[i].bytes, 0, block->shared.items[i].size);
    for (unsigned i = 0; i < grid->warps; i++)
        start_warp(block->warps[i]);
    fill_block_presets(block);
}

// Returns false if no warp could run.
static bool run_round(Block *block)
{
    uint32_t running = 0;
    FOR_EACH_LANE (index, block->live_warps) {
        Warp *warp = block->warps[index];
        if (warp_can_run(warp) && !block->is_stopped && !block->gives_way) {
            warp_take_turn(warp);
            running |= 1U << index;
        }
    }
    block->stall.running |= running;
    return running != 0;
}

// Work that is still under way ends with the block.
static void exit_block(Block *block)
{
    if (block->cluster->work_count > 0) {
        async_finish_groups(block);
        mbarrier_check_exit(block);
    }
    NOTIFY(block->grid, block_exit, block);
}

// A block that polls global memory and then passes a barrier has probably left a grid-wide one. It
// gives way there to the blocks that still spin, so that they leave before it arrives at the next,
// as on a GPU. Otherwise they would read its next arrival, which orders all that it did in between,
// and hides each race between the two barriers.
BlockState block_run(Block *block)
{
    *block->cluster->spinning_blocks -= block->is_spinning;
    block->is_spinning = block->gives_way = false;
    block->has_spun = block->has_progressed = block->has_polled = false;
    for (uint64_t end = block->issued + SLICE_LENGTH; block->issued < end;) {
        bool has_run = run_round(block);
        if ((!has_run || block->has_spun) && !sync_retry_barriers(block) && !has_run)
            return BLOCK_PARKED;
        if (!block->live_warps && !block->is_stopped)
            exit_block(block);
        if (block->is_stopped || !block->live_warps)
            return BLOCK_ENDED;
        if (block->has_spun && !block->has_progressed) {
            block->is_spinning = block->has_polled;
            *block->cluster->spinning_blocks += block->is_spinning;
            return block->has_polled || !block->stall.has_failed_wait ? BLOCK_WAITING : BLOCK_BUSY;
        }
        if (block->gives_way)
            return BLOCK_WAITING;
        block->has_spun = block->has_progressed = false;
    }
    FOR_EACH_LANE (index, block->live_warps)
        assert(warp_is_consistent(block->warps[index]));
    // Not every wait is seen to spin: it may poll many flags in turn, or count its attempts.
    return block->has_polled ? BLOCK_WAITING : BLOCK_BUSY;
}
