// Sorts 128 keys with CUB, then takes their prefix sums.
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>

__global__ void cub_block(int *keys, int *sums)
{
    using Sort = cub::BlockRadixSort<int, 64, 2>;
    using Scan = cub::BlockScan<int, 64>;
    __shared__ union {
        Sort::TempStorage sort;
        Scan::TempStorage scan;
    } storage;
    int at = 2 * threadIdx.x, mine[2] = {keys[at], keys[at + 1]};
    Sort(storage.sort).Sort(mine);
    keys[at] = mine[0], keys[at + 1] = mine[1];
    __syncthreads();
    Scan(storage.scan).ExclusiveSum(mine, mine);
    sums[at] = mine[0], sums[at + 1] = mine[1];
}
