// Launching a kernel and waiting for it.
#ifndef PTXRUN_GPU_DRIVER_LAUNCH_H
#define PTXRUN_GPU_DRIVER_LAUNCH_H

#include "gpu/driver/diversion.h"
#include "gpu/driver/programs.h"

// A launch between its three steps, which are apart so that a timer can queue work around it.
typedef struct Flight {
    Gpu *gpu;
    const Launch *launch;
    GpuKernel *kernel;
    void **params; // kernelParams: the address of each value
    Diversion diversion;
} Flight;

// Checks the launch and does all that is slow. If it succeeds, flight_land must follow.
bool flight_prepare(Flight *flight, Gpu *gpu, const Launch *launch, Error *error);
// Queues the kernel on STREAM.
bool flight_queue(Flight *flight, Error *error);
// Waits for STREAM and reports how the kernel ended. With `queued` false it keeps the error.
bool flight_land(Flight *flight, bool queued, const LaunchOutput *output, Error *error);

// The operations of DeviceOps.
bool gpu_launch(Device *device, const Launch *launch, const LaunchOutput *output, Error *error);
bool gpu_usage(Device *device, const Launch *launch, KernelUsage *usage, Error *error);

#endif
