#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { ARENA_ALIGNMENT = 16, SMALLEST_CHUNK = 4 << 10, LARGEST_CHUNK = 1 << 20 };

typedef struct ArenaChunk {
    struct ArenaChunk *previous;
    _Alignas(ARENA_ALIGNMENT) char bytes[];
} ArenaChunk;

static _Noreturn void out_of_memory(void)
{
    fputs("ptxrun: error: out of host memory; raise the memory limit or use smaller inputs\n",
          stderr);
    _Exit(STATUS_UNAVAILABLE);
}

void *memory_alloc(size_t count, size_t size)
{
    void *block = calloc(MAX_OF(count, 1), MAX_OF(size, 1));
    if (!block)
        out_of_memory();
    return block;
}

void *memory_resize(void *block, size_t size)
{
    void *resized = realloc(block, MAX_OF(size, 1));
    if (!resized)
        out_of_memory();
    return resized;
}

static char *add_chunk(Arena *arena, size_t size)
{
    ArenaChunk *chunk = memory_alloc(1, sizeof(ArenaChunk) + size);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->total += size;
    return chunk->bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    bytes = align_up(MAX_OF(bytes, 1), ARENA_ALIGNMENT);
    if (bytes > arena->left) {
        size_t chunk_size = MIN_OF(MAX_OF(arena->total, SMALLEST_CHUNK), LARGEST_CHUNK);
        // A large request gets a chunk of its own, so the current one keeps its free space.
        if (bytes > chunk_size / 4)
            return add_chunk(arena, bytes);
        arena->next = add_chunk(arena, chunk_size);
        arena->left = chunk_size;
    }
    void *block = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return block;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, 1, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_slice(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, 1, length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_string(Arena *arena, const char *text)
{
    return arena_slice(arena, text, strlen(text));
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = arena_alloc(arena, 1, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity) {
        memset((char *)items + count * size, 0, size);
        return items;
    }
    *capacity = MAX_OF(2 * count, 2);
    void *grown = arena_alloc(arena, *capacity, size);
    return count ? memcpy(grown, items, count * size) : grown;
}

void arena_free(Arena *arena)
{
    // The Arena may itself live in one of its chunks.
    ArenaChunk *chunk = arena->chunks;
    *arena = (Arena){0};
    while (chunk) {
        ArenaChunk *previous = chunk->previous;
        free(chunk);
        chunk = previous;
    }
}
