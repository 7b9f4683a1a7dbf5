#include "compile/toolkit.h"

#include <glob.h>

void toolkit_glob(Arena *arena, const char *root, const char *pattern, Strings *paths)
{
    glob_t found;
    if (!root || !root[0] ||
        glob(arena_printf(arena, "%s/%s", root, pattern), 0, NULL, &found) != 0)
        return;
    for (size_t i = found.gl_pathc; i-- > 0;)
        *LIST_ADD(arena, paths) = arena_string(arena, found.gl_pathv[i]);
    globfree(&found);
}

unsigned archs_nearest(const Archs *archs, unsigned arch)
{
    unsigned nearest = 0;
    for (size_t i = 0; i < archs->count; i++) {
        if (archs->items[i] <= arch)
            nearest = MAX_OF(nearest, archs->items[i]);
    }
    return nearest;
}

void archs_refuse(const char *compiler, unsigned arch, Error *error)
{
    enum { OLDEST_OF_CUDA_12 = 50 };
    error_set(error, STATUS_UNAVAILABLE, NOWHERE,
              "%s cannot compile for sm_%u, and no older one was found\n"
              "install CUDA %d beside it, and set CUDA_HOME to that",
              compiler, arch, arch >= OLDEST_OF_CUDA_12 ? 12 : 11);
}
