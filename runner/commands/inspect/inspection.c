#include "commands/inspect/inspection.h"

#include <string.h>

#include "cpu/cpu.h"
#include "device/limits.h"

enum {
    // Decoding takes ten times as long as reading the interface.
    LARGE_MODULE = 8 << 20,
    DECODED_OF_LARGE = 256 << 10,
    USUAL_BLOCK = 256,
};

static void ask_cpu(Inspection *inspection, KernelFacts *facts, Error *error)
{
    facts->cpu = cpu_can_run(inspection->program, facts->kernel, error) ? CPU_RUNS : CPU_REFUSES;
    if (facts->cpu == CPU_RUNS)
        return;
    // The cause, without the cure.
    char *cause = arena_slice(&inspection->arena, error->message, strcspn(error->message, "\n"));
    char *cure = strstr(cause, "; ");
    if (cure)
        *cure = '\0';
    facts->refusal = cause;
    facts->refusal_where = error_location(error);
    if (facts->refusal_where.file)
        facts->refusal_where.file = arena_string(&inspection->arena, error->file);
}

static void add_users(Inspection *inspection, const KernelFacts *facts, bool is_analysed)
{
    for (size_t i = 0; i < facts->reach->symbols.count; i++) {
        const SymbolUse *use = &facts->reach->symbols.items[i];
        unsigned how =
            is_analysed ? kernel_symbol_use(inspection->program, facts->kernel, use) : use->how;
        how &= PTX_USE_READ | PTX_USE_WRITE;
        *LIST_ADD(&inspection->arena, &inspection->users[use->symbol->index]) =
            (SymbolUser){facts->kernel, how ? how : PTX_USE_ADDRESS};
    }
}

void inspection_gather(const Program *program, const Kernel *only, bool is_thorough,
                       Inspection *inspection)
{
    inspection->program = program;
    inspection->users = ARENA_ARRAY(&inspection->arena, SymbolUsers, program->symbols.count);
    Error *error = ARENA_NEW(&inspection->arena, Error);
    uint64_t budget =
        is_thorough || program_ptx_size(program) < LARGE_MODULE ? UINT64_MAX : DECODED_OF_LARGE;
    for (size_t i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = &program->kernels.items[i];
        KernelFacts facts = {.kernel = kernel, .reach = kernel_reach(program, kernel)};
        bool is_analysed = only ? kernel == only : facts.reach->code_size <= budget;
        if (is_analysed) {
            budget -= facts.reach->code_size;
            kernel_read_source(program, kernel);
            ask_cpu(inspection, &facts, error);
        }
        if (!only || kernel == only)
            *LIST_ADD(&inspection->arena, &inspection->kernels) = facts;
        add_users(inspection, &facts, is_analysed);
    }
}

static Launch likely_launch(LoadedProgram *loaded, const Kernel *kernel)
{
    const uint32_t *bound =
        kernel->bounds.reqntid[0] ? kernel->bounds.reqntid : kernel->bounds.maxntid;
    Launch launch = {.program = loaded, .kernel = kernel, .grid = {1, 1, 1}};
    launch.block = bound[0] ? (Dim3){bound[0], bound[1], bound[2]} : (Dim3){USUAL_BLOCK, 1, 1};
    launch.shared = kernel->triton ? kernel->triton->shared : 0;
    return launch;
}

bool inspection_ask_gpu(Inspection *inspection, Device *gpu, Notes *notes, Error *error)
{
    const Program *program = inspection->program;
    if (!gpu->ops->configure(gpu, &(DeviceSettings){.notes = notes}, error))
        return false;
    LoadedProgram *loaded = gpu->ops->load(gpu, program, error);
    if (!loaded)
        return false;
    inspection->gpu = arena_copy(&inspection->arena, &gpu->info, sizeof gpu->info);
    bool answered = true;
    for (size_t i = 0; answered && i < inspection->kernels.count; i++) {
        KernelFacts *facts = &inspection->kernels.items[i];
        Launch launch = likely_launch(loaded, facts->kernel);
        const PtxUsage *usage =
            facts->cpu == CPU_NOT_ASKED ? NULL : kernel_memory_usage(program, facts->kernel);
        facts->has_stack = !usage || usage->has_stack;
        facts->usage_block = (uint32_t)dim3_count(launch.block);
        answered = facts->has_usage = gpu->ops->usage(gpu, &launch, &facts->usage, error);
    }
    gpu->ops->unload(gpu, loaded);
    return answered;
}

void inspection_free(Inspection *inspection)
{
    arena_free(&inspection->arena);
}

const char *inspection_file_kind(const ProgramFile *file)
{
    static const char *const NAMES[] = {
        [FILE_PTX] = "ptx", [FILE_CUBIN] = "cubin", [FILE_FATBIN] = "fatbin"};
    return file->is_compiled ? "cu" : NAMES[file->kind];
}
