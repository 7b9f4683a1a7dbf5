#include "commands/capture/store.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/outfile.h"

#define HIDDEN_PREFIX ".ptxrun-capture-"

enum { HOLE_SIZE = 64 << 10, OPEN_FOLDERS = 8, FOLDER_MODE = 0777 };

// A change to one link would show in every case that shares the blob.
static const mode_t BLOB_MODE = 0444;

static bool fail_to_write(const BlobStore *store, Error *error)
{
    return UNAVAILABLE(error, NOWHERE, "cannot write in '%s': %s; %s", store->out_dir,
                       strerror(errno),
                       errno == ENOSPC || errno == EDQUOT ? "make room, or choose fewer launches"
                                                          : "choose another --out-dir");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

// A capture holds a lock on its hidden folder, so one that is free was left by a kill.
static void remove_abandoned(BlobStore *store)
{
    Text pattern = {0};
    for (const char *c = store->out_dir; *c; c++)
        text_printf(&pattern, "%s%c", *c == '/' ? "" : "\\", *c);
    text_add(&pattern, "/" HIDDEN_PREFIX "*/1");
    glob_t found = {0};
    glob(pattern.bytes, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *folder = path_folder(&store->arena, found.gl_pathv[i]);
        int lock = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (lock < 0)
            continue;
        if (flock(lock, LOCK_EX | LOCK_NB) == 0)
            remove_tree(folder);
        close(lock);
    }
    globfree(&found);
    text_free(&pattern);
}

bool store_open(BlobStore *store, const char *out_dir, uint64_t limit, Error *error)
{
    *store = (BlobStore){.out_dir = out_dir, .limit = limit, .lock = -1};
    char *hidden = path_join(&store->arena, out_dir, HIDDEN_PREFIX "XXXXXX");
    for (char *slash = strchr(hidden + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(arena_slice(&store->arena, hidden, (size_t)(slash - hidden)), FOLDER_MODE);
    remove_abandoned(store);
    if (!mkdtemp(hidden))
        return fail_to_write(store, error);
    store->hidden = hidden;
    store->lock = open(hidden, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->lock < 0)
        return fail_to_write(store, error);
    flock(store->lock, LOCK_EX);
    return true;
}

void store_close(BlobStore *store)
{
    if (store->hidden)
        remove_tree(store->hidden);
    if (store->hidden && store->lock >= 0)
        close(store->lock);
    arena_free(&store->arena);
}

static const char *new_path(BlobStore *store)
{
    return arena_printf(&store->arena, "%s/%u", store->hidden, ++store->names);
}

// Runs of zeros become holes: most of an allocator's pool has never been used.
static bool write_file(const char *path, const unsigned char *bytes, uint64_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, BLOB_MODE);
    if (file < 0)
        return false;
    bool ok = ftruncate(file, (off_t)size) == 0;
    for (uint64_t at = 0; ok && at < size;) {
        size_t length = MIN_OF(size - at, HOLE_SIZE);
        bool is_zero = !bytes[at] && memcmp(bytes + at, bytes + at + 1, length - 1) == 0;
        ssize_t done = is_zero ? (ssize_t)length : pwrite(file, bytes + at, length, (off_t)at);
        ok = done > 0;
        at += (uint64_t)done;
    }
    ok = close(file) == 0 && ok;
    int cause = errno;
    if (!ok)
        unlink(path);
    errno = cause;
    return ok;
}

// Not by mmap: reading a hole that way ends in SIGBUS on a tmpfs that is full.
unsigned char *blob_read(const Blob *blob, Error *error)
{
    unsigned char *bytes = malloc(blob->size + 1);
    FILE *file = bytes ? fopen(blob->path, "rbe") : NULL;
    if (!file || fread(bytes, 1, blob->size, file) != blob->size) {
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "cannot read '%s' back: %s", blob->path,
                  strerror(errno));
        free(bytes);
        bytes = NULL;
    }
    if (file)
        fclose(file);
    return bytes;
}

static bool blob_equals(const Blob *blob, const void *bytes, uint64_t size, Error *scratch)
{
    unsigned char *own = blob->size == size ? blob_read(blob, scratch) : NULL;
    bool is_equal = own && memcmp(own, bytes, size) == 0;
    free(own);
    return is_equal;
}

const Blob *store_put(BlobStore *store, const void *bytes, uint64_t size, Error *error)
{
    uint64_t hash = digest_bytes(bytes, size);
    Blob *first = map_get_slice(&store->blobs, (const char *)&hash, sizeof hash);
    for (const Blob *blob = first; blob; blob = blob->next) {
        if (blob_equals(blob, bytes, size, error))
            return blob;
    }
    if (size > store->limit - store->stored) {
        error_set(error, STATUS_UNAVAILABLE, NOWHERE,
                  "the capture would pass its limit of %s in all; raise --max-total, or choose "
                  "fewer launches",
                  byte_size(store->limit).text);
        return NULL;
    }
    Blob *blob = ARENA_NEW(&store->arena, Blob);
    bool is_periodic = size <= sizeof hash ||
                       memcmp(bytes, (const char *)bytes + sizeof hash, size - sizeof hash) == 0;
    *blob = (Blob){new_path(store), size, hash, is_periodic, first};
    if (!write_file(blob->path, bytes, size)) {
        fail_to_write(store, error);
        return NULL;
    }
    store->stored += size;
    map_put_slice(&store->blobs, &store->arena, (const char *)&blob->hash, sizeof hash, blob);
    return blob;
}

// A file system without hard links gets a copy.
static bool place_file(BlobStore *store, const Blob *blob, const char *path, Error *error)
{
    if (link(blob->path, path) == 0 || errno == EEXIST)
        return true;
    const char *copy = new_path(store);
    unsigned char *bytes = blob_read(blob, error);
    bool ok = bytes && ((write_file(copy, bytes, blob->size) && rename(copy, path) == 0) ||
                        fail_to_write(store, error));
    free(bytes);
    return ok;
}

static bool place_files(BlobStore *store, const CaseFiles *files, const char *folder, Error *error)
{
    for (size_t i = 0; i < files->count; i++) {
        const CaseFile *file = &files->items[i];
        if (!place_file(store, file->blob, path_join(&store->arena, folder, file->name), error))
            return false;
    }
    return true;
}

const char *store_assemble(BlobStore *store, const CaseFiles *files, Error *error)
{
    const char *folder = new_path(store);
    bool ok = (mkdir(folder, FOLDER_MODE) == 0 || fail_to_write(store, error)) &&
              place_files(store, files, folder, error);
    return ok ? folder : NULL;
}

const char *case_spec_path(Arena *arena, const char *folder)
{
    return path_join(arena, folder, "spec.ini");
}

bool store_publish(BlobStore *store, const char *name, const CaseFiles *files, const Text *spec,
                   const char **folder, Error *error)
{
    Arena *arena = &store->arena;
    const char *filled = *folder ? *folder : store_assemble(store, files, error);
    if (!filled || (*folder && !place_files(store, files, filled, error)) ||
        !outfile_save(NULL, case_spec_path(arena, filled), spec->bytes, spec->length, error))
        return false;
    // rename never replaces a file, or a folder that holds anything, with a folder.
    for (unsigned attempt = 1; !*folder; attempt++) {
        const char *path =
            path_join(arena, store->out_dir,
                      attempt == 1 ? name : arena_printf(arena, "%s.%u", name, attempt));
        if (rename(filled, path) == 0)
            *folder = path;
        else if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
            return fail_to_write(store, error);
    }
    return true;
}

void store_withdraw(BlobStore *store, const char *folder)
{
    rename(folder, new_path(store));
}
