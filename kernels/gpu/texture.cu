// Samples an image half-way between its texels, so that the hardware averages four of them.
extern "C" __global__ void sample_between(cudaTextureObject_t image, float *out, int width)
{
    int x = threadIdx.x, y = blockIdx.x;
    out[y * width + x] = tex2D<float>(image, x + 1.0f, y + 1.0f);
}

// Samples twice across a one-dimensional texture, whose coordinates run from 0 to 1.
extern "C" __global__ void sample_twice(cudaTextureObject_t colours, float4 *out)
{
    out[threadIdx.x] = tex1D<float4>(colours, 2 * (threadIdx.x + 0.5f) / blockDim.x);
}

// Reads a texture over linear memory, by index.
extern "C" __global__ void fetch_reversed(cudaTextureObject_t table, int *out)
{
    out[threadIdx.x] = tex1Dfetch<int>(table, blockDim.x - 1 - threadIdx.x);
}

// Reads each voxel's neighbour one step further along z.
extern "C" __global__ void next_slice(cudaTextureObject_t volume, float *out)
{
    int x = threadIdx.x, y = threadIdx.y, z = blockIdx.x;
    out[(z * blockDim.y + y) * blockDim.x + x] = tex3D<float>(volume, x + 0.5f, y + 0.5f, z + 1.5f);
}
