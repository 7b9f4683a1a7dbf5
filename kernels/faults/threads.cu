// Planted races, reads of unwritten memory and mistakes in synchronisation.

extern "C" {

__global__ void missing_barrier(float *y)
{
    __shared__ float tile[64];
    tile[threadIdx.x] = 0;
    __syncthreads();
    tile[threadIdx.x] = y[threadIdx.x];
    y[threadIdx.x] = tile[63 - threadIdx.x]; // fault: no __syncthreads() after the write
}

__global__ void missing_syncwarp(float *y)
{
    __shared__ float tile[32];
    tile[threadIdx.x] = 0;
    __syncwarp();
    tile[threadIdx.x] = y[threadIdx.x];
    y[threadIdx.x] = tile[threadIdx.x ^ 1]; // fault: a warp need not run in step
}

__global__ void same_element(int *winner)
{
    *winner = threadIdx.x; // fault: every thread writes its own value
}

__global__ void lost_update(int *total)
{
    if (threadIdx.x == 0)
        *total += blockIdx.x + 1; // fault: blocks need atomicAdd
}

__global__ void accumulate(const float *x, float *y)
{
    y[threadIdx.x] += x[threadIdx.x]; // fault: y was never written
}

__global__ void unwritten_shared(float *y, int n)
{
    __shared__ float tile[64];
    if (threadIdx.x < n)
        tile[threadIdx.x] = 1;
    __syncthreads();
    y[threadIdx.x] = tile[63 - threadIdx.x]; // fault: only n were written
}

__global__ void unwritten_local(int *y, int n, int at)
{
    int scratch[16];
    for (int k = 0; k < n; k++)
        scratch[k] = k;
    *y = scratch[at]; // fault: at >= n
}

__global__ void wrong_mask(int *y)
{
    y[threadIdx.x] = __shfl_sync(0xFFFF, y[threadIdx.x], 0); // fault: 32 lanes call it
}

__global__ void split_barrier(int *y)
{
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1, 64;"); // fault: each warp waits at a barrier of its own
    else
        asm volatile("bar.sync 2, 64;");
    y[threadIdx.x] = 1;
}
}
