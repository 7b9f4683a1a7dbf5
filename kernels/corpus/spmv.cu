// y = A x for a matrix in compressed sparse rows.
__global__ void spmv(const int *__restrict__ starts, const int *__restrict__ columns,
                     const double *__restrict__ values, const double *__restrict__ x, double *y,
                     int rows)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    double sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++)
        sum += values[k] * x[columns[k]];
    y[row] = sum;
}
