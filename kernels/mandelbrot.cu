// For each pixel's c, the number of steps that z -> z*z + c stays within radius 2, up to `limit`.
__global__ void mandelbrot(int *steps, int width, int height, float left, float top, float pixel,
                           int limit)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float cr = left + x * pixel, ci = top - y * pixel;
    float zr = 0, zi = 0;
    int count = 0;
    while (count < limit && zr * zr + zi * zi <= 4) {
        float next = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = next;
        count++;
    }
    steps[y * width + x] = count;
}
