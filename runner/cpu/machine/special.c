#include "cpu/machine/special.h"

enum { CYCLES_A_STATEMENT = 4, SHARED_ALLOCATION_UNIT = 128 };

bool special_varies(SpecialKind kind)
{
    return kind == SPECIAL_BLOCK_INDEX || kind == SPECIAL_CLUSTER_INDEX ||
           kind == SPECIAL_MULTIPROCESSOR;
}

static uint32_t along(Dim3 size, unsigned axis)
{
    return axis == 0 ? size.x : axis == 1 ? size.y : axis == 2 ? size.z : 0;
}

uint64_t special_value(const Warp *warp, Special special, unsigned lane)
{
    const Block *block = warp->block;
    const Launch *launch = block->grid->launch;
    uint32_t argument = special.argument;
    Lanes own = 1U << lane;
    switch (special.kind) {
    case SPECIAL_THREAD_INDEX:
        return along(position_in(launch->block, warp->index * WARP_SIZE + lane), argument);
    case SPECIAL_BLOCK_SIZE:
        return along(launch->block, argument);
    case SPECIAL_BLOCK_INDEX:
        return along(block->position, argument);
    case SPECIAL_GRID_SIZE:
        return along(launch->grid, argument);
    case SPECIAL_CLUSTER_INDEX:
        return along(block->cluster->position, argument);
    case SPECIAL_CLUSTER_COUNT:
        return along(block->grid->clusters, argument);
    case SPECIAL_BLOCK_IN_CLUSTER:
        return along(position_in(block->grid->cluster, block->rank), argument);
    case SPECIAL_CLUSTER_SIZE:
        return along(block->grid->cluster, argument);
    case SPECIAL_RANK:
        return block->rank;
    case SPECIAL_RANK_COUNT:
        return block->grid->cluster_size;
    case SPECIAL_HAS_CLUSTERS:
        return launch_cluster(launch).x > 0;
    case SPECIAL_LANE:
        return lane;
    case SPECIAL_LANES_EQUAL:
        return own;
    case SPECIAL_LANES_UP_TO:
        return own | (own - 1);
    case SPECIAL_LANES_BELOW:
        return own - 1;
    case SPECIAL_LANES_FROM:
        return ~(own - 1);
    case SPECIAL_LANES_ABOVE:
        return ~(own | (own - 1));
    case SPECIAL_WARP_INDEX:
        return warp->index;
    case SPECIAL_MULTIPROCESSOR:
        return block->index % MULTIPROCESSORS;
    case SPECIAL_DYNAMIC_SHARED:
        return launch->shared;
    case SPECIAL_TOTAL_SHARED:
        return align_up(launch->shared + block->grid->code->static_shared, SHARED_ALLOCATION_UNIT);
    case SPECIAL_AGGREGATE_SHARED:
        return launch->shared + block->grid->code->static_shared + RESERVED_SHARED_SIZE;
    case SPECIAL_WORKSPACE:
        return (uint32_t)(block->grid->workspace >> argument);
    case SPECIAL_CYCLES:
        return block->issued * CYCLES_A_STATEMENT >> argument;
    case SPECIAL_NANOSECONDS:
        return ((uint64_t)(clock_now() * 1e9) + block->skipped_nanoseconds) >> argument;
    default:
        return argument;
    }
}
