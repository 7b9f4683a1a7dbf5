#include "gpu/check/program.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/driver/jit.h"
#include "gpu/driver/memory.h"
#include "gpu/driver/outcome.h"

// Up to this much PTX of kernels that are not launched gets checks all the same, so that other
// specs can reuse the module.
enum { LARGEST_BYSTANDERS = 64 << 10 };

static KernelTreatment *choose_kernels(Arena *arena, const Program *program, KernelList launched)
{
    KernelTreatment *treatments = ARENA_ARRAY(arena, KernelTreatment, program->kernels.count);
    for (size_t i = 0; i < program->kernels.count; i++)
        treatments[i].is_left_out = true;
    for (size_t i = 0; i < launched.count; i++)
        treatments[launched.items[i]->index].is_left_out = false;
    uint64_t bystanders = 0;
    for (size_t i = 0; i < program->kernels.count; i++) {
        const PtxFunction *function = program->kernels.items[i].function;
        if (treatments[i].is_left_out && function)
            bystanders += function->body.end - function->body.start;
    }
    for (size_t i = 0; bystanders <= LARGEST_BYSTANDERS && i < program->kernels.count; i++)
        treatments[i].is_left_out = false;
    return treatments;
}

CheckedProgram *checked_program_create(const Program *program, KernelList kernels)
{
    CheckedProgram *checked = memory_alloc(1, sizeof *checked);
    checked->program = program_retain(program);
    checked->treatments = choose_kernels(&checked->arena, program, kernels);
    return checked;
}

void checked_program_free(Gpu *gpu, CheckedProgram *checked)
{
    if (gpu && checked->loaded)
        gpu_program_discard(gpu, checked->loaded);
    else
        free(checked->loaded);
    instrumented_free(&checked->code);
    program_release(checked->program);
    arena_free(&checked->arena);
    free(checked);
}

bool checked_program_serves(const CheckedProgram *checked, const Program *program,
                            KernelList kernels)
{
    bool serves = checked->program == program;
    for (size_t i = 0; serves && i < kernels.count; i++)
        serves = !checked->treatments[kernels.items[i]->index].is_left_out;
    return serves;
}

// Checks take registers, which must not cost a kernel a block size, nor any of the blocks that fit
// on the GPU at once: blocks that wait for each other would never end. This gives the most
// registers with which a multiprocessor holds as many warps as with those that the kernel has.
static unsigned register_limit(const Kernel *kernel, unsigned registers)
{
    // Each quarter of a multiprocessor has so many registers for each lane, and at most 16 warps.
    enum { LANE_REGISTERS = 512, MOST_WARPS = 16, UNIT = 8, MOST_REGISTERS = 255 };
    if (kernel->bounds.maxnreg || registers == 0 || registers > MOST_REGISTERS)
        return 0;
    unsigned warps = MIN_OF(LANE_REGISTERS / (unsigned)align_up(registers, UNIT), MOST_WARPS);
    return MIN_OF(LANE_REGISTERS / warps / UNIT * UNIT, MOST_REGISTERS);
}

static bool find_global(CUmodule module, const char *name, size_t size, uint64_t *address,
                        Error *error)
{
    CUdeviceptr found = 0;
    size_t found_size = 0;
    if (!DRIVER_CALL(error, cuModuleGetGlobal, &found, &found_size, module, name))
        return false;
    *address = found;
    return found_size >= size ||
           UNAVAILABLE(error, NOWHERE, "the driver gives %s %zu bytes, not %zu", name, found_size,
                       size);
}

static bool read_address_table(Gpu *gpu, CUmodule module, const AddressTable *table,
                               CheckedProgram *checked, Error *error)
{
    Arena *arena = &checked->arena;
    size_t count = table->variables.count;
    uint64_t *addresses = ARENA_ARRAY(arena, uint64_t, count);
    uint64_t from = 0;
    if (!find_global(module, table->name, count * sizeof *addresses, &from, error) ||
        !gpu_read(&gpu->device, addresses, from, count * sizeof *addresses, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        CheckExtent extent = {addresses[i], table->variables.items[i].size};
        *LIST_ADD(arena, &checked->variables) =
            (KnownMemory){.place = {extent, extent}, .variable = table->variables.items[i]};
    }
    return true;
}

static bool load_code(Gpu *gpu, CheckedProgram *checked, Error *error)
{
    const Program *program = checked->program;
    const Instrumented *code = &checked->code;
    CUmodule module = NULL;
    if (!jit_load(gpu, checked->is_instrumented ? code->files.items : program->files.items,
                  program->files.count, program->maxregs, &module, error))
        return false;
    checked->variables.count = 0;
    bool found =
        !checked->is_instrumented ||
        find_global(module, CHECK_STATE_NAME, check_state_size(code), &checked->state, error);
    for (size_t i = 0; found && i < code->tables.count; i++)
        found = read_address_table(gpu, module, &code->tables.items[i], checked, error);
    if (!found) {
        RELEASE_CALL(gpu, cuModuleUnload, module);
        return false;
    }
    checked->loaded = gpu_program_create(program, module);
    checked->loaded->checked = checked;
    return true;
}

// `plain` is NULL to leave the registers without limits.
static bool try_instrumenting(Gpu *gpu, CheckedProgram *checked, GpuProgram *plain, Error *error)
{
    const Program *program = checked->program;
    for (size_t i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = &program->kernels.items[i];
        KernelTreatment *treatment = &checked->treatments[i];
        const GpuKernel *compiled =
            plain && !treatment->is_left_out ? gpu_find_kernel(plain, kernel, error) : NULL;
        treatment->register_limit =
            compiled ? register_limit(kernel, compiled->compiled.registers) : 0;
    }
    checked->is_instrumented = true;
    if (instrument_program(program, checked->treatments, &checked->code, error) &&
        load_code(gpu, checked, error))
        return true;
    instrumented_free(&checked->code);
    checked->is_instrumented = false;
    return false;
}

bool checked_program_load(Gpu *gpu, CheckedProgram *checked, GpuProgram *plain, Error *error)
{
    assert(!checked->loaded);
    if (checked->is_instrumented || checked->refusal || instrument_obstacle(checked->program))
        return load_code(gpu, checked, error);

    checked->may_recurse = program_may_recurse(checked->program);
    if (!gpu_enter(gpu, error))
        return false;
    // The second try is for a linker that refuses a limit below what a called function takes.
    if (try_instrumenting(gpu, checked, plain, error) ||
        try_instrumenting(gpu, checked, NULL, error))
        return true;
    // Want of memory, say, is no reason to check less.
    if (error->status != STATUS_INVALID)
        return false;
    checked->refusal = arena_string(&checked->arena, error->message);
    return load_code(gpu, checked, error);
}

void checked_program_explain(const CheckedProgram *checked, Notes *notes)
{
    const Program *program = checked->program;
    const ProgramFile *obstacle = instrument_obstacle(program);
    if (checked->refusal) {
        Location where = {.file = program->files.items->path};
        notes_add(
            notes, NOTE_WARNING, where,
            "ptxrun cannot write its checks into this PTX, so it is checked like a cubin: "
            "only for writes next to a buffer\n-v tells why, and `--device cpu` checks in full");
        notes_add(notes, NOTE_DETAIL, where, "%s", checked->refusal);
    } else if (obstacle && obstacle->ptx_is_other_code) {
        notes_add(
            notes, NOTE_INFO, (Location){.file = obstacle->path},
            "the GPU runs this fatbin's machine code, and its PTX is for another target (%s), "
            "so it is checked like a cubin\nfor all checks, keep the PTX of each target too, "
            "as nvcc's -arch=sm_NN does",
            obstacle->ptx->target);
    }
}

void checked_compile_ahead(const Program *program, KernelList kernels, CUlibrary plain,
                           CUdevice device)
{
    if (instrument_obstacle(program))
        return;
    Arena arena = {0};
    KernelTreatment *treatments = choose_kernels(&arena, program, kernels);
    for (size_t i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = &program->kernels.items[i];
        CUkernel compiled = NULL;
        int registers = 0;
        if (!treatments[i].is_left_out &&
            driver.cuLibraryGetKernel(&compiled, plain, kernel->name) == CUDA_SUCCESS &&
            driver.cuKernelGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, compiled, device) ==
                CUDA_SUCCESS)
            treatments[i].register_limit = register_limit(kernel, (unsigned)registers);
    }
    Instrumented code = {0};
    CUlibrary library = instrument_program(program, treatments, &code, ARENA_NEW(&arena, Error))
                            ? jit_load_library(code.files.items, program->maxregs)
                            : NULL;
    if (library)
        (void)driver.cuLibraryUnload(library);
    instrumented_free(&code);
    arena_free(&arena);
}
