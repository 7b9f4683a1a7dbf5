// nvcc: finding it, and making PTX with it. `nvcc -ptx` runs the host's preprocessor and the device
// compiler, so none of the source's host code is compiled, let alone run.
#ifndef PTXRUN_COMPILE_NVCC_H
#define PTXRUN_COMPILE_NVCC_H

#include "compile/tool.h"
#include "compile/toolkit.h"

typedef struct Nvcc {
    Tool tool;
    Archs archs;
} Nvcc;

// The first one found that can compile for `arch`, else STATUS_UNAVAILABLE. It is remembered for
// the life of the process. Thread-safe.
const Nvcc *nvcc_open(unsigned arch, Error *error);

// Fills in the job's epilogue, which makes the instances: an expression for each. As with NVRTC, a
// template that the source lacks is no failure of the whole.
bool nvcc_compile(Arena *arena, ToolJob job, const Strings *instances, Compilation *compilation,
                  Error *error);

#endif
