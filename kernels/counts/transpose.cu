// Three transposes of an n x n matrix, for blocks of 32 x 8 threads. n is a multiple of 32.
#define TILE 32
#define ROWS 8

extern "C" __global__ void strided(const float *in, float *out, int n)
{
    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += ROWS) {
        float value = in[(y + j) * n + x];
        out[x * n + y + j] = value;
    }
}

template <int PITCH> __device__ void through_tile(const float *in, float *out, int n)
{
    __shared__ float tile[TILE][PITCH];
    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += ROWS)
        tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * n + x];
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x;
    y = blockIdx.x * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += ROWS)
        out[(y + j) * n + x] = tile[threadIdx.x][threadIdx.y + j];
}

extern "C" __global__ void tiled(const float *in, float *out, int n)
{
    through_tile<TILE>(in, out, n);
}

extern "C" __global__ void padded(const float *in, float *out, int n)
{
    through_tile<TILE + 1>(in, out, n);
}
