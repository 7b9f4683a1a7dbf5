// Each host thread claims a cluster, runs it to its end, and claims the next.
// Within that, a cluster runs its blocks in slices (cluster.c), a block its warps in turns
// (block.c), and a warp its groups of lanes (interpreter.c). Each level gives way when it only
// waits.
//
// Clusters start in the order of their indices, so one that waits for an earlier one waits for one
// that runs. A host thread whose clusters all keep waiting starts further ones beside them: on a
// GPU those would be running, and a grid-wide barrier needs them.
#include "cpu/machine/schedule.h"

#include <sched.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "cpu/machine/block.h"
#include "cpu/machine/cluster.h"
#include "cpu/machine/findings.h"

enum {
    // A launch runs on one thread for this many statements. So a small one starts no threads, and
    // its atomics and its races come in the same order on every run.
    SOLO_LENGTH = 1 << 16,
    STATEMENTS_BETWEEN_CLOCK_READS = 1 << 15,
    ROUNDS_BEFORE_ADMITTING = 128,
    ROUNDS_BETWEEN_YIELDS = 256,
    // Short clusters are claimed several at a time, which keeps each core in its own part of
    // memory.
    BATCH_LENGTH = 1 << 14,
};

typedef struct HostThread {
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
    unsigned spinning_blocks;
    uint64_t issued;
    uint64_t next_clock_read;
    char apart[64]; // keeps the next thread off this one's cache lines
} HostThread;

uint64_t schedule_capacity(const Grid *grid)
{
    enum { MOST_BLOCKS = 32, WARPS = 64, SHARED = 228 << 10 };
    uint64_t shared = grid->code->static_shared + grid->launch->shared + RESERVED_SHARED_SIZE;
    return MULTIPROCESSORS * MIN_OF(MIN_OF(MOST_BLOCKS, WARPS / grid->warps), SHARED / shared) /
           grid->cluster_size;
}

static bool claim_cluster(HostThread *host, uint64_t *index)
{
    Grid *grid = host->grid;
    if (host->next == host->end) {
        host->next = atomic_fetch_add(&grid->next_cluster, 1 + host->batch);
        host->end = host->next + 1 + host->batch;
    }
    *index = host->next++;
    return *index < grid->cluster_count && *index < atomic_load(&grid->failed_cluster);
}

// Clusters that wait for their neighbours must not queue behind each other, and near the end of the
// grid every core should still get some.
static uint64_t batch_after(const HostThread *host, const Cluster *cluster)
{
    enum { LEAST_BATCHES_LEFT = 64 };
    uint64_t left = host->grid->cluster_count - cluster->index;
    return host->has_waited
               ? 0
               : MIN_OF(BATCH_LENGTH / (cluster->issued + 1), left / LEAST_BATCHES_LEFT);
}

static bool start_cluster(HostThread *host)
{
    Grid *grid = host->grid;
    uint64_t index;
    if (!claim_cluster(host, &index))
        return false;
    if (host->running == host->clusters.count) {
        Cluster *cluster = cluster_create(grid);
        if (!cluster) {
            abandon_for_memory(grid);
            return false;
        }
        *LIST_ADD(&host->arena, &host->clusters) = cluster;
    }
    cluster_start(host->clusters.items[host->running++], index);
    host->issued += block_start_cost(grid) * grid->cluster_size;
    return true;
}

static void end_cluster(HostThread *host, size_t position)
{
    Cluster **clusters = host->clusters.items;
    assert(position < host->running && host->running <= host->clusters.count);
    Cluster *cluster = clusters[position];
    cluster_end(cluster);
    host->batch = batch_after(host, cluster);
    clusters[position] = clusters[--host->running];
    clusters[host->running] = cluster;
    if (host->extra > 0) {
        host->extra--;
        atomic_fetch_sub(&host->grid->extra_clusters, 1);
    }
}

// Doubles the thread's clusters, as far as there is room.
static void admit_clusters(HostThread *host)
{
    Grid *grid = host->grid;
    for (size_t wanted = host->running; wanted > 0; wanted--) {
        if (atomic_load(&grid->extra_clusters) >= schedule_capacity(grid) || !start_cluster(host))
            return;
        host->extra++;
        atomic_fetch_add(&grid->extra_clusters, 1);
    }
}

// Lower clusters go on after a fault, since the lowest fault is the one to report. But they may be
// waiting for the cluster that failed.
static bool is_pointless(const HostThread *host, const Cluster *cluster, ClusterState state)
{
    uint64_t failed = atomic_load_explicit(&cluster->grid->failed_cluster, memory_order_relaxed);
    return failed < cluster->index || (failed != NO_FAILURE && state == CLUSTER_WAITING &&
                                       host->rounds_waited > ROUNDS_BEFORE_ADMITTING);
}

// Returns whether all its clusters only waited.
static bool run_round(HostThread *host)
{
    Grid *grid = host->grid;
    bool is_waiting = true;
    for (size_t i = 0; i < host->running && !atomic_load(&grid->is_abandoned);) {
        Cluster *cluster = host->clusters.items[i];
        uint64_t before = cluster->issued;
        cluster->spinning_blocks = &host->spinning_blocks;
        ClusterState state = cluster_run(cluster);
        host->issued += cluster->issued - before;
        is_waiting &= state == CLUSTER_WAITING;
        host->has_waited |= state == CLUSTER_WAITING;
        if (state == CLUSTER_ENDED || is_pointless(host, cluster, state))
            end_cluster(host, i);
        else
            i++;
        if (host->issued < host->next_clock_read)
            continue;
        host->next_clock_read = host->issued + STATEMENTS_BETWEEN_CLOCK_READS;
        if (deadline_passed(grid->settings->deadline))
            atomic_store(&grid->is_abandoned, true);
    }
    return is_waiting;
}

// On a busy machine this gives away a whole time slice, so it is done seldom, and the deadline is
// looked at afterwards.
static void yield_core(HostThread *host)
{
    sched_yield();
    host->next_clock_read = 0;
}

// Returns whether it stopped at `limit`, with work perhaps left.
static bool work(HostThread *host, uint64_t limit)
{
    Grid *grid = host->grid;
    while (!atomic_load(&grid->is_abandoned) && (host->running > 0 || start_cluster(host))) {
        if (!run_round(host)) {
            host->rounds_waited = 0;
        } else if (++host->rounds_waited > ROUNDS_BEFORE_ADMITTING || grid->launch->cooperative) {
            admit_clusters(host);
            if (limit == UINT64_MAX && host->rounds_waited % ROUNDS_BETWEEN_YIELDS == 0)
                yield_core(host);
        }
        if (host->issued >= limit)
            return true;
    }
    return false;
}

static bool work_in_team(void *context, unsigned thread, uint64_t item, Error *error)
{
    (void)thread, (void)error;
    work(&((HostThread *)context)[item], UINT64_MAX);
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

static void finish_host(HostThread *host, LaunchCounts *counts)
{
    for (size_t i = 0; i < host->clusters.count; i++) {
        Cluster *cluster = host->clusters.items[i];
        for (unsigned rank = 0; rank < host->grid->cluster_size; rank++) {
            if (i < host->running)
                note_unfinished(cluster->blocks[rank]);
            add_counts(cluster->blocks[rank], counts);
        }
        if (i < host->running)
            cluster_end(cluster);
        cluster_free(cluster);
    }
    arena_free(&host->arena);
}

void schedule_run(Grid *grid, LaunchCounts *counts)
{
    HostThread first = {.grid = grid};
    if (!work(&first, SOLO_LENGTH)) {
        finish_host(&first, counts);
        return;
    }
    uint64_t started = MIN_OF(atomic_load(&grid->next_cluster), grid->cluster_count);
    unsigned count = (unsigned)MIN_OF(parallel_workers(), grid->cluster_count - started + 1);
    HostThread *team = memory_alloc(count, sizeof *team);
    for (unsigned i = 0; i < count; i++)
        team[i] = i == 0 ? first : (HostThread){.grid = grid};
    Error unused;
    parallel_for(count, count, work_in_team, team, &unused);
    for (unsigned i = 0; i < count; i++)
        finish_host(&team[i], counts);
    free(team);
}
