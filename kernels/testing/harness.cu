// Small kernels that pass, fault, print, dawdle or keep state, for testing what surrounds a run.
#include <cassert>
#include <cstdio>

__constant__ int level = 7;
__device__ int calls = 0;

extern "C" __global__ void fill(int *y, int value)
{
    y[threadIdx.x] = value;
}

extern "C" __global__ void say(const char *text)
{
    printf("%s", text);
}

extern "C" __global__ void remember(int *y)
{
    y[0] = calls++;
    y[1] = level;
}

// Takes some nanoseconds a round on a GPU, and always ends.
extern "C" __global__ void dawdle(unsigned *y, unsigned long long rounds)
{
    unsigned state = *y;
    for (unsigned long long i = 0; i < rounds; i++)
        state = state * state + 12345;
    *y = state;
}

extern "C" __global__ void misalign(char *y)
{
    *(int *)(y + 1) = 1;
}

extern "C" __global__ void give_up()
{
    __trap();
}

extern "C" __global__ void insist(int value)
{
    assert(value > 0);
}
