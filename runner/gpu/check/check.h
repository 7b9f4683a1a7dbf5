// Checking on the GPU: instrumented copies of programs, launched on guarded buffers.
#ifndef PTXRUN_GPU_CHECK_CHECK_H
#define PTXRUN_GPU_CHECK_CHECK_H

#include "gpu/check/program.h"

extern const CheckedOps GPU_CHECKED_OPS;

// Frees the host's records of what has ended, or will end, with the context.
void checker_forget(Gpu *gpu);

#endif
