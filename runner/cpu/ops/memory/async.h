// cp.async. A copy reads at once, and writes as late as the ISA allows, so that a kernel that does
// not wait for it goes wrong here as it may on a GPU.
#ifndef PTXRUN_CPU_OPS_MEMORY_ASYNC_H
#define PTXRUN_CPU_OPS_MEMORY_ASYNC_H

#include "cpu/decode/statement.h"

// Completes all the copies of these lanes.
void async_complete(Warp *warp, Lanes lanes);
// Drops any that are left.
void async_free(Warp *warp);

// In mbarrier.c: cp.async.mbarrier.arrive, once "async" and "mbarrier" are taken.
void decode_async_arrive(Decoder *decoder);

#endif
