// Races whose grade depends on the values, on what a read is for, or on the cache that it uses.
#include "litmus.cuh"

// harmless: the value is the same in either order
LITMUS(same_value)
{
    if (RACY || is_thread(0, 0))
        data[0] = 7;
    SEE(0, 0);
}

// harmless: the value is the same in either order
LITMUS(read_of_agreed_value)
{
    int *slot = data + (RACY ? 0 : BLOCK * 128 + THREAD);
    *slot = 7;
    keep_order();
    SEE(*slot, 7);
}

// Each stores what the one before it left, but not what the first stored.
// fault: race in shared memory
LITMUS(same_value_after_another)
{
    __shared__ int value;
    if (THREAD == 0) {
        value = 6;
        keep_order();
        value = 7;
    }
    RACY ? keep_order() : __syncthreads();
    if (THREAD == 32)
        value = 7;
    __syncthreads();
    SEE(value, 7);
}

// All lanes read 0 and store 1.
// fault: race in global memory
LITMUS(lost_update)
{
    if (WARP == 0 && RACY)
        data[BLOCK] += 1;
    else if (WARP == 0)
        atomicAdd(data + BLOCK, 1);
    __syncthreads();
    SEE(data[BLOCK], 32);
}

// warning: with these inputs the store happens to change nothing
LITMUS(equal_by_chance)
{
    int candidate = data[1 + BLOCK];
    if (THREAD == 0 && RACY)
        data[0] = max(data[0], candidate);
    else if (THREAD == 0)
        atomicMax(data, candidate);
    SEE(0, 0);
}

// harmless: the read only guards an atomic
LITMUS(read_before_cas)
{
    int *sum = data + BLOCK;
    for (int found = RACY ? *sum : 0, guess = -1; found != guess;) {
        guess = found;
        found = atomicCAS(sum, guess, guess + 2);
    }
    __syncthreads();
    SEE(atomicAdd(sum, 0), 256);
}

// harmless: the read only guards an atomic
LITMUS(read_before_max)
{
    if (!RACY || data[BLOCK] < THREAD)
        atomicMax(data + BLOCK, THREAD);
    __syncthreads();
    SEE(atomicAdd(data + BLOCK, 0), 127);
}

// fault: conflicts with an earlier
LITMUS(read_of_unfinished_max)
{
    atomicMax(data + BLOCK, THREAD);
    RACY ? keep_order() : __syncthreads();
    SEE(data[BLOCK], 127);
}

// fault: conflicts with an earlier
LITMUS(test_before_add)
{
    if (RACY ? data[BLOCK] < 50 : THREAD < 50)
        atomicAdd(data + BLOCK, 1);
    SEE(0, 0);
}

// fault: may give a stale value of whatever the launch writes
LITMUS(read_only_load_after_write)
{
    int *own = data + BLOCK * 128;
    own[THREAD] = 7;
    __syncthreads();
    SEE(RACY ? __ldg(own + (THREAD ^ 32)) : own[THREAD ^ 32], 7);
}

// warning: write to memory that is loaded as read-only
LITMUS(write_after_read_only_load)
{
    int *own = data + BLOCK * 128;
    SEE(RACY ? __ldg(own + (THREAD ^ 32)) : own[THREAD ^ 32], 0);
    __syncthreads();
    own[THREAD] = 7;
}

// harmless: the thread overwrites what it read by ld.global.nc
LITMUS(read_only_load_in_place)
{
    int *own = data + BLOCK * 128 + THREAD;
    *own = 7 + (RACY ? __ldg(own) : *own);
    SEE(0, 0);
}

// The test decides about a store, and not about the atomic.
// fault: race in global memory
LITMUS(test_beside_max)
{
    if (data[BLOCK] == 0)
        SEE(0, 0);
    RACY ? keep_order() : __syncthreads();
    atomicMax(data + BLOCK, THREAD);
}

// harmless: the read only guards an atomic
LITMUS(relaxation)
{
    atomicMin(data + 1 + THREAD % 8, data[RACY ? 1 + THREAD / 16 : 0] - 1);
    SEE(0, 0);
}

// fault: race in global memory
LITMUS(free_before_barrier)
{
    __shared__ int *block;
    if (THREAD == 127)
        block = (int *)malloc(512);
    __syncthreads();
    if (THREAD == 0)
        block[0] = 1;
    RACY ? keep_order() : __syncthreads();
    if (THREAD == 64)
        free(block);
    SEE(0, 0);
}

// Memory that nothing has written may well hold zeros already.
// fault: race in shared memory
LITMUS(first_store_of_zero)
{
    __shared__ int tile[128];
    tile[THREAD] = 0;
    RACY ? keep_order() : __syncthreads();
    if (WARP == 3)
        SEE(tile[LANE], 0);
    __syncthreads();
    tile[THREAD] = THREAD;
}

// harmless: the read only decides whether to store the same value again
LITMUS(marking)
{
    int *level = data + (RACY ? THREAD % 50 : BLOCK * 128 + THREAD);
    if (*level == 0) {
        *level = 2;
        if (RACY)
            flags[0] = 1;
    }
    SEE(0, 0);
}

// Here it matters who passes the test.
// fault: race in global memory
LITMUS(marking_with_own_value)
{
    if (is_thread(1, 32) || is_thread(0, 0)) {
        if (RACY && *data == 0)
            *data = 1 + BLOCK;
        else if (!RACY)
            atomicCAS(data, 0, 1 + BLOCK);
    }
    SEE(0, 0);
}

// fault: race in global memory
LITMUS(marking_as_claim)
{
    int *claim = data + THREAD;
    if (RACY ? *claim == 0 : atomicExch(claim, 1) == 0) {
        if (RACY)
            *claim = 1;
        out[BLOCK * 128 + THREAD] = 1;
    }
}
