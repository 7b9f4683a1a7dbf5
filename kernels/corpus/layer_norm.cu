// Scales each row of 128 values to mean 0 and variance 1.
__device__ static float block_mean(float value)
{
    __shared__ float tree[128];
    tree[threadIdx.x] = value;
    for (unsigned half = 64; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            tree[threadIdx.x] += tree[threadIdx.x + half];
    }
    __syncthreads();
    float mean = tree[0] / 128;
    __syncthreads();
    return mean;
}

__global__ void layer_norm(const float *x, float *y)
{
    int i = blockIdx.x * 128 + threadIdx.x;
    float centred = x[i] - block_mean(x[i]);
    y[i] = centred * rsqrtf(block_mean(centred * centred));
}
