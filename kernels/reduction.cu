// A sum in two launches: one partial sum for each block, then one block over those.

// Thread 0 gets the sum of every thread's value. The block is made of whole warps.
__device__ static float block_sum(float value)
{
    __shared__ float warp_sums[32];
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xffffffff, value, distance);
    if (threadIdx.x % 32 == 0)
        warp_sums[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int warp = 1; warp < blockDim.x / 32; warp++)
            value += warp_sums[warp];
    return value;
}

__global__ void partial_sums(const float *x, int n, float *partial)
{
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += x[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        partial[blockIdx.x] = sum;
}

__global__ void final_sum(const float *partial, int count, float *total)
{
    float sum = block_sum(threadIdx.x < count ? partial[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        *total = sum;
}
