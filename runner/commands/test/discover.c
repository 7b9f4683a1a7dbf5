#include "commands/test/discover.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"

typedef struct FolderWalk {
    Arena *arena;
    SpecFiles *files;
    size_t root_length;
    Map seen;
    size_t met; // specs, and folders that were walked before and so may hold some
    Error *error;
} FolderWalk;

static bool cannot_read(const char *path, Error *error)
{
    return INVALID(error, NOWHERE, "cannot read '%s': %s", path, strerror(errno));
}

static bool refuse_pipe(const char *path, Error *error)
{
    return INVALID(error, NOWHERE,
                   "'%s' is neither a file nor a folder; `ptxrun SPEC` can read a pipe", path);
}

// By the folder's identity, since several paths and links may lead to it. "" is the folder itself.
static bool is_new(FolderWalk *walk, const struct stat *folder, const char *name)
{
    char *key = arena_printf(walk->arena, "%jx:%jx/%s", (uintmax_t)folder->st_dev,
                             (uintmax_t)folder->st_ino, name);
    if (map_get(&walk->seen, key))
        return false;
    map_put(&walk->seen, walk->arena, key, key);
    return true;
}

static void add_file(FolderWalk *walk, const struct stat *folder, const char *path)
{
    walk->met++;
    if (is_new(walk, folder, path_name(path)))
        *LIST_ADD(walk->arena, walk->files) = (SpecFile){path, path + walk->root_length};
}

static int is_wanted(const struct dirent *entry)
{
    return entry->d_name[0] != '.' &&
           (entry->d_type != DT_REG || path_has_extension(entry->d_name, ".ini"));
}

static bool walk_folder(FolderWalk *walk, const char *path, const struct stat *folder);

// A broken link is kept, to fail as a case rather than vanish from the suite.
static bool visit(FolderWalk *walk, const char *path, const struct stat *folder, unsigned char type)
{
    struct stat status;
    bool is_other = type != DT_REG && stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    if (is_other)
        return !S_ISDIR(status.st_mode) || walk_folder(walk, path, &status);
    if (path_has_extension(path, ".ini"))
        add_file(walk, folder, path);
    return true;
}

static bool walk_folder(FolderWalk *walk, const char *path, const struct stat *folder)
{
    if (!is_new(walk, folder, "")) {
        walk->met++;
        return true;
    }
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_wanted, alphasort);
    bool ok = count >= 0 || cannot_read(path, walk->error);
    for (int i = 0; i < count; i++) {
        ok = ok && visit(walk, path_join(walk->arena, path, entries[i]->d_name), folder,
                         entries[i]->d_type);
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

static bool walk_root_folder(FolderWalk *walk, const char *path, const struct stat *folder)
{
    size_t before = walk->met;
    walk->root_length = strlen(path_join(walk->arena, path, ""));
    return walk_folder(walk, path, folder) &&
           (walk->met > before ||
            INVALID(walk->error, NOWHERE,
                    "nothing to run: there is no .ini file under '%s'; correct the path, or leave "
                    "it out",
                    path));
}

static bool walk_root(FolderWalk *walk, const char *path)
{
    // A case has one name however its folder was typed.
    while (string_starts_with(path, "./") && path[2] && path[2] != '/')
        path += 2;
    path = string_equals(path, "./") ? "." : path;
    struct stat status;
    if (string_equals(path, "-"))
        return refuse_pipe(path, walk->error);
    if (stat(path, &status) != 0)
        return cannot_read(path, walk->error);
    if (S_ISDIR(status.st_mode))
        return walk_root_folder(walk, path, &status);
    if (!S_ISREG(status.st_mode))
        return refuse_pipe(path, walk->error);
    if (stat(path_folder(walk->arena, path), &status) != 0)
        return cannot_read(path, walk->error);
    walk->root_length = (size_t)(path_name(path) - path);
    add_file(walk, &status, path);
    return true;
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const SpecFile *)a)->path, ((const SpecFile *)b)->path);
}

bool discover_specs(const Strings *paths, Arena *arena, SpecFiles *files, Error *error)
{
    FolderWalk walk = {.arena = arena, .files = files, .error = error};
    for (size_t i = 0; i < paths->count; i++) {
        if (!walk_root(&walk, paths->items[i]))
            return false;
    }
    qsort(files->items, files->count, sizeof *files->items, compare_files);
    return true;
}
