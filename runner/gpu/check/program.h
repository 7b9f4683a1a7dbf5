// Loading a program with checks written into it.
#ifndef PTXRUN_GPU_CHECK_PROGRAM_H
#define PTXRUN_GPU_CHECK_PROGRAM_H

#include "gpu/driver/state.h"
#include "gpu/instrument/findings.h"

typedef struct CheckedProgram {
    bool is_instrumented; // otherwise the rest is empty, and only the buffers' guards watch it
    Instrumented code;
    uint64_t state; // the address of its CheckState
    LIST(KnownMemory) variables;
} CheckedProgram;

// Where checks cannot be written in, it loads the program as it is, and says what that cannot see.
// `checked` starts zeroed, and the caller frees its `code` either way.
bool checked_program_load(Gpu *gpu, const Program *program, CheckedProgram *checked,
                          CUmodule *module, Error *error);

#endif
