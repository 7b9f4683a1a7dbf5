#include "backends/backends.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cpu/cpu.h"
#include "gpu/gpu.h"

enum { MOST_ORDINAL_DIGITS = 4 };

// One try is enough: a GPU that would not open is as broken for the next spec.
typedef struct TriedGpu {
    Device *device;
    Error *why_not;
} TriedGpu;

struct Backends {
    DeviceChoice choice;
    unsigned worker;
    Device *cpu;

    pthread_t starter;
    bool is_starting;
    atomic_bool is_unwanted; // tells the starter not to bother with a context

    // While the starter runs, these are its own.
    bool is_probed;
    GpuPresence presence;
    unsigned gpu_count;
    TriedGpu *gpus; // by ordinal
    Device *gpu;    // the chosen one, once it is open
    Error why_no_gpu;
};

static const struct {
    const char *name;
    DeviceNeed kind;
} KINDS[] = {{"auto", DEVICE_ANY}, {"cpu", DEVICE_CPU}, {"gpu", DEVICE_GPU}};

static bool parse_ordinal(const char *text, DeviceChoice *choice)
{
    if (strncasecmp(text, "gpu:", strlen("gpu:")) != 0)
        return false;
    const char *number = text + strlen("gpu:");
    size_t digits = strspn(number, "0123456789");
    if (digits == 0 || digits > MOST_ORDINAL_DIGITS || number[digits])
        return false;
    *choice = (DeviceChoice){DEVICE_GPU, (int)strtol(number, NULL, 10)};
    return true;
}

bool device_choice_parse(const char *text, DeviceChoice *choice, Error *error)
{
    const char *source = text ? "--device" : DEVICE_VARIABLE;
    if (!text) {
        text = getenv(DEVICE_VARIABLE);
        text = text && *text ? text : "auto";
    }
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (strcasecmp(text, KINDS[i].name) == 0) {
            *choice = (DeviceChoice){KINDS[i].kind, -1};
            return true;
        }
    }
    return parse_ordinal(text, choice) ||
           INVALID(error, NOWHERE, "%s must be auto, cpu, gpu or gpu:N, not '%s'", source, text);
}

Backends *backends_create(DeviceChoice choice)
{
    Backends *backends = memory_alloc(1, sizeof *backends);
    backends_choose(backends, choice, 0);
    return backends;
}

static void await_starter(Backends *backends)
{
    if (backends->is_starting)
        pthread_join(backends->starter, NULL);
    backends->is_starting = false;
}

void backends_choose(Backends *backends, DeviceChoice choice, unsigned worker)
{
    await_starter(backends);
    backends->choice = choice;
    backends->worker = worker;
    backends->gpu = NULL;
}

static void probe(Backends *backends)
{
    if (backends->is_probed)
        return;
    backends->is_probed = true;
    gpu_tune_environment();
    backends->presence = gpu_probe(&backends->gpu_count, &backends->why_no_gpu);
    backends->gpus = memory_alloc(backends->gpu_count, sizeof *backends->gpus);
}

static void open_gpu(Backends *backends)
{
    probe(backends);
    if (backends->presence != GPU_PRESENT || backends->is_unwanted)
        return;
    unsigned count = backends->gpu_count;
    unsigned ordinal = backends->choice.ordinal < 0 ? backends->worker % count
                                                    : (unsigned)backends->choice.ordinal;
    if (ordinal >= count) {
        error_set(&backends->why_no_gpu, STATUS_UNAVAILABLE, NOWHERE,
                  "there is no gpu:%u: this machine has %u GPU%s, numbered from 0; `ptxrun "
                  "devices` lists them",
                  ordinal, count, plural(count));
        return;
    }
    TriedGpu *tried = &backends->gpus[ordinal];
    if (!tried->why_not) {
        tried->why_not = memory_alloc(1, sizeof *tried->why_not);
        tried->device = gpu_open(ordinal, tried->why_not);
    }
    backends->gpu = tried->device;
    if (!tried->device)
        backends->why_no_gpu = *tried->why_not;
}

static void *start_gpu(void *backends)
{
    open_gpu(backends);
    return NULL;
}

void backends_warm_up(Backends *backends)
{
    if (backends->choice.kind == DEVICE_CPU || backends->is_starting || backends->is_probed)
        return;
    gpu_tune_environment(); // now, as the environment must not change beside another thread
    // The starter, and the threads that the driver makes from it, leave signals to this thread.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    // If there is no thread to be had, backends_get does the work.
    backends->is_starting = pthread_create(&backends->starter, NULL, start_gpu, backends) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

unsigned backends_gpu_count(Backends *backends)
{
    if (backends->choice.kind == DEVICE_CPU)
        return 0;
    await_starter(backends);
    probe(backends);
    if (backends->choice.ordinal < 0)
        return backends->gpu_count;
    return (unsigned)backends->choice.ordinal < backends->gpu_count;
}

static Device *get_cpu(Backends *backends, Error *error)
{
    if (!backends->cpu)
        backends->cpu = cpu_open(error);
    return backends->cpu;
}

static Device *refuse(Status status, const char *before, const char *why, Error *error)
{
    error_set(error, status, NOWHERE, "%s%s", before, why);
    return NULL;
}

static Device *get_without_gpu(Backends *backends, DeviceNeed need, Notes *notes, Error *error)
{
    const char *why = backends->why_no_gpu.message;
    if (backends->presence != GPU_ABSENT)
        return refuse(STATUS_UNAVAILABLE, "", why, error);
    if (backends->choice.kind == DEVICE_GPU)
        return refuse(STATUS_UNAVAILABLE, "cannot run on a GPU: ", why, error);
    if (need == DEVICE_GPU)
        return refuse(STATUS_SKIP, "needs a GPU, and ", why, error);
    notes_add(notes, NOTE_INFO, NOWHERE, "running on the CPU device: %s", why);
    return get_cpu(backends, error);
}

Device *backends_get(Backends *backends, DeviceNeed need, Notes *notes, Error *error)
{
    DeviceNeed chosen = backends->choice.kind;
    if (need == DEVICE_GPU && chosen == DEVICE_CPU)
        return refuse(STATUS_SKIP, "needs a GPU, and ", "the CPU device was chosen", error);
    if (need == DEVICE_CPU && chosen == DEVICE_GPU)
        return refuse(STATUS_SKIP, "needs the CPU device, and ", "a GPU was chosen", error);
    if (need == DEVICE_CPU || chosen == DEVICE_CPU)
        return get_cpu(backends, error);

    await_starter(backends);
    open_gpu(backends);
    if (!backends->gpu)
        return get_without_gpu(backends, need, notes, error);
    if (backends->gpu->lost)
        return refuse(STATUS_UNAVAILABLE,
                      "the GPU is lost to this process: ", "an earlier kernel faulted or overran",
                      error);
    return backends->gpu;
}

void backends_compile_ahead(Backends *backends, unsigned ordinal, const Program *program,
                            KernelList kernels, bool check)
{
    await_starter(backends);
    probe(backends);
    if (backends->presence == GPU_PRESENT)
        gpu_compile_ahead(ordinal, program, kernels, check);
}

bool backends_are_sound(Backends *backends)
{
    await_starter(backends);
    bool sound = !backends->is_probed || backends->presence != GPU_BROKEN;
    for (unsigned i = 0; i < backends->gpu_count; i++) {
        const TriedGpu *tried = &backends->gpus[i];
        sound &= tried->device ? !tried->device->lost : !tried->why_not;
    }
    return sound;
}

void backends_vacate(Backends *backends)
{
    if (backends->gpu)
        gpu_vacate(backends->gpu);
}

void backends_free(Backends *backends)
{
    if (!backends)
        return;
    // Ending the process while the driver starts would race with its exit handlers.
    backends->is_unwanted = true;
    await_starter(backends);
    for (unsigned i = 0; i < backends->gpu_count; i++) {
        Device *gpu = backends->gpus[i].device;
        if (gpu)
            gpu->ops->close(gpu);
        free(backends->gpus[i].why_not);
    }
    free(backends->gpus);
    if (backends->cpu)
        backends->cpu->ops->close(backends->cpu);
    free(backends);
}

static bool list_gpus(Arena *arena, DeviceList *list, Error *error)
{
    unsigned count = 0;
    GpuPresence presence = gpu_probe(&count, error);
    if (presence != GPU_PRESENT)
        list->why_no_gpu = arena_string(arena, error->message);
    for (unsigned i = 0; i < count; i++) {
        DeviceInfo info;
        if (!gpu_describe(i, &info, error))
            return false;
        *LIST_ADD(arena, &list->devices) = info;
    }
    return presence != GPU_BROKEN;
}

bool backends_list(Arena *arena, DeviceList *list, Error *error)
{
    bool listed = list_gpus(arena, list, error);
    Device *cpu = cpu_open(error);
    if (!cpu)
        return false;
    *LIST_ADD(arena, &list->devices) = cpu->info;
    cpu->ops->close(cpu);
    return listed;
}
