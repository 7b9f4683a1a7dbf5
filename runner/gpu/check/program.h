// Loading a program with checks written into it.
#ifndef PTXRUN_GPU_CHECK_PROGRAM_H
#define PTXRUN_GPU_CHECK_PROGRAM_H

#include "gpu/driver/programs.h"
#include "gpu/instrument/findings.h"

typedef struct CheckedProgram {
    Arena arena;
    const Program *program; // retained
    KernelTreatment *treatments;
    bool is_instrumented; // otherwise `code` is empty, and only the buffers' guards watch it
    const char *refusal;  // why not, although it has PTX; else NULL
    Instrumented code;
    bool may_recurse;

    // The rest belongs to one load.
    GpuProgram *loaded; // NULL between loads
    uint64_t state;     // the address of its CheckState
    LIST(KnownMemory) variables;
} CheckedProgram;

CheckedProgram *checked_program_create(const Program *program, KernelList kernels);
// With `gpu` NULL, its module is left to end with the context.
void checked_program_free(Gpu *gpu, CheckedProgram *checked);
// Whether it has checks for these kernels of this program.
bool checked_program_serves(const CheckedProgram *checked, const Program *program,
                            KernelList kernels);

// Sets `loaded`. Where checks cannot be written in, that is the program as it is. `plain` is as for
// CheckedOps.load.
bool checked_program_load(Gpu *gpu, CheckedProgram *checked, GpuProgram *plain, Error *error);
// Says why a program has no checks written in, unless it is plainly machine code.
void checked_program_explain(const CheckedProgram *checked, Notes *notes);

// Puts the text that checked_program_load would compile into the driver's cache.
void checked_compile_ahead(const Program *program, KernelList kernels, CUlibrary plain,
                           CUdevice device);

#endif
