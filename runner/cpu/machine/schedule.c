// Each host thread is a worker, which claims a cluster, runs it to its end, and claims the next.
// Within that, a cluster runs its blocks in slices (cluster.c), a block its warps in turns
// (block.c), and a warp its groups of lanes (interpreter.c). Each level gives way when it only
// waits.
//
// Clusters start in the order of their indices, so one that waits for an earlier one waits for one
// that runs. A worker whose clusters all keep waiting starts further ones beside them: on a GPU
// those would be running, and a grid-wide barrier needs them.
#include "cpu/machine/schedule.h"

#include <sched.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "cpu/machine/block.h"
#include "cpu/machine/cluster.h"
#include "cpu/machine/findings.h"

enum {
    // A launch runs on one thread for this many statements. So a small one starts no threads, and
    // its atomics and the races that --check reports come in the same order on every run.
    SOLO_LENGTH = 1 << 16,
    CHECKED_SOLO_LENGTH = 1 << 18,
    STATEMENTS_BETWEEN_CLOCK_READS = 1 << 15,
    ROUNDS_BEFORE_ADMITTING = 128,
    ROUNDS_BETWEEN_YIELDS = 256,
    // Short clusters are claimed several at a time, which keeps each core in its own part of
    // memory.
    BATCH_LENGTH = 1 << 14,
};

typedef struct Worker {
    Grid *grid;
    Arena arena;
    LIST(Cluster *) clusters; // those that are running come first
    size_t running;
    size_t extra;  // its share of Grid.extra_clusters
    uint64_t next; // the clusters that it has claimed and not started
    uint64_t end;
    uint64_t batch; // how many more than one to claim next
    bool has_waited;
    unsigned rounds_waited;
    uint64_t issued;
    uint64_t next_clock_read;
    char apart[64]; // keeps the next worker off this one's cache lines
} Worker;

uint64_t schedule_capacity(const Grid *grid)
{
    enum { MOST_BLOCKS = 32, WARPS = 64, SHARED = 228 << 10 };
    uint64_t shared = grid->code->static_shared + grid->launch->shared + RESERVED_SHARED_SIZE;
    return MULTIPROCESSORS * MIN_OF(MIN_OF(MOST_BLOCKS, WARPS / grid->warps), SHARED / shared) /
           grid->cluster_size;
}

static bool claim_cluster(Worker *worker, uint64_t *index)
{
    Grid *grid = worker->grid;
    if (worker->next == worker->end) {
        worker->next = atomic_fetch_add(&grid->next_cluster, 1 + worker->batch);
        worker->end = worker->next + 1 + worker->batch;
    }
    *index = worker->next++;
    return *index < grid->cluster_count && *index < atomic_load(&grid->failed_cluster);
}

// Clusters that wait for their neighbours must not queue behind each other, and near the end of the
// grid every core should still get some.
static uint64_t batch_after(const Worker *worker, const Cluster *cluster)
{
    enum { LEAST_BATCHES_LEFT = 64 };
    uint64_t left = worker->grid->cluster_count - cluster->index;
    return worker->has_waited
               ? 0
               : MIN_OF(BATCH_LENGTH / (cluster->issued + 1), left / LEAST_BATCHES_LEFT);
}

static bool start_cluster(Worker *worker)
{
    Grid *grid = worker->grid;
    uint64_t index;
    if (!claim_cluster(worker, &index))
        return false;
    if (worker->running == worker->clusters.count) {
        Cluster *cluster = cluster_create(grid);
        if (!cluster) {
            abandon_for_memory(grid);
            return false;
        }
        *LIST_ADD(&worker->arena, &worker->clusters) = cluster;
    }
    cluster_start(worker->clusters.items[worker->running++], index);
    worker->issued += block_start_cost(grid) * grid->cluster_size;
    return true;
}

static void end_cluster(Worker *worker, size_t position)
{
    Cluster **clusters = worker->clusters.items;
    Cluster *cluster = clusters[position];
    cluster_end(cluster);
    worker->batch = batch_after(worker, cluster);
    clusters[position] = clusters[--worker->running];
    clusters[worker->running] = cluster;
    if (worker->extra > 0) {
        worker->extra--;
        atomic_fetch_sub(&worker->grid->extra_clusters, 1);
    }
}

// Doubles the worker's clusters, as far as there is room.
static void admit_clusters(Worker *worker)
{
    Grid *grid = worker->grid;
    for (size_t wanted = worker->running; wanted > 0; wanted--) {
        if (atomic_load(&grid->extra_clusters) >= schedule_capacity(grid) || !start_cluster(worker))
            return;
        worker->extra++;
        atomic_fetch_add(&grid->extra_clusters, 1);
    }
}

// Lower clusters go on after a fault, since the lowest fault is the one to report. But they may be
// waiting for the cluster that failed.
static bool is_pointless(const Worker *worker, const Cluster *cluster, ClusterState state)
{
    uint64_t failed = atomic_load_explicit(&cluster->grid->failed_cluster, memory_order_relaxed);
    return failed < cluster->index || (failed != NO_FAILURE && state == CLUSTER_WAITING &&
                                       worker->rounds_waited > ROUNDS_BEFORE_ADMITTING);
}

// Returns whether all its clusters only waited.
static bool run_round(Worker *worker)
{
    Grid *grid = worker->grid;
    bool is_waiting = true;
    for (size_t i = 0; i < worker->running && !atomic_load(&grid->is_abandoned);) {
        Cluster *cluster = worker->clusters.items[i];
        uint64_t before = cluster->issued;
        ClusterState state = cluster_run(cluster);
        worker->issued += cluster->issued - before;
        is_waiting &= state == CLUSTER_WAITING;
        worker->has_waited |= state == CLUSTER_WAITING;
        if (state == CLUSTER_ENDED || is_pointless(worker, cluster, state))
            end_cluster(worker, i);
        else
            i++;
        if (worker->issued < worker->next_clock_read)
            continue;
        worker->next_clock_read = worker->issued + STATEMENTS_BETWEEN_CLOCK_READS;
        if (deadline_passed(grid->settings->deadline))
            atomic_store(&grid->is_abandoned, true);
    }
    return is_waiting;
}

// On a busy machine this gives away a whole time slice, so it is done seldom, and the deadline is
// looked at afterwards.
static void yield_core(Worker *worker)
{
    sched_yield();
    worker->next_clock_read = 0;
}

// Returns whether it stopped at `limit`, with work perhaps left.
static bool work(Worker *worker, uint64_t limit)
{
    Grid *grid = worker->grid;
    while (!atomic_load(&grid->is_abandoned) && (worker->running > 0 || start_cluster(worker))) {
        if (!run_round(worker)) {
            worker->rounds_waited = 0;
        } else if (++worker->rounds_waited > ROUNDS_BEFORE_ADMITTING || grid->launch->cooperative) {
            admit_clusters(worker);
            if (limit == UINT64_MAX && worker->rounds_waited % ROUNDS_BETWEEN_YIELDS == 0)
                yield_core(worker);
        }
        if (worker->issued >= limit)
            return true;
    }
    return false;
}

static bool work_in_team(void *context, unsigned thread, uint64_t item, Error *error)
{
    (void)thread, (void)error;
    work(&((Worker *)context)[item], UINT64_MAX);
    return true;
}

static void add_counts(const Block *block, LaunchCounts *counts)
{
    counts->instructions += block->instructions;
    counts->global_bytes_read += block->bytes[PTX_GLOBAL][0] + block->bytes[PTX_GENERIC][0];
    counts->global_bytes_written += block->bytes[PTX_GLOBAL][1] + block->bytes[PTX_GENERIC][1];
    counts->shared_bytes_read += block->bytes[PTX_SHARED][0];
    counts->shared_bytes_written += block->bytes[PTX_SHARED][1];
}

static void finish_worker(Worker *worker, LaunchCounts *counts)
{
    for (size_t i = 0; i < worker->clusters.count; i++) {
        Cluster *cluster = worker->clusters.items[i];
        for (unsigned rank = 0; rank < worker->grid->cluster_size; rank++) {
            if (i < worker->running)
                note_unfinished(cluster->blocks[rank]);
            add_counts(cluster->blocks[rank], counts);
        }
        if (i < worker->running)
            cluster_end(cluster);
        cluster_free(cluster);
    }
    arena_free(&worker->arena);
}

void schedule_run(Grid *grid, LaunchCounts *counts)
{
    Worker first = {.grid = grid};
    if (!work(&first, grid->settings->check ? CHECKED_SOLO_LENGTH : SOLO_LENGTH)) {
        finish_worker(&first, counts);
        return;
    }
    uint64_t started = MIN_OF(atomic_load(&grid->next_cluster), grid->cluster_count);
    unsigned count = (unsigned)MIN_OF(parallel_workers(), grid->cluster_count - started + 1);
    Worker *team = memory_alloc(count, sizeof *team);
    for (unsigned i = 0; i < count; i++)
        team[i] = i == 0 ? first : (Worker){.grid = grid};
    Error unused;
    parallel_for(count, count, work_in_team, team, &unused);
    for (unsigned i = 0; i < count; i++)
        finish_worker(&team[i], counts);
    free(team);
}
