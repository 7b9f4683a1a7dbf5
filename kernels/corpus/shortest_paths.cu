// One round of Bellman-Ford, one thread for each edge.
__global__ void shortest_paths(const int *from, const int *to, const int *length, const int *before,
                               int *after, int edges)
{
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < edges)
        atomicMin(&after[to[e]], before[from[e]] + length[e]);
}
