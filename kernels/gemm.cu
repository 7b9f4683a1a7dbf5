// C = A B for n x n matrices in row-major order, with all that is worth tuning left as macros:
//
//   BM, BN, BK  a block makes BM x BN elements of C, from slices of A and B that are BK deep
//   TM, TN      a thread makes TM x TN of them, in registers
//   PAD         extra columns in the shared slice of A, against bank conflicts
//   VEC         floats in one load from global memory: 1, 2 or 4
//
// n must be a multiple of BM, BN and BK.
constexpr int THREADS = (BM / TM) * (BN / TN);

struct alignas(4 * VEC) Floats {
    float at[VEC];
};

extern "C" __global__ void __launch_bounds__(THREADS)
    gemm(int n, const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c)
{
    __shared__ alignas(16) float a_slice[BK][BM + PAD]; // transposed
    __shared__ alignas(16) float b_slice[BK][BN];
    const int row = threadIdx.x / (BN / TN) * TM;
    const int column = threadIdx.x % (BN / TN) * TN;
    a += blockIdx.y * BM * n;
    b += blockIdx.x * BN;
    c += (blockIdx.y * BM + row) * n + blockIdx.x * BN + column;

    float sums[TM][TN] = {};
    for (int start = 0; start < n; start += BK) {
        for (int i = threadIdx.x * VEC; i < BM * BK; i += THREADS * VEC) {
            Floats loaded = *(const Floats *)&a[i / BK * n + start + i % BK];
            for (int v = 0; v < VEC; v++)
                a_slice[i % BK + v][i / BK] = loaded.at[v];
        }
        for (int i = threadIdx.x * VEC; i < BK * BN; i += THREADS * VEC)
            *(Floats *)&b_slice[i / BN][i % BN] = *(const Floats *)&b[(start + i / BN) * n + i % BN];
        __syncthreads();
#pragma unroll 4
        for (int k = 0; k < BK; k++) {
            for (int i = 0; i < TM; i++)
                for (int j = 0; j < TN; j++)
                    sums[i][j] += a_slice[k][row + i] * b_slice[k][column + j];
        }
        __syncthreads();
    }
    for (int i = 0; i < TM; i++)
        for (int j = 0; j < TN; j++)
            c[i * n + j] = sums[i][j];
}
