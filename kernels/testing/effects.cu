// Kernels that do nothing, or change their inputs, for testing what an expectation can tell.

extern "C" __global__ void nothing(float *y, float *x)
{
}

extern "C" __global__ void twice(float *y, const float *x)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = 2 * x[i];
}

extern "C" __global__ void twice_in_place(float *x)
{
    x[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

// Uses its input for scratch memory.
extern "C" __global__ void wipe_then_add(float *y, float *x)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = 0;
    y[i] = x[i] + 1;
}

extern "C" __global__ void set_last(float *y, int n)
{
    if (n > 0)
        y[n - 1] = 1;
}

// Writes -1, which is also what an unwritten integer holds, for every odd index.
extern "C" __global__ void find_even(int *found)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    found[i] = i % 2 ? -1 : i;
}
