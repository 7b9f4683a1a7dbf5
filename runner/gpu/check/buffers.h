// Buffers under --check. Each lies alone in a wide stretch of addresses, so that even a wild index
// reaches no other, and it ends against an unmapped page.
#ifndef PTXRUN_GPU_CHECK_BUFFERS_H
#define PTXRUN_GPU_CHECK_BUFFERS_H

#include "gpu/driver/state.h"
#include "gpu/instrument/findings.h"

typedef struct GuardedBuffer {
    KnownMemory known;
    CheckExtent backed; // the memory that holds it
    bool is_mapped;     // otherwise that is an ordinary block with margins
} GuardedBuffer;

// `crowded` asks for the ordinary block, which wastes less.
bool guarded_allocate(Gpu *gpu, Region *region, bool crowded, GuardedBuffer *buffer, Error *error);
void guarded_release(Gpu *gpu, const GuardedBuffer *buffer);

// For code without checks: fills the memory beside a buffer with a pattern before a launch, and
// afterwards adds a fault for each side on which that has changed.
bool guarded_paint(const GuardedBuffer *buffer, Error *error);
bool guarded_inspect(Gpu *gpu, const GuardedBuffer *buffer, const Launch *launch, Faults *faults,
                     Error *error);

#endif
