// Clusters of two blocks, and their distributed shared memory.
#include "litmus.cuh"

#define PAIR __cluster_dims__(2)

#define ARRIVE(modifier) asm volatile("barrier.cluster.arrive" modifier ";" ::: "memory")
#define WAIT()           asm volatile("barrier.cluster.wait;" ::: "memory")

__device__ inline void sync_cluster()
{
    ARRIVE("");
    WAIT();
}

__device__ inline int *of_peer(int *shared)
{
    return (int *)__cluster_map_shared_rank(shared, BLOCK ^ 1);
}

// fault: no cluster.sync() or mbarrier orders the two blocks
LITMUS(peer_tile, PAIR)
{
    __shared__ int tile[128];
    sync_cluster();
    tile[THREAD] = 7;
    RACY ? __syncthreads() : sync_cluster();
    SEE(of_peer(tile)[THREAD], 7);
    sync_cluster();
}

// fault: no cluster.sync() or mbarrier orders the two blocks
LITMUS(write_between_arrive_and_wait, PAIR)
{
    __shared__ int tile[128];
    if (!RACY)
        tile[THREAD] = 7;
    ARRIVE("");
    if (RACY)
        tile[THREAD] = 7;
    WAIT();
    SEE(of_peer(tile)[THREAD], 7);
    sync_cluster();
}

// fault: race in global memory
LITMUS(relaxed_cluster_arrive, PAIR)
{
    data[BLOCK * 128 + THREAD] = 7;
    if (RACY)
        ARRIVE(".relaxed");
    else
        ARRIVE(".release");
    WAIT();
    SEE(data[(BLOCK ^ 1) * 128 + THREAD], 7);
}

// fault: race in global memory
LITMUS(fence_of_cluster_scope, PAIR)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        if (RACY)
            asm volatile("fence.acq_rel.cta;" ::: "memory");
        else
            asm volatile("fence.acq_rel.cluster;" ::: "memory");
        atomicExch(flags, 1);
    } else if (is_thread(1, 0)) {
        await(flags);
        asm volatile("fence.acq_rel.cluster;" ::: "memory");
        SEE(data[0], 7);
    }
}

// fault: are atomic only within a block
LITMUS(atomic_of_cluster_scope, PAIR)
{
    if (RACY)
        atomicAdd_block(data, 1);
    else
        asm volatile("red.relaxed.cluster.add.s32 [%0], 1;" ::"l"(data) : "memory");
    sync_cluster();
    SEE(data[0], 256);
}

// fault: the shared memory of an exited block
LITMUS(peer_exits, PAIR)
{
    __shared__ int tile[128];
    tile[THREAD] = 7;
    sync_cluster();
    if (BLOCK == 0) {
        SEE(of_peer(tile)[THREAD], 7);
        atomicAdd(flags, 1);
    } else if (THREAD == 0) {
        await(flags, 128);
    }
    if (!RACY)
        sync_cluster();
}
