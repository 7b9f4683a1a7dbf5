#include "gpu/driver/staging.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    SMALLEST_PINNED = 128 << 10, // below this, the driver's own staging is as quick
    PAGE = 4 << 10,
    HUGE_PAGE = 2 << 20,
    MOST_BLOCKS = 256,
};

// Keeps the pool's host memory flat however many sizes are asked for.
static const size_t MOST_PINNED = (size_t)256 << 20;

typedef struct StagingBuffer {
    char *bytes; // NULL for an empty slot
    size_t size;
    bool in_use;
    bool is_pinned;
} StagingBuffer;

struct StagingPool {
    pthread_mutex_t lock;
    StagingBuffer blocks[MOST_BLOCKS];
    size_t total;
};

StagingPool *staging_pool_create(void)
{
    StagingPool *pool = memory_alloc(1, sizeof *pool);
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

void staging_pool_free(StagingPool *pool)
{
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

static void unmap_block(StagingPool *pool, StagingBuffer *block)
{
    munmap(block->bytes, block->size);
    pool->total -= block->size;
    *block = (StagingBuffer){0};
}

void staging_pool_drain(Gpu *gpu)
{
    for (StagingBuffer *block = gpu->staging->blocks; block < gpu->staging->blocks + MOST_BLOCKS;
         block++) {
        if (block->is_pinned)
            RELEASE_CALL(gpu, cuMemHostUnregister, block->bytes);
        block->is_pinned = false;
        if (block->bytes && !block->in_use)
            unmap_block(gpu->staging, block);
    }
}

// The driver pins under a lock, page by page. So the pages are made huge where the system allows,
// and are touched here, where threads need not wait for each other.
static char *map_pages(size_t size)
{
    char *mapped =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t skipped = align_up((uintptr_t)mapped, HUGE_PAGE) - (uintptr_t)mapped;
    char *bytes = mapped + skipped;
    if (skipped > 0)
        munmap(mapped, skipped);
    munmap(bytes + size, HUGE_PAGE - skipped);
    madvise(bytes, size, MADV_HUGEPAGE);
    for (size_t offset = 0; offset < size; offset += PAGE)
        bytes[offset] = 0;
    return bytes;
}

// The smallest idle block that is large enough; else an empty slot, if the pool may still grow.
static StagingBuffer *reserve_block(StagingPool *pool, size_t size)
{
    pthread_mutex_lock(&pool->lock);
    StagingBuffer *best = NULL;
    StagingBuffer *empty = NULL;
    for (StagingBuffer *block = pool->blocks; block < pool->blocks + MOST_BLOCKS; block++) {
        if (block->size == 0 && !empty)
            empty = block;
        if (!block->in_use && block->size >= size && (!best || block->size < best->size))
            best = block;
    }
    if (!best && empty && pool->total + size <= MOST_PINNED) {
        best = empty;
        best->size = size;
        pool->total += size;
    }
    if (best)
        best->in_use = true;
    pthread_mutex_unlock(&pool->lock);
    return best;
}

// A block that cannot be pinned still serves, more slowly.
static char *fill_slot(Gpu *gpu, StagingBuffer *block)
{
    char *bytes = map_pages(block->size);
    bool is_pinned = bytes && driver.cuCtxSetCurrent(gpu->context) == CUDA_SUCCESS &&
                     driver.cuMemHostRegister(bytes, block->size, 0) == CUDA_SUCCESS;
    pthread_mutex_lock(&gpu->staging->lock);
    block->bytes = bytes;
    block->is_pinned = is_pinned;
    if (!bytes) {
        gpu->staging->total -= block->size;
        *block = (StagingBuffer){0};
    }
    pthread_mutex_unlock(&gpu->staging->lock);
    return bytes;
}

void *gpu_allocate_staging(Device *device, size_t size)
{
    Gpu *gpu = gpu_of(device);
    StagingBuffer *block = NULL;
    if (size >= SMALLEST_PINNED && size <= MOST_PINNED)
        block = reserve_block(gpu->staging, align_up(size, SMALLEST_PINNED));
    if (!block)
        return malloc(MAX_OF(size, 1));
    return block->bytes ? block->bytes : fill_slot(gpu, block);
}

void gpu_release_staging(Device *device, void *staging)
{
    if (!staging)
        return;
    StagingPool *pool = gpu_of(device)->staging;
    pthread_mutex_lock(&pool->lock);
    StagingBuffer *block = pool->blocks;
    while (block < pool->blocks + MOST_BLOCKS && block->bytes != staging)
        block++;
    if (block == pool->blocks + MOST_BLOCKS)
        free(staging);
    else if (block->is_pinned)
        block->in_use = false;
    else
        unmap_block(pool, block);
    pthread_mutex_unlock(&pool->lock);
}
