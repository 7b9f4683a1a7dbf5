#include "commands/init/argument_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "module/names.h"

enum { LARGEST_SOURCE = 4 << 20, MOST_SOURCES = 8, MOST_DEFINITIONS = 64 };

typedef LIST(const char *) Names;

static const char *skip_comment(const char *at)
{
    if (at[0] == '#' || string_starts_with(at, "//"))
        return strchrnul(at, '\n');
    const char *end = string_starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : at;
}

// In C and in Python alike, an argument's name is its last word before any default or annotation.
// Leaves out Triton's constexpr arguments, which are compiled in. `at` follows the parenthesis.
static Names read_list(Arena *arena, const char *at)
{
    Names names = {0};
    const char *name = NULL;
    bool is_settled = false;
    for (int depth = 0; *at && depth >= 0; at++) {
        at = skip_comment(at);
        if (is_word_char(*at)) {
            const char *start = at;
            while (is_word_char(at[1]))
                at++;
            char *word = arena_slice(arena, start, (size_t)(at + 1 - start));
            bool is_outer = depth == 0 || (depth == 1 && string_starts_with(start - 2, "(*"));
            if (is_settled && string_equals(word, "constexpr"))
                name = NULL;
            else if (!is_settled && is_outer)
                name = word;
            continue;
        }
        if (!*at)
            break;
        depth += (strchr("([<", *at) != NULL) - (strchr(")]>", *at) != NULL);
        is_settled |= *at == '=' || (*at == ':' && at[1] != ':' && at[-1] != ':');
        if (depth < 0 || (depth == 0 && *at == ',')) {
            if (name)
                *LIST_ADD(arena, &names) = name;
            name = NULL;
            is_settled = false;
        }
    }
    return names;
}

// Whether `void`, `def` or the end of a __launch_bounds__(...) comes before.
static bool is_defined_at(const char *text, const char *at)
{
    const char *end = at;
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    return end < at && end - text >= 3 &&
           (end[-1] == ')' || string_starts_with(end - 3, "oid") ||
            string_starts_with(end - 3, "def"));
}

static const char **find_in_text(Arena *arena, const char *text, const char *function, size_t count)
{
    const char *opening = arena_printf(arena, "%s(", function);
    int tried = 0;
    for (const char *at = strstr(text, opening); at && tried < MOST_DEFINITIONS;
         at = strstr(at + 1, opening)) {
        if (!is_defined_at(text, at))
            continue;
        tried++;
        Names names = read_list(arena, at + strlen(opening));
        if (names.count == count)
            return names.items;
    }
    return NULL;
}

static const char **find_in_file(Arena *arena, const char *path, const char *function, size_t count)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    Text text = {0};
    Error *ignored = memory_alloc(1, sizeof *ignored);
    const char **names = file_read(path, "source", LARGEST_SOURCE, &text, ignored)
                             ? find_in_text(arena, text_string(&text), function, count)
                             : NULL;
    free(ignored);
    text_free(&text);
    return names;
}

const char **argument_names(Arena *arena, const Kernel *kernel, size_t count)
{
    const char *full =
        arena_slice(arena, kernel->source_name, name_length_without_arguments(kernel->source_name));
    const char *function = strrchr(full, ':') ? strrchr(full, ':') + 1 : full;
    const PtxModule *module = kernel->file->ptx;
    const char **names =
        kernel->file->is_compiled ? find_in_file(arena, kernel->file->path, function, count) : NULL;
    for (size_t i = 0; !names && module && i < MIN_OF(module->files.count, MOST_SOURCES); i++)
        names = find_in_file(arena, module->files.items[i].path, function, count);
    if (names)
        return names;
    names = ARENA_ARRAY(arena, const char *, count);
    // Compilers number them; PTX written by hand has real names.
    for (size_t i = 0; kernel->producer == PRODUCER_OTHER && i < count; i++) {
        const char *name = kernel->params[i].name;
        names[i] = name && !strstr(name, "param") ? name : NULL;
    }
    return names;
}
