// PTX and packed parameters through the driver API, on memory that is mapped in two pieces.
#include <cstdio>
#include <cuda.h>

int main(int, char **argv)
{
    CUcontext context;
    CUmodule module;
    CUfunction saxpy;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuModuleLoad(&module, argv[1]);
    cuModuleEnumerateFunctions(&saxpy, 1, module);
    cuFuncLoad(saxpy);

    const size_t piece = 2 << 20;
    CUdeviceptr base;
    CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED};
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    cuMemAddressReserve(&base, 8 * piece, 0, 0, 0);
    for (int i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle handle;
        cuMemCreate(&handle, piece, &kind, 0);
        cuMemMap(base + i * piece, piece, 0, handle, 0);
    }
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    cuMemSetAccess(base, 2 * piece, &access, 1);
    cuMemsetD32(base, 0x3F800000, piece / 2);

    struct { int n; float a; CUdeviceptr x, y; } params = {1000, 2, base, base + piece - 400};
    size_t size = sizeof params;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &params, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    cuLaunchKernel(saxpy, 4, 1, 1, 256, 1, 1, 0, nullptr, nullptr, extra);
    float last = 0;
    cuMemcpyDtoH(&last, params.y + 999 * 4, 4);
    printf("%g\n", last);
}
