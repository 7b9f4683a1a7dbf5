// One Jacobi sweep for Laplace's equation on an n x n grid whose border stays as it is.
__global__ void jacobi(const float *from, float *to, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1)
        return;
    int i = y * n + x;
    to[i] = 0.25f * (from[i - 1] + from[i + 1] + from[i - n] + from[i + n]);
}
