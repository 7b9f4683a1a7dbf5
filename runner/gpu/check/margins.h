// For code that has no checks written in: the memory on both sides of each buffer is filled with a
// pattern, and compared with it after a launch. One kernel does that for all buffers at once.
//
// Read as any float type the pattern is a NaN, so a read beside a buffer tends to spoil the result.
#ifndef PTXRUN_GPU_CHECK_MARGINS_H
#define PTXRUN_GPU_CHECK_MARGINS_H

#include "gpu/check/buffers.h"
#include "gpu/driver/memory.h"

// Zeroed, it has no margins. What it holds on the GPU ends with the context.
typedef struct Margins {
    CUfunction kernel;
    GrowingBlock table;
    bool is_painted; // clear it when the buffers change
} Margins;

// Before a launch.
bool margins_paint(Gpu *gpu, Margins *margins, const GuardedBuffer *buffers, size_t count,
                   Error *error);
// After it, for the same buffers: adds a fault for each margin that has changed.
bool margins_inspect(Gpu *gpu, Margins *margins, const GuardedBuffer *buffers, size_t count,
                     const Launch *launch, Faults *faults, Error *error);

#endif
