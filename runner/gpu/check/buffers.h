// The buffers of checked code. Each lies alone in a wide stretch of addresses, so that even a wild
// index reaches no other, and it ends against an unmapped page.
#ifndef PTXRUN_GPU_CHECK_BUFFERS_H
#define PTXRUN_GPU_CHECK_BUFFERS_H

#include "gpu/driver/state.h"
#include "gpu/instrument/findings.h"

typedef struct GuardedBuffer {
    KnownMemory known;
    CheckExtent backed; // the memory that holds it
    bool is_mapped;     // otherwise that is an ordinary block with margins
} GuardedBuffer;

// Mappings of one page that are kept for the next spec, since making one takes longer than a small
// spec does. Zeroed, it is empty. They end with the context.
enum { MOST_KEPT_MAPPINGS = 32 };
typedef struct MappingPool {
    GuardedBuffer kept[MOST_KEPT_MAPPINGS];
    size_t count;
    size_t page; // 0 until it is known
} MappingPool;

// With `pool` NULL the buffer gets an ordinary block, which wastes less.
bool guarded_allocate(Gpu *gpu, MappingPool *pool, Region *region, GuardedBuffer *buffer,
                      Error *error);
void guarded_release(Gpu *gpu, MappingPool *pool, const GuardedBuffer *buffer);

#endif
