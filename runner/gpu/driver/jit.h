// From a program's files to a module on the GPU, or to the reason why not.
#ifndef PTXRUN_GPU_DRIVER_JIT_H
#define PTXRUN_GPU_DRIVER_JIT_H

#include "gpu/driver/state.h"

// Loads the files, linked if there are several. A caller may pass changed copies of a program's
// files, marked `differs_from_disk`, as long as their .version stays where it was.
bool jit_load(Gpu *gpu, const ProgramFile *files, size_t count, unsigned maxregs, CUmodule *module,
              Error *error);

// Compiles one file without a context, as jit_load would. NULL where that fails.
CUlibrary jit_load_library(const ProgramFile *file, unsigned maxregs);

#endif
