// --update: new golden files wait, unseen, until the run has ended without a fault.
#include <stdlib.h>

#include "base/file.h"
#include "run/steps.h"

static const char *absolute_path(Arena *arena, const char *path)
{
    char *here = realpath(".", NULL);
    const char *absolute = path_join(arena, here ? here : ".", path);
    free(here);
    return absolute;
}

OutFile *rewrite_start(Session *session, const char *path, Error *error)
{
    Arena *arena = &session->plan.arena;
    const Strings *roots = &session->plan.options->update_roots;
    const char *absolute = absolute_path(arena, path);
    for (size_t i = 0; !string_equals(path, "-") && i < roots->count; i++) {
        if (!outfile_check_path(roots->items[i], absolute, error))
            continue;
        OutFile *file = outfile_open(roots->items[i], absolute, error);
        if (file)
            *LIST_ADD(arena, &session->rewrites) = (Rewrite){path, file};
        return file;
    }
    error_set(error, STATUS_INVALID, NOWHERE,
              "--update will not write '%s', which is outside the working directory and the paths "
              "given; run it from a folder that holds the file",
              path);
    return NULL;
}

bool rewrites_commit(Session *session, Error *error)
{
    Result *result = session->result;
    for (size_t i = 0; i < session->rewrites.count; i++) {
        Rewrite *rewrite = &session->rewrites.items[i];
        OutFile *file = rewrite->file;
        rewrite->file = NULL;
        if (!outfile_commit(file, error))
            return false;
        *LIST_ADD(&result->arena, &result->updated) = arena_string(&result->arena, rewrite->path);
    }
    return true;
}
