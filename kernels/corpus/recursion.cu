// Each thread of a warp recurses to a depth of its own.
__device__ __noinline__ int choose(int n, int k)
{
    return k == 0 || k == n ? 1 : choose(n - 1, k - 1) + choose(n - 1, k);
}

__global__ void recursion(int *out, int n)
{
    out[threadIdx.x] = choose(n, threadIdx.x);
}
