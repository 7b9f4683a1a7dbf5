// Next fit, so that a freed block stays unused for as long as can be, and a stale pointer shows.
#include "cpu/machine/heap.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    DEFAULT_SIZE = 8 << 20, // the driver's
    GRANULE = 16,
    // A block is set in granules of its own, so that an access just outside tells which it meant.
    MARGIN = 1,
};

// Each granule of a block and of its margins describes the block.
typedef struct Granule {
    uint64_t start; // a granule
    uint64_t size : 62;
    uint64_t is_used : 1; // by a live or freed block
    uint64_t is_live : 1;
} Granule;

struct Heap {
    Memory *memory;
    Region region;
    Granule *granules;
    uint64_t count;
    pthread_mutex_t lock; // for the granules' changes, and all below
    uint64_t rover;
    uint64_t least_refused; // since the last release
};

Heap *heap_create(Memory *memory, const DeviceSettings *settings, Error *error)
{
    Heap *heap = memory_alloc(1, sizeof *heap);
    uint64_t size = settings->heap ? settings->heap : DEFAULT_SIZE;
    *heap = (Heap){.memory = memory,
                   .region = bytes_region("heap", size),
                   .count = size / GRANULE,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .least_refused = UINT64_MAX};
    Window *window = memory_allocate(memory, PTX_GLOBAL, &heap->region, error);
    if (window) {
        window->heap = heap;
        heap->granules = pages_allocate(heap->count * sizeof(Granule));
        window->unwritten = settings->check ? pages_allocate(size) : NULL;
        if (heap->granules && (window->unwritten || !settings->check))
            return heap;
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "out of memory for a heap of %s",
                  byte_size(size).text);
    }
    heap_free(heap);
    return NULL;
}

void heap_free(Heap *heap)
{
    if (!heap)
        return;
    memory_release(heap->memory, &heap->region);
    pages_free(heap->granules, heap->count * sizeof(Granule));
    free(heap);
}

static uint64_t granules_for(uint64_t size)
{
    return (size + GRANULE - 1) / GRANULE + 2 * (uint64_t)MARGIN;
}

// The first of `wanted` free granules at or after `from`; `count` where there are none.
static uint64_t find_room(const Heap *heap, uint64_t from, uint64_t wanted)
{
    for (uint64_t at = from; at < heap->count;) {
        const Granule *granule = &heap->granules[at];
        if (granule->is_live)
            from = at = granule->start - MARGIN + granules_for(granule->size);
        else if (++at - from == wanted)
            return from;
    }
    return heap->count;
}

static void describe(Heap *heap, Granule block)
{
    for (uint64_t i = 0; i < granules_for(block.size); i++)
        heap->granules[block.start - MARGIN + i] = block;
}

uint64_t heap_allocate(Heap *heap, uint64_t size)
{
    if (size > heap->count * GRANULE)
        return 0;
    pthread_mutex_lock(&heap->lock);
    uint64_t wanted = granules_for(size);
    uint64_t first = heap->count;
    if (wanted < heap->least_refused &&
        (first = find_room(heap, heap->rover, wanted)) == heap->count)
        first = find_room(heap, 0, wanted);
    if (first < heap->count) {
        describe(heap, (Granule){first + MARGIN, size & (LARGEST_BUFFER * 2 - 1), true, true});
        heap->rover = first + wanted;
    } else {
        heap->least_refused = MIN_OF(heap->least_refused, wanted);
    }
    pthread_mutex_unlock(&heap->lock);
    return first < heap->count ? heap->region.address + (first + MARGIN) * GRANULE : 0;
}

HeapBlock heap_find(const Heap *heap, uint64_t address)
{
    uint64_t index = (address - heap->region.address) / GRANULE;
    if (index >= heap->count || !heap->granules[index].is_used)
        return (HeapBlock){0};
    Granule granule = heap->granules[index];
    return (HeapBlock){heap->region.address + granule.start * GRANULE, granule.size,
                       !granule.is_live};
}

bool heap_release(Heap *heap, uint64_t address)
{
    pthread_mutex_lock(&heap->lock);
    HeapBlock block = heap_find(heap, address);
    bool is_live = block.address == address && !block.is_freed;
    if (is_live) {
        Granule granule = heap->granules[(address - heap->region.address) / GRANULE];
        granule.is_live = false;
        describe(heap, granule);
        heap->least_refused = UINT64_MAX;
    }
    pthread_mutex_unlock(&heap->lock);
    return is_live;
}
