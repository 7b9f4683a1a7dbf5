// Sorts 256 floats in shared memory.
__global__ void bitonic_sort(float *keys)
{
    __shared__ float tile[256];
    unsigned t = threadIdx.x;
    tile[t] = keys[t];
    __syncthreads();
    for (unsigned run = 2; run <= 256; run *= 2)
        for (unsigned step = run / 2; step > 0; step /= 2) {
            unsigned other = t ^ step;
            if (other > t && (tile[t] > tile[other]) == ((t & run) == 0)) {
                float held = tile[t];
                tile[t] = tile[other];
                tile[other] = held;
            }
            __syncthreads();
        }
    keys[t] = tile[t];
}
