__constant__ double scale;
__constant__ int offset;
__constant__ double table_a[4][4];
__constant__ double table_b[4][4];
__constant__ double table_c[4][4];

__global__ void combine(double *out)
{
    int row = threadIdx.y, column = threadIdx.x;
    out[4 * row + column] =
        scale * table_a[row][column] + table_b[row][column] - table_c[row][column] + offset;
}
