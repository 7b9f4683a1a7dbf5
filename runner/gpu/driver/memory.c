#include "gpu/driver/memory.h"

#include <stdlib.h>

// Pooled sizes are the powers of two from 512 bytes to 1 MiB, so the pool holds under 32 MiB.
enum { SMALLEST_BLOCK = 512, SIZE_CLASSES = 12, KEPT_PER_CLASS = 16 };

typedef struct FreeBlocks {
    uint64_t addresses[KEPT_PER_CLASS];
    unsigned count;
} FreeBlocks;

struct BlockPool {
    FreeBlocks classes[SIZE_CLASSES];
};

BlockPool *block_pool_create(void)
{
    return memory_alloc(1, sizeof(BlockPool));
}

void block_pool_free(BlockPool *pool)
{
    free(pool);
}

// Rounds `size` up to that of its class. NULL for a size that is not pooled.
static FreeBlocks *size_class(Gpu *gpu, uint64_t *size)
{
    for (unsigned i = 0; i < SIZE_CLASSES; i++) {
        if (*size <= (uint64_t)SMALLEST_BLOCK << i) {
            *size = (uint64_t)SMALLEST_BLOCK << i;
            return &gpu->blocks->classes[i];
        }
    }
    return NULL;
}

static bool explain_no_room(const Gpu *gpu, uint64_t size, const char *what, Error *error)
{
    size_t available = 0;
    size_t total = 0;
    return DRIVER_CALL(error, cuMemGetInfo, &available, &total) &&
           UNAVAILABLE(error, NOWHERE, "out of memory: %s needs %s, and %s has %s free of %s", what,
                       byte_size(size).text, gpu->device.info.id, byte_size(available).text,
                       byte_size(total).text);
}

bool gpu_take_block(Gpu *gpu, uint64_t size, const char *what, uint64_t *address, Error *error)
{
    FreeBlocks *kept = size_class(gpu, &size);
    if (kept && kept->count > 0) {
        *address = kept->addresses[--kept->count];
        return true;
    }
    if (!gpu_enter(gpu, error))
        return false;
    CUdeviceptr block = 0;
    CUresult result =
        size > gpu->device.info.memory ? CUDA_ERROR_OUT_OF_MEMORY : driver.cuMemAlloc(&block, size);
    *address = block;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return explain_no_room(gpu, size, what, error);
    return driver_check(result, "cuMemAlloc", error);
}

void gpu_return_block(Gpu *gpu, uint64_t address, uint64_t size)
{
    if (!gpu_can_release(gpu))
        return;
    FreeBlocks *kept = size_class(gpu, &size);
    if (kept && kept->count < KEPT_PER_CLASS)
        kept->addresses[kept->count++] = address;
    else
        RELEASE_CALL(gpu, cuMemFree, address);
}

bool gpu_grow_block(Gpu *gpu, GrowingBlock *block, uint64_t size, const char *what, Error *error)
{
    if (block->size >= size)
        return true;
    if (block->size > 0)
        gpu_return_block(gpu, block->address, block->size);
    block->size = gpu_take_block(gpu, size, what, &block->address, error) ? size : 0;
    return block->size > 0;
}

bool gpu_allocate(Device *device, Region *region, Error *error)
{
    Gpu *gpu = gpu_of(device);
    if (!gpu_take_block(gpu, array_bytes(&region->type), region->name, &region->address, error))
        return false;
    gpu->holdings++;
    return true;
}

void gpu_release(Device *device, const Region *region)
{
    Gpu *gpu = gpu_of(device);
    gpu->holdings--;
    gpu_return_block(gpu, region->address, array_bytes(&region->type));
}

static bool finish(Error *error)
{
    return DRIVER_CALL(error, cuStreamSynchronize, STREAM);
}

bool gpu_write(Device *device, uint64_t to, const void *from, size_t size, Error *error)
{
    return gpu_enter(gpu_of(device), error) &&
           DRIVER_CALL(error, cuMemcpyHtoDAsync, to, from, size, STREAM) && finish(error);
}

bool gpu_read(Device *device, void *to, uint64_t from, size_t size, Error *error)
{
    return gpu_enter(gpu_of(device), error) &&
           DRIVER_CALL(error, cuMemcpyDtoHAsync, to, from, size, STREAM) && finish(error);
}

bool gpu_copy(Device *device, uint64_t to, uint64_t from, uint64_t size, Error *error)
{
    return gpu_enter(gpu_of(device), error) &&
           DRIVER_CALL(error, cuMemcpyDtoDAsync, to, from, size, STREAM) && finish(error);
}

bool gpu_clear(Device *device, uint64_t to, uint64_t size, bool undefined, Error *error)
{
    return gpu_enter(gpu_of(device), error) &&
           DRIVER_CALL(error, cuMemsetD8Async, to, undefined ? 0xFF : 0, size, STREAM) &&
           finish(error);
}
