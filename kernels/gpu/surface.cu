// A surface's x coordinate counts bytes.
extern "C" __global__ void transpose(cudaSurfaceObject_t from, cudaSurfaceObject_t to)
{
    int x = threadIdx.x, y = blockIdx.x;
    surf2Dwrite(surf2Dread<float>(from, x * sizeof(float), y), to, y * sizeof(float), x);
}
