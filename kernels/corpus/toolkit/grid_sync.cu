// Rotates an array by one block in each round, with a barrier across the grid between the steps.
#include <cooperative_groups.h>

__global__ void grid_sync(int *x, int rounds)
{
    auto grid = cooperative_groups::this_grid();
    int i = grid.thread_rank();
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        int next = x[(i + blockDim.x) % grid.size()];
        grid.sync();
        x[i] = next;
        grid.sync();
    }
}
