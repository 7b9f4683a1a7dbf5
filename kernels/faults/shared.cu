// Planted faults in shared memory. A comment marks each faulty line.
// make-ptx: %.ptx nvcc -arch=sm_80 -lineinfo

extern "C" {

__global__ void static_overflow(float *y)
{
    __shared__ float tile[64];
    tile[threadIdx.x + 1] = 1; // fault: the last thread
    __syncthreads();
    y[threadIdx.x] = tile[threadIdx.x | 1];
}

__global__ void static_underflow(float *y)
{
    __shared__ float tile[64];
    int t = threadIdx.x;
    tile[t] = t;
    __syncthreads();
    y[t] = tile[t - 1]; // fault: thread 0
}

__global__ void shared_neighbour(float *y, int shift)
{
    __shared__ float first[32];
    __shared__ float second[32];
    first[threadIdx.x] = 1;
    second[threadIdx.x] = 2;
    __syncthreads();
    y[threadIdx.x] = first[threadIdx.x + shift] + second[31 - threadIdx.x]; // fault: reads second
}

__global__ void dynamic_too_small(float *y)
{
    extern __shared__ float tile[];
    tile[threadIdx.x] = 1; // fault: the launch gave a count of elements, not of bytes
    __syncthreads();
    y[threadIdx.x] = tile[0];
}

__device__ __noinline__ void put(float *to, int i, float value)
{
    to[i] = value; // fault: through a generic pointer
}

__global__ void generic_pointer(float *y, int shift)
{
    __shared__ float first[32];
    __shared__ float second[32];
    put(y, threadIdx.x, 0);
    put(first, threadIdx.x + shift, 1);
    __syncthreads();
    put(second, threadIdx.x, 2);
    __syncthreads();
    y[threadIdx.x] = first[31] + second[31];
}

__global__ void shared_atomic(const int *values, int *total)
{
    __shared__ int bins[16];
    if (threadIdx.x < 16)
        bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[values[threadIdx.x]], 1); // fault: one value has no bin
    __syncthreads();
    if (threadIdx.x == 0)
        *total = bins[0];
}

__global__ void shared_misaligned(double *y, int offset)
{
    __shared__ __align__(8) float words[64];
    words[threadIdx.x] = 0;
    __syncthreads();
    y[threadIdx.x] = *reinterpret_cast<double *>(words + offset); // fault: offset is odd
}

__global__ void async_copy(const float4 *x, float4 *y)
{
    __shared__ float4 tile[32];
    unsigned to = __cvta_generic_to_shared(&tile[threadIdx.x]);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" // fault: x has 31 elements
                 :
                 : "r"(to), "l"(__cvta_generic_to_global(x + threadIdx.x)));
    asm volatile("cp.async.wait_all;" ::: "memory");
    y[threadIdx.x] = tile[threadIdx.x];
}

__global__ void matrix_rows(unsigned *y, int first_row)
{
    __shared__ uint4 rows[32];
    rows[threadIdx.x] = make_uint4(1, 2, 3, 4);
    __syncthreads();
    unsigned from = __cvta_generic_to_shared(&rows[first_row + threadIdx.x]);
    unsigned a, b, c, d;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" // fault
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(from));
    y[threadIdx.x] = a + b + c + d;
}
}
