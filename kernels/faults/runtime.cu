// Planted faults in the use of the device heap, assertions and the stack.
#include <assert.h>
#include <stdlib.h>

// Keeps the compiler from seeing through a pointer's life.
__device__ int *volatile block;

__device__ __noinline__ int descend(volatile int *parent, int depth)
{
    volatile int frame[16];
    frame[depth % 16] = *parent;
    return depth == 0 ? 0 : descend(frame + depth % 16, depth - 1) + 1;
}

extern "C" {

__global__ void heap_overflow(int n)
{
    block = static_cast<int *>(malloc(n * sizeof(int)));
    block[n] = 1; // fault
    free(block);
}

__global__ void use_after_free(int *y)
{
    block = static_cast<int *>(malloc(64));
    block[0] = 7;
    free(block);
    *y = block[0]; // fault
}

__global__ void double_free()
{
    block = static_cast<int *>(malloc(64));
    free(block);
    free(block); // fault
}

__global__ void failed_assert(const int *x)
{
    assert(x[threadIdx.x] < 31); // fault
}

__global__ void reached_trap(const int *x)
{
    if (x[threadIdx.x] == 5)
        __trap(); // fault
}

__global__ void deep_recursion(int *y, int depth)
{
    *y = descend(y, depth); // fault
}
}
