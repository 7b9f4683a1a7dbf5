#include "run/golden.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static const char *absolute_path(Arena *arena, const char *path)
{
    char *here = realpath(".", NULL);
    const char *absolute = path_join(arena, here ? here : ".", path);
    free(here);
    return absolute;
}

static bool is_updating(const Session *session)
{
    return session->plan.options->update_roots.count > 0;
}

Golden *golden_find(Session *session, const Step *step, const FileCall *call)
{
    if (!is_updating(session))
        return NULL;
    Arena *arena = &session->plan.arena;
    const char *path =
        file_call_path(call, session->plan.spec->folder, session->storage.counters, arena);
    const Strings *settled = &session->plan.options->settled_goldens;
    for (size_t i = 0; i < settled->count; i++) {
        if (string_equals(settled->items[i], path))
            return NULL;
    }
    const char *identity = outfile_identity(arena, path);
    if (!identity || (!call->is_golden && access(path, F_OK) == 0))
        return NULL;
    Golden *golden = map_get(&session->goldens_by_identity, identity);
    if (golden)
        return golden;
    size_t uses = 0;
    ledger_find(&session->files, path, &uses);
    golden = *LIST_ADD(arena, &session->goldens) = ARENA_NEW(arena, Golden);
    *golden = (Golden){
        .path = path, .is_shared = uses != 1 || step->depth >= call->path.count || step->depth > 1};
    map_put(&session->goldens_by_identity, arena, identity, golden);
    return golden;
}

bool golden_start(Session *session, Golden *golden, Error *error)
{
    const Strings *roots = &session->plan.options->update_roots;
    const char *absolute = absolute_path(&session->plan.arena, golden->path);
    for (size_t i = 0; i < roots->count; i++) {
        if (outfile_check_path(roots->items[i], absolute, error)) {
            golden->file = outfile_open(roots->items[i], absolute, error);
            return golden->file != NULL;
        }
    }
    return INVALID(
        error, NOWHERE,
        "--update will not write '%s', which is outside the working directory and the paths "
        "given; run it from a folder that holds the file",
        golden->path);
}

bool golden_refuse_other_kind(const Golden *golden, Error *error)
{
    return INVALID(error, NOWHERE,
                   "an expectation above recorded something of another size or kind in '%s'; give "
                   "each its own file",
                   golden->path);
}

void golden_explain(const Session *session, const FileCall *call, Text *message)
{
    if (is_updating(session) && !call->is_golden)
        text_add(message, "\n--update never overwrites a file(...), which is your own reference; "
                          "write golden(...) in its place to have it rewritten");
}

bool goldens_commit(Session *session, Error *error)
{
    Result *result = session->result;
    for (size_t i = 0; i < session->goldens.count; i++) {
        Golden *golden = session->goldens.items[i];
        OutFile *file = golden->file;
        if (!file)
            continue;
        golden->file = NULL;
        if (!outfile_commit(file, error))
            return false;
        *LIST_ADD(&result->arena, &result->updated) = arena_string(&result->arena, golden->path);
    }
    return true;
}

void goldens_close(Session *session)
{
    for (size_t i = 0; i < session->goldens.count; i++) {
        outfile_discard(session->goldens.items[i]->file);
        storage_release(&session->storage, &session->goldens.items[i]->elements);
    }
}
