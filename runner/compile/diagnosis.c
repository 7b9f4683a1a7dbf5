#include "compile/diagnosis.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "compile/stamp.h"

static char *line_around(Arena *arena, const char *log, const char *at)
{
    while (at > log && at[-1] != '\n')
        at--;
    return arena_slice(arena, at, strcspn(at, "\n"));
}

// The place in the source that a line of the log points at: "kernel.cu(3): warning ..." or, for
// one of the added lines, "... (declared at line 3 of kernel.cu)".
static Location place_in_nvrtc_log(char *line)
{
    static const char DECLARED[] = "(declared at line ";
    char *declared = strstr(line, DECLARED);
    char *file = declared ? strstr(declared, " of ") : NULL;
    if (string_starts_with(line, OPTIONS_FILE "(") && file) {
        line[strlen(line) - 1] = '\0';
        return (Location){file + strlen(" of "),
                          (unsigned)strtoul(declared + strlen(DECLARED), NULL, 10), 0};
    }
    char *end = strstr(line, "): ");
    char *number = end ? memrchr(line, '(', (size_t)(end - line)) : NULL;
    if (!number)
        return NOWHERE;
    *number = '\0';
    return (Location){line, (unsigned)strtoul(number + 1, NULL, 10), 0};
}

// The same for the host's preprocessor, whose warning is followed by a note on the earlier
// definition. Each starts with "kernel.cu:3:", and one of the two lies in the added lines.
static Location place_in_host_log(Arena *arena, const char *log, const char *at)
{
    char *line = line_around(arena, log, at);
    const char *note = strstr(at, ": note: ");
    if (string_starts_with(line, OPTIONS_FILE ":") && note)
        line = line_around(arena, log, note);
    char *colon = strchr(line, ':');
    if (!colon)
        return NOWHERE;
    *colon = '\0';
    return (Location){line, (unsigned)strtoul(colon + 1, NULL, 10), 0};
}

bool log_check_macros(Arena *arena, const CompileOptions *options, const char *log, Error *error)
{
    // As gcc 13, gcc 15 and clang put it.
    static const char *const AROUND[][2] = {
        {"\"", "\" redefined"}, {"'", "' redefined"}, {"'", "' macro redefined"}};
    for (size_t i = 0; i < options->macros.count; i++) {
        const char *name = options->macros.items[i].name;
        const char *found = strstr(log, arena_printf(arena, "redefinition of macro \"%s\"", name));
        Location where = found ? place_in_nvrtc_log(line_around(arena, log, found)) : NOWHERE;
        for (size_t k = 0; !found && k < COUNT_OF(AROUND); k++) {
            found = strstr(log, arena_printf(arena, "%s%s%s", AROUND[k][0], name, AROUND[k][1]));
            where = found ? place_in_host_log(arena, log, found) : NOWHERE;
        }
        if (found)
            return INVALID(
                error, where,
                "the source redefines %s, so -D%s in `options` would do nothing; put its "
                "#define between #ifndef %s and #endif",
                name, name, name);
    }
    return true;
}

static const char MISSING_HEADER[] = "open source file \"";

bool log_shows_host_code(Arena *arena, const char *log)
{
    if (strstr(log, "host function") || strstr(log, "host variable") || strstr(log, "<<<") ||
        strstr(log, "/thrust/"))
        return true;
    const char *name = strstr(log, MISSING_HEADER);
    if (!name)
        return false;
    name += strlen(MISSING_HEADER);
    name = arena_slice(arena, name, strcspn(name, "\""));
    return !strchr(name, '.') || string_starts_with(name, "sys/") ||
           file_state(path_join(arena, "/usr/include", name)).inode;
}

bool log_shows_missing_header(const char *log)
{
    return strstr(log, MISSING_HEADER) || strstr(log, "No such file or directory") ||
           strstr(log, "' file not found");
}
