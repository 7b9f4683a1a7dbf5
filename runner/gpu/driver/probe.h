// Whether the machine has GPUs, and what they are.
#ifndef PTXRUN_GPU_DRIVER_PROBE_H
#define PTXRUN_GPU_DRIVER_PROBE_H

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

// `ordinal` is below that count. This takes no context on the GPU.
bool gpu_describe(unsigned ordinal, DeviceInfo *info, Error *error);

#endif
