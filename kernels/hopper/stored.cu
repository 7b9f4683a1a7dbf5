// Tensor maps and textures that reach a kernel in other ways than as a parameter of their own.
#include "../gpu/tma.cuh"

constexpr int ROWS = 8, COLUMNS = 16;

// One block of ROWS * COLUMNS threads. Each gets its element of the map's first box.
__device__ float crop(const CUtensorMap *map)
{
    __shared__ alignas(128) float tile[ROWS * COLUMNS];
    __shared__ uint64_t barrier;
    barrier_init(&barrier);
    if (threadIdx.x == 0) {
        barrier_expect(&barrier, sizeof tile);
        load_box(tile, map, 0, 0, &barrier);
    }
    barrier_wait(&barrier, 0);
    return tile[threadIdx.x];
}

__device__ float sample(cudaTextureObject_t texture)
{
    return tex2D<float>(texture, threadIdx.x % COLUMNS, threadIdx.x / COLUMNS);
}

__constant__ CUtensorMap constant_map;
__constant__ cudaTextureObject_t constant_texture;

extern "C" __global__ void from_constants(float *out)
{
    out[threadIdx.x] = crop(&constant_map) + sample(constant_texture);
}

// Block b takes maps[b].
extern "C" __global__ void from_pointer(const CUtensorMap *maps, float *out)
{
    out[blockIdx.x * blockDim.x + threadIdx.x] = crop(&maps[blockIdx.x]);
}

struct Args {
    float scale;
    CUtensorMap map;
    cudaTextureObject_t texture;
};

extern "C" __global__ void from_struct(const __grid_constant__ Args args, float *out)
{
    out[threadIdx.x] = args.scale * crop(&args.map) + sample(args.texture);
}
