#include "gpu/driver/context.h"

#include <stdio.h>

#include "gpu/driver/memory.h"
#include "gpu/driver/probe.h"
#include "gpu/driver/programs.h"
#include "gpu/driver/staging.h"
#include "gpu/driver/timing.h"

enum { LARGEST_CLUSTER = 16 };

static const char *const LIMIT_KEYS[CONTEXT_LIMIT_COUNT] = {
    [CU_LIMIT_STACK_SIZE] = "stack",
    [CU_LIMIT_PRINTF_FIFO_SIZE] = "printf",
    [CU_LIMIT_MALLOC_HEAP_SIZE] = "heap",
};

// Reads attributes one after another, and keeps the first failure.
typedef struct Attributes {
    CUdevice device;
    CUresult result;
} Attributes;

static uint32_t attribute(Attributes *attributes, CUdevice_attribute which)
{
    int value = 0;
    if (attributes->result == CUDA_SUCCESS)
        attributes->result = driver.cuDeviceGetAttribute(&value, which, attributes->device);
    return (uint32_t)value;
}

bool gpu_describe(unsigned ordinal, DeviceInfo *info, Error *error)
{
    *info = (DeviceInfo){.is_gpu = true, .driver_version = driver.version};
    snprintf(info->id, sizeof info->id, "gpu:%u", ordinal);
    Attributes of = {0};
    size_t memory = 0;
    if (!DRIVER_CALL(error, cuDeviceGet, &of.device, (int)ordinal) ||
        !DRIVER_CALL(error, cuDeviceGetName, info->name, (int)sizeof info->name, of.device) ||
        !DRIVER_CALL(error, cuDeviceTotalMem, &memory, of.device))
        return false;
    info->memory = memory;
    info->arch = 10 * attribute(&of, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    info->arch += attribute(&of, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    info->multiprocessors = attribute(&of, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    double kilohertz = attribute(&of, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    double bus_bits = attribute(&of, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    info->peak_bandwidth = 2 * kilohertz * 1000 * bus_bits / 8; // two transfers a clock
    return driver_check(of.result, "cuDeviceGetAttribute", error);
}

static bool read_limits(Gpu *gpu, Error *error)
{
    Attributes of = {.device = gpu->handle};
    LaunchLimits *limits = &gpu->limits;
    limits->owner = "this GPU";
    limits->grid.x = attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
    limits->grid.y = attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
    limits->grid.z = attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
    limits->block.x = attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
    limits->block.y = attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
    limits->block.z = attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
    limits->threads = attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    limits->registers = attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
    limits->shared = attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    limits->cluster = attribute(&of, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) ? LARGEST_CLUSTER : 0;
    gpu->threads_per_multiprocessor =
        attribute(&of, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    gpu->l2_size = attribute(&of, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    return driver_check(of.result, "cuDeviceGetAttribute", error);
}

void gpu_check_release(const Gpu *gpu, CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        notes_add(gpu->settings.notes, NOTE_WARNING, NOWHERE, "%s failed with %s", call,
                  driver_describe(result).text);
}

static bool start_context(Gpu *gpu, Error *error)
{
    gpu->heap_used = false;
    gpu->blocks = block_pool_create();
    gpu->programs = program_pool_create();
    if (!DRIVER_CALL(error, cuDevicePrimaryCtxRetain, &gpu->context, gpu->handle) ||
        !gpu_enter(gpu, error))
        return false;
    for (CUlimit limit = 0; limit < (CUlimit)CONTEXT_LIMIT_COUNT; limit++) {
        if (!DRIVER_CALL(error, cuCtxGetLimit, &gpu->default_limits[limit], limit))
            return false;
        gpu->asked_limits[limit] = gpu->default_limits[limit];
    }
    return true;
}

// Frees the host's records of what ends with the context.
static void forget_context(Gpu *gpu)
{
    block_pool_free(gpu->blocks);
    program_pool_free(gpu->programs);
    stopwatch_free(gpu->stopwatch);
    gpu->blocks = NULL;
    gpu->programs = NULL;
    gpu->stopwatch = NULL;
}

// The only way to empty the device heap, or to resize it or the printf buffer once they are used.
static bool replace_context(Gpu *gpu, Error *error)
{
    staging_pool_drain(gpu);
    forget_context(gpu);
    if (DRIVER_CALL(error, cuDevicePrimaryCtxRelease, gpu->handle) && start_context(gpu, error))
        return true;
    gpu->device.lost = true;
    return false;
}

static size_t wanted_limit(const Gpu *gpu, CUlimit limit)
{
    uint64_t given = limit == CU_LIMIT_STACK_SIZE         ? gpu->settings.stack
                     : limit == CU_LIMIT_PRINTF_FIFO_SIZE ? gpu->settings.printf_size
                                                          : gpu->settings.heap;
    return given ? given : gpu->default_limits[limit];
}

static bool apply_limits(Gpu *gpu, Error *error)
{
    for (CUlimit limit = 0; limit < (CUlimit)CONTEXT_LIMIT_COUNT; limit++) {
        size_t wanted = wanted_limit(gpu, limit);
        if (wanted == gpu->asked_limits[limit])
            continue;
        if (DRIVER_CALL(error, cuCtxSetLimit, limit, wanted)) {
            gpu->asked_limits[limit] = wanted;
        } else if (gpu->holdings == 0 || wanted > gpu->asked_limits[limit]) {
            // Runs that share the context, as a benchmark's do, can live with a limit left higher.
            error_prepend(error, "the GPU refuses `%s` = %s: ", LIMIT_KEYS[limit],
                          byte_size(wanted).text);
            return false;
        }
    }
    return true;
}

bool context_configure(Gpu *gpu, const DeviceSettings *settings, bool *is_replaced, Error *error)
{
    gpu->settings = *settings;
    if (!gpu_enter(gpu, error))
        return false;
    if (gpu->holdings > 0)
        return apply_limits(gpu, error);
    // A kernel with large frames makes the driver enlarge the stack, and leave it so.
    if (!DRIVER_CALL(error, cuCtxGetLimit, &gpu->asked_limits[CU_LIMIT_STACK_SIZE],
                     CU_LIMIT_STACK_SIZE))
        return false;
    if (!gpu->heap_used && apply_limits(gpu, error))
        return true;
    *is_replaced = true;
    return replace_context(gpu, error) && apply_limits(gpu, error);
}

bool context_open(Gpu *gpu, unsigned ordinal, Error *error)
{
    gpu->staging = staging_pool_create();
    return gpu_describe(ordinal, &gpu->device.info, error) &&
           DRIVER_CALL(error, cuDeviceGet, &gpu->handle, (int)ordinal) && read_limits(gpu, error) &&
           start_context(gpu, error);
}

void context_close(Gpu *gpu)
{
    forget_context(gpu);
    staging_pool_free(gpu->staging);
}
