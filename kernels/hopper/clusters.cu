#include <cooperative_groups.h>

#include "hopper.cuh"
namespace cg = cooperative_groups;

// One row for each block, of what it knows of its place and of the next block's memory.
extern "C" __global__ void places(unsigned (*out)[18])
{
    __shared__ int word;
    auto cluster = cg::this_cluster();
    unsigned next = (cluster.block_rank() + 1) % cluster.num_blocks(), is_explicit, rank_of_next;
    int *theirs = cluster.map_shared_rank(&word, next);
    asm("{ .reg .pred p; mov.pred p, %%is_explicit_cluster; selp.u32 %0, 1, 0, p; }" : "=r"(is_explicit));
    asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(rank_of_next) : "r"(in_block(&word, next)));
    unsigned row[] = {SPECIAL("clusterid.x"),      SPECIAL("clusterid.y"),      SPECIAL("clusterid.z"),
                      SPECIAL("nclusterid.x"),     SPECIAL("nclusterid.y"),     SPECIAL("nclusterid.z"),
                      SPECIAL("cluster_ctaid.x"),  SPECIAL("cluster_ctaid.y"),  SPECIAL("cluster_ctaid.z"),
                      SPECIAL("cluster_nctaid.x"), SPECIAL("cluster_nctaid.y"), SPECIAL("cluster_nctaid.z"),
                      cluster.block_rank(),        cluster.num_blocks(),        is_explicit,
                      rank_of_next,                cluster.query_shared_rank(theirs), theirs == &word};
    for (int i = 0; i < 18; i++)
        out[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x][i] = row[i];
}

// Each block of a cluster holds 16 of the bins. Half its threads leave before the last barrier.
extern "C" __global__ void histogram(const int *values, int *counts, float *sums, int *largest)
{
    __shared__ struct { int counts[16], largest[16]; float sums[16]; } bins;
    auto cluster = cg::this_cluster();
    if (threadIdx.x < 16)
        bins.counts[threadIdx.x] = bins.largest[threadIdx.x] = bins.sums[threadIdx.x] = 0;
    auto token = cluster.barrier_arrive();
    int i = blockIdx.x * blockDim.x + threadIdx.x, bin = values[i] % (16 * cluster.num_blocks());
    cluster.barrier_wait(static_cast<decltype(token) &&>(token));
    auto theirs = cluster.map_shared_rank(&bins, bin / 16);
    atomicAdd(&theirs->counts[bin % 16], 1);
    atomicAdd(&theirs->sums[bin % 16], 0.5f);
    PTX("red.shared::cluster.max.s32 [%0], %1", "r"(in_block(&bins.largest[bin % 16], bin / 16)), "r"(values[i]));
    cluster.sync();
    if (threadIdx.x >= 32)
        return;
    if (threadIdx.x < 16) {
        bin = 16 * cluster.block_rank() + threadIdx.x;
        atomicAdd(&counts[bin], bins.counts[threadIdx.x]);
        atomicAdd(&sums[bin], bins.sums[threadIdx.x]);
        atomicMax(&largest[bin], bins.largest[threadIdx.x]);
    }
    cluster.sync();
}

// Sums of floats in the block's own shared memory, and in the next block's. Their adders may differ.
extern "C" __global__ void edge_sums(const float *a, const float *b, float (*out)[2])
{
    __shared__ float sums[256][2];
    auto cluster = cg::this_cluster();
    sums[threadIdx.x][0] = sums[threadIdx.x][1] = a[threadIdx.x];
    cluster.sync();
    unsigned rank = cluster.block_rank();
    atomicAdd(&cluster.map_shared_rank(sums, rank)[threadIdx.x][0], b[threadIdx.x]);
    atomicAdd(&cluster.map_shared_rank(sums, rank ^ 1)[threadIdx.x][1], b[threadIdx.x]);
    cluster.sync();
    for (int i = 0; rank == 0 && i < 2; i++)
        out[threadIdx.x][i] = sums[threadIdx.x][i];
}

// Each block of 32 threads sends its values to the next in four ways, all counted by one mbarrier.
extern "C" __global__ void messages(const int *in, int (*out)[8][32])
{
    __shared__ alignas(16) int own[32], got[8][32];
    __shared__ uint64_t arrived;
    unsigned lane = threadIdx.x, next = (SPECIAL("cluster_ctarank") + 1) % SPECIAL("cluster_nctarank");
    int value = own[lane] = in[32 * blockIdx.x + lane];
    got[4][lane] = got[5][lane] = got[7][lane] = 100;
    if (lane == 0) {
        barrier_init_for(&arrived, 1);
        barrier_expect(&arrived, sizeof got);
    }
    PTX("fence.proxy.async");
    cluster_sync();

    unsigned barrier = in_block(&arrived, next);
    PTX("st.async.weak.shared::cluster" COUNTED ".v4.b32 [%0], {%1, %2, %3, %4}, [%5]",
        "r"(in_block(got[0] + 4 * lane, next)), "r"(value), "r"(value + 1), "r"(value + 2), "r"(value + 3), "r"(barrier));
    PTX("red.async.relaxed.cluster.shared::cluster" COUNTED ".add.s32 [%0], %1, [%2]",
        "r"(in_block(got[4] + lane % 4, next)), "r"(value), "r"(barrier));
    PTX("red.async.relaxed.cluster.shared::cluster" COUNTED ".min.s32 [%0], %1, [%2]",
        "r"(in_block(got[5] + lane, next)), "r"(value), "r"(barrier));
    if (lane == 0) {
        PTX("cp.async.bulk.shared::cluster.shared::cta" COUNTED " [%0], [%1], 128, [%2]",
            "r"(in_block(got[6], next)), "r"(shared_address(own)), "r"(barrier));
        PTX("cp.reduce.async.bulk.shared::cluster.shared::cta" COUNTED ".xor.b32 [%0], [%1], 128, [%2]",
            "r"(in_block(got[7], next)), "r"(shared_address(own)), "r"(barrier));
    }
    barrier_wait_for_cluster(&arrived, 0);
    for (int row = 0; row < 8; row++)
        out[blockIdx.x][row][lane] = got[row][lane];
    cluster_sync();
}
