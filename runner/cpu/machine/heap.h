// The memory behind device malloc and free. Thread-safe.
#ifndef PTXRUN_CPU_MACHINE_HEAP_H
#define PTXRUN_CPU_MACHINE_HEAP_H

#include "cpu/machine/memory.h"
#include "device/device.h"

typedef struct Heap Heap;

typedef struct HeapBlock {
    uint64_t address; // 0 for none
    uint64_t size;
    bool is_freed;
} HeapBlock;

Heap *heap_create(Memory *memory, const DeviceSettings *settings, Error *error);
// Freeing NULL does nothing.
void heap_free(Heap *heap);

// 0 where there is no room.
uint64_t heap_allocate(Heap *heap, uint64_t size);
// Frees the live block that starts at `address`, if there is one, and tells whether there was.
bool heap_release(Heap *heap, uint64_t address);

// The block, live or freed, that the address lies in or just beside.
HeapBlock heap_find(const Heap *heap, uint64_t address);

#endif
