// Inclusive prefix sums of each block's 128 values: shuffles within a warp, then the warps' totals.
__global__ void scan(const int *x, int *sums)
{
    __shared__ int totals[4];
    int i = blockIdx.x * 128 + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int sum = x[i];
    for (int distance = 1; distance < 32; distance *= 2) {
        int before = __shfl_up_sync(0xffffffff, sum, distance);
        if (lane >= distance)
            sum += before;
    }
    if (lane == 31)
        totals[warp] = sum;
    __syncthreads();
    for (int w = 0; w < warp; w++)
        sum += totals[w];
    sums[i] = sum;
}
