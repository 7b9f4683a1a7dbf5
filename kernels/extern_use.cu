// make-ptx: %.ptx nvcc -lineinfo -rdc=true
// make-ptx: %_no_rdc.ptx nvcc -lineinfo -diag-suppress=20044
#include <cstdio>

extern __constant__ float scale;

__global__ void print_scale()
{
    printf("%f\n", scale);
}
