// Kernels whose results are wrong in known ways, for the tests of what explains them.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#define KERNEL(name) extern "C" __global__ void name(const float *x, float *y, int n)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(twice)
{
    if (THREAD < n)
        y[THREAD] = 2 * x[THREAD];
}

// Adds 1 to element n.
KERNEL(spoil)
{
    if (THREAD == n)
        y[n] += 1;
}

KERNEL(total)
{
    atomicAdd(y, x[THREAD]);
}

// Of each 32 values, with no maximum subtracted.
KERNEL(softmax)
{
    float power = __expf(x[THREAD]);
    float sum = power;
    for (int step = 16; step; step /= 2)
        sum += __shfl_xor_sync(~0U, sum, step);
    y[THREAD] = power / sum;
}

// The sum of the roots of each block's values, by way of halves in shared memory.
KERNEL(roots)
{
    __shared__ half parts[128];
    parts[threadIdx.x] = sqrtf(x[THREAD]);
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < blockDim.x; k++)
        sum += (float)parts[k];
    y[THREAD] = sum;
}

// The first NaN is thrown away, so it is not the one that reaches y.
KERNEL(decoy)
{
    float root = fmaxf(sqrtf(-x[THREAD]), 0);
    y[THREAD] = root / (x[THREAD] - n);
}

KERNEL(staged)
{
    __shared__ float4 stage[128];
    __pipeline_memcpy_async(&stage[threadIdx.x], (const float4 *)x + THREAD, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    ((float4 *)y)[THREAD] = stage[blockDim.x - 1 - threadIdx.x];
}

// The square of a 16 x 16 matrix, for one warp.
KERNEL(square)
{
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half tile[256];
    for (int k = threadIdx.x; k < 256; k += 32)
        tile[k] = x[k];
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0);
    load_matrix_sync(a, tile, 16);
    load_matrix_sync(b, tile, 16);
    mma_sync(c, a, b, c);
    store_matrix_sync(y, c, 16, mem_row_major);
}

KERNEL(running_sum)
{
    for (int k = 0; k != n; k++)
        ((volatile float *)y)[THREAD] += x[k % 8];
}
