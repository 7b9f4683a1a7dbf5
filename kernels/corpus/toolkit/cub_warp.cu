// With CUB, the sum of each warp's values, and prefix sums within groups of 8 lanes.
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

__global__ void cub_warp(const int *x, int *totals, float *sums)
{
    using Reduce = cub::WarpReduce<int>;
    using Scan = cub::WarpScan<float, 8>;
    __shared__ Reduce::TempStorage reduce[2];
    __shared__ Scan::TempStorage scan[8];
    int t = threadIdx.x, total = Reduce(reduce[t / 32]).Sum(x[t]);
    if (t % 32 == 0)
        totals[t / 32] = total;
    Scan(scan[t / 8]).InclusiveSum(x[t], sums[t]);
}
