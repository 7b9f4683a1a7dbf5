// Prints the seconds that one launch takes in a long loop, for a kernel on argv[1] floats.
#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void step(float *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += 1;
}

int main(int, char **argv)
{
    const int n = atoi(argv[1]), launches = 5000;
    float *x;
    cudaMalloc(&x, n * sizeof *x);
    double best = 1;
    for (int round = 0; round < 10; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < launches; i++) step<<<(n + 255) / 256, 256>>>(x, n);
        cudaDeviceSynchronize();
        std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        best = std::min(best, taken.count() / launches);
    }
    printf("%g\n", best);
}
