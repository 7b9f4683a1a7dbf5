#include "hopper.cuh"

constexpr int ROW_BYTES = 2048;

#define REDUCE(row, operation)                                                                     \
    if (blockIdx.x == row)                                                                         \
    PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group." operation " [%0], [%1], %2",         \
        "l"(to + row * ROW_BYTES), "r"(shared_address(tile)), "n"(ROW_BYTES))

// One thread of each block loads a row of `from`, and reduces it into the same row of `to`.
extern "C" __global__ void reductions(const char *from, char *to)
{
    __shared__ alignas(16) char tile[ROW_BYTES];
    __shared__ uint64_t loaded;
    barrier_init(&loaded);
    PTX("cp.async.bulk.prefetch.L2.global [%0], %1", "l"(from), "n"(ROW_BYTES));
    barrier_expect(&loaded, ROW_BYTES);
    PTX("cp.async.bulk.shared::cluster.global" COUNTED " [%0], [%1], %2, [%3]", "r"(shared_address(tile)),
        "l"(from + blockIdx.x * ROW_BYTES), "n"(ROW_BYTES), "r"(shared_address(&loaded)));
    barrier_wait(&loaded, 0);
    REDUCE(0, "add.noftz.f16"); REDUCE(1, "min.f16"); REDUCE(2, "max.f16");
    REDUCE(3, "add.noftz.bf16"); REDUCE(4, "min.bf16"); REDUCE(5, "max.bf16");
    REDUCE(6, "add.f32"); REDUCE(7, "add.f64");
    REDUCE(8, "add.u32"); REDUCE(9, "min.u32"); REDUCE(10, "max.s32"); REDUCE(11, "inc.u32");
    REDUCE(12, "dec.u32"); REDUCE(13, "and.b32"); REDUCE(14, "add.u64"); REDUCE(15, "min.s64");
    REDUCE(16, "max.u64"); REDUCE(17, "or.b64"); REDUCE(18, "xor.b64");
    finish_bulk_stores();
}

// Rank 0 sends a row to the blocks in `mask`. Each of those adds its rank, and stores the row.
extern "C" __global__ void multicast(const int *in, int *out, unsigned short mask)
{
    __shared__ alignas(16) int row[64];
    __shared__ uint64_t loaded;
    unsigned rank = SPECIAL("cluster_ctarank");
    if (threadIdx.x == 0) {
        barrier_init_for(&loaded, 1);
        barrier_expect(&loaded, mask >> rank & 1 ? sizeof row : 0);
    }
    cluster_sync();
    if (rank == 0 && threadIdx.x == 0)
        PTX("cp.async.bulk.shared::cluster.global" COUNTED ".multicast::cluster [%0], [%1], 256, [%2], %3",
            "r"(shared_address(row)), "l"(in + 64 * SPECIAL("clusterid.x")), "r"(shared_address(&loaded)), "h"(mask));
    barrier_wait(&loaded, 0);
    row[threadIdx.x] = mask >> rank & 1 ? row[threadIdx.x] + int(rank) : -1;
    PTX("fence.proxy.async");
    cluster_sync();
    if (threadIdx.x == 0) {
        PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256", "l"(out + 64 * blockIdx.x), "r"(shared_address(row)));
        PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0");
    }
}
