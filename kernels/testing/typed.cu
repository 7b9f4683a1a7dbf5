// Kernels whose PTX signature tells nothing, for testing what ptxrun learns from the code and from
// the source.
// make-ptx: %.ptx nvcc
// make-ptx: %_sm100.ptx nvcc -arch=sm_100
// make-ptx: %_lineinfo.ptx nvcc -lineinfo
// make-ptx: %_debug.ptx nvcc -G
#include <cuda_fp16.h>

struct Line {
    float slope;
    int count;
};

struct Job {
    int count;
    double weight;
    float *out;
};

struct Reading {
    signed char sensor;
    float level;
    short bias;
};

struct Tagged {
    int is_real;
    union {
        float real;
        int integer;
    };
};

enum Op { Add, Multiply };

__constant__ float table[4];
__constant__ float zero = 0;
__constant__ float unread;
__constant__ float for_another_kernel;
__device__ float *source;
__device__ int balance;

extern "C" __global__ void scale(float *out, const float *in, float factor, int n)
{
    if (threadIdx.x < n)
        out[threadIdx.x] = factor * in[threadIdx.x];
}

extern "C" __global__ void square(float *out, const __half *in)
{
    out[threadIdx.x] = __half2float(in[threadIdx.x]) * __half2float(in[threadIdx.x]);
}

extern "C" __global__ void copy_wide(__half *out, const __half *in)
{
    reinterpret_cast<float4 *>(out)[threadIdx.x] =
        reinterpret_cast<const float4 *>(in)[threadIdx.x];
}

extern "C" __global__ void largest(float *out, const float *in)
{
    atomicMax(reinterpret_cast<int *>(out), __float_as_int(in[threadIdx.x]));
}

extern "C" __global__ void add_pairs(float *out, const int *in)
{
    __shared__ int staged[64];
    staged[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = staged[threadIdx.x] + staged[threadIdx.x ^ 1];
}

extern "C" __global__ void untyped(void *out, const void *in)
{
    static_cast<float *>(out)[threadIdx.x] = 2 * static_cast<const float *>(in)[threadIdx.x];
}

extern "C" __global__ void indirect(float *out, float *const *rows)
{
    out[threadIdx.x] = 2 * rows[1][threadIdx.x];
}

extern "C" __global__ void ramp(float *out, Line line)
{
    if (threadIdx.x < line.count)
        out[threadIdx.x] = line.slope * threadIdx.x;
}

extern "C" __global__ void weigh(Job job)
{
    if (threadIdx.x < job.count)
        job.out[threadIdx.x] = job.weight * threadIdx.x;
}

extern "C" __global__ void levels(float *out, const Reading *in)
{
    out[threadIdx.x] = in[threadIdx.x].level * in[threadIdx.x].sensor + in[threadIdx.x].bias;
}

extern "C" __global__ void volumes(float *out, const float3 *in)
{
    out[threadIdx.x] = in[threadIdx.x].x * in[threadIdx.x].y * in[threadIdx.x].z;
}

extern "C" __global__ void either(float *out, const Tagged *in)
{
    const Tagged *item = in + threadIdx.x;
    out[threadIdx.x] = item->is_real ? 2 * item->real : 3 * item->integer;
}

extern "C" __global__ void look_up(float *out)
{
    out[threadIdx.x] = 2 * table[threadIdx.x % 4];
}

extern "C" __global__ void read_zero(float *out)
{
    out[threadIdx.x] = zero + for_another_kernel;
}

extern "C" __global__ void point(float *at)
{
    source = at;
    balance = -5;
}

extern "C" __global__ void follow(float *out)
{
    out[threadIdx.x] = 2 * source[threadIdx.x];
}

namespace steps
{
template <Op op> __global__ void apply(float *x, float by)
{
    x[threadIdx.x] = op == Add ? x[threadIdx.x] + by : x[threadIdx.x] * by;
}

template __global__ void apply<Add>(float *, float);
template __global__ void apply<Multiply>(float *, float);
} // namespace steps
