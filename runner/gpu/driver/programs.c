#include "gpu/driver/programs.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/driver/jit.h"

enum { KEPT_PROGRAMS = 16 };

struct ProgramPool {
    GpuProgram *programs[KEPT_PROGRAMS]; // the oldest first
    size_t count;
};

ProgramPool *program_pool_create(void)
{
    return memory_alloc(1, sizeof(ProgramPool));
}

void program_pool_free(ProgramPool *pool)
{
    for (size_t i = 0; pool && i < pool->count; i++)
        free(pool->programs[i]);
    free(pool);
}

static GpuProgram *take_at(ProgramPool *pool, size_t index)
{
    GpuProgram *taken = pool->programs[index];
    pool->count--;
    for (size_t i = index; i < pool->count; i++)
        pool->programs[i] = pool->programs[i + 1];
    return taken;
}

static GpuProgram *take_kept(ProgramPool *pool, uint64_t serial)
{
    for (size_t i = 0; i < pool->count; i++)
        if (pool->programs[i]->serial == serial)
            return take_at(pool, i);
    return NULL;
}

// A variable declared within a body is among no module's symbols.
static bool body_declares_global(const PtxModule *ptx, const PtxFunction *function)
{
    static const char SPACE[] = ".global";
    const char *end = ptx->text + function->body.end;
    for (const char *at = ptx->text + function->body.start;
         (at = memmem(at, (size_t)(end - at), SPACE, strlen(SPACE))); at++)
        if (!isalnum((unsigned char)at[-1]))
            return true;
    return false;
}

// Whether no kernel can leave anything behind in the module.
static bool is_stateless(const Program *program)
{
    for (size_t i = 0; i < program->symbols.count; i++) {
        const Symbol *symbol = &program->symbols.items[i];
        if (symbol->space == PTX_GLOBAL && !string_starts_with(symbol->name, "$str"))
            return false;
    }
    for (size_t i = 0; i < program->files.count; i++) {
        const PtxModule *ptx = program->files.items[i].ptx;
        if (program->files.items[i].kind != FILE_PTX)
            return false;
        for (size_t k = 0; k < ptx->functions.count; k++)
            if (ptx->functions.items[k]->has_body &&
                body_declares_global(ptx, ptx->functions.items[k]))
                return false;
    }
    return true;
}

GpuProgram *gpu_program_create(const Program *program, CUmodule module)
{
    GpuProgram *loaded =
        memory_alloc(1, sizeof *loaded + program->kernels.count * sizeof loaded->kernels[0]);
    loaded->program = program;
    loaded->serial = program->serial;
    loaded->module = module;
    loaded->is_reusable = is_stateless(program);
    loaded->formats = printf_formats_of(program);
    return loaded;
}

void gpu_program_discard(Gpu *gpu, GpuProgram *loaded)
{
    if (gpu_can_release(gpu))
        RELEASE_CALL(gpu, cuModuleUnload, loaded->module);
    free(loaded);
}

LoadedProgram *gpu_load(Device *device, const Program *program, Error *error)
{
    Gpu *gpu = gpu_of(device);
    GpuProgram *loaded = take_kept(gpu->programs, program->serial);
    if (!loaded) {
        CUmodule module = NULL;
        if (!jit_load(gpu, program->files.items, program->files.count, program->maxregs, &module,
                      error))
            return NULL;
        loaded = gpu_program_create(program, module);
    }
    loaded->program = program;
    gpu->holdings++;
    return (LoadedProgram *)loaded;
}

void gpu_unload(Device *device, LoadedProgram *program)
{
    Gpu *gpu = gpu_of(device);
    GpuProgram *loaded = gpu_program_of(program);
    gpu->holdings--;
    if (!loaded->is_reusable || device->lost) {
        gpu_program_discard(gpu, loaded);
        return;
    }
    ProgramPool *pool = gpu->programs;
    if (pool->count == KEPT_PROGRAMS)
        gpu_program_discard(gpu, take_at(pool, 0));
    loaded->program = NULL;
    pool->programs[pool->count++] = loaded;
}

bool gpu_find_symbol(Device *device, LoadedProgram *program, const Symbol *symbol,
                     uint64_t *address, Error *error)
{
    GpuProgram *loaded = gpu_program_of(program);
    loaded->is_reusable = false; // the caller may write to it
    if (!gpu_enter(gpu_of(device), error))
        return false;
    CUdeviceptr found = 0;
    size_t size = 0;
    CUresult result = driver.cuModuleGetGlobal(&found, &size, loaded->module, symbol->name);
    *address = found;
    if (result == CUDA_ERROR_NOT_FOUND)
        return INVALID(error, NOWHERE,
                       "the driver has left '%s' out of the loaded module, as it may with a "
                       "variable that no kernel uses",
                       symbol->source_name);
    return driver_check(result, "cuModuleGetGlobal", error) &&
           (size == symbol->size ||
            INVALID(error, NOWHERE, "'%s' has %zu bytes on the GPU, but %" PRIu64 " in %s",
                    symbol->source_name, size, symbol->size, symbol->file->path));
}

static bool refuse_params(const Kernel *kernel, size_t index, size_t size, Error *error)
{
    error_set(error, STATUS_INVALID, NOWHERE,
              "the driver and %s disagree on parameter %zu of %s: ", kernel->file->path, index + 1,
              kernel->source_name);
    error_append(error, "it has %zu bytes on the GPU, and %zu in the file", size,
                 index < kernel->param_count ? kernel->params[index].size : 0);
    return false;
}

// The driver copies as many bytes from each parameter's address as its own record says, and of a
// fatbin it may have chosen another image than the one that was read.
static bool check_params(const Kernel *kernel, CUfunction function, Error *error)
{
    if (kernel->file->kind == FILE_PTX || !driver.cuFuncGetParamInfo)
        return true;
    for (size_t i = 0; i <= kernel->param_count; i++) {
        size_t offset = 0;
        size_t size = 0;
        CUresult result = driver.cuFuncGetParamInfo(function, i, &offset, &size);
        if (result == CUDA_ERROR_INVALID_VALUE)
            size = 0; // past the last one
        else if (!driver_check(result, "cuFuncGetParamInfo", error))
            return false;
        if (size != (i < kernel->param_count ? kernel->params[i].size : 0))
            return refuse_params(kernel, i, size, error);
    }
    return true;
}

static bool read_attributes(CUfunction function, GpuKernel *found, Error *error)
{
    int registers = 0;
    int max_block = 0;
    int shared = 0;
    int local = 0;
    if (!DRIVER_CALL(error, cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function) ||
        !DRIVER_CALL(error, cuFuncGetAttribute, &max_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                     function) ||
        !DRIVER_CALL(error, cuFuncGetAttribute, &shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                     function) ||
        !DRIVER_CALL(error, cuFuncGetAttribute, &local, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                     function))
        return false;
    found->compiled = (CompiledKernel){(unsigned)registers, (unsigned)max_block, (uint64_t)shared};
    found->local = (uint64_t)local;
    return true;
}

// Machine code does not show what a kernel calls. A cubin at least names what any kernel does.
static void assess_calls(const Program *program, const Kernel *kernel, GpuKernel *found)
{
    const KernelReach *reach = kernel_reach(program, kernel);
    found->may_print = reach->uses_printf || reach->uses_assert;
    found->may_allocate = reach->uses_malloc;
    for (size_t i = 0; i < program->files.count; i++) {
        const ProgramFile *file = &program->files.items[i];
        found->may_print |= file->kind != FILE_PTX;
        if (!file->ptx || file->ptx_is_other_code)
            found->may_allocate |= file->kind == FILE_FATBIN ||
                                   memmem(file->bytes, file->size, "malloc", strlen("malloc"));
    }
}

GpuKernel *gpu_find_kernel(GpuProgram *loaded, const Kernel *kernel, Error *error)
{
    GpuKernel *found = &loaded->kernels[kernel->index];
    if (found->function)
        return found;
    CUfunction function = NULL;
    if (!DRIVER_CALL(error, cuModuleGetFunction, &function, loaded->module, kernel->name)) {
        error_prepend(error, "cannot load %s: ", kernel->source_name);
        return NULL;
    }
    if (!check_params(kernel, function, error) || !read_attributes(function, found, error))
        return NULL;
    assess_calls(loaded->program, kernel, found);
    found->function = function;
    return found;
}
