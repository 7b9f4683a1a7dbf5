// make-ptx: %.ptx nvcc -arch=sm_75
// Kernels that each lean on one limit or error of the driver, for the tests of the GPU back end.
#include <cassert>
#include <cstdio>

extern "C" {

__global__ void empty() {}

__global__ void print_lines()
{
    printf("line %d\n", blockIdx.x * blockDim.x + threadIdx.x);
}

// Never frees what it takes.
__global__ void take_heap(size_t bytes, int *got)
{
    *got = malloc(bytes) != nullptr;
}

__device__ __noinline__ int descend(int depth)
{
    volatile int frame[16];
    frame[depth % 16] = 1;
    return depth ? descend(depth - 1) + frame[depth % 16] : 0;
}

__global__ void recurse(int depth, int *reached)
{
    *reached = descend(depth);
}

// 40 KiB of static shared memory, beside `words` of dynamic.
__global__ void fill_shared(int words, int *last)
{
    __shared__ volatile int fixed[10240];
    extern __shared__ volatile int dynamic[];
    fixed[10239] = 1;
    dynamic[words - 1] = words;
    *last = fixed[10239] + dynamic[words - 1];
}

// Holds 100 values at once.
__global__ void many_registers(volatile int *x)
{
    int held[100];
    for (int i = 0; i < 100; i++)
        held[i] = x[i];
    for (int i = 0; i < 100; i++)
        x[100 + i] = held[99 - i];
}

__global__ void wait_cycles(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

__global__ void assert_below(int n)
{
    printf("checking\n");
    assert(threadIdx.x < n);
}

__global__ void store(int *at)
{
    *at = 1;
}

__global__ void give_up()
{
    __trap();
}
}
