// Adds each value to the sum of its segment.
__global__ void scatter_add(const float *x, const int *segment, float *sums, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&sums[segment[i]], x[i]);
}
