// One warp for each row.
__global__ void softmax(const float *x, float *y, int columns)
{
    x += blockIdx.x * columns;
    y += blockIdx.x * columns;
    float most = -3e38f, sum = 0;
    for (int c = threadIdx.x; c < columns; c += 32)
        most = fmaxf(most, x[c]);
    for (int mask = 16; mask > 0; mask /= 2)
        most = fmaxf(most, __shfl_xor_sync(0xffffffff, most, mask));
    for (int c = threadIdx.x; c < columns; c += 32)
        sum += expf(x[c] - most);
    for (int mask = 16; mask > 0; mask /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, mask);
#pragma unroll 1
    for (int c = threadIdx.x; c < columns; c += 32)
        y[c] = expf(x[c] - most) / sum;
}
