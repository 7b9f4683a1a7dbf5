// The GPU device, put together from the driver's operations and the checker's.
#include "gpu/gpu.h"

#include <stdlib.h>

#include "gpu/check/check.h"
#include "gpu/driver/context.h"
#include "gpu/driver/jit.h"
#include "gpu/driver/launch.h"
#include "gpu/driver/memory.h"
#include "gpu/driver/objects.h"
#include "gpu/driver/staging.h"
#include "gpu/driver/timing.h"

static bool configure(Device *device, const DeviceSettings *settings, Error *error)
{
    Gpu *gpu = gpu_of(device);
    bool is_replaced = false;
    bool configured = context_configure(gpu, settings, &is_replaced, error);
    if (is_replaced)
        checker_forget(gpu);
    return configured;
}

static void close_gpu(Device *device)
{
    Gpu *gpu = gpu_of(device);
    checker_forget(gpu);
    context_close(gpu);
    free(gpu);
}

static const DeviceOps OPS = {
    .configure = configure,
    .load = gpu_load,
    .unload = gpu_unload,
    .find_symbol = gpu_find_symbol,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .write = gpu_write,
    .read = gpu_read,
    .copy = gpu_copy,
    .clear = gpu_clear,
    .allocate_staging = gpu_allocate_staging,
    .release_staging = gpu_release_staging,
    .create_object = gpu_create_object,
    .refresh_texture = gpu_refresh_texture,
    .destroy_object = gpu_destroy_object,
    .launch = gpu_launch,
    .time = gpu_time,
    .usage = gpu_usage,
    .close = close_gpu,
};

Device *gpu_open(unsigned ordinal, Error *error)
{
    Gpu *gpu = memory_alloc(1, sizeof *gpu);
    gpu->device.ops = &OPS;
    gpu->device.checked_ops = &GPU_CHECKED_OPS;
    if (context_open(gpu, ordinal, error))
        return &gpu->device;
    error_prepend(error, "cannot open gpu:%u: ", ordinal);
    close_gpu(&gpu->device);
    return NULL;
}

void gpu_vacate(Device *device)
{
    // It may repeat the fault's error, and nothing more could be done about another.
    (void)driver.cuDevicePrimaryCtxRelease(gpu_of(device)->handle);
}

void gpu_compile_ahead(unsigned ordinal, const Program *program, KernelList kernels, bool check)
{
    // The driver keeps nothing of what it links.
    const char *disabled = getenv("CUDA_CACHE_DISABLE");
    CUdevice device = 0;
    if (program->files.count > 1 || program->files.items->kind != FILE_PTX ||
        (disabled && string_equals(disabled, "1")) ||
        driver.cuDeviceGet(&device, (int)ordinal) != CUDA_SUCCESS)
        return;
    CUlibrary plain = jit_load_library(program->files.items, program->maxregs);
    if (!plain)
        return;
    if (check)
        checked_compile_ahead(program, kernels, plain, device);
    (void)driver.cuLibraryUnload(plain);
}
