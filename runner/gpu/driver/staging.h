// Pinned host memory, which the GPU reads and writes at the full speed of its bus. Pinning is slow,
// so a released block is kept for the next taker.
#ifndef PTXRUN_GPU_DRIVER_STAGING_H
#define PTXRUN_GPU_DRIVER_STAGING_H

#include "gpu/driver/state.h"

typedef struct StagingPool StagingPool;
StagingPool *staging_pool_create(void);
// Before the context ends: unpins every block, and frees those that are not in use.
void staging_pool_drain(Gpu *gpu);
// Blocks that are still pinned stay mapped until the process ends, as their context does.
void staging_pool_free(StagingPool *pool);

// The operations of DeviceOps.
void *gpu_allocate_staging(Device *device, size_t size);
void gpu_release_staging(Device *device, void *staging);

#endif
