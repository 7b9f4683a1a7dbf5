// --update: new golden files wait, unseen, until the run has ended without a fault.
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "run/steps.h"

static const char *absolute_path(Arena *arena, const char *path)
{
    char *here = realpath(".", NULL);
    const char *absolute = path_join(arena, here ? here : ".", path);
    free(here);
    return absolute;
}

static bool is_file(const char *path, const struct stat *file)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_input(const Session *session, const Contents *contents, const struct stat *file)
{
    if (contents->kind != CONTENTS_FILE || contents->place.is_expected)
        return false;
    Arena scratch = {0};
    bool same = is_file(contents_path(contents, session->storage.counters, &scratch), file);
    arena_free(&scratch);
    return same;
}

// A copy that is checked against its own source must go on failing, and not become the source.
static bool spec_reads(const Session *session, const struct stat *file)
{
    const Plan *plan = &session->plan;
    bool reads = is_file(plan->spec->path, file);
    for (size_t i = 0; !reads && i < plan->fills.count; i++)
        reads = is_input(session, &plan->fills.items[i]->contents, file);
    for (size_t i = 0; !reads && i < plan->owned.count; i++)
        reads = is_input(session, plan->owned.items[i], file);
    for (size_t m = 0; m < plan->modules.count; m++) {
        const Program *program = plan->modules.items[m].program;
        for (size_t i = 0; !reads && i < program->files.count; i++)
            reads = is_file(program->files.items[i].path, file);
    }
    return reads;
}

bool rewrite_is_allowed(const Session *session, const char *path)
{
    struct stat file;
    return session->plan.options->update_roots.count > 0 &&
           (stat(path, &file) != 0 || !spec_reads(session, &file));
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
