#include "gpu/driver/driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/driver/probe.h"

#define LIBRARY "libcuda.so.1"

enum { OLDEST_DRIVER = 12000 };

Driver driver;

typedef struct DriverSymbol {
    const char *symbol;
    unsigned since;
    size_t offset;
} DriverSymbol;

static const DriverSymbol CALLS[] = {
#define X(name, suffix, since, parameters) {#name suffix, since, offsetof(Driver, name)},
    DRIVER_CALLS(X)
#undef X
};

// What to do about the errors that lie in the machine's set-up.
static const struct {
    CUresult result;
    const char *cure;
} CURES[] = {
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,
     "the driver's library and its kernel module differ, as they do after an upgrade; reboot"},
    {CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE,
     "a newer libcuda from the cuda-compat package is in use, as in many containers, and only data "
     "centre GPUs support that; remove the package, take its folder (/usr/local/cuda/compat) off "
     "the library path, or update the host's driver"},
    {CUDA_ERROR_SYSTEM_NOT_READY, "check that nvidia-fabricmanager is running"},
    {CUDA_ERROR_DEVICE_UNAVAILABLE,
     "another process may hold the GPU in exclusive mode; nvidia-smi shows which"},
    {CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
     "install libnvidia-ptxjitcompiler, which is part of the driver, or use a .cubin"},
    {CUDA_ERROR_OUT_OF_MEMORY, "nvidia-smi shows what else is using the GPU's memory"},
};

ResultText driver_describe(CUresult result)
{
    ResultText out;
    const char *name = NULL;
    const char *meaning = NULL;
    if (driver.cuGetErrorName(result, &name) == CUDA_SUCCESS &&
        driver.cuGetErrorString(result, &meaning) == CUDA_SUCCESS)
        snprintf(out.text, sizeof out.text, "%s (%s)", name, meaning);
    else
        snprintf(out.text, sizeof out.text, "CUDA error %d", (int)result);
    return out;
}

VersionText driver_version_text(unsigned version)
{
    VersionText out;
    snprintf(out.text, sizeof out.text, "%u.%u", version / 1000, version % 1000 / 10);
    return out;
}

bool driver_check(CUresult result, const char *call, Error *error)
{
    if (result == CUDA_SUCCESS)
        return true;
    error_set(error, STATUS_UNAVAILABLE, NOWHERE, "%s failed with %s", call,
              driver_describe(result).text);
    for (size_t i = 0; i < COUNT_OF(CURES); i++)
        if (CURES[i].result == result)
            error_append(error, "\n%s", CURES[i].cure);
    return false;
}

void gpu_tune_environment(void)
{
    // Each connection is a hardware queue to set up and tear down, and kernels run one at a time.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
}

static GpuPresence absent(const char *why, Error *error)
{
    error_set(error, STATUS_UNAVAILABLE, NOWHERE, "%s", why);
    return GPU_ABSENT;
}

static GpuPresence broken(Error *error)
{
    error_prepend(error, "the NVIDIA driver does not work: ");
    error_append(error, "\n`--device cpu` runs without it");
    return GPU_BROKEN;
}

// dlopen tells a missing library from a damaged one, or a missing dependency, only in words.
static GpuPresence explain_unopened(const char *reason, Error *error)
{
    if (string_starts_with(reason, LIBRARY ":") && strstr(reason, strerror(ENOENT)))
        return absent("no NVIDIA driver is installed (" LIBRARY " was not found)", error);
    error_set(error, STATUS_UNAVAILABLE, NOWHERE, "%s", reason);
    return broken(error);
}

// Gives the first symbol that is missing although every supported driver has it.
static const char *bind_calls(void *library)
{
    const char *missing = NULL;
    for (size_t i = 0; i < COUNT_OF(CALLS); i++) {
        void *address = dlsym(library, CALLS[i].symbol);
        memcpy((char *)&driver + CALLS[i].offset, &address, sizeof address);
        if (!address && !missing && CALLS[i].since <= OLDEST_DRIVER)
            missing = CALLS[i].symbol;
    }
    return missing;
}

static GpuPresence load_library(Error *error)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return explain_unopened(dlerror(), error);
    const char *missing = bind_calls(library);

    int version = 0;
    CUresult result =
        driver.cuDriverGetVersion ? driver.cuDriverGetVersion(&version) : CUDA_ERROR_UNKNOWN;
    driver.version = (unsigned)version;
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return absent("no NVIDIA driver is installed (" LIBRARY " is the toolkit's stub)", error);
    if (result == CUDA_SUCCESS && version < OLDEST_DRIVER)
        error_set(error, STATUS_UNAVAILABLE, NOWHERE,
                  "it is for CUDA %s, and %s (driver 525) is the oldest supported; update it",
                  driver_version_text(driver.version).text,
                  driver_version_text(OLDEST_DRIVER).text);
    else if (missing)
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, LIBRARY " lacks %s; reinstall the driver",
                  missing);
    else if (driver_check(result, "cuDriverGetVersion", error))
        return GPU_PRESENT;
    return broken(error);
}

static GpuPresence no_device(Error *error)
{
    absent("the NVIDIA driver finds no GPU", error);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        error_append(error, " (CUDA_VISIBLE_DEVICES is '%s')", visible);
    return GPU_ABSENT;
}

GpuPresence gpu_probe(unsigned *count, Error *error)
{
    *count = 0;
    GpuPresence presence = load_library(error);
    if (presence != GPU_PRESENT)
        return presence;
    CUresult result = driver.cuInit(0);
    if (result == CUDA_ERROR_NO_DEVICE)
        return no_device(error);
    int devices = 0;
    if (!driver_check(result, "cuInit", error) || !DRIVER_CALL(error, cuDeviceGetCount, &devices))
        return broken(error);
    *count = (unsigned)devices;
    return devices > 0 ? GPU_PRESENT : no_device(error);
}
