#include "compile/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"

enum {
    UNUSED_SECONDS_KEPT = 30 * 24 * 60 * 60,
    PUTS_PER_SWEEP = 16, // on average
};

// NULL where the user has no home.
static const char *entry_path(Arena *arena, const char *key)
{
    const char *root = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (!root || root[0] != '/')
        root = home && home[0] ? path_join(arena, home, ".cache") : NULL;
    if (!root)
        return NULL;
    return arena_printf(arena, "%s/ptxrun/nvrtc/%016" PRIx64 ".json", root,
                        hash_bytes(key, strlen(key)));
}

static const char *get_text(Arena *arena, const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? arena_string(arena, text) : NULL;
}

static bool read_entry(Arena *arena, const json_t *entry, size_t instance_count, Compiled *compiled)
{
    const json_t *instances = json_object_get(entry, "instances");
    *compiled = (Compiled){get_text(arena, entry, "ptx"), get_text(arena, entry, "log"),
                           ARENA_ARRAY(arena, Instance, instance_count)};
    for (size_t i = 0; i < instance_count; i++) {
        const json_t *instance = json_array_get(instances, i);
        compiled->instances[i] =
            (Instance){get_text(arena, instance, "mangled"), get_text(arena, instance, "failure")};
    }
    return compiled->ptx && compiled->log && json_array_size(instances) == instance_count;
}

bool compile_cache_get(Arena *arena, const char *key, size_t instance_count, Compiled *compiled)
{
    const char *path = entry_path(arena, key);
    json_t *entry = path ? json_load_file(path, 0, NULL) : NULL;
    const char *its_key = json_string_value(json_object_get(entry, "key"));
    bool is_hit = path && its_key && string_equals(its_key, key) &&
                  read_entry(arena, entry, instance_count, compiled);
    json_decref(entry);
    if (is_hit)
        utimensat(AT_FDCWD, path, NULL, 0);
    return is_hit;
}

static void remove_unused(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    time_t oldest = time(NULL) - UNUSED_SECONDS_KEPT;
    for (const struct dirent *entry = readdir(entries); entry; entry = readdir(entries)) {
        struct stat status;
        if (path_has_extension(entry->d_name, ".json") &&
            fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime < oldest)
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

// NULL where some text is not UTF-8.
static char *format_entry(const char *key, size_t instance_count, const Compiled *compiled)
{
    json_t *instances = json_array();
    for (size_t i = 0; i < instance_count; i++)
        json_array_append_new(instances,
                              json_pack("{s:s?, s:s?}", "mangled", compiled->instances[i].mangled,
                                        "failure", compiled->instances[i].failure));
    json_t *entry = json_pack("{s:o, s:s, s:s, s:s}", "instances", instances, "key", key, "log",
                              compiled->log, "ptx", compiled->ptx);
    char *text = entry ? json_dumps(entry, JSON_COMPACT) : NULL;
    json_decref(entry);
    return text;
}

bool compile_cache_put(const char *key, size_t instance_count, const Compiled *compiled,
                       Error *error)
{
    Arena arena = {0};
    const char *path = entry_path(&arena, key);
    char *text = format_entry(key, instance_count, compiled);
    bool saved = false;
    if (!path)
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "neither XDG_CACHE_HOME nor HOME is set");
    else if (!text)
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "a path or a message is not UTF-8");
    else
        saved = outfile_save(NULL, path, text, strlen(text), error);
    if (saved && hash_bytes(key, strlen(key)) % PUTS_PER_SWEEP == 0)
        remove_unused(path_folder(&arena, path));
    free(text);
    arena_free(&arena);
    return saved;
}
