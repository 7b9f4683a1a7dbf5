#include "compile/headers.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/map.h"

enum { LARGEST_HEADER = 64 << 20 };

#define BLANKS " \t\f\v"

typedef struct IncludeWalk {
    HeaderSearch *search;
    Arena arena;
    Map tried;
    Map found; // by device and inode, since "a/../a/x.h" could go on for ever
    Strings queue;
} IncludeWalk;

static bool mentions(const char *text, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = strstr(text, word); at; at = strstr(at + length, word)) {
        if ((at == text || !is_word_char(at[-1])) && !is_word_char(at[length]))
            return true;
    }
    return false;
}

static void try_place(IncludeWalk *walk, const char *folder, const char *name)
{
    char *path = path_join(&walk->arena, folder, name);
    if (map_get(&walk->tried, path))
        return;
    map_put(&walk->tried, &walk->arena, path, path);
    Stamps *stamps = walk->search->stamps;
    if (!stamps_add(stamps, walk->search->arena, path))
        return;
    FileState state = stamps->items[stamps->count - 1].state;
    // A header that is linked into two folders finds other neighbours in each.
    struct stat parent = {0};
    stat(path_folder(&walk->arena, path), &parent);
    char *identity = arena_printf(&walk->arena, "%" PRIu64 " %" PRIu64 " %" PRIu64, state.device,
                                  state.inode, (uint64_t)parent.st_ino);
    const char *same = map_get(&walk->found, identity);
    if (same) {
        text_printf(&walk->search->fingerprint, "%s is %s\n", path, same);
        return;
    }
    map_put(&walk->found, &walk->arena, identity, path);
    *LIST_ADD(&walk->arena, &walk->queue) = path;
}

static bool is_in_toolkit(const HeaderSearch *search, const char *path)
{
    for (size_t i = 0; i < search->toolkit_folders->count; i++) {
        if (string_starts_with(path, search->toolkit_folders->items[i]))
            return true;
    }
    return false;
}

// Whether a header there is the user's, not the toolkit's or the C library's.
static bool is_own_folder(IncludeWalk *walk, const char *folder)
{
    return !is_in_toolkit(walk->search, folder) &&
           !file_state(path_join(&walk->arena, folder, "cuda_runtime.h")).inode &&
           !file_state(path_join(&walk->arena, folder, "features.h")).inode;
}

// The lines that read the user's header at `path`, which is whole. To NVRTC the stand-ins lie in
// the working directory, so a file there cannot be included, only copied in.
static char *lines_to_read(Arena *arena, const char *path, bool is_here)
{
    Text text = {0};
    if (!is_here || !file_read(path, "header", LARGEST_HEADER, &text, ARENA_NEW(arena, Error))) {
        text_free(&text);
        return arena_printf(arena, "#include \"%s\"", path);
    }
    char *lines = arena_printf(arena, "#line 1 \"%s\"\n%s", basename(path), text_string(&text));
    text_free(&text);
    return lines;
}

// Tells whether `name` in `folder` is a header of the user's that a stand-in would hide.
static bool note_namesake(IncludeWalk *walk, const char *folder, const char *name)
{
    HeaderSearch *search = walk->search;
    const char *base = basename(name);
    char path[PATH_MAX];
    char here[PATH_MAX];
    if (!realpath(path_join(&walk->arena, folder, name), path) || !file_state(path).inode ||
        !is_own_folder(walk, folder))
        return false;
    bool is_here = realpath(base, here) && string_equals(path, here);
    if (base != name && !is_here)
        return false;
    char *lines = lines_to_read(search->arena, path, is_here);
    const char *known = map_get(&search->namesakes, base);
    if (known && !string_equals(known, lines))
        lines = arena_printf(search->arena, "#error two headers are called %s; rename one", base);
    map_put(&search->namesakes, search->arena, arena_string(search->arena, base), lines);
    return true;
}

static void scan(IncludeWalk *walk, const char *path, const char *source);

// `folder` is NULL for a name in angle brackets.
static void follow_stand_in(IncludeWalk *walk, const char *folder, const char *name)
{
    const char *text = headers_find_stand_in(basename(name));
    char *asked = text ? arena_printf(&walk->arena, "%s\n%s", folder ? folder : "<>", name) : NULL;
    if (!text || map_get(&walk->tried, asked))
        return;
    map_put(&walk->tried, &walk->arena, asked, asked);
    const Strings *folders = &walk->search->options->include_folders;
    bool is_found = folder && note_namesake(walk, folder, name);
    for (size_t i = 0; !is_found && i < folders->count; i++)
        is_found = note_namesake(walk, folders->items[i], name);
    scan(walk, name, text);
}

static void try_folders(IncludeWalk *walk, const Strings *folders, const char *name)
{
    for (size_t i = 0; i < folders->count; i++)
        try_place(walk, folders->items[i], name);
}

// `at` is where "name" or <name> should stand. Every file of that name counts, not only the first,
// for the sake of #include_next. False where something else stands there.
static bool follow(IncludeWalk *walk, const char *folder, const char *at)
{
    at += strspn(at, BLANKS "(");
    if (*at != '"' && *at != '<')
        return false;
    size_t length = 0;
    while (length < PATH_MAX && !strchr("\">\n", at[length + 1]))
        length++;
    const char *name = arena_slice(&walk->arena, at + 1, length);
    if (*at == '"' || name[0] == '/')
        try_place(walk, folder, name);
    try_folders(walk, &walk->search->options->include_folders, name);
    try_folders(walk, walk->search->toolkit_folders, name);
    follow_stand_in(walk, *at == '"' ? folder : NULL, name);
    return true;
}

// Whether the word may follow a directive's '#', which is also spelt "%:". What stands before a
// comment is not looked at: a header too many does no harm.
static bool may_be_directive(const char *text, const char *word)
{
    while (word > text && strchr(BLANKS, word[-1]))
        word--;
    if (word > text && word[-1] == '#')
        return true;
    return word - text >= 2 &&
           (string_starts_with(word - 2, "%:") || string_starts_with(word - 2, "*/"));
}

// Joins each line that ends in a backslash to the next, as the preprocessor first does.
static char *join_lines(Arena *arena, const char *text)
{
    char *joined = arena_alloc(arena, 1, strlen(text) + 1);
    for (char *to = joined; *text; text++) {
        const char *next = *text == '\\' ? text + 1 + (text[1] == '\r') : NULL;
        if (next && *next == '\n')
            text = next;
        else
            *to++ = *text;
    }
    return joined;
}

static void scan(IncludeWalk *walk, const char *path, const char *source)
{
    static const char WORD[] = "include";
    static const char TEST[] = "__has_";
    HeaderSearch *search = walk->search;
    Arena arena = {0};
    const char *text = join_lines(&arena, source);
    const char *folder = path_folder(&arena, path);
    for (const char *at = strstr(text, WORD); at; at = strstr(at, WORD)) {
        bool is_directive = may_be_directive(text, at);
        bool is_test =
            (size_t)(at - text) >= strlen(TEST) && string_starts_with(at - strlen(TEST), TEST);
        at += strlen(WORD) + (string_starts_with(at, "include_next") ? strlen("_next") : 0);
        if (is_word_char(*at) || (!is_directive && !is_test) || follow(walk, folder, at))
            continue;
        // Without a parenthesis, it is only asked whether __has_include exists.
        if (is_directive || at[strspn(at, BLANKS)] == '(')
            search->is_partial |= !is_in_toolkit(search, path);
    }
    arena_free(&arena);
}

static void note_mentions(CompileOptions *options, const char *text)
{
    for (size_t i = 0; i < options->macros.count; i++) {
        Macro *macro = &options->macros.items[i];
        macro->is_mentioned = macro->is_mentioned || mentions(text, macro->name);
    }
}

void headers_note_mentions(CompileOptions *options, const Strings *paths)
{
    bool is_open = false;
    for (size_t i = 0; i < options->macros.count; i++)
        is_open |= !options->macros.items[i].is_mentioned;
    for (size_t i = 0; is_open && i < paths->count; i++) {
        Error ignored;
        Text text = {0};
        if (file_read(paths->items[i], "header", LARGEST_HEADER, &text, &ignored))
            note_mentions(options, text_string(&text));
        text_free(&text);
    }
}

static void visit(IncludeWalk *walk, const char *path, Error *ignored)
{
    Text text = {0};
    if (!file_read(path, "header", LARGEST_HEADER, &text, ignored))
        walk->search->is_partial = true;
    text_printf(&walk->search->fingerprint, "%s %zu %016" PRIx64 "\n", path, text.length,
                digest_bytes(text.bytes, text.length));
    scan(walk, path, text_string(&text));
    note_mentions(walk->search->options, text_string(&text));
    text_free(&text);
}

void headers_search(HeaderSearch *search, const char *path, const char *source)
{
    IncludeWalk walk = {.search = search};
    Error *ignored = ARENA_NEW(&walk.arena, Error);
    const Strings *first = &search->options->first_includes;
    for (size_t i = 0; i < first->count; i++)
        scan(&walk, path, arena_printf(&walk.arena, "#include \"%s\"", first->items[i]));
    scan(&walk, path, source);
    note_mentions(search->options, source);
    for (size_t i = 0; i < walk.queue.count; i++)
        visit(&walk, walk.queue.items[i], ignored);
    arena_free(&walk.arena);
}
