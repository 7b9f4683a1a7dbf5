// Factors an n x n matrix in place, one thread for each row. Every rounding is spelt out.
__global__ void cholesky(double *a, int n)
{
    int row = threadIdx.x;
    for (int column = 0; column < n; column++) {
        double rest = a[row * n + column];
        if (row >= column)
#pragma unroll 1
            for (int k = 0; k < column; k++)
                rest = fma(-a[row * n + k], a[column * n + k], rest);
        if (row == column)
            a[row * n + column] = sqrt(rest);
        __syncthreads();
        if (row != column)
            a[row * n + column] = row > column ? rest / a[column * n + column] : 0;
        __syncthreads();
    }
}
