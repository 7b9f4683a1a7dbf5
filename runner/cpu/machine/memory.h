// Device addresses, and the host memory behind them.
//
// Every buffer and variable has a window of addresses to itself, far from any other. So the upper
// bits of an address find the object, bounds hold to the byte, and a stray access still tells which
// object was meant. Shared, local, const and param addresses have 32 bits; the generic address of
// one has the number of its space above those.
//
// A shared address has three parts. The top bits, from Grid.rank_shift on, are the rank of the
// block in its cluster. The low 18 are the place at which a GPU would pack the variable, which is
// all that a wgmma descriptor keeps, and what swizzles and banks go by. Those between pick the
// window.
#ifndef PTXRUN_CPU_MACHINE_MEMORY_H
#define PTXRUN_CPU_MACHINE_MEMORY_H

#include "base/memory.h"
#include "device/fault.h"

enum {
    GLOBAL_WINDOW_BITS = 38,
    SMALL_WINDOW_BITS = 19,
    MOST_SMALL_WINDOWS = 1 << (32 - SMALL_WINDOW_BITS),
    LARGEST_SMALL_OBJECT = 1 << (SMALL_WINDOW_BITS - 1),
    STACK_BASE = 1 << 24, // the local address at which each thread's stack starts
};
#define LARGEST_BUFFER (UINT64_C(1) << (GLOBAL_WINDOW_BITS - 1))

enum { MOST_OBSERVERS = 6 };

// Zeroed, it is unused, and refuses every access.
typedef struct Window {
    uint64_t base;
    uint64_t size;
    uint8_t *bytes;
    const Region *region;
    const struct PtxVariable *variable; // if it holds one
    struct Block *block;                // whose shared memory it is
    struct Heap *heap;                  // if set, only its live blocks may be accessed
    // 1 for each byte that was never written; NULL where that is not tracked. The host's writes
    // keep it, and during a launch it is an observer's to keep, or to add with pages_allocate.
    uint8_t *unwritten;
    void *observer_states[MOST_OBSERVERS];
} Window;

// Window 0 stays unused, for null.
typedef struct Windows {
    Window *items;
    size_t count;
    size_t capacity;
    size_t lowest_free;
    uint64_t start; // the address at which window 0 starts
} Windows;

// What outlasts a launch. Zeroed but for `capacity`, it is empty.
typedef struct Memory {
    Windows global;
    Windows constant;
    uint64_t capacity;
    uint64_t used;
    const struct DeviceObject **objects; // textures and surfaces; NULL for a free place
    size_t object_count;
} Memory;

static inline uint32_t small_window_base(size_t index)
{
    return (uint32_t)(index << SMALL_WINDOW_BITS) + LARGEST_SMALL_OBJECT;
}

static inline uint64_t generic_address(PtxSpace space, uint64_t address)
{
    return space <= PTX_GLOBAL ? address : (uint64_t)space << 32 | (uint32_t)address;
}

// The space that a generic address points into. Whatever lies in no other counts as global.
static inline PtxSpace space_of(uint64_t generic)
{
    uint64_t tag = generic >> 32;
    return tag > PTX_GLOBAL && tag <= PTX_PARAM ? (PtxSpace)tag : PTX_GLOBAL;
}

static inline bool is_read_only(PtxSpace space)
{
    return space == PTX_CONST || space == PTX_PARAM;
}

// NULL where the address, which is one of `space`, lies beyond the table.
static inline Window *windows_find(const Windows *windows, PtxSpace space, uint64_t address)
{
    uint64_t index = (address - windows->start) >>
                     (space == PTX_GLOBAL ? GLOBAL_WINDOW_BITS : SMALL_WINDOW_BITS);
    return index < windows->count ? &windows->items[index] : NULL;
}

static inline bool window_holds(const Window *window, uint64_t address, uint64_t size)
{
    return size <= window->size && address - window->base <= window->size - size;
}

// Zeroed host memory whose pages cost nothing until touched; NULL where there is none.
void *pages_allocate(uint64_t size);
void pages_free(void *pages, uint64_t size);

// Its address is left zero.
Region bytes_region(const char *name, uint64_t size);

// Gives `region` zeroed memory in PTX_GLOBAL or PTX_CONST, and its generic address. The window
// is valid until the next allocation.
Window *memory_allocate(Memory *memory, PtxSpace space, Region *region, Error *error);
void memory_release(Memory *memory, const Region *region);
void memory_free(Memory *memory);

// Gives the handle of a texture or surface, which must last until it is removed.
uint64_t memory_add_object(Memory *memory, const struct DeviceObject *object);
void memory_remove_object(Memory *memory, uint64_t handle);
// NULL where the handle names none.
const struct DeviceObject *memory_object(const Memory *memory, uint64_t handle);

// The host's side, by generic address. What it writes counts as written, unless `undefined`.
bool memory_write(Memory *memory, uint64_t to, const void *from, uint64_t size, Error *error);
bool memory_read(Memory *memory, void *to, uint64_t from, uint64_t size, Error *error);
bool memory_copy(Memory *memory, uint64_t to, uint64_t from, uint64_t size, Error *error);
bool memory_fill(Memory *memory, uint64_t to, uint8_t byte, uint64_t size, Error *error);
bool memory_mark_unwritten(Memory *memory, uint64_t to, uint64_t size, Error *error);

#endif
