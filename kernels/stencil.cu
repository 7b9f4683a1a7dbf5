// The second derivative of u by central differences, at the interior points. Each block stages
// its points, and a halo of one on each side, in (blockDim.x + 2) floats of shared memory.
__global__ void second_derivative(const float *in, float *out, int n, float dx)
{
    extern __shared__ float tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x + 1;

    if (i < n)
        tile[t] = in[i];
    if (threadIdx.x == 0) {
        if (i > 0)
            tile[0] = in[i - 1];
        if (i + blockDim.x < n)
            tile[t + blockDim.x] = in[i + blockDim.x];
    }
    __syncthreads();

    if (i > 0 && i < n - 1)
        out[i] = (tile[t - 1] - 2 * tile[t] + tile[t + 1]) / (dx * dx);
}
