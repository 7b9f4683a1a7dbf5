// Whether the GPU is holding its clocks down, from the driver's management library, NVML.
#ifndef PTXRUN_GPU_DRIVER_THROTTLE_H
#define PTXRUN_GPU_DRIVER_THROTTLE_H

#include "gpu/driver/driver.h"

typedef struct ThrottleWatch {
    int (*read_reasons)(void *device, unsigned long long *reasons); // NULL without NVML
    void *device;
    double read_at;
    bool throttled;
} ThrottleWatch;

// False where NVML is missing or refuses; the watch then never sees throttling.
bool throttle_watch_start(ThrottleWatch *watch, CUdevice device);
// Whether power or heat has slowed the clocks, as of the last few milliseconds.
bool throttle_watch_check(ThrottleWatch *watch);

#endif
