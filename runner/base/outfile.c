#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/litter.h"

enum { MOST_LINKS = 40, NAME_ATTEMPTS = 100 };

struct OutFile {
    Arena arena;
    const char *shown; // the path in messages
    int descriptor;
    Text *memory; // in place of the descriptor
    // The rest is unset for a stream (a pipe, a terminal, a device), which is written in place.
    const char *target;
    const char *temporary; // NULL while the new file has no name
};

static bool write_failed(const char *shown, int cause, Error *error)
{
    return UNAVAILABLE(error, NOWHERE, "cannot write '%s': %s", shown, strerror(cause));
}

// Extends `resolved`, an absolute path without links ("" is the top), by `path`. Unlike realpath
// it takes parts that do not exist yet, also behind a link. Returns 0 or an errno value.
static int resolve_onto(Text *resolved, const char *path, unsigned *links)
{
    if (path[0] == '/')
        text_truncate(resolved, 0);
    for (size_t length = 0; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        size_t parent = resolved->length;
        if (length == 2 && string_starts_with(path, "..") && parent > 0)
            text_truncate(resolved, (size_t)(strrchr(resolved->bytes, '/') - resolved->bytes));
        if (length <= 2 && strspn(path, ".") == length)
            continue;
        text_add_char(resolved, '/');
        text_append(resolved, path, length);
        if (resolved->length >= PATH_MAX)
            return ENAMETOOLONG;

        char link[PATH_MAX] = {0};
        if (readlink(resolved->bytes, link, sizeof link - 1) < 0)
            continue;
        text_truncate(resolved, parent);
        int cause = ++*links > MOST_LINKS ? ELOOP : resolve_onto(resolved, link, links);
        if (cause != 0)
            return cause;
    }
    return 0;
}

static const char *resolve(Arena *arena, const char *path, Error *error)
{
    char folder[PATH_MAX] = "/";
    Text resolved = {0};
    unsigned links = 0;
    int cause = path[0] == '/' || getcwd(folder, sizeof folder) ? 0 : errno;
    if (cause == 0)
        cause = resolve_onto(&resolved, path_join(arena, folder, path), &links);
    const char *result = text_finish(&resolved, arena);
    if (cause == 0)
        return result;
    write_failed(path, cause, error);
    return NULL;
}

// Where the file really lies, or NULL if that is not allowed.
static const char *find_target(Arena *arena, const char *root, const char *path, Error *error)
{
    const char *name = path_name(path);
    if (strlen(name) <= 2 && strspn(name, ".") == strlen(name)) {
        error_set(error, STATUS_INVALID, NOWHERE, "'%s' names no file; add a file name", path);
        return NULL;
    }
    const char *target = resolve(arena, root ? path_join(arena, root, path) : path, error);
    if (!target || !root)
        return target;
    const char *top = resolve(arena, root, error);
    if (!top)
        return NULL;
    if (string_starts_with(target, top) && target[strlen(top)] == '/')
        return target;
    error_set(error, STATUS_INVALID, NOWHERE,
              "'%s' leads to '%s', outside the folder '%s' that may be written; name a path "
              "within it, or choose another with --out-dir",
              path, target, root);
    return NULL;
}

bool outfile_check_path(const char *root, const char *path, Error *error)
{
    Arena arena = {0};
    bool ok = string_equals(path, "-") || find_target(&arena, root, path, error);
    arena_free(&arena);
    return ok;
}

// Returns 0 or an errno value.
static int probe_target(Arena *arena, const char *target)
{
    struct stat status;
    if (stat(target, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return EISDIR;
        if (access(target, W_OK) != 0)
            return errno;
        if (!S_ISREG(status.st_mode))
            return 0;
    } else if (errno != ENOENT) {
        return errno;
    }
    // Missing folders are made, so the nearest that exists decides. Some, such as /proc, take no
    // file whatever their mode says.
    const char *folder = path_folder(arena, target);
    while (access(folder, F_OK) != 0 && errno == ENOENT)
        folder = path_folder(arena, folder);
    char *trial = path_join(arena, folder, ".ptxrun-XXXXXX");
    int descriptor = mkostemp(trial, O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    unlink(trial);
    close(descriptor);
    return 0;
}

static bool is_stream_name(const char *path)
{
    return string_equals(path, "-") || path_descriptor(path) >= 0;
}

bool outfile_check_writable(const char *path, Error *error)
{
    if (is_stream_name(path))
        return true;
    Arena arena = {0};
    const char *target = find_target(&arena, NULL, path, error);
    int cause = target ? probe_target(&arena, target) : 0;
    arena_free(&arena);
    return target && (cause == 0 || write_failed(path, cause, error));
}

const char *outfile_identity(Arena *arena, const char *path)
{
    struct stat file;
    Error ignored;
    if (is_stream_name(path))
        return NULL;
    // "new/../x" does not open, but writing it would replace x.
    if (stat(path, &file) != 0) {
        const char *target = resolve(arena, path, &ignored);
        if (!target || stat(target, &file) != 0)
            return target;
    }
    if (!S_ISREG(file.st_mode))
        return NULL;
    return arena_printf(arena, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
}

// Failures show when the file is opened.
static void make_folders(char *folder)
{
    if (access(folder, F_OK) == 0)
        return;
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(folder, 0777);
        *slash = '/';
    }
    mkdir(folder, 0777);
}

static const char *descriptor_path(OutFile *file)
{
    return arena_printf(&file->arena, "/proc/self/fd/%d", file->descriptor);
}

// Gives the new file a hidden name beside its target, creating it unless it is open already.
static bool name_temporary(OutFile *file)
{
    static atomic_uint serial;
    const char *folder = path_folder(&file->arena, file->target);
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        const char *name = arena_printf(&file->arena, "%s/.ptxrun-%ld-%u.tmp", folder,
                                        (long)getpid(), atomic_fetch_add(&serial, 1));
        int result = 0;
        if (file->descriptor >= 0)
            result = linkat(AT_FDCWD, descriptor_path(file), AT_FDCWD, name, AT_SYMLINK_FOLLOW);
        else
            result = file->descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (result >= 0) {
            file->temporary = name;
            litter_add(name);
        }
        if (result >= 0 || errno != EEXIST)
            break;
    }
    return file->temporary != NULL;
}

// A file without a name vanishes with the process, however that ends. Naming it later needs /proc,
// and some file systems have no such files; then a hidden name must do.
static bool open_replacement(OutFile *file, const struct stat *old)
{
    if (old && access(file->target, W_OK) != 0)
        return false;
    char *folder = path_folder(&file->arena, file->target);
    make_folders(folder);
    if (access("/proc/self/fd", F_OK) == 0)
        file->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (file->descriptor < 0 && !name_temporary(file))
        return false;
    if (old) {
        // Only root may give a file away, and not every file system has modes.
        (void)!fchown(file->descriptor, old->st_uid, old->st_gid);
        fchmod(file->descriptor, old->st_mode & 0777);
    }
    return true;
}

static bool open_target(OutFile *file, const char *root, const char *path, Error *error)
{
    // Replacing the file behind /dev/stdout would lose what the shell has put there.
    int inherited = string_equals(path, "-") ? STDOUT_FILENO : root ? -1 : path_descriptor(path);
    if (inherited >= 0) {
        fflush(stdout);
        file->descriptor = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
        return file->descriptor >= 0 || write_failed(file->shown, errno, error);
    }
    const char *target = find_target(&file->arena, root, path, error);
    if (!target)
        return false;
    struct stat old;
    bool exists = stat(target, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        file->descriptor = open(target, O_WRONLY | O_NOCTTY | O_CLOEXEC);
        return file->descriptor >= 0 || write_failed(file->shown, errno, error);
    }
    file->target = target;
    return open_replacement(file, exists ? &old : NULL) || write_failed(file->shown, errno, error);
}

OutFile *outfile_open(const char *root, const char *path, Error *error)
{
    OutFile *file = memory_alloc(1, sizeof *file);
    file->descriptor = -1;
    file->shown =
        string_equals(path, "-") ? "<stdout>" : path_join(&file->arena, root ? root : ".", path);
    if (open_target(file, root, path, error))
        return file;
    outfile_discard(file);
    return NULL;
}

OutFile *outfile_open_memory(Text *memory)
{
    OutFile *file = memory_alloc(1, sizeof *file);
    file->descriptor = -1;
    file->memory = memory;
    return file;
}

// A negative offset writes at the file's own position.
static bool write_all(OutFile *file, off_t offset, const char *bytes, size_t size, Error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            offset < 0 ? write(file->descriptor, bytes + done, size - done)
                       : pwrite(file->descriptor, bytes + done, size - done, offset + (off_t)done);
        // Whoever made a pipe may have made it non-blocking.
        if (count < 0 && errno == EAGAIN)
            poll(&(struct pollfd){file->descriptor, POLLOUT, 0}, 1, -1);
        else if (count < 0 && errno != EINTR)
            return write_failed(file->shown, errno, error);
        done += (size_t)MAX_OF(count, 0);
    }
    return true;
}

bool outfile_write(OutFile *file, const void *bytes, size_t size, Error *error)
{
    if (file->memory)
        text_append(file->memory, bytes, size);
    return file->memory || write_all(file, -1, bytes, size, error);
}

bool outfile_can_seek(const OutFile *file)
{
    return file->target != NULL;
}

bool outfile_write_at(OutFile *file, uint64_t offset, const void *bytes, size_t size, Error *error)
{
    return write_all(file, (off_t)offset, bytes, size, error);
}

// Returns 0 or an errno value.
static int put_in_place(OutFile *file)
{
    if (!file->temporary && !name_temporary(file))
        return errno;
    // A network file system may report a full disk only now.
    int descriptor = file->descriptor;
    file->descriptor = -1;
    if (close(descriptor) != 0 || rename(file->temporary, file->target) != 0)
        return errno;
    litter_forget(file->temporary);
    file->temporary = NULL;
    return 0;
}

bool outfile_commit(OutFile *file, Error *error)
{
    // Signals wait while the hidden name exists.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int cause = file->target ? put_in_place(file) : 0;
    bool ok = cause == 0 || write_failed(file->shown, cause, error);
    outfile_discard(file);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}

void outfile_discard(OutFile *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->temporary) {
        unlink(file->temporary);
        litter_forget(file->temporary);
    }
    arena_free(&file->arena);
    free(file);
}

bool outfile_save(const char *root, const char *path, const void *bytes, size_t size, Error *error)
{
    OutFile *file = outfile_open(root, path, error);
    if (file && outfile_write(file, bytes, size, error))
        return outfile_commit(file, error);
    outfile_discard(file);
    return false;
}
