// Planted faults in global, constant and local memory. A comment marks each faulty line.
#include <cuda_fp16.h>
#include <mma.h>

extern "C" {

__global__ void write_past_end(float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n)
        y[i] = 1; // fault: <= for <
}

__global__ void read_before_start(const float *x, float *y)
{
    int i = threadIdx.x;
    y[i] = x[i] - x[i - 1]; // fault: thread 0 has no left neighbour
}

__global__ void unsigned_wraparound(const float *x, float *y, unsigned shift)
{
    y[threadIdx.x] = x[threadIdx.x - shift]; // fault: 0u - 1 is 4294967295
}

__global__ void unterminated_string(const char *text, int *length)
{
    int n = 0;
    while (text[n] != 0) // fault: reads one byte too many
        n++;
    *length = n;
}

__global__ void vector_tail(const float4 *x, float *y)
{
    float4 v = x[threadIdx.x]; // fault: the last vector lies half outside
    y[threadIdx.x] = v.x + v.y + v.z + v.w;
}

__global__ void into_neighbour(float *a, float *b, int stride)
{
    a[threadIdx.x * stride] = 1; // fault: far enough to land in the next allocation
    b[threadIdx.x] = 2;
}

__global__ void swapped_axes(float *m, int columns)
{
    m[threadIdx.x * columns + threadIdx.y] = 1; // fault: x counts columns, not rows
}

__global__ void atomic_bin(const int *values, int *bins)
{
    atomicAdd(&bins[values[threadIdx.x]], 1); // fault: one value has no bin
}

__global__ void null_pointer(const float *x, float *y)
{
    y[threadIdx.x] = x[threadIdx.x]; // fault: x is null
}

__global__ void misaligned_vector(const float *x, float4 *y)
{
    y[threadIdx.x] = reinterpret_cast<const float4 *>(x + 1)[threadIdx.x]; // fault
}

__global__ void misaligned_atomic(char *bytes, int offset)
{
    atomicAdd(reinterpret_cast<int *>(bytes + offset), 1); // fault
}

__device__ int counters[8];
__device__ int after_counters[8];

__global__ void device_variable(int n)
{
    if (threadIdx.x < n)
        counters[threadIdx.x] = 1; // fault: n is 9
    after_counters[threadIdx.x % 8] += n > 100;
}

__constant__ float weights[4] = {1, 2, 3, 4};
__constant__ float biases[4] = {5, 6, 7, 8};

__global__ void constant_table(float *y)
{
    y[threadIdx.x] = weights[threadIdx.x] + biases[threadIdx.x % 4]; // fault: five threads
}

__global__ void local_array(const int *at, int *y)
{
    int scratch[8];
    for (int k = 0; k < 8; k++)
        scratch[k] = at[k];
    y[0] = scratch[at[0]]; // fault: at[0] is 8
}

__global__ void wmma_tile(const half *a, const half *b, float *c, int stride)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(left, a, stride); // fault: a has only 15 rows
    load_matrix_sync(right, b, stride);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, stride, mem_row_major);
}
}
