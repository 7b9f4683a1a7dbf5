// The job of specs/saxpy.ini in the fewest calls of the Driver API. Usage: startup_bare saxpy.ptx
#include <cuda.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, BLOCK = 256 };

static void check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", call, (int)result);
        exit(2);
    }
}

#define CHECK(call) check(call, #call)

static CUdeviceptr upload(const float *values)
{
    CUdeviceptr address;
    CHECK(cuMemAlloc(&address, COUNT * sizeof *values));
    CHECK(cuMemcpyHtoD(address, values, COUNT * sizeof *values));
    return address;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    static float x[COUNT], y[COUNT], result[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = (float)rand() / (float)RAND_MAX;
    }

    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction saxpy;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&module, argv[1]));
    CHECK(cuModuleGetFunction(&saxpy, module, "saxpy"));

    int n = COUNT;
    float a = 2.5F;
    CUdeviceptr device_x = upload(x);
    CUdeviceptr device_y = upload(y);
    void *params[] = {&n, &a, &device_x, &device_y};
    unsigned grid = (COUNT + BLOCK - 1) / BLOCK;
    CHECK(cuLaunchKernel(saxpy, grid, 1, 1, BLOCK, 1, 1, 0, NULL, params, NULL));
    CHECK(cuMemcpyDtoH(result, device_y, sizeof result));

    for (int i = 0; i < COUNT; i++) {
        double want = (double)a * x[i] + y[i];
        if (!(fabs(result[i] - want) <= 1e-6 * fabs(want)))
            return 1;
    }
    return 0;
}
