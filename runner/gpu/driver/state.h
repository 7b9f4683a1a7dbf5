// What the files of the GPU back end share.
#ifndef PTXRUN_GPU_DRIVER_STATE_H
#define PTXRUN_GPU_DRIVER_STATE_H

#include "device/limits.h"
#include "gpu/driver/driver.h"

// Every operation is done when it returns, so each thread's own stream is all the order needed.
#define STREAM CU_STREAM_PER_THREAD

enum { CONTEXT_LIMIT_COUNT = 3 }; // indexed by CUlimit

typedef struct Gpu {
    Device device;
    CUdevice handle;
    LaunchLimits limits;
    unsigned threads_per_multiprocessor;
    uint64_t l2_size;
    DeviceSettings settings;

    // The rest belongs to the context, and starts afresh when that is replaced.
    CUcontext context;
    size_t default_limits[CONTEXT_LIMIT_COUNT];
    size_t asked_limits[CONTEXT_LIMIT_COUNT];
    bool heap_used;
    size_t holdings; // programs and allocations not yet given back
    struct BlockPool *blocks;
    struct StagingPool *staging;
    struct ProgramPool *programs;
    struct LiveObject *objects;
    struct Stopwatch *stopwatch; // NULL until a launch is timed
    struct Checker *checker;     // gpu/check's; NULL until something is checked
} Gpu;

static inline Gpu *gpu_of(Device *device)
{
    return (Gpu *)device;
}

// Makes the context current on the calling thread: the first step of every operation.
static inline bool gpu_enter(const Gpu *gpu, Error *error)
{
    return DRIVER_CALL(error, cuCtxSetCurrent, gpu->context);
}

// Whether the driver may be called to give something back. If not, the process's end will do it.
static inline bool gpu_can_release(const Gpu *gpu)
{
    return !gpu->device.lost && driver.cuCtxSetCurrent(gpu->context) == CUDA_SUCCESS;
}

// A release has nobody to report to, so a failed one shows as a warning.
void gpu_check_release(const Gpu *gpu, CUresult result, const char *call);

#define RELEASE_CALL(gpu, name, ...) gpu_check_release(gpu, driver.name(__VA_ARGS__), #name)

#endif
