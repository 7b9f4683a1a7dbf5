#include "data/infile.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { COPY_STEP = 64 << 10 };

static bool cannot_read(const InFile *file, Status status, const char *cause, Error *error)
{
    return FAIL(error, status, NOWHERE, "cannot read the data file '%s': %s%s", file->name, cause,
                path_hint(file->name));
}

static bool cannot_spool(Error *error)
{
    return UNAVAILABLE(
        error, NOWHERE,
        "cannot keep a temporary copy of the data: %s; set TMPDIR to a folder with room",
        strerror(errno));
}

bool infile_open_temporary(InFile *file, Error *error)
{
    const char *folder = getenv("TMPDIR");
    file->descriptor = open(folder ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file->descriptor < 0)
        file->descriptor = memfd_create("ptxrun-input", MFD_CLOEXEC);
    return file->descriptor >= 0 || cannot_spool(error);
}

bool infile_append(InFile *file, const char *bytes, size_t size, Error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file->descriptor, bytes + done, size - done);
        if (written < 0)
            return cannot_spool(error);
        done += (size_t)written;
    }
    file->size += size;
    return true;
}

static bool copy_stream(int stream, uint64_t limit, InFile *file, Error *error)
{
    char block[COPY_STEP];
    while (file->size <= limit) {
        ssize_t count = read(stream, block, sizeof block);
        if (count == 0)
            return true;
        if (count < 0 && errno == EAGAIN)
            poll(&(struct pollfd){stream, POLLIN, 0}, 1, -1);
        else if (count < 0 && errno != EINTR)
            return cannot_read(file, STATUS_UNAVAILABLE, strerror(errno), error);
        else if (count > 0 && !infile_append(file, block, (size_t)count, error))
            return false;
    }
    return INVALID(error, NOWHERE,
                   "the data in '%s' goes on past %s, more than can be used; cut it with head",
                   file->name, byte_size(limit).text);
}

static bool spool(InFile *file, uint64_t limit, Error *error)
{
    int stream = file->descriptor;
    bool ok = infile_open_temporary(file, error) && copy_stream(stream, limit, file, error);
    close(stream);
    return ok;
}

bool infile_open(const char *path, uint64_t pipe_limit, InFile *file, Error *error)
{
    bool is_stdin = string_equals(path, "-");
    *file = (InFile){.name = is_stdin ? "<stdin>" : path};
    file->descriptor =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return cannot_read(file, STATUS_INVALID, strerror(errno), error);
    if (S_ISDIR(status.st_mode))
        return cannot_read(file, STATUS_INVALID, strerror(EISDIR), error);
    if (S_ISREG(status.st_mode) && lseek(file->descriptor, 0, SEEK_CUR) == 0) {
        file->size = (uint64_t)status.st_size;
        return true;
    }
    // Such as /dev/zero, which never ends.
    if ((S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) && !isatty(file->descriptor))
        return cannot_read(file, STATUS_INVALID,
                           is_stdin ? "nothing is piped in" : "it is a device, not a file", error);
    return spool(file, pipe_limit, error);
}

bool infile_read(const InFile *file, uint64_t offset, void *bytes, size_t size, Error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pread(file->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count == 0)
            return cannot_read(file, STATUS_INVALID, "it ends too early; save it again", error);
        if (count < 0 && errno != EINTR)
            return cannot_read(file, STATUS_INVALID, strerror(errno), error);
        done += (size_t)MAX_OF(count, 0);
    }
    return true;
}

bool infile_map(InFile *file, Error *error)
{
    void *mapping = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (mapping == MAP_FAILED)
        return cannot_read(file, STATUS_UNAVAILABLE, strerror(errno), error);
    file->mapping = mapping;
    return true;
}

void infile_close(InFile *file)
{
    if (file->mapping)
        munmap((void *)file->mapping, file->size);
    if (file->descriptor >= 0)
        close(file->descriptor);
    *file = (InFile){.descriptor = -1};
}
