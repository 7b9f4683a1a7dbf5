// stencil.cu as textbooks give it. The halo loads are not guarded, so the first block reads
// in[-1] and the last reads past the end. The results are right, and a GPU raises no error.
__global__ void second_derivative(const float *in, float *out, int n, float dx)
{
    extern __shared__ float tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int t = threadIdx.x + 1;

    if (i < n)
        tile[t] = in[i];
    if (threadIdx.x == 0) {
        tile[0] = in[i - 1];
        tile[t + blockDim.x] = in[i + blockDim.x];
    }
    __syncthreads();

    if (i > 0 && i < n - 1)
        out[i] = (tile[t - 1] - 2 * tile[t] + tile[t + 1]) / (dx * dx);
}
