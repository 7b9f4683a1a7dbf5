// Correct kernels that reach memory in unusual ways, none of which --check may object to.
// make-ptx: %.ptx nvcc -arch=sm_80 -lineinfo
#include <cooperative_groups.h>
#include <stdlib.h>

namespace cg = cooperative_groups;

struct Table {
    int values[4];
};

__constant__ int in_constant[4] = {1, 2, 3, 4};
__device__ int in_global[4] = {10, 20, 30, 40};
__device__ int only_pointed_at[4] = {100, 200, 300, 400};
__device__ int *pointer = only_pointed_at;

__device__ __noinline__ int fetch(const int *from, int i)
{
    return from[i];
}

extern "C" {

// One instruction reads every space, up to the last element.
__global__ void every_space(const __grid_constant__ Table table, const int *x, int *y)
{
    __shared__ int fixed[4];
    extern __shared__ int dynamic[];
    int t = threadIdx.x;
    int local[4] = {t, t, t, t};
    fixed[t] = 1000;
    dynamic[t] = 2000;
    __syncthreads();
    y[t] = fetch(in_constant, t) + fetch(in_global, t) + fetch(pointer, t) + fetch(x, t) +
           fetch(table.values, t) + fetch(local, t) + fetch(fixed, t) + fetch(dynamic, t);
}

// One pointer alternates between two shared arrays.
__global__ void double_buffer(int *y, int rounds)
{
    __shared__ int even[32], odd[32];
    int *from = even, *to = odd;
    from[threadIdx.x] = threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        __syncthreads();
        to[threadIdx.x] = from[31 - threadIdx.x] + 1;
        int *swap = from;
        from = to;
        to = swap;
    }
    y[threadIdx.x] = from[threadIdx.x];
}

// Blocks of every small size outlive their launch, and are used to the last byte.
__global__ void allocate(char **blocks)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    free(malloc(i));
    blocks[i] = static_cast<char *>(malloc(i + 1));
    for (int k = 0; k <= i; k++)
        blocks[i][k] = 1;
}

__global__ void release(char **blocks, int *y)
{
    int i = gridDim.x * blockDim.x - 1 - (blockIdx.x * blockDim.x + threadIdx.x);
    for (int k = 0; k <= i; k++)
        y[i] += blocks[i][k];
    free(blocks[i]);
    free(nullptr);
}

// The barrier of a grid lies in memory of the driver's.
__global__ void grid_barrier(int *x, int *y)
{
    cg::grid_group grid = cg::this_grid();
    x[grid.thread_rank()] = grid.thread_rank();
    grid.sync();
    y[grid.thread_rank()] = x[grid.size() - 1 - grid.thread_rank()];
}

// A tile of several warps works in shared memory that the driver reserves.
__global__ void wide_tile(int *y)
{
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    y[threadIdx.x] = tile.shfl(threadIdx.x, 63);
}

// Takes nearly all the registers that a block of 1024 threads can have.
__global__ void many_registers(const volatile int *x, int *y)
{
    int values[48];
#pragma unroll
    for (int k = 0; k < 48; k++)
        values[k] = x[k];
    __syncthreads();
    int sum = 0;
#pragma unroll
    for (int k = 0; k < 48; k++)
        sum += values[k] * x[47 - k];
    y[threadIdx.x] = sum;
}
}
