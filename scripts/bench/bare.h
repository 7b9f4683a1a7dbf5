// What the bare Driver API programs share.
#ifndef PTXRUN_BENCH_BARE_H
#define PTXRUN_BENCH_BARE_H

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", call, (int)result);
        exit(2);
    }
}

#define CHECK(call) check(call, #call)

static inline CUfunction load_kernel(const char *path, const char *name)
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&module, path));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

static inline CUdeviceptr upload(const void *bytes, size_t size)
{
    CUdeviceptr address;
    CHECK(cuMemAlloc(&address, size));
    CHECK(cuMemcpyHtoD(address, bytes, size));
    return address;
}

#endif
