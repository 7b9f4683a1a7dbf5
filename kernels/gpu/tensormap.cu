// make-ptx: %.ptx nvcc -arch=sm_90 -lineinfo
#include "tma.cuh"

constexpr int ROWS = 8, COLUMNS = 16;

// Copies the box at (row, column) out of a matrix. One block of ROWS * COLUMNS threads.
extern "C" __global__ void crop(const __grid_constant__ CUtensorMap matrix, int row, int column,
                                float *out)
{
    __shared__ alignas(128) float tile[ROWS * COLUMNS];
    __shared__ uint64_t barrier;
    barrier_init(&barrier);
    if (threadIdx.x == 0) {
        barrier_expect(&barrier, sizeof tile);
        load_box(tile, &matrix, row, column, &barrier);
    }
    barrier_wait(&barrier, 0);
    out[threadIdx.x] = tile[threadIdx.x];
}
