#include "compile/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/outfile.h"
#include "compile/stamp.h"

enum {
    UNUSED_SECONDS_KEPT = 30 * 24 * 60 * 60,
    PUTS_PER_SWEEP = 16, // on average
    LARGEST_FILE = 1 << 30,
};

void cache_key_add_words(Text *key, const Strings *words)
{
    for (size_t i = 0; i < words->count; i++)
        text_printf(key, "%zu:%s ", strlen(words->items[i]), words->items[i]);
    text_add_char(key, '\n');
}

void cache_key_add_digest(Text *key, const char *text)
{
    text_printf(key, "%zu %016" PRIx64 "\n", strlen(text), digest_bytes(text, strlen(text)));
}

void cache_key_add_file(Text *key, const char *path)
{
    char real[PATH_MAX];
    FileState state = file_state(path);
    text_printf(key, "%s %" PRIu64 " %" PRIu64 "\n", realpath(path, real) ? real : path, state.size,
                state.modified);
}

const char *cache_entry_path(Arena *arena, const char *shelf, const char *key)
{
    const char *root = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (!root || root[0] != '/')
        root = home && home[0] ? path_join(arena, home, ".cache") : NULL;
    if (!root)
        return NULL;
    return arena_printf(arena, "%s/ptxrun/%s/%016" PRIx64, root, shelf,
                        digest_bytes(key, strlen(key)));
}

static const char *digest_of(Arena *arena, const char *bytes, size_t size)
{
    return arena_printf(arena, "%zu %016" PRIx64, size, digest_bytes(bytes, size));
}

// NULL where it cannot be read.
static const char *digest_of_file(Arena *arena, const char *path)
{
    Error ignored;
    Text text = {0};
    const char *digest = file_read(path, "header", LARGEST_FILE, &text, &ignored)
                             ? digest_of(arena, text.bytes, text.length)
                             : NULL;
    text_free(&text);
    return digest;
}

static const char *get_text(Arena *arena, const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? arena_string(arena, text) : NULL;
}

static bool member_is(const json_t *object, const char *name, const char *wanted)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text && wanted && string_equals(text, wanted);
}

static bool read_entry(Arena *arena, const json_t *entry, Compiled *compiled)
{
    const json_t *instances = json_object_get(entry, "instances");
    for (size_t i = 0; i < json_array_size(instances); i++) {
        const json_t *instance = json_array_get(instances, i);
        *LIST_ADD(arena, &compiled->instances) =
            (Instance){get_text(arena, instance, "mangled"), get_text(arena, instance, "failure")};
    }
    const json_t *headers = json_object_get(entry, "headers");
    for (size_t i = 0; i < json_array_size(headers); i++) {
        const json_t *header = json_array_get(headers, i);
        const char *path = get_text(arena, header, "path");
        if (!path || !member_is(header, "digest", digest_of_file(arena, path)))
            return false;
        *LIST_ADD(arena, &compiled->headers) = path;
    }
    compiled->log = get_text(arena, entry, "log");
    return compiled->log && instances && headers;
}

bool compile_cache_get(Arena *arena, const char *shelf, const char *key, Compiled *compiled)
{
    const char *path = cache_entry_path(arena, shelf, key);
    Error ignored;
    Text file = {0};
    const char *end = path && file_read(path, "cache", LARGEST_FILE, &file, &ignored)
                          ? strchr(text_string(&file), '\n')
                          : NULL;
    json_t *entry = end ? json_loadb(file.bytes, (size_t)(end - file.bytes), 0, NULL) : NULL;
    *compiled = (Compiled){.size = end ? file.length - (size_t)(end + 1 - file.bytes) : 0};
    bool is_hit = entry && member_is(entry, "key", key) &&
                  member_is(entry, "digest", digest_of(arena, end + 1, compiled->size)) &&
                  read_entry(arena, entry, compiled);
    if (is_hit && !json_is_true(json_object_get(entry, "failed")))
        compiled->output = arena_copy(arena, end + 1, compiled->size + 1);
    if (is_hit)
        utimensat(AT_FDCWD, path, NULL, 0);
    json_decref(entry);
    text_free(&file);
    return is_hit;
}

// Each key has a byte of one empty file to lock.
int compile_cache_claim(const char *shelf, const char *key, Deadline deadline)
{
    static const struct timespec PAUSE = {.tv_nsec = 20000000};
    Arena arena = {0};
    const char *entry = cache_entry_path(&arena, shelf, key);
    const char *path = entry ? path_join(&arena, path_folder(&arena, entry), ".claims") : "";
    if (entry && access(path, F_OK) != 0)
        outfile_discard(outfile_open(NULL, path, ARENA_NEW(&arena, Error))); // makes the folders
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    arena_free(&arena);
    struct flock lock = {.l_type = F_WRLCK,
                         .l_whence = SEEK_SET,
                         .l_start = (off_t)(digest_bytes(key, strlen(key)) % INT32_MAX),
                         .l_len = 1};
    while (descriptor >= 0 && fcntl(descriptor, F_OFD_SETLK, &lock) != 0 &&
           (errno == EAGAIN || errno == EACCES) && !deadline_passed(deadline))
        nanosleep(&PAUSE, NULL);
    return descriptor;
}

void cache_remove_unused(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    time_t oldest = time(NULL) - UNUSED_SECONDS_KEPT;
    for (const struct dirent *entry = readdir(entries); entry; entry = readdir(entries)) {
        struct stat status;
        if (entry->d_name[0] != '.' &&
            fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime < oldest)
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

// NULL where a header has gone, or some text is not UTF-8.
static char *format_entry(Arena *arena, const char *key, const Compiled *compiled)
{
    json_t *instances = json_array();
    json_t *headers = json_array();
    int failures = 0;
    for (size_t i = 0; i < compiled->instances.count; i++) {
        const Instance *instance = &compiled->instances.items[i];
        failures |=
            json_array_append_new(instances, json_pack("{s:s?, s:s?}", "mangled", instance->mangled,
                                                       "failure", instance->failure));
    }
    for (size_t i = 0; i < compiled->headers.count; i++) {
        const char *path = compiled->headers.items[i];
        failures |= json_array_append_new(
            headers, json_pack("{s:s, s:s}", "path", path, "digest", digest_of_file(arena, path)));
    }
    json_t *entry =
        json_pack("{s:o, s:o, s:s, s:s, s:b, s:s}", "instances", instances, "headers", headers,
                  "key", key, "log", compiled->log, "failed", !compiled->output, "digest",
                  digest_of(arena, compiled->output, compiled->size));
    char *text = entry && !failures ? json_dumps(entry, JSON_COMPACT) : NULL;
    json_decref(entry);
    return text;
}

bool compile_cache_put(const char *shelf, const char *key, const Compiled *compiled, Error *error)
{
    Arena arena = {0};
    const char *path = cache_entry_path(&arena, shelf, key);
    char *line = format_entry(&arena, key, compiled);
    Text file = {0};
    bool saved = false;
    if (!path) {
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "neither XDG_CACHE_HOME nor HOME is set");
    } else if (!line) {
        error_set(error, STATUS_UNAVAILABLE, NOWHERE,
                  "a header cannot be read, or a path or a message is not UTF-8");
    } else {
        text_printf(&file, "%s\n", line);
        if (compiled->output)
            text_append(&file, compiled->output, compiled->size);
        saved = outfile_save(NULL, path, file.bytes, file.length, error);
    }
    if (saved && digest_bytes(key, strlen(key)) % PUTS_PER_SWEEP == 0)
        cache_remove_unused(path_folder(&arena, path));
    text_free(&file);
    free(line);
    arena_free(&arena);
    return saved;
}
