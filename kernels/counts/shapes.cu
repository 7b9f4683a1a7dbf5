// Small kernels, each with one kind of access. scripts/record-counts.py has Nsight Compute count
// them.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#define KERNEL(name) extern "C" __global__ void name(const float *in, float *out, int n)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(tail)
{
    if (THREAD < n)
        out[THREAD] = in[THREAD + 1];
}

KERNEL(two_branches)
{
    if (THREAD % 3)
        out[THREAD] = sinf(in[THREAD]) + in[THREAD + 512];
    else
        out[2 * THREAD + 1024] = in[5 * THREAD];
}

// The lanes leave the loop one after another, and meet again for the store.
KERNEL(uneven_loop)
{
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < THREAD % 7; k++)
        sum += in[k * 256 + THREAD];
    out[THREAD] = sum;
}

KERNEL(early_exit)
{
#pragma unroll 1
    for (int k = 0; k < 8; k++) {
        if (in[k * 256 + THREAD] > 0.7f)
            break;
        out[k * 256 + THREAD] = k;
    }
    out[4096 + THREAD] = 1;
}

KERNEL(structs)
{
    ((float3 *)out)[THREAD] = ((const float3 *)in)[THREAD];
}

KERNEL(narrow)
{
    __shared__ char bytes[128 * 5];
    __shared__ short shorts[128 * 33];
    bytes[threadIdx.x * 5] = ((const char *)in)[THREAD * 3];
    shorts[threadIdx.x * 32] = ((const short *)in)[THREAD + 7];
    __syncthreads();
    ((short *)out)[THREAD] = bytes[(127 - threadIdx.x) * 5] + shorts[(threadIdx.x ^ 5) * 32];
}

KERNEL(wide)
{
    __shared__ float4 quads[256];
    __shared__ double pairs[256];
    quads[threadIdx.x * 2] = ((const float4 *)in)[THREAD];
    pairs[threadIdx.x] = ((const double *)in)[THREAD * 2];
    __syncthreads();
    float4 quad = quads[threadIdx.x / 2 * 2];
    quad.x += pairs[threadIdx.x % 16];
    ((float4 *)out)[THREAD] = quad;
}

KERNEL(tree)
{
    __shared__ float sums[128];
    sums[threadIdx.x] = in[THREAD];
#pragma unroll 1
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        unsigned at = 2 * step * threadIdx.x;
        if (at < blockDim.x)
            sums[at] += sums[at + step];
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}

KERNEL(histogram)
{
    __shared__ unsigned bins[128];
    bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[(int)(in[THREAD] * 100)], THREAD);
    __syncthreads();
    atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

// Odd lanes reach global memory and even ones shared, through one generic pointer.
KERNEL(generic)
{
    __shared__ float copy[256];
    copy[threadIdx.x * 2] = in[THREAD];
    __syncthreads();
    const float *from = threadIdx.x & n & 1 ? in : copy;
    out[THREAD] = from[threadIdx.x * 2];
}

KERNEL(local_array)
{
    float values[16];
    for (int k = 0; k < 16; k++)
        values[k] = in[k * 256 + THREAD];
    out[THREAD] = values[THREAD * n % 16];
}

KERNEL(shuffles)
{
    float sum = __ldg(&in[THREAD]);
    for (int step = 16; step; step /= 2)
        sum += __shfl_xor_sync(~0U, sum, step);
    if (threadIdx.x % 32 == 0)
        out[THREAD / 32] = sum;
}

KERNEL(async_copy)
{
    __shared__ float4 quads[128];
    __pipeline_memcpy_async(&quads[threadIdx.x], (const float4 *)in + THREAD, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    ((float4 *)out)[THREAD] = quads[127 - threadIdx.x];
}

KERNEL(matrices)
{
    __shared__ uint4 rows[128 * 4];
    rows[threadIdx.x * 4] = ((const uint4 *)in)[THREAD];
    __syncthreads();
    uint4 got;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(got.x), "=r"(got.y), "=r"(got.z), "=r"(got.w)
                 : "r"((unsigned)__cvta_generic_to_shared(&rows[threadIdx.x * 4])));
    ((uint4 *)out)[THREAD] = got;
}

template <typename Layout> __device__ void multiply(const half *from, float *to, int pitch)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, Layout> a;
    fragment<matrix_b, 16, 16, 16, half, Layout> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0);
    load_matrix_sync(a, from, pitch);
    load_matrix_sync(b, from + 16, pitch);
    mma_sync(c, a, b, c);
    store_matrix_sync(to + THREAD / 32 * 256, c, 16, mem_row_major);
}

KERNEL(wmma_global)
{
    multiply<nvcuda::wmma::row_major>((const half *)in, out, 32);
}

KERNEL(wmma_shared)
{
    __shared__ uint4 tile[128];
    tile[threadIdx.x] = ((const uint4 *)in)[THREAD];
    __syncthreads();
    multiply<nvcuda::wmma::col_major>((const half *)tile, out, 64);
}

template <typename Element> __device__ void pass_sums(const float *in, float *out, bool by_rows)
{
    using namespace nvcuda::wmma;
    __shared__ __align__(32) Element tile[4][16 * 32];
    fragment<accumulator, 16, 16, 16, Element> c;
    layout_t layout = by_rows ? mem_row_major : mem_col_major;
    load_matrix_sync(c, (const Element *)in, 16, layout);
    store_matrix_sync(tile[threadIdx.x / 32], c, 32, layout);
    __syncthreads();
    load_matrix_sync(c, tile[3 - threadIdx.x / 32], 32, layout);
    store_matrix_sync((Element *)out + THREAD / 32 * 256, c, 16, layout);
}

KERNEL(wmma_float_rows)
{
    pass_sums<float>(in, out, true);
}

KERNEL(wmma_float_columns)
{
    pass_sums<float>(in, out, false);
}

KERNEL(wmma_half_rows)
{
    pass_sums<half>(in, out, true);
}

KERNEL(wmma_half_columns)
{
    pass_sums<half>(in, out, false);
}
