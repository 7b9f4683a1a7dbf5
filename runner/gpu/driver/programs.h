// Programs on the GPU: their modules, kernels and variables.
#ifndef PTXRUN_GPU_DRIVER_PROGRAMS_H
#define PTXRUN_GPU_DRIVER_PROGRAMS_H

#include "gpu/driver/printing.h"

// A kernel as the driver has compiled it.
typedef struct GpuKernel {
    CUfunction function; // NULL until it is first asked for
    CompiledKernel compiled;
    uint64_t local;          // bytes a thread
    uint32_t allowed_shared; // the most dynamic bytes that it has been opted in to
    bool may_print;          // by printf or assert
    bool may_allocate;
} GpuKernel;

typedef struct GpuProgram {
    const Program *program; // NULL while the module waits in the pool
    uint64_t serial;
    CUmodule module;
    bool is_reusable; // nothing in it can differ from a fresh load
    PrintfFormats formats;
    struct CheckedProgram *checked; // gpu/check's record of a module that it has loaded
    GpuKernel kernels[];
} GpuProgram;

static inline GpuProgram *gpu_program_of(LoadedProgram *loaded)
{
    return (GpuProgram *)loaded;
}

// Takes over a module of the program.
GpuProgram *gpu_program_create(const Program *program, CUmodule module);
void gpu_program_discard(Gpu *gpu, GpuProgram *loaded);

// Keeps the latest modules that hold no state, for the next spec that loads the same program.
typedef struct ProgramPool ProgramPool;
ProgramPool *program_pool_create(void);
// The modules themselves end with the context.
void program_pool_free(ProgramPool *pool);

// Loads the kernel's code, if the driver has put that off. The context must be current.
GpuKernel *gpu_find_kernel(GpuProgram *loaded, const Kernel *kernel, Error *error);

// The operations of DeviceOps.
LoadedProgram *gpu_load(Device *device, const Program *program, Error *error);
void gpu_unload(Device *device, LoadedProgram *program);
bool gpu_find_symbol(Device *device, LoadedProgram *program, const Symbol *symbol,
                     uint64_t *address, Error *error);

#endif
