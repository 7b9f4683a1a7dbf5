#include "gpu/driver/throttle.h"

#include <dlfcn.h>
#include <string.h>

#include "base/clock.h"

// Of nvml.h's reasons, those that are no setting: the power cap, a hardware slowdown, heat as
// software or hardware sees it, and the power brake.
enum { SLOWING_REASONS = 0x4 | 0x8 | 0x20 | 0x40 | 0x80 };

// A reading takes longer than a short kernel, and clocks change no faster than this.
static const double READING_LASTS = 10e-3;

static bool find_function(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

bool throttle_watch_start(ThrottleWatch *watch, CUdevice device)
{
    *watch = (ThrottleWatch){0};
    int (*initialize)(void) = NULL;
    int (*find_device)(const char *bus_id, void **device) = NULL;
    // The two libraries number GPUs differently, but agree on their places on the bus.
    char bus_id[32];
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    return library && find_function(library, "nvmlInit_v2", &initialize) &&
           find_function(library, "nvmlDeviceGetHandleByPciBusId_v2", &find_device) &&
           driver.cuDeviceGetPCIBusId(bus_id, (int)sizeof bus_id, device) == CUDA_SUCCESS &&
           initialize() == 0 && find_device(bus_id, &watch->device) == 0 &&
           (find_function(library, "nvmlDeviceGetCurrentClocksEventReasons",
                          &watch->read_reasons) ||
            find_function(library, "nvmlDeviceGetCurrentClocksThrottleReasons",
                          &watch->read_reasons));
}

bool throttle_watch_check(ThrottleWatch *watch)
{
    if (watch->read_reasons && clock_now() - watch->read_at >= READING_LASTS) {
        unsigned long long reasons = 0;
        watch->throttled =
            watch->read_reasons(watch->device, &reasons) == 0 && (reasons & SLOWING_REASONS) != 0;
        watch->read_at = clock_now();
    }
    return watch->throttled;
}
