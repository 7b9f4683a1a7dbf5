#include "plan/selector.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

// Each take_ function passes over spaces, and moves `*at` past what it takes.

static bool take(const char **at, const char *word)
{
    *at += strspn(*at, " \t");
    bool is_there = string_starts_with(*at, word);
    *at += is_there ? strlen(word) : 0;
    return is_there;
}

static bool is_at_end(const char *at)
{
    return !at[strspn(at, " \t")];
}

static bool take_number(const char **at, uint64_t *number)
{
    *at += strspn(*at, " \t");
    if (!isdigit((unsigned char)**at))
        return false;
    char *end = NULL;
    errno = 0;
    *number = strtoull(*at, &end, 10);
    *at = end;
    return errno == 0;
}

static bool take_dim3(const char **at, Dim3 *dim)
{
    uint64_t axes[3] = {0};
    bool is_enclosed = take(at, "(");
    size_t count = 0;
    do {
        if (count == COUNT_OF(axes) || !take_number(at, &axes[count]) || axes[count] > UINT32_MAX)
            return false;
        count++;
    } while (take(at, ","));
    *dim = (Dim3){(uint32_t)axes[0], (uint32_t)axes[1], (uint32_t)axes[2]};
    return !is_enclosed || take(at, ")");
}

static const char *trimmed(Arena *arena, const char *start, const char *end)
{
    start += MIN_OF(strspn(start, " \t"), (size_t)(end - start));
    while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return arena_slice(arena, start, (size_t)(end - start));
}

// A label may be a kernel's name, with :: in it.
static bool take_launch(Arena *arena, const char **at, ThreadSelector *selector)
{
    const char *colon = strrchr(*at, ':');
    if (!colon)
        return true;
    const char *hash = memchr(*at, '#', (size_t)(colon - *at));
    selector->label = trimmed(arena, *at, hash ? hash : colon);
    *at = hash ? hash + 1 : colon;
    return (!hash || (take_number(at, &selector->run) && selector->run > 0)) && take(at, ":") &&
           *selector->label;
}

static bool parse_thread(Arena *arena, const char *at, ThreadSelector *selector)
{
    return take_launch(arena, &at, selector) &&
           (!take(&at, "block") || take_dim3(&at, &selector->block)) && take(&at, "thread") &&
           take_dim3(&at, &selector->thread) && is_at_end(at);
}

// Both m[1, 2] and m[1][2].
static bool parse_element(Arena *arena, const char *text, TraceSelector *selector)
{
    const char *at = text + strcspn(text, "[");
    selector->array = trimmed(arena, text, at);
    while (take(&at, "[")) {
        do {
            if (selector->rank == MAX_RANK || !take_number(&at, &selector->indices[selector->rank]))
                return false;
            selector->rank++;
        } while (take(&at, ","));
        if (!take(&at, "]"))
            return false;
    }
    const char *name = selector->array;
    return is_at_end(at) && *name && !isdigit((unsigned char)*name) && !strpbrk(name, " (,");
}

bool selector_parse_trace(Arena *arena, const char *text, TraceSelector *selector, Error *error)
{
    *selector = (TraceSelector){0};
    if (parse_thread(arena, text, &selector->thread))
        return true;
    *selector = (TraceSelector){0};
    return parse_element(arena, text, selector) ||
           INVALID(
               error, NOWHERE,
               "'%.200s' is neither a thread nor an element; write one of these\n"
               "'block 1 thread 77' or 'block (1,2,0) thread (7,7,0)' for a thread\n"
               "'LABEL: block 1 thread 77' for one launch, or 'LABEL#3: ...' for its third run\n"
               "'y[333]' or 'm[2, 5]' for the thread that wrote there last",
               text);
}

static bool parse_block(Arena *arena, const char *at, ThreadSelector *selector)
{
    if (!take_launch(arena, &at, selector))
        return false;
    if (selector->label && is_at_end(at))
        return true;
    take(&at, "block");
    return take_dim3(&at, &selector->block) && is_at_end(at);
}

bool selector_parse_shared(Arena *arena, const char *text, SharedSelector *selector, Error *error)
{
    const char *place = text + strcspn(text, "@");
    *selector = (SharedSelector){.name = trimmed(arena, text, place)};
    const char *open = strchr(selector->name, '(');
    if (open && string_ends_with(open, ")")) {
        const char *type = trimmed(arena, selector->name, open);
        selector->name = trimmed(arena, open + 1, open + strlen(open) - 1);
        selector->type = type_find_builtin(type);
        if (!selector->type || type_is_packed(selector->type))
            return INVALID(
                error, NOWHERE,
                "an array cannot be shown as '%.60s'; use a type such as f32, f16 or i32", type);
    }
    return !*place || parse_block(arena, place + 1, &selector->where) ||
           INVALID(error, NOWHERE,
                   "'%.200s' is not a block; write tile@1, tile@1,2 or, for one launch, "
                   "tile@LABEL:1,2",
                   place + 1);
}
