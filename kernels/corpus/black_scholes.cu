// The price of a European call with a year to run.
__device__ static float normal(float x)
{
    return 0.5f + 0.5f * erff(x * 0.70710678f);
}

__global__ void black_scholes(const float *spot, float *price, float strike, float rate, float sigma)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float d = (logf(spot[i] / strike) + rate + 0.5f * sigma * sigma) / sigma;
    price[i] = spot[i] * normal(d) - strike * expf(-rate) * normal(d - sigma);
}
