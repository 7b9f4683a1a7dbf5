#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.h"

enum { READ_STEP = 64 << 10 };

// Checked, unlike a Text's own growth, because the user decides how large a file is.
static bool make_room(Text *contents, size_t extra)
{
    if (contents->capacity > contents->length + extra)
        return true;
    size_t capacity = MAX_OF(contents->length + extra + 1, contents->capacity / 2 * 3);
    char *grown = realloc(contents->bytes, capacity);
    if (!grown)
        return false;
    grown[contents->length] = '\0';
    contents->bytes = grown;
    contents->capacity = capacity;
    return true;
}

// Returns 0 or an errno value.
static int read_all(int descriptor, size_t limit, Text *contents)
{
    struct stat status;
    size_t step = READ_STEP;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        if ((uint64_t)status.st_size > limit)
            return EFBIG;
        step = (size_t)status.st_size + 1;
    }
    for (size_t total = 0; total <= limit; step = 1) {
        if (!make_room(contents, step))
            return ENOMEM;
        size_t room = contents->capacity - contents->length - 1;
        ssize_t count = read(descriptor, contents->bytes + contents->length, room);
        if (count == 0)
            return 0;
        if (count < 0 && errno != EINTR)
            return errno;
        if (count > 0) {
            total += (size_t)count;
            contents->length += (size_t)count;
            contents->bytes[contents->length] = '\0';
        }
    }
    return EFBIG;
}

bool file_read(const char *path, const char *what, size_t limit, Text *contents, Error *error)
{
    bool is_stdin = string_equals(path, "-");
    int descriptor = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    int cause = descriptor < 0 ? errno : read_all(descriptor, limit, contents);
    if (descriptor >= 0 && !is_stdin)
        close(descriptor);

    if (cause == EFBIG)
        return INVALID(error, NOWHERE, "the %s '%s' is larger than the limit of %s", what, path,
                       byte_size(limit).text);
    if (cause != 0)
        return FAIL(error, cause == ENOMEM ? STATUS_UNAVAILABLE : STATUS_INVALID, NOWHERE,
                    "cannot read the %s '%s': %s%s", what, path, strerror(cause), path_hint(path));
    return true;
}

const char *path_hint(const char *path)
{
    if (strchr(path, '\\'))
        return "; separate folders with '/'";
    if (string_starts_with(path, "~/") || strstr(path, "/~/"))
        return "; only a shell expands '~', so write the path out";
    if (!utf8_is_valid(path, strlen(path)))
        return "; the name is not UTF-8, so save the spec as UTF-8";
    return "";
}

char *path_folder(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return arena_string(arena, ".");
    return arena_slice(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

char *path_join(Arena *arena, const char *folder, const char *path)
{
    if (path[0] == '/' || string_equals(folder, "."))
        return arena_string(arena, path);
    return arena_printf(arena, "%s%s%s", folder, string_ends_with(folder, "/") ? "" : "/", path);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path_name(path), '.');
    return dot && strcasecmp(dot, extension) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int path_descriptor(const char *path)
{
    static const char *const STREAMS[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (size_t i = 0; i < COUNT_OF(STREAMS); i++) {
        if (string_equals(path, STREAMS[i]))
            return (int)i;
    }
    const char *name = path_name(path);
    bool is_number = name[0] && strlen(name) < 8 && !name[strspn(name, "0123456789")];
    if (is_number &&
        (string_starts_with(path, "/dev/fd/") || string_starts_with(path, "/proc/self/fd/")))
        return (int)strtol(name, NULL, 10);
    return -1;
}
