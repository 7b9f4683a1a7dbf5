#include "module/compile/headers.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"

enum { LARGEST_HEADER = 64 << 20 };

typedef struct Walk {
    HeaderSearch *search;
    Arena arena;
    Map tried;
    Map found; // by device and inode, since "a/../a/x.h" could go on for ever
    Words queue;
} Walk;

static bool mentions(const char *text, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = strstr(text, word); at; at = strstr(at + length, word)) {
        if ((at == text || !is_word_char(at[-1])) && !is_word_char(at[length]))
            return true;
    }
    return false;
}

static void try_place(Walk *walk, const char *folder, const char *name)
{
    char *path = path_join(&walk->arena, folder, name);
    if (map_get(&walk->tried, path))
        return;
    map_put(&walk->tried, &walk->arena, path, path);
    Stamps *stamps = walk->search->stamps;
    if (!stamps_add(stamps, walk->search->arena, path))
        return;
    FileState state = stamps->items[stamps->count - 1].state;
    char *identity = arena_printf(&walk->arena, "%" PRIu64 " %" PRIu64, state.device, state.inode);
    if (!map_get(&walk->found, identity)) {
        map_put(&walk->found, &walk->arena, identity, path);
        *LIST_ADD(&walk->arena, &walk->queue) = path;
    }
}

static void try_folders(Walk *walk, const Words *folders, const char *name)
{
    for (size_t i = 0; i < folders->count; i++)
        try_place(walk, folders->items[i], name);
}

// `at` is where "name" or <name> should stand. Every file of that name counts, not only the first,
// for the sake of #include_next. False where something else stands there.
static bool follow(Walk *walk, const char *folder, const char *at)
{
    at += strspn(at, " \t(");
    if (*at != '"' && *at != '<')
        return false;
    size_t length = 0;
    while (length < PATH_MAX && !strchr("\">\n", at[length + 1]))
        length++;
    const char *name = arena_slice(&walk->arena, at + 1, length);
    if (*at == '"')
        try_place(walk, folder, name);
    try_folders(walk, &walk->search->options->include_folders, name);
    try_folders(walk, walk->search->toolkit_folders, name);
    return true;
}

static bool is_in_toolkit(const HeaderSearch *search, const char *path)
{
    for (size_t i = 0; i < search->toolkit_folders->count; i++) {
        if (string_starts_with(path, search->toolkit_folders->items[i]))
            return true;
    }
    return false;
}

static bool is_directive(const char *text, const char *word)
{
    while (word > text && (word[-1] == ' ' || word[-1] == '\t'))
        word--;
    return word > text && word[-1] == '#';
}

static void scan(Walk *walk, const char *path, const char *text)
{
    static const char WORD[] = "include";
    static const char TEST[] = "__has_";
    HeaderSearch *search = walk->search;
    const char *folder = path_folder(&walk->arena, path);
    for (const char *at = strstr(text, WORD); at; at = strstr(at, WORD)) {
        bool includes = is_directive(text, at);
        bool tests =
            (size_t)(at - text) >= strlen(TEST) && string_starts_with(at - strlen(TEST), TEST);
        at += strlen(WORD) + (string_starts_with(at, "include_next") ? strlen("_next") : 0);
        if ((includes || tests) && !follow(walk, folder, at) && includes)
            search->is_partial |= !is_in_toolkit(search, path);
    }
}

static void note_mentions(CompileOptions *options, const char *text)
{
    for (size_t i = 0; i < options->macros.count; i++) {
        Macro *macro = &options->macros.items[i];
        macro->is_mentioned = macro->is_mentioned || mentions(text, macro->name);
    }
}

static void visit(Walk *walk, const char *path, Error *ignored)
{
    Text text = {0};
    if (!file_read(path, "header", LARGEST_HEADER, &text, ignored))
        walk->search->is_partial = true;
    text_printf(&walk->search->fingerprint, "%s %zu %016" PRIx64 "\n", path, text.length,
                hash_bytes(text.bytes, text.length));
    scan(walk, path, text_string(&text));
    note_mentions(walk->search->options, text_string(&text));
    text_free(&text);
}

void headers_search(HeaderSearch *search, const char *path, const char *source)
{
    Walk walk = {.search = search};
    Error *ignored = ARENA_NEW(&walk.arena, Error);
    const Words *first = &search->options->first_includes;
    for (size_t i = 0; i < first->count; i++)
        scan(&walk, path, arena_printf(&walk.arena, "#include \"%s\"", first->items[i]));
    scan(&walk, path, source);
    note_mentions(search->options, source);
    for (size_t i = 0; i < walk.queue.count; i++)
        visit(&walk, walk.queue.items[i], ignored);
    arena_free(&walk.arena);
}
