// A launch that faults, one that hangs, and one that waits for the host, as argv[1] says.
#include <cstdio>
#include <cstring>

__global__ void stray(int *p, long far) { p[far] = 1; }
__global__ void await(volatile int *flag) { while (!*flag) {} }

int main(int, char **argv)
{
    int *flag;
    cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped);
    *flag = 0;
    if (strcmp(argv[1], "fault") == 0)
        stray<<<1, 1>>>(flag, 1L << 38);
    else
        await<<<1, 1>>>(flag);
    *flag = strcmp(argv[1], "hang") != 0;
    return cudaDeviceSynchronize() == cudaSuccess ? 0 : 7;
}
