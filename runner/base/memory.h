// Allocation for bookkeeping: names, trees, lists. These calls never return NULL: without memory
// for such things nothing can be reported either, so the process ends with status 4. Memory whose
// size the user chooses (buffers, file contents) comes from malloc or mmap, and is checked.
#ifndef PTXRUN_BASE_MEMORY_H
#define PTXRUN_BASE_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

// Zeroed. Release with free().
void *memory_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t size) __attribute__((returns_nonnull));

// Owns many allocations that end together. A zeroed Arena is empty. Not thread-safe.
typedef struct Arena {
    struct ArenaChunk *chunks;
    char *next;
    size_t left;
    size_t total;
} Arena;

// Zeroed, and aligned to 16 bytes.
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *bytes, size_t size);
// `length` bytes of `text`, with a terminator added.
char *arena_slice(Arena *arena, const char *text, size_t length);
char *arena_string(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
void arena_free(Arena *arena);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

// A growing array in an arena; zeroed, it is empty. Growing moves the items.
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

// Appends a zeroed item and gives its address.
#define LIST_ADD(arena, list)                                                                      \
    ((list)->items = arena_make_room(arena, (list)->items, (list)->count, &(list)->capacity,       \
                                     sizeof(__typeof__(*(list)->items))),                          \
     &(list)->items[(list)->count++])

void *arena_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

// `value` rounded up to a multiple of `alignment`.
static inline size_t align_up(size_t value, size_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

#endif
