// Timing one launch by device events, with nothing of the host's in between.
#ifndef PTXRUN_GPU_DRIVER_TIMING_H
#define PTXRUN_GPU_DRIVER_TIMING_H

#include "gpu/driver/state.h"

// What it holds on the GPU ends with the context. Freeing NULL does nothing.
typedef struct Stopwatch Stopwatch;
void stopwatch_free(Stopwatch *stopwatch);

// The operation of DeviceOps.
bool gpu_time(Device *device, const Launch *launch, const LaunchOutput *output, Timing timing,
              Sample *sample, Error *error);

#endif
