// Kernels of known cost, for measuring the measurement.
extern "C" __global__ void empty() {}

// Takes time in proportion to `rounds`, and next to no memory. With one = 1 it stores `rounds`.
extern "C" __global__ void chain(float *out, int rounds, float one)
{
    float sum = 0;
    for (int round = 0; round < rounds; round++)
        sum = sum * one + one;
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
