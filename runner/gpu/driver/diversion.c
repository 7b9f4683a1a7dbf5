#include "gpu/driver/diversion.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool cannot_divert(int cause, Error *error)
{
    return UNAVAILABLE(error, NOWHERE, "cannot collect what the kernel prints: %s",
                       strerror(cause));
}

// Copies are kept above the standard descriptors, any of which may be closed and so free.
static int copy_descriptor(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int create_store(void)
{
    int created = memfd_create("ptxrun-printed", MFD_CLOEXEC);
    if (created < 0 || created > STDERR_FILENO)
        return created;
    int store = copy_descriptor(created);
    close(created);
    return store;
}

static bool divert(FILE *stream, int descriptor, DivertedStream *diverted, Error *error)
{
    fflush(stream);
    diverted->original = copy_descriptor(descriptor);
    if (diverted->original < 0 && errno != EBADF)
        return cannot_divert(errno, error);
    diverted->store = create_store();
    if (diverted->store >= 0 && dup2(diverted->store, descriptor) >= 0)
        return true;
    int cause = errno;
    if (diverted->store >= 0)
        close(diverted->store);
    if (diverted->original >= 0)
        close(diverted->original);
    return cannot_divert(cause, error);
}

// Gives 0, or the errno of a failure.
static int read_store(int store, Text *text)
{
    char chunk[1 << 16];
    for (off_t offset = 0;;) {
        ssize_t length = pread(store, chunk, sizeof chunk, offset);
        if (length <= 0)
            return length < 0 ? errno : 0;
        text_append(text, chunk, (size_t)length);
        offset += length;
    }
}

// Likewise. With `text` NULL, what was written is dropped.
static int restore(FILE *stream, int descriptor, const DivertedStream *diverted, Text *text)
{
    int cause = fflush(stream) == 0 ? 0 : errno;
    if (diverted->original < 0) {
        close(descriptor);
    } else {
        if (dup2(diverted->original, descriptor) < 0)
            cause = errno;
        close(diverted->original);
    }
    if (!cause && text)
        cause = read_store(diverted->store, text);
    close(diverted->store);
    return cause;
}

bool diversion_begin(Diversion *diversion, Error *error)
{
    if (!divert(stdout, STDOUT_FILENO, &diversion->output, error))
        return false;
    if (divert(stderr, STDERR_FILENO, &diversion->errors, error))
        return true;
    restore(stdout, STDOUT_FILENO, &diversion->output, NULL);
    return false;
}

bool diversion_end(Diversion *diversion, Text *output, Text *errors, Error *error)
{
    int output_cause = restore(stdout, STDOUT_FILENO, &diversion->output, output);
    int errors_cause = restore(stderr, STDERR_FILENO, &diversion->errors, errors);
    int cause = output_cause ? output_cause : errors_cause;
    return !cause || cannot_divert(cause, error);
}

static pthread_t only_writer;

static ssize_t write_if_allowed(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    if (!pthread_equal(pthread_self(), only_writer))
        return (ssize_t)size;
    for (size_t done = 0; done < size;) {
        ssize_t length = write(STDOUT_FILENO, bytes + done, size - done);
        if (length < 0 && errno != EINTR)
            return 0;
        done += (size_t)MAX_OF(length, 0);
    }
    return (ssize_t)size;
}

void diversion_mute_other_threads(void)
{
    only_writer = pthread_self();
    FILE *filter = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_if_allowed});
    // Unbuffered, so that each write is seen on the thread that made it.
    if (filter && setvbuf(filter, NULL, _IONBF, 0) == 0)
        stdout = filter;
}
