#include <cooperative_groups.h>

// No thread may read the total before every block has added to it.
extern "C" __global__ void subtract_total(int *x, int *total)
{
    auto grid = cooperative_groups::this_grid();
    atomicAdd(total, x[grid.thread_rank()]);
    grid.sync();
    x[grid.thread_rank()] -= *total;
}
