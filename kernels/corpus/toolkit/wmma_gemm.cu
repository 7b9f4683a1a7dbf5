// c += a b for n x n matrices. Each warp is a block, and has one 16 x 16 tile of c.
#include <mma.h>
using namespace nvcuda::wmma;

__global__ void wmma_gemm(const half *a, const half *b, float *c, int n)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    int row = 16 * blockIdx.y, column = 16 * blockIdx.x;
    load_matrix_sync(sum, c + row * n + column, n, mem_row_major);
#pragma unroll 1
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(left, a + row * n + k, n);
        load_matrix_sync(right, b + k * n + column, n);
        mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(c + row * n + column, sum, n, mem_row_major);
}
