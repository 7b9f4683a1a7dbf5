#include "run/reader.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "value/packed.h"

enum {
    // Read on both sides of a window, so that x[i - 1] and x[i + 1] need no second transfer.
    WINDOW_MARGIN = 4 << 10,
    WINDOW_BYTES = CHUNK_BYTES + 2 * WINDOW_MARGIN,
    // Below this, pinning memory costs more than it saves.
    SMALLEST_STAGING = 256 << 10,
    // A window that has to go back more often within one chunk gives way to a mirror.
    MOST_RETURNS = 8,
};

typedef struct Mirror {
    struct Mirror *next;
    uint64_t address;
    unsigned char bytes[];
} Mirror;

typedef struct ArrayWindow {
    uint64_t address; // of the array
    const unsigned char *bytes;
    uint64_t start; // what `bytes` holds of the array
    uint64_t end;
    HostBlock block;
    unsigned moves; // in this chunk, as are the returns
    unsigned returns;
} ArrayWindow;

// An array, or its old contents.
typedef struct Extract {
    const Array *array;
    uint64_t address;
    uint64_t size;
    const Contents *contents; // if set, what is read in place of the device's memory
} Extract;

static void *find_by_address(const Map *map, uint64_t address)
{
    return map_get_slice(map, (const char *)&address, sizeof address);
}

// `*address` must stay where it is.
static void put_by_address(Map *map, Arena *arena, const uint64_t *address, void *value)
{
    map_put_slice(map, arena, (const char *)address, sizeof *address, value);
}

void mirrors_free(Mirrors *mirrors)
{
    arena_free(&mirrors->arena);
    while (mirrors->first) {
        Mirror *next = mirrors->first->next;
        free(mirrors->first);
        mirrors->first = next;
    }
}

static void release_block(Device *device, HostBlock *block)
{
    if (block->is_staging)
        device->ops->release_staging(device, block->bytes);
    else
        free(block->bytes);
    *block = (HostBlock){0};
}

static bool reserve_block(Device *device, HostBlock *block, size_t size, Error *error)
{
    if (block->bytes && block->size >= size)
        return true;
    release_block(device, block);
    if (size >= SMALLEST_STAGING && size <= WINDOW_BYTES) {
        // One size for all lets the device reuse the blocks.
        *block =
            (HostBlock){device->ops->allocate_staging(device, WINDOW_BYTES), WINDOW_BYTES, true};
        if (block->bytes)
            return true;
    }
    *block = (HostBlock){malloc(MAX_OF(size, 1)), size, false};
    return block->bytes || UNAVAILABLE(error, NOWHERE, "out of host memory for a block of %s",
                                       byte_size(size).text);
}

bool elements_read(Device *device, const Type *element, uint64_t address, uint64_t offset,
                   uint64_t size, void *to, Error *error)
{
    if (size == 0)
        return true;
    if (!type_is_packed(element))
        return device->ops->read(device, to, address + offset, size, error);
    if (!device->ops->read(device, to, address + offset / 2, (offset + size + 1) / 2 - offset / 2,
                           error))
        return false;
    nibbles_unpack(to, offset, size, to);
    return true;
}

bool elements_write(Device *device, const Type *element, uint64_t address, uint64_t offset,
                    uint64_t size, void *from, Error *error)
{
    if (!type_is_packed(element))
        return device->ops->write(device, address + offset, from, size, error);
    assert(offset % 2 == 0);
    nibbles_pack(from, size, from);
    return device->ops->write(device, address + offset / 2, from, (size + 1) / 2, error);
}

// Works out the whole elements that hold the bytes asked for.
static bool produce_bytes(const Reader *reader, const Contents *contents, unsigned char *to,
                          uint64_t offset, uint64_t size, Error *error)
{
    size_t element_size = contents->type.element->size;
    size_t most = MAX_OF(CHUNK_BYTES / element_size, 1);
    uint64_t end = (offset + size + element_size - 1) / element_size;
    unsigned char *elements = memory_alloc(MIN_OF(most, end - offset / element_size), element_size);
    // The reader's own evaluator is in the middle of a formula.
    Evaluator evaluator = {.environment = reader->evaluator.environment};
    bool ok = true;
    for (uint64_t done = 0; ok && done < size;) {
        uint64_t first = (offset + done) / element_size;
        size_t skipped = (offset + done) % element_size;
        Span span = {.first = first, .count = MIN_OF(most, end - first)};
        size_t taken = MIN_OF(span.count * element_size - skipped, size - done);
        ok = contents_produce(contents, contents->file, &evaluator, span, elements, error);
        memcpy(to + done, elements + skipped, taken);
        done += taken;
    }
    evaluator_free(&evaluator);
    free(elements);
    return ok;
}

static bool read_bytes(const Reader *reader, Extract extract, void *to, uint64_t offset,
                       uint64_t size, Error *error)
{
    Device *device = reader->storage->device;
    return extract.contents ? produce_bytes(reader, extract.contents, to, offset, size, error)
                            : elements_read(device, extract.array->type.element, extract.address,
                                            offset, size, to, error);
}

static Mirror *make_mirror(Reader *reader, Extract extract, Error *error)
{
    Mirror *mirror = malloc(sizeof *mirror + extract.size);
    if (!mirror) {
        error_set(
            error, STATUS_UNAVAILABLE, NOWHERE,
            "out of host memory: this formula reads %s out of order, which takes a copy of all "
            "its %s; read it at i, or make it smaller",
            extract.array->name, byte_size(extract.size).text);
        return NULL;
    }
    if (!read_bytes(reader, extract, mirror->bytes, 0, extract.size, error)) {
        free(mirror);
        return NULL;
    }
    mirror->address = extract.address;
    mirror->next = reader->mirrors->first;
    reader->mirrors->first = mirror;
    put_by_address(&reader->mirrors->by_address, &reader->mirrors->arena, &mirror->address, mirror);
    return mirror;
}

static bool show_mirror(Reader *reader, ArrayWindow *window, Extract extract, Error *error)
{
    pthread_mutex_lock(&reader->mirrors->lock);
    Mirror *mirror = find_by_address(&reader->mirrors->by_address, extract.address);
    if (!mirror)
        mirror = make_mirror(reader, extract, error);
    pthread_mutex_unlock(&reader->mirrors->lock);
    if (!mirror)
        return false;
    window->bytes = mirror->bytes;
    window->start = 0;
    window->end = extract.size;
    return true;
}

static bool move_window(Reader *reader, ArrayWindow *window, Extract extract, uint64_t offset,
                        uint64_t size, Error *error)
{
    window->returns += window->moves > 0 && offset < window->start;
    if (extract.size <= CHUNK_BYTES || size > CHUNK_BYTES || window->returns > MOST_RETURNS)
        return show_mirror(reader, window, extract, error);

    // The first read of a chunk takes what an element-wise formula needs; a later one all it can.
    size_t element_size = extract.array->type.element->size;
    uint64_t wanted = window->moves++ ? CHUNK_BYTES : reader->chunk_count * element_size;
    uint64_t start = offset - MIN_OF(offset, WINDOW_MARGIN);
    uint64_t end =
        MIN_OF(offset + MIN_OF(MAX_OF(wanted, size), CHUNK_BYTES) + WINDOW_MARGIN, extract.size);
    Device *device = reader->storage->device;
    window->start = window->end = 0;
    if (!reserve_block(device, &window->block, end - start, error) ||
        !read_bytes(reader, extract, window->block.bytes, start, end - start, error))
        return false;
    window->bytes = window->block.bytes;
    window->start = start;
    window->end = end;
    return true;
}

static ArrayWindow *find_window(Reader *reader, uint64_t address)
{
    ArrayWindow *window = find_by_address(&reader->windows_by_address, address);
    if (window)
        return window;
    window = ARENA_NEW(&reader->arena, ArrayWindow);
    window->address = address;
    *LIST_ADD(&reader->arena, &reader->windows) = window;
    put_by_address(&reader->windows_by_address, &reader->arena, &window->address, window);
    return window;
}

static const void *fetch(void *context, const Array *array, bool is_old, uint64_t offset,
                         uint64_t size, Error *error)
{
    Reader *reader = context;
    const Storage *storage = reader->storage;
    Extract extract = {array,
                       is_old ? storage->old_regions[array->index].address
                              : storage->addresses[array->index],
                       .size = array_host_bytes(&array->type)};
    if (array == storage->stand_in.array && !is_old) {
        extract.contents = storage->stand_in.contents;
        if (!extract.contents)
            extract.address = storage->stand_in.address;
    }
    ArrayWindow *window = find_window(reader, extract.address);
    if ((offset < window->start || offset + size > window->end) &&
        !move_window(reader, window, extract, offset, size, error))
        return NULL;
    return window->bytes + (offset - window->start);
}

void reader_open(Reader *reader, const Storage *storage, Mirrors *mirrors)
{
    *reader = (Reader){.storage = storage, .mirrors = mirrors, .chunk_count = 1};
    reader->evaluator.environment = (Environment){.deadline = storage->plan->settings.deadline,
                                                  .counters = storage->counters,
                                                  .addresses = storage->addresses,
                                                  .fetch = fetch,
                                                  .context = reader};
}

void reader_close(Reader *reader)
{
    for (size_t i = 0; i < reader->windows.count; i++)
        release_block(reader->storage->device, &reader->windows.items[i]->block);
    for (size_t i = 0; i < reader->scratch.count; i++)
        release_block(reader->storage->device, &reader->scratch.items[i]);
    evaluator_free(&reader->evaluator);
    arena_free(&reader->arena);
}

void reader_start_chunk(Reader *reader, size_t count)
{
    reader->chunk_count = count;
    for (size_t i = 0; i < reader->windows.count; i++)
        reader->windows.items[i]->moves = reader->windows.items[i]->returns = 0;
}

const void *reader_elements(Reader *reader, const Array *array, const Type *element, Span span,
                            Error *error)
{
    return fetch(reader, array, false, span.first * element->size, span.count * element->size,
                 error);
}

void *reader_scratch(Reader *reader, size_t slot, size_t size, Error *error)
{
    while (reader->scratch.count <= slot)
        *LIST_ADD(&reader->arena, &reader->scratch) = (HostBlock){0};
    HostBlock *block = &reader->scratch.items[slot];
    return reserve_block(reader->storage->device, block, size, error) ? block->bytes : NULL;
}
