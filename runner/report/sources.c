#include "report/sources.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

enum { LARGEST_SOURCE = 64 << 20, MOST_FOLDERS_UP = 4, LONGEST_SHOWN = 100 };

// A module can name any file, and must not get a private one into a log that way.
static bool is_source(const char *path)
{
    static const char *const EXTENSIONS[] = {".cu", ".cuh", ".c",   ".cc", ".cpp",
                                             ".h",  ".hpp", ".inl", ".py", ".ptx"};
    struct stat status;
    for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++) {
        if (path_has_extension(path, EXTENSIONS[i]))
            return stat(path, &status) == 0 && S_ISREG(status.st_mode);
    }
    return false;
}

static const char *find_source(Arena *arena, const char *path, const char *module_path)
{
    if (is_source(path))
        return path;
    const char *folder = path_folder(arena, module_path);
    const char *beside = path_join(arena, folder, path_name(path));
    for (unsigned up = 0; up <= MOST_FOLDERS_UP; up++) {
        const char *candidate = path_join(arena, folder, path);
        if (is_source(candidate))
            return candidate;
        folder = arena_printf(arena, "%s/..", folder);
    }
    return is_source(beside) ? beside : NULL;
}

static Strings *read_lines(Arena *arena, const char *path)
{
    Strings *lines = ARENA_NEW(arena, Strings);
    Text text = {0};
    Error unused;
    if (path && file_read(path, "source", LARGEST_SOURCE, &text, &unused)) {
        for (char *rest = text_finish(&text, arena); rest;)
            *LIST_ADD(arena, lines) = strsep(&rest, "\n");
    } else {
        text_free(&text);
    }
    return lines;
}

const char *sources_line(Sources *sources, Location where, const char *module_path)
{
    Arena *arena = &sources->arena;
    if (!where.file)
        return "";
    Strings *lines = map_get(&sources->files, where.file);
    if (!lines) {
        lines = read_lines(arena, find_source(arena, where.file, module_path));
        map_put(&sources->files, arena, where.file, lines);
    }
    if (where.line == 0 || where.line > lines->count)
        return "";
    const char *line = lines->items[where.line - 1];
    line += strspn(line, " \t");
    size_t length = strcspn(line, "\r"), shown = MIN_OF(length, LONGEST_SHOWN);
    while (shown > 0 && (line[shown] & 0xC0) == 0x80)
        shown--;
    char *copy = arena_printf(arena, "%.*s%s", (int)shown, line, shown < length ? "..." : "");
    for (char *tab = copy; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return copy;
}
