// The GPU device: runs kernels through the CUDA Driver API.
#ifndef PTXRUN_GPU_DRIVER_GPU_H
#define PTXRUN_GPU_DRIVER_GPU_H

#include "device/device.h"

// Sets the driver's variables that make it start faster, where the user has not. Call it before
// the process has a second thread.
void gpu_tune_environment(void);

typedef enum GpuPresence {
    GPU_PRESENT,
    GPU_ABSENT, // no driver, or a driver with no GPU
    GPU_BROKEN, // a driver that does not work
} GpuPresence;

// Loads and starts the driver. Unless a GPU is present, `count` is 0 and `error` says why.
GpuPresence gpu_probe(unsigned *count, Error *error);

// These two take an ordinal below that count. Describing a GPU takes no context on it.
bool gpu_describe(unsigned ordinal, DeviceInfo *info, Error *error);
// Any thread may open the device for another. Closing it leaves the context to end with the
// process, which is quicker than destroying it and does not wait for a kernel that overran.
Device *gpu_open(unsigned ordinal, Error *error);
// After a fault, ends the context now, so that another process can have its memory, or a GPU in
// exclusive mode at all. Only `close` may follow.
void gpu_vacate(Device *device);

#endif
