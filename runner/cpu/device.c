// The CPU device behind the interface of all devices. A kernel is decoded when it is first launched
// (decode/, by the decoders of ops/), and launch.c then runs it on the machine (machine/), with the
// observers that the settings ask for (tools/).
#include "cpu/cpu.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/parallel.h"
#include "cpu/decode/kernel.h"
#include "cpu/launch.h"
#include "cpu/ops/memory/tensormap.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/texture/handles.h"
#include "device/limits.h"
#include "device/object.h"
#include "module/verify.h"

enum { ARCH = 90 };

typedef struct Cpu {
    Device device;
    Machine machine;
    size_t programs_loaded;
} Cpu;

struct LoadedProgram {
    Image image;
    Code **kernels; // each decoded when first launched
};

static Machine *machine_of(Device *device)
{
    return &((Cpu *)device)->machine;
}

static Memory *memory_of(Device *device)
{
    return &machine_of(device)->memory;
}

static bool cpu_configure(Device *device, const DeviceSettings *settings, Error *error)
{
    (void)error;
    machine_of(device)->settings = *settings;
    return true;
}

static LoadedProgram *cpu_load(Device *device, const Program *program, Error *error)
{
    for (size_t i = 0; i < program->files.count; i++) {
        if (!program->files.items[i].ptx) {
            error_set(error, STATUS_UNAVAILABLE, (Location){.file = program->files.items[i].path},
                      "the CPU device runs PTX, and this file holds only machine code; give it "
                      "the .ptx or .cu file, or use a GPU");
            return NULL;
        }
    }
    if (!program_verify(program, error))
        return NULL;
    LoadedProgram *loaded = memory_alloc(1, sizeof *loaded);
    loaded->image = (Image){.program = program, .memory = memory_of(device)};
    loaded->kernels = ARENA_ARRAY(&loaded->image.arena, Code *, program->kernels.count);
    ((Cpu *)device)->programs_loaded++;
    return loaded;
}

static void cpu_unload(Device *device, LoadedProgram *loaded)
{
    for (size_t i = 0; i < loaded->image.program->kernels.count; i++) {
        if (loaded->kernels[i])
            code_free(loaded->kernels[i]);
    }
    image_free(&loaded->image);
    free(loaded);
    // The next spec starts with an empty heap, of the size that it asks for.
    if (--((Cpu *)device)->programs_loaded == 0) {
        heap_free(machine_of(device)->heap);
        machine_of(device)->heap = NULL;
    }
}

static bool cpu_find_symbol(Device *device, LoadedProgram *loaded, const Symbol *symbol,
                            uint64_t *address, Error *error)
{
    (void)device;
    return image_find_variable(&loaded->image, symbol->file, symbol->variable, address, error);
}

static bool cpu_allocate(Device *device, Region *region, Error *error)
{
    return memory_allocate(memory_of(device), PTX_GLOBAL, region, error) != NULL;
}

static void cpu_release(Device *device, const Region *region)
{
    memory_release(memory_of(device), region);
}

static bool cpu_write(Device *device, uint64_t to, const void *from, size_t size, Error *error)
{
    return memory_write(memory_of(device), to, from, size, error);
}

static bool cpu_read(Device *device, void *to, uint64_t from, size_t size, Error *error)
{
    return memory_read(memory_of(device), to, from, size, error);
}

static bool cpu_copy(Device *device, uint64_t to, uint64_t from, uint64_t size, Error *error)
{
    return memory_copy(memory_of(device), to, from, size, error);
}

static bool cpu_clear(Device *device, uint64_t to, uint64_t size, bool undefined, Error *error)
{
    bool is_tracked = undefined && machine_of(device)->settings.check;
    return memory_fill(memory_of(device), to, undefined ? 0xFF : 0, size, error) &&
           (!is_tracked || memory_mark_unwritten(memory_of(device), to, size, error));
}

static void *cpu_allocate_staging(Device *device, size_t size)
{
    (void)device;
    return malloc(size);
}

static void cpu_release_staging(Device *device, void *staging)
{
    (void)device;
    free(staging);
}

static bool cpu_create_object(Device *device, const DeviceObject *object, void *handle,
                              Error *error)
{
    if (object->kind == OBJECT_TENSOR_MAP) {
        tensor_map_encode(object, handle);
        return true;
    }
    uint64_t number;
    if (!handle_create(memory_of(device), object, &number, error))
        return false;
    memcpy(handle, &number, sizeof number);
    return true;
}

static bool cpu_refresh_texture(Device *device, const DeviceObject *object, const void *handle,
                                Error *error)
{
    uint64_t number;
    memcpy(&number, handle, sizeof number);
    return handle_refresh(memory_of(device), object, number, error);
}

static void cpu_destroy_object(Device *device, const DeviceObject *object, const void *handle)
{
    uint64_t number;
    memcpy(&number, handle, sizeof number);
    if (object->kind != OBJECT_TENSOR_MAP)
        handle_destroy(memory_of(device), number);
}

static const Code *code_of(const Launch *launch, Error *error)
{
    LoadedProgram *loaded = launch->program;
    Code **kept = &loaded->kernels[launch->kernel->index];
    if (*kept)
        return *kept;
    Code code = {0};
    if (code_decode(&CPU_INSTRUCTIONS, &loaded->image, launch->kernel, &code, error))
        *kept = arena_copy(&loaded->image.arena, &code, sizeof code);
    else
        code_free(&code);
    return *kept;
}

static bool cpu_launch(Device *device, const Launch *launch, const LaunchOutput *output,
                       Error *error)
{
    const Code *code = code_of(launch, error);
    return code && launch_run(machine_of(device), code, launch, output, error);
}

static bool cpu_time(Device *device, const Launch *launch, const LaunchOutput *output,
                     Timing timing, Sample *sample, Error *error)
{
    (void)timing;
    if (!code_of(launch, error))
        return false;
    double start = clock_now();
    bool ok = cpu_launch(device, launch, output, error);
    *sample = (Sample){.seconds = clock_now() - start};
    return ok;
}

static bool cpu_usage(Device *device, const Launch *launch, KernelUsage *usage, Error *error)
{
    (void)device;
    const Code *code = code_of(launch, error);
    if (code)
        *usage = (KernelUsage){.static_shared = code->static_shared,
                               .local = code->frames_size,
                               .max_block = WIDEST_LIMITS.threads};
    return code != NULL;
}

static void cpu_close(Device *device)
{
    heap_free(machine_of(device)->heap);
    memory_free(memory_of(device));
    free(device);
}

static const DeviceOps OPS = {
    .configure = cpu_configure,
    .load = cpu_load,
    .unload = cpu_unload,
    .find_symbol = cpu_find_symbol,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .write = cpu_write,
    .read = cpu_read,
    .copy = cpu_copy,
    .clear = cpu_clear,
    .allocate_staging = cpu_allocate_staging,
    .release_staging = cpu_release_staging,
    .create_object = cpu_create_object,
    .refresh_texture = cpu_refresh_texture,
    .destroy_object = cpu_destroy_object,
    .launch = cpu_launch,
    .time = cpu_time,
    .usage = cpu_usage,
    .close = cpu_close,
};

Device *cpu_open(Error *error)
{
    (void)error;
    Cpu *cpu = memory_alloc(1, sizeof *cpu);
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    cpu->machine.memory.capacity = memory;
    cpu->device = (Device){.ops = &OPS,
                           .info = {.id = "cpu",
                                    .name = "PTX interpreter",
                                    .arch = ARCH,
                                    .memory = memory,
                                    .multiprocessors = parallel_cores()}};
    return &cpu->device;
}

bool cpu_can_run(const Program *program, const Kernel *kernel, Error *error)
{
    Image image = {.program = program};
    Code code = {0};
    bool ok = program_verify_kernel(program, kernel, error) &&
              code_decode(&CPU_INSTRUCTIONS, &image, kernel, &code, error);
    code_free(&code);
    image_free(&image);
    return ok;
}
