// The job of specs/saxpy.ini in the fewest calls of the Driver API. Usage: startup_bare saxpy.ptx
#include <math.h>

#include "bare.h"

enum { COUNT = 1000, BLOCK = 256 };

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    static float x[COUNT], y[COUNT], result[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = (float)rand() / (float)RAND_MAX;
    }

    CUfunction saxpy = load_kernel(argv[1], "saxpy");
    int n = COUNT;
    float a = 2.5F;
    CUdeviceptr device_x = upload(x, sizeof x);
    CUdeviceptr device_y = upload(y, sizeof y);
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
