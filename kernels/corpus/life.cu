// Conway's Life on a 16 x 16 torus, all generations in one launch.
__global__ void life(unsigned char *cells, int generations, int *population)
{
    __shared__ unsigned char board[16][16];
    int x = threadIdx.x, y = threadIdx.y;
    bool alive = cells[16 * y + x];
    for (int generation = 0; generation < generations; generation++) {
        board[y][x] = alive;
        __syncthreads();
        int around = 0;
        for (int k = 0; k < 9; k++)
            around += board[(y + k / 3 + 15) % 16][(x + k % 3 + 15) % 16];
        alive = around == 3 || (alive && around == 4);
        int count = __syncthreads_count(alive);
        if (x == 0 && y == 0)
            population[generation] = count;
    }
    cells[16 * y + x] = alive;
}
