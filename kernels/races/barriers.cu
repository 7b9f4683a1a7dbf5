// Barriers, __syncwarp() and mbarriers.
#include "litmus.cuh"

// fault: no __syncthreads() lies between the two
LITMUS(read_after_write)
{
    __shared__ int tile[128];
    tile[THREAD] = THREAD + 1;
    RACY ? keep_order() : __syncthreads();
    SEE(tile[THREAD ^ 32], (THREAD ^ 32) + 1);
}

// fault: conflicts with an earlier read
LITMUS(write_after_read)
{
    __shared__ int tile[128];
    tile[THREAD] = THREAD + 1;
    __syncthreads();
    if (WARP == 0)
        SEE(tile[THREAD + 32], THREAD + 33);
    RACY ? keep_order() : __syncthreads();
    tile[THREAD] = 0;
}

// fault: race in shared memory
LITMUS(write_after_write)
{
    __shared__ int winner;
    if (THREAD == 0)
        winner = 1;
    RACY ? keep_order() : __syncthreads();
    if (THREAD == 32)
        winner = 2;
    __syncthreads();
    SEE(winner, 2);
}

// fault: no __syncthreads() lies between the two
LITMUS(tree_reduction)
{
    __shared__ int sums[128];
    sums[THREAD] = THREAD;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (THREAD < half)
            sums[THREAD] += sums[THREAD + half];
        RACY ? __syncwarp() : __syncthreads();
    }
    if (THREAD == 0)
        SEE(sums[0], 127 * 64);
}

// fault: race in global memory
LITMUS(global_exchange)
{
    int *own = data + BLOCK * 128;
    own[THREAD] = THREAD + 1;
    RACY ? __threadfence() : __syncthreads();
    SEE(own[THREAD ^ 64], (THREAD ^ 64) + 1);
}

// fault: nothing orders the two blocks
LITMUS(barrier_between_blocks)
{
    data[BLOCK * 128 + THREAD] = 7;
    __syncthreads();
    SEE(data[(BLOCK ^ RACY) * 128 + (THREAD ^ 64)], 7);
}

// All warps read, and the barrier leaves out one that is neither the first nor the last to.
// fault: conflicts with an earlier read by block (0,0,0) thread (64,0,0)
LITMUS(every_reader)
{
    __shared__ int value;
    if (THREAD == 0)
        value = 7;
    __syncthreads();
    SEE(value, 7);
    if (!RACY || WARP != 2)
        asm volatile("bar.sync 1, %0;" ::"n"(RACY ? 96 : 128) : "memory");
    if (THREAD == 127)
        value = 8;
}

// fault: at bytes[1]
LITMUS(neighbouring_bytes)
{
    __shared__ char bytes[4];
    if (LANE == 0)
        bytes[WARP] = 7;
    keep_order();
    if (LANE == 0)
        SEE(((volatile char *)bytes)[RACY && WARP == 3 ? 1 : WARP], 7);
}

// fault: race in shared memory
LITMUS(one_store_of_many_lanes)
{
    __shared__ int last[128];
    last[RACY ? THREAD / 2 : THREAD] = THREAD + 1;
    __syncthreads();
    SEE(last[5], 6);
}

// fault: nor a barrier at which the earlier thread arrives
LITMUS(barrier_with_count)
{
    __shared__ int tile[128];
    tile[THREAD] = THREAD + 1;
    asm volatile("bar.sync %0, 64;" ::"r"(1 + THREAD / 64) : "memory");
    int other = THREAD ^ (RACY ? 64 : 32);
    SEE(tile[other], other + 1);
}

// fault: nor a barrier at which the earlier thread arrives
LITMUS(write_after_arrival)
{
    __shared__ int tile[32];
    if (WARP == 0) {
        if (!RACY)
            tile[LANE] = 7;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
        if (RACY)
            tile[LANE] = 7;
    } else if (WARP == 1) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        SEE(tile[LANE], 7);
    }
}

// fault: nor a barrier at which the earlier thread arrives
LITMUS(arrival_does_not_wait)
{
    __shared__ int tile[32];
    if (WARP == 0) {
        tile[LANE] = 7;
        asm volatile("bar.sync 1, 64;" ::: "memory");
    } else if (WARP == 1) {
        if (RACY)
            asm volatile("bar.arrive 1, 64;" ::: "memory");
        else
            asm volatile("bar.sync 1, 64;" ::: "memory");
        SEE(tile[LANE], 7);
    }
}

// fault: race in shared memory
LITMUS(chain_of_barriers)
{
    __shared__ int value;
    if (THREAD == 0)
        value = data[0] + 7;
    if (WARP == 0 || (WARP == 1 && !RACY))
        asm volatile("bar.sync 1, %0;" ::"n"(RACY ? 32 : 64) : "memory");
    if (WARP == 1 || WARP == 2)
        asm volatile("bar.sync 2, 64;" ::: "memory");
    if (WARP == 2)
        SEE(value, 7);
}

// A barrier of the whole block waits for a thread to exit. One with a count does not.
// fault: race in global memory
LITMUS(exited_writer)
{
    if (WARP == 0) {
        data[BLOCK * 32 + LANE] = 7;
        return;
    }
    if (RACY)
        asm volatile("bar.sync 1, 96;" ::: "memory");
    else
        __syncthreads();
    SEE(data[BLOCK * 32 + LANE], 7);
}

// fault: no __syncwarp() or __syncthreads() lies between the two
LITMUS(lanes_exchange)
{
    __shared__ int tile[128];
    tile[THREAD] = THREAD + 1;
    RACY ? keep_order() : __syncwarp();
    SEE(tile[THREAD ^ 1], (THREAD ^ 1) + 1);
}

// fault: no __syncwarp() or __syncthreads() lies between the two
LITMUS(syncwarp_with_mask)
{
    __shared__ int tile[128];
    tile[THREAD] = THREAD + 1;
    __syncwarp(0xFFFFU << (THREAD & 16));
    int other = THREAD ^ (RACY ? 16 : 8);
    SEE(tile[other], other + 1);
}

// warning: which does not order memory: add a __syncwarp()
LITMUS(vote_orders_nothing)
{
    __shared__ int tile[128];
    tile[THREAD] = THREAD + 1;
    int voters = __popc(__ballot_sync(~0U, THREAD >= data[0]));
    RACY ? keep_order() : __syncwarp();
    SEE(tile[THREAD ^ 1] + voters, (THREAD ^ 1) + 33);
}

// warning: volatile does not keep the lanes of a warp in step
LITMUS(volatile_in_warp)
{
    __shared__ volatile int tile[128];
    tile[THREAD] = THREAD + 1;
    RACY ? keep_order() : __syncwarp();
    SEE(tile[THREAD ^ 1], (THREAD ^ 1) + 1);
}

// fault: volatile orders nothing
LITMUS(volatile_between_warps)
{
    __shared__ volatile int tile[128];
    tile[THREAD] = THREAD + 1;
    RACY ? __syncwarp() : __syncthreads();
    SEE(tile[THREAD ^ 32], (THREAD ^ 32) + 1);
}

// fault: the earlier thread must arrive after its access
LITMUS(mbarrier_phase)
{
    __shared__ Mbarrier full;
    __shared__ int tile[32];
    mbarrier_init(&full, 32);
    __syncthreads();
    if (WARP == 0) {
        if (!RACY)
            tile[LANE] = 7;
        mbarrier_arrive(&full);
        if (RACY)
            tile[LANE] = 7;
    } else {
        mbarrier_wait(&full, 0);
        SEE(tile[LANE], 7);
    }
}

// fault: the later one wait for that phase
LITMUS(wrong_mbarrier)
{
    __shared__ Mbarrier full[2];
    __shared__ int tile[64];
    mbarrier_init(&full[0], 32);
    mbarrier_init(&full[1], 32);
    __syncthreads();
    if (WARP < 2) {
        tile[THREAD] = 7;
        mbarrier_arrive(&full[WARP]);
    } else {
        mbarrier_wait(&full[RACY], 0);
        SEE(tile[LANE], 7);
    }
}

// fault: conflicts with an earlier
LITMUS(refill_before_release)
{
    __shared__ Mbarrier full, empty;
    __shared__ int tile[32];
    mbarrier_init(&full, 32);
    mbarrier_init(&empty, 32);
    __syncthreads();
    int sum = 0;
    for (int round = 0; round < 3 && WARP < 2; round++) {
        if (WARP == 0) {
            mbarrier_wait(&empty, round % 2 ^ 1);
            tile[LANE] = round + 1;
            mbarrier_arrive(&full);
        } else {
            mbarrier_wait(&full, round % 2);
            if (RACY)
                mbarrier_arrive(&empty);
            sum += tile[LANE];
            if (!RACY)
                mbarrier_arrive(&empty);
        }
    }
    SEE(sum, WARP == 1 ? 6 : 0);
}

// warning: that releases only its own accesses
LITMUS(one_lane_arrives)
{
    __shared__ Mbarrier full;
    __shared__ int tile[32];
    mbarrier_init(&full, 1);
    __syncthreads();
    if (WARP == 0) {
        tile[LANE] = 7;
        RACY ? keep_order() : __syncwarp();
        if (LANE == 0)
            mbarrier_arrive(&full);
    } else {
        mbarrier_wait(&full, 0);
        SEE(tile[LANE], 7);
    }
}

// warning: a shuffle or a vote does not pass that on
LITMUS(one_lane_waits)
{
    __shared__ Mbarrier full;
    __shared__ int tile[32];
    mbarrier_init(&full, 32);
    __syncthreads();
    if (WARP == 0) {
        tile[LANE] = 7;
        mbarrier_arrive(&full);
    } else {
        if (LANE == 0)
            mbarrier_wait(&full, 0);
        int index = __shfl_xor_sync(~0U, LANE, 1);
        RACY ? keep_order() : __syncwarp();
        SEE(tile[index], 7);
    }
}

// fault: race in shared memory
LITMUS(relaxed_arrive)
{
    __shared__ Mbarrier full;
    __shared__ int tile[32];
    mbarrier_init(&full, 32);
    __syncthreads();
    if (WARP == 0) {
        tile[LANE] = 7;
        RACY ? keep_order() : __threadfence_block();
        asm volatile("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" ::"r"(shared_address(&full))
                     : "memory");
    } else {
        mbarrier_wait(&full, 0);
        SEE(tile[LANE], 7);
    }
}

// fault: mbarrier.init
LITMUS(mbarrier_before_init)
{
    __shared__ Mbarrier done;
    mbarrier_init(&done, 1);
    RACY ? keep_order() : __syncthreads();
    if (THREAD == 32)
        mbarrier_arrive(&done);
    SEE(0, 0);
}
