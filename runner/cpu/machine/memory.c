#include "cpu/machine/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALLEST_MAPPING = 256 << 10, SMALLEST_HUGE_MAPPING = 4 << 20 };

void *pages_allocate(uint64_t size)
{
    if (size < SMALLEST_MAPPING)
        return calloc(MAX_OF(size, 16), 1);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (size >= SMALLEST_HUGE_MAPPING)
        madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

void pages_free(void *pages, uint64_t size)
{
    if (size < SMALLEST_MAPPING)
        free(pages);
    else if (pages)
        munmap(pages, size);
}

Region bytes_region(const char *name, uint64_t size)
{
    return (Region){.name = name, .type = {type_of_scalar(SCALAR_U8), {1, {size}}}};
}

// The lowest unused window, so that addresses do not depend on what was released before.
static size_t claim_window(Windows *windows)
{
    size_t index = MAX_OF(windows->lowest_free, 1);
    while (index < windows->count && windows->items[index].region)
        index++;
    if (index >= windows->capacity) {
        windows->capacity = 2 * index + 16;
        windows->items = memory_resize(windows->items, windows->capacity * sizeof(Window));
    }
    while (windows->count <= index)
        windows->items[windows->count++] = (Window){0};
    windows->lowest_free = index;
    return index;
}

Window *memory_allocate(Memory *memory, PtxSpace space, Region *region, Error *error)
{
    bool is_global = space == PTX_GLOBAL;
    Windows *windows = is_global ? &memory->global : &memory->constant;
    size_t index = claim_window(windows);
    uint64_t size = array_bytes(&region->type);
    if (!is_global && (size > LARGEST_SMALL_OBJECT || index >= MOST_SMALL_WINDOWS)) {
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "'%s' (%s) does not fit in constant memory",
                  region->name, byte_size(size).text);
        return NULL;
    }
    uint64_t room = MIN_OF(memory->capacity - memory->used, LARGEST_BUFFER);
    uint8_t *bytes = size <= room ? pages_allocate(size) : NULL;
    if (!bytes) {
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "out of memory for '%s' (%s): ", region->name,
                  byte_size(size).text);
        if (size > room)
            error_append(error, "the CPU device has room for %s", byte_size(room).text);
        else
            error_append(error, "the system refuses this process that much more");
        return NULL;
    }
    uint64_t base = is_global ? ((uint64_t)index << GLOBAL_WINDOW_BITS) + LARGEST_BUFFER / 2
                              : small_window_base(index);
    memory->used += size;
    region->address = generic_address(space, base);
    windows->items[index] = (Window){.base = base, .size = size, .bytes = bytes, .region = region};
    return &windows->items[index];
}

static Windows *windows_of(Memory *memory, uint64_t generic)
{
    return space_of(generic) == PTX_CONST ? &memory->constant : &memory->global;
}

static Window *window_of(Memory *memory, uint64_t generic)
{
    if (space_of(generic) == PTX_CONST)
        return windows_find(&memory->constant, PTX_CONST, (uint32_t)generic);
    return windows_find(&memory->global, PTX_GLOBAL, generic);
}

static void empty_window(Window *window)
{
    pages_free(window->bytes, window->size);
    pages_free(window->unwritten, window->size);
    *window = (Window){0};
}

void memory_release(Memory *memory, const Region *region)
{
    Window *window = window_of(memory, region->address);
    if (!window || !window->region)
        return;
    Windows *windows = windows_of(memory, region->address);
    windows->lowest_free = MIN_OF(windows->lowest_free, (size_t)(window - windows->items));
    memory->used -= window->size;
    empty_window(window);
}

static void free_windows(Windows *windows)
{
    for (size_t i = 0; i < windows->count; i++)
        empty_window(&windows->items[i]);
    free(windows->items);
}

void memory_free(Memory *memory)
{
    free_windows(&memory->global);
    free_windows(&memory->constant);
    free(memory->objects);
    *memory = (Memory){0};
}

// No address and no small number, so that either, passed by mistake, names no object.
#define FIRST_HANDLE UINT64_C(0x0B1EC70000)

uint64_t memory_add_object(Memory *memory, const struct DeviceObject *object)
{
    size_t index = 0;
    while (index < memory->object_count && memory->objects[index])
        index++;
    if (index == memory->object_count)
        memory->objects = memory_resize(memory->objects, ++memory->object_count * sizeof(void *));
    memory->objects[index] = object;
    return FIRST_HANDLE + index;
}

void memory_remove_object(Memory *memory, uint64_t handle)
{
    if (memory_object(memory, handle))
        memory->objects[handle - FIRST_HANDLE] = NULL;
}

const struct DeviceObject *memory_object(const Memory *memory, uint64_t handle)
{
    return handle - FIRST_HANDLE < memory->object_count ? memory->objects[handle - FIRST_HANDLE]
                                                        : NULL;
}

// Bytes of one window.
typedef struct Stretch {
    Window *window;
    uint64_t offset;
    uint8_t *bytes;
} Stretch;

static bool find_stretch(Memory *memory, uint64_t generic, uint64_t size, Stretch *stretch,
                         Error *error)
{
    Window *window = window_of(memory, generic);
    uint64_t address = space_of(generic) == PTX_CONST ? (uint32_t)generic : generic;
    if (!window || !window->region || !window_holds(window, address, size))
        return INVALID(error, NOWHERE, "the %s at 0x%" PRIx64 " lie outside device memory",
                       byte_size(size).text, generic);
    uint64_t offset = address - window->base;
    *stretch = (Stretch){window, offset, window->bytes + offset};
    return true;
}

static void mark_written(const Stretch *stretch, uint64_t size)
{
    if (stretch->window->unwritten)
        memset(stretch->window->unwritten + stretch->offset, 0, size);
}

bool memory_write(Memory *memory, uint64_t to, const void *from, uint64_t size, Error *error)
{
    Stretch target;
    if (!find_stretch(memory, to, size, &target, error))
        return false;
    if (size > 0)
        memcpy(target.bytes, from, size);
    mark_written(&target, size);
    return true;
}

bool memory_read(Memory *memory, void *to, uint64_t from, uint64_t size, Error *error)
{
    Stretch source;
    if (!find_stretch(memory, from, size, &source, error))
        return false;
    if (size > 0)
        memcpy(to, source.bytes, size);
    return true;
}

static bool track_unwritten(Window *window, Error *error)
{
    if (!window->unwritten)
        window->unwritten = pages_allocate(window->size);
    return window->unwritten ||
           UNAVAILABLE(error, NOWHERE, "out of memory for checking '%s'", window->region->name);
}

bool memory_copy(Memory *memory, uint64_t to, uint64_t from, uint64_t size, Error *error)
{
    Stretch target, source;
    if (!find_stretch(memory, to, size, &target, error) ||
        !find_stretch(memory, from, size, &source, error))
        return false;
    memmove(target.bytes, source.bytes, size);
    if (!source.window->unwritten) {
        mark_written(&target, size);
        return true;
    }
    if (!track_unwritten(target.window, error))
        return false;
    memmove(target.window->unwritten + target.offset, source.window->unwritten + source.offset,
            size);
    return true;
}

bool memory_fill(Memory *memory, uint64_t to, uint8_t byte, uint64_t size, Error *error)
{
    Stretch target;
    if (!find_stretch(memory, to, size, &target, error))
        return false;
    // Dropped pages come back as zeros, when and where they are first used.
    bool can_drop = byte == 0 && size == target.window->size && size >= SMALLEST_HUGE_MAPPING;
    if (!can_drop || madvise(target.bytes, size, MADV_DONTNEED) != 0)
        memset(target.bytes, byte, size);
    mark_written(&target, size);
    return true;
}

bool memory_mark_unwritten(Memory *memory, uint64_t to, uint64_t size, Error *error)
{
    Stretch target;
    if (!find_stretch(memory, to, size, &target, error) || !track_unwritten(target.window, error))
        return false;
    memset(target.window->unwritten + target.offset, 1, size);
    return true;
}
