// The two jobs of check.py through the Driver API, to be run under compute-sanitizer.
// Usage: check_bare stencil|saxpy FILE.ptx COUNT
#include <math.h>
#include <string.h>

#include "bare.h"

static float *floats(size_t count)
{
    float *values = calloc(count, sizeof *values);
    if (!values)
        exit(2);
    return values;
}

// specs/stencil_faulty.ini
static int stencil(const char *path, int n)
{
    enum { BLOCK = 64 };
    CUfunction kernel = load_kernel(path, "_Z17second_derivativePKfPfif");
    float dx = (float)(2 * M_PI / (n - 1));
    size_t size = (size_t)n * sizeof(float);
    float *values = floats((size_t)n);
    CUdeviceptr out = upload(values, size);
    for (int i = 0; i < n; i++)
        values[i] = sinf((float)i * dx);
    CUdeviceptr in = upload(values, size);
    free(values);
    void *params[] = {&in, &out, &n, &dx};
    CHECK(cuLaunchKernel(kernel, (unsigned)(n + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1,
                         (BLOCK + 2) * sizeof(float), NULL, params, NULL));
    return cuCtxSynchronize() == CUDA_SUCCESS ? 0 : 3;
}

// check_saxpy.ini, through one array on the host, which is the quickest way for a plain program.
static int saxpy(const char *path, int n)
{
    enum { BLOCK = 256, PERIOD = 1024 };
    CUfunction kernel = load_kernel(path, "saxpy");
    float a = 2;
    size_t size = (size_t)n * sizeof(float);
    float *values = floats((size_t)n);
    for (int i = 0; i < n; i++)
        values[i] = (float)(i % PERIOD);
    CUdeviceptr x = upload(values, size);
    CUdeviceptr y = upload(values, size);
    void *params[] = {&n, &a, &x, &y};
    CHECK(cuLaunchKernel(kernel, (unsigned)(n + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0, NULL,
                         params, NULL));
    CHECK(cuMemcpyDtoH(values, y, size));
    int wrong = 0;
    for (int i = 0; i < n; i++)
        wrong |= values[i] != (float)(3 * (i % PERIOD));
    free(values);
    return wrong;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int count = (int)strtol(argv[3], NULL, 10);
    return strcmp(argv[1], "stencil") == 0 ? stencil(argv[2], count) : saxpy(argv[2], count);
}
