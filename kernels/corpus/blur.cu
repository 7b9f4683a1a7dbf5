// A 3 x 3 binomial blur of bytes, with the edges clamped and the weights in constant memory.
__constant__ int weights[3] = {1, 2, 1};

__device__ static int clamped(int i, int size)
{
    return i < 0 ? 0 : min(i, size - 1);
}

__global__ void blur(const unsigned char *in, unsigned char *out, int rows, int columns)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= columns || y >= rows)
        return;
    int sum = 8;
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++)
            sum += weights[dy] * weights[dx] *
                   in[clamped(y + dy - 1, rows) * columns + clamped(x + dx - 1, columns)];
    out[y * columns + x] = sum / 16;
}
