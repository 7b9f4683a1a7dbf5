// Fills the table of Levenshtein distances one anti-diagonal at a time, one thread for each row.
__global__ void edit_distance(const unsigned char *a, const unsigned char *b, int columns, int *table)
{
    int row = threadIdx.x;
    for (int diagonal = 0; diagonal < blockDim.x + columns - 1; diagonal++) {
        int column = diagonal - row, at = row * columns + column;
        if (column >= 0 && column < columns)
            table[at] = row == 0 || column == 0
                            ? diagonal
                            : min(min(table[at - 1], table[at - columns]) + 1,
                                  table[at - columns - 1] + (a[row - 1] != b[column - 1]));
        __syncthreads();
    }
}
