// The synchronisation of cooperative groups and libcu++. Each kernel runs as 4 blocks of 128
// threads, gets data[i] = i, and leaves out[i] = i + 1.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>

namespace cg = cooperative_groups;

#define KERNEL(name, ...) extern "C" __global__ void __VA_ARGS__ name(int *out, int *data)
#define T                 ((int)threadIdx.x)
#define I                 ((int)blockIdx.x * 128 + T)

KERNEL(wide_tiles)
{
    __shared__ int slots[128];
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    slots[T ^ 32] = data[I ^ 32];
    tile.sync();
    int before = cg::exclusive_scan(tile, 1), all = cg::reduce(tile, 1, cg::plus<int>());
    int first = tile.shfl(slots[T], 0);
    out[I] = first + before + all / 64 * tile.any(T % 64 == 40);
}

KERNEL(coalesced)
{
    __shared__ int slots[128];
    auto odd_or_even = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), T % 2);
    slots[T ^ 2] = data[I ^ 2];
    odd_or_even.sync();
    out[I] = slots[T] + 1;
}

KERNEL(whole_grid)
{
    auto grid = cg::this_grid();
    for (int round = 0; round < 4; round++) {
        int value = data[(I + 128) % 512];
        grid.sync();
        data[I] = value;
        grid.barrier_wait(grid.barrier_arrive());
    }
    out[I] = data[I ^ 33] - (I ^ 33) + I + 1;
}

KERNEL(whole_cluster, __cluster_dims__(2))
{
    __shared__ int slots[128];
    auto cluster = cg::this_cluster();
    cluster.sync();
    cluster.map_shared_rank(slots, cluster.block_rank() ^ 1)[T] = data[I ^ 128];
    cluster.sync();
    out[I] = slots[T] + 1;
}

KERNEL(group_copy)
{
    __shared__ alignas(16) int slots[128];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, slots, data + I - T, cuda::aligned_size_t<16>(sizeof slots));
    cg::wait(block);
    out[I] = slots[T] + 1;
}

#pragma nv_diag_suppress static_var_with_dynamic_init

KERNEL(barrier_copy)
{
    __shared__ alignas(16) int slots[128];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    auto block = cg::this_thread_block();
    if (T == 0)
        init(&barrier, 128);
    block.sync();
    for (int round = 0; round < 3; round++) {
        cuda::memcpy_async(block, slots, data + I - T, cuda::aligned_size_t<16>(sizeof slots), barrier);
        barrier.arrive_and_wait();
        out[I] = slots[T] + 1;
        barrier.arrive_and_wait();
    }
}

KERNEL(pipeline)
{
    __shared__ int slots[2][128];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto block = cg::this_thread_block();
    auto pipe = cuda::make_pipeline(block, &state);
    for (int used = 0, fetched = 0; used < 5; used++) {
        for (; fetched < 5 && fetched < used + 2; fetched++) {
            pipe.producer_acquire();
            cuda::memcpy_async(block, slots[fetched % 2], data + I - T, sizeof slots[0], pipe);
            pipe.producer_commit();
        }
        pipe.consumer_wait();
        out[I] = slots[used % 2][T ^ 64] - (I ^ 64) + I + 1;
        pipe.consumer_release();
    }
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> mutex(1);
__device__ cuda::latch<cuda::thread_scope_device> all_added(16);
__device__ int total;

KERNEL(semaphore_and_latch)
{
    if (T % 32 == 0) {
        mutex.acquire();
        total += 1;
        mutex.release();
        all_added.count_down();
    }
    all_added.wait();
    out[I] = data[I] + total / 16;
}
