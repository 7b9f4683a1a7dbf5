// The maximum of each tile of 16 threads, and tickets drawn with one atomic for each group of
// threads that happen to run together.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

__global__ void thread_groups(const int *x, int *most, int *drawn, int *tickets)
{
    int t = threadIdx.x;
    most[t] = cg::reduce(cg::tiled_partition<16>(cg::this_thread_block()), x[t], cg::greater<int>());
    if (t % 3 == 0) {
        auto group = cg::coalesced_threads();
        int first = group.thread_rank() == 0 ? atomicAdd(drawn, group.size()) : 0;
        tickets[group.shfl(first, 0) + group.thread_rank()] = 1;
    }
}
