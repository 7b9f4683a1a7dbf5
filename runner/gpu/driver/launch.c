#include "gpu/driver/launch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "gpu/driver/objects.h"
#include "gpu/driver/outcome.h"

enum { SHARED_WITHOUT_OPT_IN = 48 << 10, PORTABLE_CLUSTER = 8 };

// A wait polls without pause at first, as most kernels are short. After that it sleeps for a share
// of the time that has passed, so that it adds little to any kernel and burns no core.
static const double SPIN_SECONDS = 2e-3;
static const double SLEEP_SHARE = 0.02;
static const double LONGEST_SLEEP = 2e-3;

static const double LAST_TEXT_SECONDS = 0.12;

static bool opt_in_shared(GpuKernel *kernel, uint32_t shared, Error *error)
{
    if (kernel->compiled.static_shared + shared <= SHARED_WITHOUT_OPT_IN ||
        shared <= kernel->allowed_shared)
        return true;
    if (!DRIVER_CALL(error, cuFuncSetAttribute, kernel->function,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)shared))
        return false;
    kernel->allowed_shared = shared;
    return true;
}

static bool opt_in_cluster(const GpuKernel *kernel, const Launch *launch, Error *error)
{
    return dim3_count(launch_cluster(launch)) <= PORTABLE_CLUSTER ||
           DRIVER_CALL(error, cuFuncSetAttribute, kernel->function,
                       CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

// How many blocks of the launch one multiprocessor holds at a time.
static bool count_resident(const GpuKernel *kernel, const Launch *launch, unsigned *blocks,
                           Error *error)
{
    int count = 0;
    bool counted = DRIVER_CALL(error, cuOccupancyMaxActiveBlocksPerMultiprocessor, &count,
                               kernel->function, (int)dim3_count(launch->block), launch->shared);
    *blocks = (unsigned)count;
    return counted;
}

static bool check_cooperative(const Gpu *gpu, const GpuKernel *kernel, const Launch *launch,
                              Error *error)
{
    unsigned resident = 0;
    if (!launch->cooperative)
        return true;
    if (!count_resident(kernel, launch, &resident, error))
        return false;
    unsigned multiprocessors = gpu->device.info.multiprocessors;
    return dim3_count(launch->grid) <= (uint64_t)resident * multiprocessors ||
           UNAVAILABLE(error, NOWHERE,
                       "a cooperative launch needs all its %" PRIu64 " blocks on the GPU at once, "
                       "and the largest grid that fits is %u (%u on each of %u multiprocessors)",
                       dim3_count(launch->grid), resident * multiprocessors, resident,
                       multiprocessors);
}

static GpuKernel *find_kernel(Gpu *gpu, const Launch *launch, Error *error)
{
    if (!gpu_enter(gpu, error))
        return NULL;
    return gpu_find_kernel(gpu_program_of(launch->program), launch->kernel, error);
}

bool flight_prepare(Flight *flight, Gpu *gpu, const Launch *launch, Error *error)
{
    GpuKernel *kernel = find_kernel(gpu, launch, error);
    *flight = (Flight){.gpu = gpu, .launch = launch, .kernel = kernel};
    if (!kernel || !deadline_check(gpu->settings.deadline, "preparing the launch", error) ||
        !limits_check(&gpu->limits, launch, &kernel->compiled, error) ||
        !opt_in_shared(kernel, launch->shared, error) || !opt_in_cluster(kernel, launch, error) ||
        !check_cooperative(gpu, kernel, launch, error) ||
        (kernel->may_print && !diversion_begin(&flight->diversion, error)))
        return false;
    gpu->heap_used |= kernel->may_allocate;
    flight->params = memory_alloc(launch->kernel->param_count + 1, sizeof *flight->params);
    for (size_t i = 0; i < launch->kernel->param_count; i++)
        flight->params[i] = (char *)launch->params + launch->kernel->params[i].offset;
    return true;
}

static CUresult queue_with_attributes(const Flight *flight)
{
    const Launch *launch = flight->launch;
    CUlaunchAttribute attributes[2] = {0};
    unsigned count = 0;
    if (launch->cooperative) {
        attributes[count].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
        attributes[count++].value.cooperative = 1;
    }
    if (launch->cluster.x) {
        attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        attributes[count].value.clusterDim.x = launch->cluster.x;
        attributes[count].value.clusterDim.y = launch->cluster.y;
        attributes[count++].value.clusterDim.z = launch->cluster.z;
    }
    CUlaunchConfig config = {
        launch->grid.x,  launch->grid.y, launch->grid.z, launch->block.x, launch->block.y,
        launch->block.z, launch->shared, STREAM,         attributes,      count};
    return driver.cuLaunchKernelEx(&config, flight->kernel->function, flight->params, NULL);
}

static bool explain_refusal(const Flight *flight, CUresult result, const char *call, Error *error)
{
    const Launch *launch = flight->launch;
    driver_check(result, call, error);
    error_prepend(error, "cannot launch %s: ", launch->kernel->source_name);
    if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE)
        error_append(error,
                     "\na cluster of %s blocks does not fit; every GPU with clusters takes %d",
                     dim3_format(launch_cluster(launch)).text, PORTABLE_CLUSTER);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        error_append(error,
                     "\na launch also needs room for `heap` and `printf`, and for the `stack` "
                     "and local memory (%s) of every thread that the GPU can hold",
                     byte_size(flight->kernel->local).text);
    return false;
}

bool flight_queue(Flight *flight, Error *error)
{
    const Launch *launch = flight->launch;
    bool is_plain = !launch->cooperative && !launch->cluster.x;
    CUresult result =
        is_plain
            ? driver.cuLaunchKernel(flight->kernel->function, launch->grid.x, launch->grid.y,
                                    launch->grid.z, launch->block.x, launch->block.y,
                                    launch->block.z, launch->shared, STREAM, flight->params, NULL)
            : queue_with_attributes(flight);
    // A launch that blocks, as under a profiler, returns the kernel's fault; so will the wait.
    return result == CUDA_SUCCESS || outcome_is_fault(result) ||
           explain_refusal(flight, result, is_plain ? "cuLaunchKernel" : "cuLaunchKernelEx", error);
}

// Gives CUDA_ERROR_NOT_READY if the deadline comes first.
static CUresult wait_for_stream(Deadline deadline)
{
    double start = clock_now();
    while (driver.cuStreamQuery(STREAM) == CUDA_ERROR_NOT_READY) {
        if (deadline_passed(deadline))
            return CUDA_ERROR_NOT_READY;
        double waited = clock_now() - start;
        if (waited > SPIN_SECONDS) {
            double pause = MIN_OF(waited * SLEEP_SHARE, LONGEST_SLEEP);
            nanosleep(&(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
        }
    }
    // This repeats any error of the query, and only this prints the kernel's text.
    return driver.cuStreamSynchronize(STREAM);
}

static bool report_end(const Flight *flight, CUresult result, const char *assertions,
                       Faults *faults, Error *error)
{
    if (result == CUDA_SUCCESS)
        return true;
    Gpu *gpu = flight->gpu;
    const char *name = flight->launch->kernel->source_name;
    gpu->device.lost = true;
    if (outcome_is_fault(result))
        return outcome_report_fault(flight->launch, result, assertions, faults, error);
    if (result == CUDA_ERROR_LAUNCH_TIMEOUT)
        return FAIL(error, STATUS_TIMEOUT, NOWHERE,
                    "the driver stopped %s: a GPU that drives a display lets a kernel run for only "
                    "a few seconds",
                    name);
    if (result != CUDA_ERROR_NOT_READY)
        return driver_check(result, "cuStreamSynchronize", error);
    Text doing = {0};
    text_printf(&doing, "running %s", name);
    deadline_check(gpu->settings.deadline, text_string(&doing), error);
    text_free(&doing);
    return false;
}

// A thread of the driver prints a running kernel's text as it comes, a little late.
static void await_last_text(void)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(LAST_TEXT_SECONDS * 1e9)}, NULL);
    diversion_mute_other_threads();
}

bool flight_land(Flight *flight, bool queued, const LaunchOutput *output, Error *error)
{
    Gpu *gpu = flight->gpu;
    const Launch *launch = flight->launch;
    CUresult result = wait_for_stream(gpu->settings.deadline);
    free(flight->params);
    bool may_print = flight->kernel->may_print;
    if (may_print && result == CUDA_ERROR_NOT_READY)
        await_last_text();
    size_t before = output->printed->length;
    Text assertions = {0};
    bool collected =
        !may_print || diversion_end(&flight->diversion, output->printed, &assertions, error);
    result = outcome_result(result, text_string(&assertions));
    if (assertions.length > 0 && result != CUDA_ERROR_ASSERT)
        notes_add(gpu->settings.notes, NOTE_WARNING, launch->where, "the driver wrote: %s",
                  text_string(&assertions));
    bool ended = report_end(flight, result, text_string(&assertions), output->faults, error);
    text_free(&assertions);

    uint64_t most_used =
        printf_most_used(&gpu_program_of(launch->program)->formats,
                         text_string(output->printed) + before, output->printed->length - before);
    bool is_whole =
        printf_check_room(gpu, launch, most_used, ended ? output->printf_size : NULL, error);
    return queued && collected && ended && is_whole && gpu_store_surfaces(gpu, error);
}

bool gpu_launch(Device *device, const Launch *launch, const LaunchOutput *output, Error *error)
{
    Flight flight;
    return flight_prepare(&flight, gpu_of(device), launch, error) &&
           flight_land(&flight, flight_queue(&flight, error), output, error);
}

bool gpu_usage(Device *device, const Launch *launch, KernelUsage *usage, Error *error)
{
    Gpu *gpu = gpu_of(device);
    GpuKernel *kernel = find_kernel(gpu, launch, error);
    if (!kernel)
        return false;
    const CompiledKernel *compiled = &kernel->compiled;
    *usage = (KernelUsage){compiled->registers, compiled->static_shared, kernel->local,
                           compiled->max_block, 0};
    uint64_t threads = dim3_count(launch->block);
    if (threads == 0 || threads > compiled->max_block ||
        compiled->static_shared + launch->shared > gpu->limits.shared)
        return true;
    unsigned resident = 0;
    if (!opt_in_shared(kernel, launch->shared, error) ||
        !count_resident(kernel, launch, &resident, error))
        return false;
    usage->occupancy =
        (double)(resident * align_up(threads, WARP_SIZE)) / gpu->threads_per_multiprocessor;
    return true;
}
