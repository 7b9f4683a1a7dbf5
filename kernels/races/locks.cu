// Locks made of atomicCAS and atomicExch. Some faults show in only one order of the holders, so
// here block 0 always comes first.
#include "litmus.cuh"

enum Fence { NO_FENCE, BLOCK_FENCE, GRID_FENCE };

__device__ inline void fence(Fence kind)
{
    kind == GRID_FENCE ? __threadfence() : kind == BLOCK_FENCE ? __threadfence_block() : keep_order();
}

__device__ inline void lock(int *word, Fence kind = GRID_FENCE)
{
    while (atomicCAS(word, 0, 1) != 0)
        ;
    fence(kind);
}

__device__ inline void unlock(int *word, Fence kind = GRID_FENCE)
{
    fence(kind);
    atomicExch(word, 0);
}

// One thread of each block writes under the lock, with these fences.
__device__ inline void take_turns(LITMUS_PARAMS, Fence first_in, Fence first_out, Fence second_in,
                                  Fence second_out)
{
    if (is_thread(0, 0)) {
        lock(flags, first_in);
        data[0] = 1;
        unlock(flags, first_out);
    } else if (is_thread(1, 0)) {
        lock(flags, second_in);
        data[0] = 2;
        unlock(flags, second_out);
    }
    SEE(0, 0);
}

// fault: __threadfence()
LITMUS(first_does_not_release)
{
    take_turns(out, data, flags, GRID_FENCE, RACY ? NO_FENCE : GRID_FENCE, GRID_FENCE, GRID_FENCE);
}

// fault: put a __threadfence() before it unlocks
LITMUS(second_does_not_release)
{
    take_turns(out, data, flags, GRID_FENCE, GRID_FENCE, GRID_FENCE, RACY ? BLOCK_FENCE : GRID_FENCE);
}

// warning: put a __threadfence() after its compare-and-swap
LITMUS(first_does_not_acquire)
{
    take_turns(out, data, flags, RACY ? BLOCK_FENCE : GRID_FENCE, GRID_FENCE, GRID_FENCE, GRID_FENCE);
}

// warning: put a __threadfence() after
LITMUS(second_does_not_acquire)
{
    take_turns(out, data, flags, GRID_FENCE, GRID_FENCE, RACY ? NO_FENCE : GRID_FENCE, GRID_FENCE);
}

// fault: race in global memory
LITMUS(wrong_lock)
{
    if (THREAD == 0) {
        int *word = flags + (RACY ? BLOCK : 0);
        lock(word);
        data[0] += 1;
        unlock(word);
    }
    SEE(0, 0);
}

// fault: race in global memory
LITMUS(write_without_lock)
{
    if (THREAD == 0) {
        if (!RACY || BLOCK == 0)
            lock(flags);
        data[0] = 1 + BLOCK;
        if (!RACY || BLOCK == 0)
            unlock(flags);
    }
    SEE(0, 0);
}

// fault: race in global memory
LITMUS(write_after_unlock)
{
    if (THREAD == 0) {
        lock(flags);
        int count = data[0];
        if (!RACY)
            data[0] = count + 1;
        unlock(flags);
        if (RACY)
            data[0] = count + 1;
    }
    SEE(0, 0);
}

// fault: are atomic only within a block
LITMUS(lock_of_block_scope)
{
    int own = RACY ? 0 : BLOCK;
    if (LANE == 0) {
        while (atomicCAS_block(flags + own, 0, 1) != 0)
            ;
        __threadfence_block();
        data[own] += 1;
        __threadfence_block();
        atomicExch_block(flags + own, 0);
    }
    __syncthreads();
    SEE(data[own], 4);
}

// fault: race in shared memory
LITMUS(lock_among_lanes)
{
    __shared__ int word, count;
    if (THREAD == 0)
        word = count = 0;
    __syncthreads();
    lock(&word, BLOCK_FENCE);
    count += 1;
    unlock(&word, RACY ? NO_FENCE : BLOCK_FENCE);
    __syncthreads();
    SEE(count, 128);
}
