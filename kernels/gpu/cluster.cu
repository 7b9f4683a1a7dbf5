// make-ptx: %.ptx nvcc -arch=sm_90 -lineinfo
#include <cooperative_groups.h>

// Each block reads what the next block of its cluster holds in shared memory.
extern "C" __global__ void rotate_blocks(const int *in, int *out)
{
    extern __shared__ int tile[];
    auto cluster = cooperative_groups::this_cluster();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = in[i];
    cluster.sync();
    unsigned next = (cluster.block_rank() + 1) % cluster.num_blocks();
    out[i] = cluster.map_shared_rank(tile, next)[threadIdx.x];
    cluster.sync(); // a block's shared memory must outlive its readers
}
