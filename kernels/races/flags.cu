// Release and acquire through flags, and the scopes of fences and atomics.
#include "litmus.cuh"

#include <cuda/atomic>

using cuda::memory_order_acquire;
using cuda::memory_order_relaxed;
using cuda::memory_order_release;
typedef cuda::atomic_ref<int, cuda::thread_scope_device> DeviceFlag;
typedef cuda::atomic_ref<int, cuda::thread_scope_block> BlockFlag;

__device__ inline void publish(int *flag, int value = 1)
{
    __threadfence();
    atomicExch(flag, value);
}

__device__ inline void acquire(int *flag, int value = 1)
{
    await(flag, value);
    __threadfence();
}

// fault: the earlier thread needs a __threadfence() between its access and its signal
LITMUS(fence_before_flag)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        RACY ? keep_order() : __threadfence();
        atomicExch(flags, 1);
    } else if (is_thread(1, 0)) {
        acquire(flags);
        SEE(data[0], 7);
    }
}

// warning: put a __threadfence() after the read of the flag
LITMUS(fence_after_flag)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        publish(flags);
    } else if (is_thread(1, 0)) {
        await(flags);
        RACY ? keep_order() : __threadfence();
        SEE(data[0], 7);
    }
}

// The reader has the old value in its cache.
// fault: a stale line of the L1 cache
LITMUS(stale_line)
{
    if (is_thread(0, 0)) {
        acquire(flags + 1);
        data[0] = 7;
        publish(flags);
    } else if (is_thread(1, 0)) {
        int before = data[0];
        publish(flags + 1);
        await(flags);
        RACY ? keep_order() : __threadfence();
        SEE(data[0] - before, 7);
    }
}

// harmless: GPUs keep volatile accesses in that order
LITMUS(volatile_after_flag)
{
    if (is_thread(0, 0)) {
        *(volatile int *)data = 7;
        publish(flags);
    } else if (is_thread(1, 0)) {
        await(flags);
        RACY ? keep_order() : __threadfence();
        SEE(*(volatile int *)data, 7);
    }
}

// fault: race in global memory
LITMUS(write_after_fence)
{
    if (is_thread(0, 0)) {
        if (!RACY)
            data[0] = 7;
        __threadfence();
        if (RACY)
            data[0] = 7;
        atomicExch(flags, 1);
    } else if (is_thread(1, 0)) {
        acquire(flags);
        SEE(data[0], 7);
    }
}

// fault: conflicts with an earlier read
LITMUS(read_after_release)
{
    if (is_thread(0, 0)) {
        int before = data[0];
        publish(flags);
        SEE(RACY ? data[0] : before, before);
    } else if (is_thread(1, 0)) {
        acquire(flags);
        data[0] = 7;
    }
}

// fault: leaves out other blocks: use __threadfence()
LITMUS(block_fence_releases)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        RACY ? __threadfence_block() : __threadfence();
        atomicExch(flags, 1);
    } else if (is_thread(1, 0)) {
        acquire(flags);
        SEE(data[0], 7);
    }
}

// warning: put a __threadfence() after the read of the flag
LITMUS(block_fence_acquires)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        publish(flags);
    } else if (is_thread(1, 0)) {
        await(flags);
        RACY ? __threadfence_block() : __threadfence();
        SEE(data[0], 7);
    }
}

// fault: are atomic only within a block
LITMUS(block_atomic)
{
    atomicAdd_block(data + (RACY ? 0 : BLOCK), 1);
    __syncthreads();
    SEE(atomicAdd_block(data + (RACY ? 0 : BLOCK), 0), 128);
}

// fault: are atomic only within a block
LITMUS(block_flag)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        BlockFlag(*flags).store(1, memory_order_release);
    } else if (RACY ? is_thread(1, 0) : is_thread(0, 32)) {
        while (!DeviceFlag(*flags).load(memory_order_acquire))
            ;
        SEE(data[0], 7);
    }
}

// fault: race in global memory
LITMUS(release_store)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        DeviceFlag(*flags).store(1, RACY ? memory_order_relaxed : memory_order_release);
    } else if (is_thread(1, 0)) {
        while (!DeviceFlag(*flags).load(memory_order_acquire))
            ;
        SEE(data[0], 7);
    }
}

// warning: released, but not acquired
LITMUS(acquire_load)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        DeviceFlag(*flags).store(1, memory_order_release);
    } else if (is_thread(1, 0)) {
        while (!DeviceFlag(*flags).load(RACY ? memory_order_relaxed : memory_order_acquire))
            ;
        SEE(data[0], 7);
    }
}

// fault: it is not the one that the earlier thread sets
LITMUS(wrong_flag)
{
    if (BLOCK == 0 && LANE == 0) {
        data[WARP] = 7;
        publish(flags + WARP);
    } else if (is_thread(1, 0)) {
        acquire(flags + RACY);
        SEE(data[0], 7);
    }
}

// The reader acquires from the store that it has read. An atomic passes the release on, and another
// thread's store does not.
// fault: race in global memory
LITMUS(release_sequence)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        publish(flags);
    } else if (is_thread(0, 32)) {
        await(flags);
        if (RACY)
            DeviceFlag(*flags).store(2, memory_order_relaxed);
        else
            atomicAdd(flags, 1);
    } else if (is_thread(1, 0)) {
        acquire(flags + 1);
        acquire(flags, 2);
        SEE(data[0], 7);
    }
    if (is_thread(0, 32))
        atomicExch(flags + 1, 1);
}

// A fence of the block, and then another thread's of the grid.
// fault: race in global memory
LITMUS(chain_of_scopes)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        __threadfence_block();
        atomicExch(flags, 1);
    } else if (is_thread(0, 32)) {
        await(flags);
        RACY ? __threadfence_block() : __threadfence();
        atomicExch(flags + 1, 1);
    } else if (is_thread(1, 0)) {
        acquire(flags + 1);
        SEE(data[0], 7);
    }
}

// fault: a __syncthreads() must come first
LITMUS(one_releases_for_all)
{
    if (BLOCK == 0) {
        data[THREAD] = 7;
        RACY ? __syncwarp() : __syncthreads();
        if (THREAD == 0)
            publish(flags);
    } else {
        acquire(flags);
        SEE(data[THREAD], 7);
    }
}

// fault: race in global memory
LITMUS(one_acquires_for_all)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        publish(flags);
    } else if (BLOCK == 1) {
        if (THREAD == 0)
            acquire(flags);
        RACY ? __syncwarp() : __syncthreads();
        SEE(data[0], 7);
    }
}

// fault: race in global memory
LITMUS(last_block)
{
    __shared__ bool is_last;
    data[BLOCK * 128 + THREAD] = 7;
    RACY ? keep_order() : __threadfence();
    __syncthreads();
    if (THREAD == 0)
        is_last = atomicAdd(flags, 1) == 1;
    __syncthreads();
    if (is_last) {
        __threadfence();
        SEE(data[THREAD] + data[128 + THREAD], 14);
    }
}

// fault: put a __threadfence_block() before the flag is set
LITMUS(flag_in_shared_memory)
{
    __shared__ int value, flag;
    if (THREAD == 0)
        flag = 0;
    __syncthreads();
    if (THREAD == 0) {
        value = data[0] + 7;
        RACY ? keep_order() : __threadfence_block();
        *(volatile int *)&flag = 1;
    } else if (THREAD == 32) {
        await(&flag);
        __threadfence_block();
        SEE(value, 7);
    }
}

// warning: a flag or lock is set by a plain store
LITMUS(plain_flag)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        __threadfence();
        if (RACY)
            *flags = 1;
        else
            *(volatile int *)flags = 1;
    } else if (is_thread(1, 0)) {
        acquire(flags);
        SEE(data[0], 7);
    }
}

// fault: conflicts with an earlier
LITMUS(counter_cleared_late)
{
    __shared__ int counter;
    if (THREAD == 0)
        counter = 0;
    RACY ? __syncwarp() : __syncthreads();
    atomicAdd(&counter, 1);
    __syncthreads();
    SEE(counter, 128);
}

// fault: race in global memory
LITMUS(atomic_beside_volatile_store)
{
    if (THREAD == 0 && (BLOCK == 0 || !RACY))
        atomicExch(data, 1 + BLOCK);
    else if (THREAD == 0)
        *(volatile int *)data = 2;
    SEE(0, 0);
}

// The holder of the last ticket comes after all the others.
// fault: conflicts with an earlier atomic
LITMUS(counter_reset)
{
    if (LANE == 0 && (RACY && is_thread(1, 96) || atomicAdd(flags, 1) == 7))
        *flags = 0;
    SEE(0, 0);
}

// fault: race in global memory
LITMUS(flag_read_once)
{
    if (is_thread(0, 0)) {
        data[0] = 7;
        __threadfence();
        *(volatile int *)flags = 1;
        SEE(0, 0);
    } else if (is_thread(1, 0)) {
        int is_set = *(volatile int *)flags;
        if (RACY || is_set) {
            __threadfence();
            SEE(data[0] + is_set, 8);
        }
    }
}

// The count would tell whether the other block has been there, if anything tested it.
// fault: race in global memory
LITMUS(count_not_tested)
{
    if (THREAD == 0) {
        data[BLOCK] = 7;
        __threadfence();
        atomicAdd(flags, 1);
        if (BLOCK == 1 && !RACY)
            await(flags, 2);
        if (BLOCK == 1)
            await(flags + 1, 0);
        __threadfence();
        SEE(data[0], 7);
    }
}

// A loop that moves on through shared memory is no poll.
// fault: volatile orders nothing
LITMUS(volatile_search)
{
    __shared__ volatile int keys[128];
    keys[THREAD] = 0;
    __syncthreads();
    keys[THREAD] = THREAD;
    RACY ? __syncwarp() : __syncthreads();
    int at = 0;
    while (at < blockDim.x && keys[at] != 100)
        at++;
    SEE(at, 100);
}

// Nor is one that has a barrier in each round.
// fault: volatile orders nothing
LITMUS(volatile_loop_condition)
{
    __shared__ volatile int goes_on;
    int round = 0;
    do {
        if (!RACY)
            __syncthreads();
        if (THREAD == 0)
            goes_on = round + 1;
        __syncthreads();
    } while (++round < data[0] + 3 && goes_on);
    SEE(0, 0);
}

// harmless: without a fence on each side
LITMUS(block_atomic_after_flag)
{
    if (is_thread(0, 0)) {
        atomicExch_block(data, 7);
        publish(flags);
    } else if (is_thread(1, 0)) {
        await(flags);
        RACY ? keep_order() : __threadfence();
        SEE(atomicExch_block(data, 8), 7);
    }
}
