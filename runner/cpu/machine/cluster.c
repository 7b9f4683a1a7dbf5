#include "cpu/machine/cluster.h"

#include <stdlib.h>

#include "cpu/machine/async.h"
#include "cpu/machine/block.h"
#include "cpu/machine/deadlock.h"
#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"

static void free_blocks(Cluster *cluster)
{
    for (unsigned rank = 0; rank < LARGEST_CLUSTER && cluster->blocks[rank]; rank++)
        block_free(cluster->blocks[rank]);
    free(cluster);
}

Cluster *cluster_create(Grid *grid)
{
    Cluster *cluster = memory_alloc(1, sizeof *cluster);
    cluster->grid = grid;
    for (unsigned rank = 0; rank < grid->cluster_size; rank++) {
        if (!(cluster->blocks[rank] = block_create(cluster, rank))) {
            free_blocks(cluster);
            return NULL;
        }
    }
    bool ok = true;
    for (unsigned i = 0; i < grid->observer_count; i++) {
        Observer *observer = grid->observers[i];
        ok &= !observer->ops->cluster_create || observer->ops->cluster_create(observer, cluster);
    }
    if (ok)
        return cluster;
    cluster_free(cluster);
    return NULL;
}

void cluster_free(Cluster *cluster)
{
    NOTIFY(cluster->grid, cluster_free, cluster);
    free_blocks(cluster);
}

void cluster_start(Cluster *cluster, uint64_t index)
{
    Grid *grid = cluster->grid;
    cluster->index = index;
    cluster->position = position_in(grid->clusters, index);
    cluster->live_blocks = (1U << grid->cluster_size) - 1;
    cluster->absent = grid->cluster_size * grid->threads;
    cluster->has_synchronized = cluster->has_polled = false;
    cluster->issued = cluster->report_count = cluster->work_count = 0;
    for (unsigned rank = 0; rank < grid->cluster_size; rank++)
        block_place(cluster->blocks[rank]);
    NOTIFY(grid, cluster_start, cluster);
    for (unsigned rank = 0; rank < grid->cluster_size; rank++)
        block_start(cluster->blocks[rank]);
}

ClusterState cluster_run(Cluster *cluster)
{
    assert(cluster->live_blocks);
    bool is_busy = false, is_waiting = false, is_stuck = true, has_worked = false;
    FOR_EACH_LANE (rank, cluster->live_blocks) {
        Block *block = cluster->blocks[rank];
        uint64_t before = block->issued;
        BlockState state = block_run(block);
        cluster->issued += block->issued - before;
        if (block->is_stopped)
            return CLUSTER_ENDED;
        is_waiting |= state == BLOCK_WAITING;
        is_busy |= state == BLOCK_ENDED || (state == BLOCK_BUSY && !block->stall.has_failed_wait);
        has_worked |= block->issued != before && !block->stall.has_failed_wait;
        // A block that has run may have freed one that was parked before it.
        is_stuck &= state == BLOCK_PARKED ? block->issued == before
                                          : state != BLOCK_ENDED && stall_is_endless(block);
    }
    if (!cluster->live_blocks)
        return CLUSTER_ENDED;
    // A block at work may have set a flag in the shared memory of one that is stalled.
    FOR_EACH_LANE (rank, has_worked ? cluster->live_blocks : 0)
        cluster->blocks[rank]->stall.quiet_periods = 0;
    if (is_stuck) {
        report_deadlock(cluster);
        return CLUSTER_ENDED;
    }
    return is_waiting && !is_busy ? CLUSTER_WAITING : CLUSTER_BUSY;
}

void cluster_end(Cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        if (cluster->work_count > 0)
            async_drop_all(cluster->blocks[rank]);
        keep_printout(cluster->blocks[rank]);
    }
    NOTIFY(cluster->grid, cluster_end, cluster);
}
