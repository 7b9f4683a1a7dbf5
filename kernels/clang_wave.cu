// make-ptx: %.ptx clang -O2
__global__ void wave(float *y, int n, float step)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = sinf(i * step);
}
