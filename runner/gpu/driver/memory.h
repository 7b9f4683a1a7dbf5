// Device memory, and copies to and from it.
#ifndef PTXRUN_GPU_DRIVER_MEMORY_H
#define PTXRUN_GPU_DRIVER_MEMORY_H

#include "gpu/driver/state.h"

// Keeps small freed blocks for the next spec.
typedef struct BlockPool BlockPool;
BlockPool *block_pool_create(void);
// The blocks themselves end with the context.
void block_pool_free(BlockPool *pool);

// Memory that is no buffer of the spec. `what` names it if there is no room.
bool gpu_take_block(Gpu *gpu, uint64_t size, const char *what, uint64_t *address, Error *error);
void gpu_return_block(Gpu *gpu, uint64_t address, uint64_t size);

// Such memory that grows as it is needed, and loses its contents when it does. Zeroed, it has none.
typedef struct GrowingBlock {
    uint64_t address;
    uint64_t size;
} GrowingBlock;
bool gpu_grow_block(Gpu *gpu, GrowingBlock *block, uint64_t size, const char *what, Error *error);

// The operations of DeviceOps.
bool gpu_allocate(Device *device, Region *region, Error *error);
void gpu_release(Device *device, const Region *region);
bool gpu_write(Device *device, uint64_t to, const void *from, size_t size, Error *error);
bool gpu_read(Device *device, void *to, uint64_t from, size_t size, Error *error);
bool gpu_copy(Device *device, uint64_t to, uint64_t from, uint64_t size, Error *error);
bool gpu_clear(Device *device, uint64_t to, uint64_t size, bool undefined, Error *error);

#endif
