#include "gpu/check/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "gpu/driver/jit.h"
#include "gpu/driver/memory.h"

static bool load_plain(Gpu *gpu, const Program *program, CUmodule *module, Error *error)
{
    return jit_load(gpu, program->files.items, program->files.count, program->maxregs, module,
                    error);
}

static bool load_instrumented(Gpu *gpu, const Program *program, const unsigned *register_limits,
                              Instrumented *code, CUmodule *module, Error *error)
{
    return instrument_program(program, register_limits, code, error) &&
           jit_load(gpu, code->files.items, code->files.count, program->maxregs, module, error);
}

// The largest block that the kernel's registers allow; 0 if the driver does not tell.
static unsigned largest_block(CUmodule module, const Kernel *kernel)
{
    CUfunction function = NULL;
    int threads = 0;
    bool known = driver.cuModuleGetFunction(&function, module, kernel->name) == CUDA_SUCCESS &&
                 driver.cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                           function) == CUDA_SUCCESS;
    return known ? (unsigned)threads : 0;
}

// Checks take registers, which must not cost a kernel any block size that it had. Tells whether one
// needs a limit for that; few do, so the plain program is compiled only on suspicion.
static bool find_register_limits(Gpu *gpu, const Program *program, CUmodule checked,
                                 unsigned *limits)
{
    enum { REGISTER_UNIT = 8, MOST_REGISTERS = 255 };
    CUmodule plain = NULL;
    Error ignored;
    bool any = false;
    for (size_t i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = &program->kernels.items[i];
        if (kernel->bounds.maxntid[0] || kernel->bounds.reqntid[0] || kernel->bounds.maxnreg)
            continue;
        unsigned now = largest_block(checked, kernel);
        if (now >= gpu->limits.threads)
            continue;
        if (!plain && !load_plain(gpu, program, &plain, &ignored))
            return false;
        unsigned before = largest_block(plain, kernel);
        if (before > now) {
            unsigned registers = gpu->limits.registers / before / REGISTER_UNIT * REGISTER_UNIT;
            limits[i] = MIN_OF(registers, MOST_REGISTERS);
            any = true;
        }
    }
    if (plain)
        RELEASE_CALL(gpu, cuModuleUnload, plain);
    return any;
}

static void keep_block_sizes(Gpu *gpu, const Program *program, Instrumented *code, CUmodule *module)
{
    unsigned *limits = memory_alloc(program->kernels.count + 1, sizeof *limits);
    Instrumented limited = {0};
    CUmodule replacement = NULL;
    Error ignored;
    if (find_register_limits(gpu, program, *module, limits) &&
        load_instrumented(gpu, program, limits, &limited, &replacement, &ignored)) {
        RELEASE_CALL(gpu, cuModuleUnload, *module);
        *module = replacement;
        instrumented_free(code);
        *code = limited;
    } else {
        instrumented_free(&limited);
    }
    free(limits);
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
    Arena *arena = &checked->code.arena;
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

static bool load_with_checks(Gpu *gpu, const Program *program, CheckedProgram *checked,
                             CUmodule *module, Error *error)
{
    Instrumented *code = &checked->code;
    if (!load_instrumented(gpu, program, NULL, code, module, error))
        return false;
    keep_block_sizes(gpu, program, code, module);
    bool found =
        find_global(*module, CHECK_STATE_NAME, check_state_size(code), &checked->state, error);
    for (size_t i = 0; found && i < code->tables.count; i++)
        found = read_address_table(gpu, *module, &code->tables.items[i], checked, error);
    if (!found)
        RELEASE_CALL(gpu, cuModuleUnload, *module);
    return found;
}

bool checked_program_load(Gpu *gpu, const Program *program, CheckedProgram *checked,
                          CUmodule *module, Error *error)
{
    const ProgramFile *obstacle = instrument_obstacle(program);
    Error refusal;
    checked->is_instrumented =
        !obstacle && load_with_checks(gpu, program, checked, module, &refusal);
    if (checked->is_instrumented) {
        instrumented_note_gaps(&checked->code, gpu->settings.notes);
        return true;
    }
    instrumented_free(&checked->code);
    *checked = (CheckedProgram){0};
    // A mistake in the program itself is best told without the checks in the way.
    if (!load_plain(gpu, program, module, error))
        return false;

    const char *cause = !obstacle       ? refusal.message
                        : obstacle->ptx ? "its addresses are not 64 bits wide"
                                        : "it holds only machine code";
    notes_add(gpu->settings.notes, NOTE_WARNING,
              (Location){.file = (obstacle ? obstacle : program->files.items)->path},
              "--check cannot write its checks into this file: %.*s\n"
              "instead each buffer ends against an unmapped page, and writes beside it are found "
              "afterwards\n"
              "that misses reads before a buffer or up to 255 bytes past it, and most faults in "
              "shared memory,\nand it names no instruction or thread%s",
              (int)strcspn(cause, "\n"), cause,
              obstacle && !obstacle->ptx ? "; give the PTX or the .cu file for all of that" : "");
    if (!obstacle)
        notes_add(gpu->settings.notes, NOTE_DETAIL, error_location(&refusal), "%s", cause);
    return true;
}
