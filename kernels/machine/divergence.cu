// Lanes of a warp that go different ways, and wait for each other.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

// The odd and the even lanes exchange values from two instructions.
extern "C" __global__ void shuffle_across_branches(int *out)
{
    int t = threadIdx.x, got;
    if (t % 2)
        asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // odd" : "=r"(got) : "r"(10 * t));
    else
        asm volatile("shfl.sync.bfly.b32 %0, %1, 3, 31, -1; // even" : "=r"(got) : "r"(-t));
    out[t] = got;
}

// Each quarter of the warp has its own mask, and its own number of rounds.
extern "C" __global__ void quarters(int *out)
{
    int t = threadIdx.x, quarter = t % 32 / 8, sum = 0;
    unsigned mask = 0xFFu << 8 * quarter;
    for (int round = 0; round <= quarter; round++)
        sum += __reduce_add_sync(mask, t) + __popc(__ballot_sync(mask, t % 2));
    out[t] = sum;
}

extern "C" __global__ void syncwarp_in_branches(int *out)
{
    __shared__ int slots[64];
    int t = threadIdx.x;
    if (t % 32 < 10) {
        slots[t] = t;
        asm volatile("bar.warp.sync -1; // few" ::: "memory");
        out[t] = slots[t ^ 31];
    } else {
        slots[t] = 100 + t;
        asm volatile("bar.warp.sync -1; // many" ::: "memory");
        out[t] = -slots[t ^ 31];
    }
}

// A full mask does not wait for lanes that have exited.
extern "C" __global__ void exited_lanes(int *out)
{
    int t = threadIdx.x;
    out[t] = 0;
    if (t % 32 >= 20)
        return;
    out[t] = __ballot_sync(~0u, 1) + (__all_sync(~0u, 1) << 24);
}

extern "C" __global__ void elect_one(int *out)
{
    int t = threadIdx.x, leader = 0, is_leader = 0;
    if (t % 32 >= 4)
        asm volatile("{ .reg .pred p; elect.sync %0|p, 0xFFFFFFF0; selp.u32 %1, 1, 0, p; }"
                     : "=r"(leader), "=r"(is_leader));
    out[t] = 10 * leader + is_leader;
}

__noinline__ __device__ int count_down(int n)
{
    int steps = 0;
    for (; n > 1; steps++)
        n = n % 2 ? n - 1 : n / 2;
    return steps;
}

// The ISA does not promise that lanes come together again, but code relies on it after a call and
// a loop of uneven lengths.
extern "C" __global__ void reconvergence(int *out)
{
    int t = threadIdx.x, steps = 0;
    if (t % 3)
        steps = count_down(t);
    out[t] = steps < 0 ? 0 : __popc(__activemask());
}

// A token goes from the highest lane to the lowest, so each waits for one that is behind it.
extern "C" __global__ void relay(int *out)
{
    __shared__ volatile int turn;
    int t = threadIdx.x;
    if (t == 0)
        turn = 63;
    __syncthreads();
    while (turn != t)
        __nanosleep(20);
    out[t] = turn;
    turn = t - 1;
}

// A tile wider than a warp goes through the shared memory that the driver reserves.
extern "C" __global__ void wide_tile(int *out)
{
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    out[threadIdx.x] = cg::reduce(tile, (int)threadIdx.x, cg::plus<int>());
}

// A barrier of the whole grid without a cooperative launch: it works while all blocks fit at once.
extern "C" __global__ void all_blocks_wait(int *out, unsigned *arrived, int *slots)
{
    if (threadIdx.x == 0) {
        slots[blockIdx.x] = 3 * blockIdx.x;
        __threadfence();
        atomicAdd(arrived, 1);
        while (*(volatile unsigned *)arrived < gridDim.x)
            ;
        __threadfence();
    }
    __syncthreads();
    if (threadIdx.x == 33)
        out[blockIdx.x] = slots[gridDim.x - 1 - blockIdx.x];
}
