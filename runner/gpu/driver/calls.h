// Every function of libcuda that this program calls, once: its name in the API, the suffix of the
// version that is pinned, the first driver that has it, and its parameters. All return a CUresult.
// The includer supplies the types, so that a test can hold this table against cuda.h's.
#ifndef PTXRUN_GPU_DRIVER_CALLS_H
#define PTXRUN_GPU_DRIVER_CALLS_H

// clang-format off
#define DRIVER_CALLS(X) \
    X(cuGetErrorName,            "",    12000, (CUresult, const char **)) \
    X(cuGetErrorString,          "",    12000, (CUresult, const char **)) \
    X(cuDriverGetVersion,        "",    12000, (int *)) \
    X(cuInit,                    "",    12000, (unsigned)) \
    X(cuDeviceGetCount,          "",    12000, (int *)) \
    X(cuDeviceGet,               "",    12000, (CUdevice *, int)) \
    X(cuDeviceGetName,           "",    12000, (char *, int, CUdevice)) \
    X(cuDeviceGetPCIBusId,       "",    12000, (char *, int, CUdevice)) \
    X(cuDeviceGetAttribute,      "",    12000, (int *, CUdevice_attribute, CUdevice)) \
    X(cuDeviceTotalMem,          "_v2", 12000, (size_t *, CUdevice)) \
    X(cuDevicePrimaryCtxRetain,  "",    12000, (CUcontext *, CUdevice)) \
    X(cuDevicePrimaryCtxRelease, "_v2", 12000, (CUdevice)) \
    X(cuCtxSetCurrent,           "",    12000, (CUcontext)) \
    X(cuCtxGetLimit,             "",    12000, (size_t *, CUlimit)) \
    X(cuCtxSetLimit,             "",    12000, (CUlimit, size_t)) \
    X(cuModuleLoad,              "",    12000, (CUmodule *, const char *)) \
    X(cuModuleLoadDataEx,        "",    12000, (CUmodule *, const void *, unsigned, CUjit_option *, void **)) \
    X(cuModuleUnload,            "",    12000, (CUmodule)) \
    X(cuModuleGetFunction,       "",    12000, (CUfunction *, CUmodule, const char *)) \
    X(cuModuleGetGlobal,         "_v2", 12000, (CUdeviceptr *, size_t *, CUmodule, const char *)) \
    X(cuLibraryLoadData,         "",    12000, (CUlibrary *, const void *, CUjit_option *, void **, unsigned, CUlibraryOption *, void **, unsigned)) \
    X(cuLibraryUnload,           "",    12000, (CUlibrary)) \
    X(cuLibraryGetKernel,        "",    12000, (CUkernel *, CUlibrary, const char *)) \
    X(cuKernelGetAttribute,      "",    12000, (int *, CUfunction_attribute, CUkernel, CUdevice)) \
    X(cuLinkCreate,              "_v2", 12000, (unsigned, CUjit_option *, void **, CUlinkState *)) \
    X(cuLinkAddData,             "_v2", 12000, (CUlinkState, CUjitInputType, void *, size_t, const char *, unsigned, CUjit_option *, void **)) \
    X(cuLinkComplete,            "",    12000, (CUlinkState, void **, size_t *)) \
    X(cuLinkDestroy,             "",    12000, (CUlinkState)) \
    X(cuFuncGetAttribute,        "",    12000, (int *, CUfunction_attribute, CUfunction)) \
    X(cuFuncSetAttribute,        "",    12000, (CUfunction, CUfunction_attribute, int)) \
    X(cuFuncGetParamInfo,        "",    12040, (CUfunction, size_t, size_t *, size_t *)) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, "", 12000, (int *, CUfunction, int, size_t)) \
    X(cuMemGetInfo,              "_v2", 12000, (size_t *, size_t *)) \
    X(cuMemAlloc,                "_v2", 12000, (CUdeviceptr *, size_t)) \
    X(cuMemFree,                 "_v2", 12000, (CUdeviceptr)) \
    X(cuMemHostAlloc,            "",    12000, (void **, size_t, unsigned)) \
    X(cuMemFreeHost,             "",    12000, (void *)) \
    X(cuMemGetAllocationGranularity, "", 12000, (size_t *, const CUmemAllocationProp *, CUmemAllocationGranularity_flags)) \
    X(cuMemAddressReserve,       "",    12000, (CUdeviceptr *, size_t, size_t, CUdeviceptr, unsigned long long)) \
    X(cuMemAddressFree,          "",    12000, (CUdeviceptr, size_t)) \
    X(cuMemCreate,               "",    12000, (CUmemGenericAllocationHandle *, size_t, const CUmemAllocationProp *, unsigned long long)) \
    X(cuMemRelease,              "",    12000, (CUmemGenericAllocationHandle)) \
    X(cuMemMap,                  "",    12000, (CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long)) \
    X(cuMemUnmap,                "",    12000, (CUdeviceptr, size_t)) \
    X(cuMemSetAccess,            "",    12000, (CUdeviceptr, size_t, const CUmemAccessDesc *, size_t)) \
    X(cuMemHostRegister,         "_v2", 12000, (void *, size_t, unsigned)) \
    X(cuMemHostUnregister,       "",    12000, (void *)) \
    X(cuMemcpyHtoDAsync,         "_v2", 12000, (CUdeviceptr, const void *, size_t, CUstream)) \
    X(cuMemcpyDtoHAsync,         "_v2", 12000, (void *, CUdeviceptr, size_t, CUstream)) \
    X(cuMemcpyDtoDAsync,         "_v2", 12000, (CUdeviceptr, CUdeviceptr, size_t, CUstream)) \
    X(cuMemcpy3DAsync,           "_v2", 12000, (const CUDA_MEMCPY3D *, CUstream)) \
    X(cuMemsetD8Async,           "",    12000, (CUdeviceptr, unsigned char, size_t, CUstream)) \
    X(cuLaunchKernel,            "",    12000, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **, void **)) \
    X(cuLaunchKernelEx,          "",    12000, (const CUlaunchConfig *, CUfunction, void **, void **)) \
    X(cuStreamQuery,             "",    12000, (CUstream)) \
    X(cuStreamSynchronize,       "",    12000, (CUstream)) \
    X(cuEventCreate,             "",    12000, (CUevent *, unsigned)) \
    X(cuEventRecord,             "",    12000, (CUevent, CUstream)) \
    X(cuEventElapsedTime,        "",    12000, (float *, CUevent, CUevent)) \
    X(cuArray3DCreate,           "_v2", 12000, (CUarray *, const CUDA_ARRAY3D_DESCRIPTOR *)) \
    X(cuArrayDestroy,            "",    12000, (CUarray)) \
    X(cuTexObjectCreate,         "",    12000, (CUtexObject *, const CUDA_RESOURCE_DESC *, const CUDA_TEXTURE_DESC *, const CUDA_RESOURCE_VIEW_DESC *)) \
    X(cuTexObjectDestroy,        "",    12000, (CUtexObject)) \
    X(cuSurfObjectCreate,        "",    12000, (CUsurfObject *, const CUDA_RESOURCE_DESC *)) \
    X(cuSurfObjectDestroy,       "",    12000, (CUsurfObject)) \
    X(cuTensorMapEncodeTiled,    "",    12000, (CUtensorMap *, CUtensorMapDataType, cuuint32_t, void *, const cuuint64_t *, const cuuint64_t *, const cuuint32_t *, const cuuint32_t *, CUtensorMapInterleave, CUtensorMapSwizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill))
// clang-format on

#endif
