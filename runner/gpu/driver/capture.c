#include "gpu/driver/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool cannot_capture(int cause, Error *error)
{
    return UNAVAILABLE(error, NOWHERE, "cannot capture what the kernel prints: %s",
                       strerror(cause));
}

// Copies are kept above the standard descriptors, any of which may be closed and so free.
static int copy_descriptor(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int create_store(void)
{
    int created = memfd_create("ptxrun-capture", MFD_CLOEXEC);
    if (created < 0 || created > STDERR_FILENO)
        return created;
    int store = copy_descriptor(created);
    close(created);
    return store;
}

static bool divert(FILE *stream, int descriptor, Diversion *diversion, Error *error)
{
    fflush(stream);
    diversion->original = copy_descriptor(descriptor);
    if (diversion->original < 0 && errno != EBADF)
        return cannot_capture(errno, error);
    diversion->store = create_store();
    if (diversion->store >= 0 && dup2(diversion->store, descriptor) >= 0)
        return true;
    int cause = errno;
    if (diversion->store >= 0)
        close(diversion->store);
    if (diversion->original >= 0)
        close(diversion->original);
    return cannot_capture(cause, error);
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
static int restore(FILE *stream, int descriptor, const Diversion *diversion, Text *text)
{
    int cause = fflush(stream) == 0 ? 0 : errno;
    if (diversion->original < 0) {
        close(descriptor);
    } else {
        if (dup2(diversion->original, descriptor) < 0)
            cause = errno;
        close(diversion->original);
    }
    if (!cause && text)
        cause = read_store(diversion->store, text);
    close(diversion->store);
    return cause;
}

bool capture_begin(Capture *capture, Error *error)
{
    if (!divert(stdout, STDOUT_FILENO, &capture->output, error))
        return false;
    if (divert(stderr, STDERR_FILENO, &capture->errors, error))
        return true;
    restore(stdout, STDOUT_FILENO, &capture->output, NULL);
    return false;
}

bool capture_end(Capture *capture, Text *output, Text *errors, Error *error)
{
    int output_cause = restore(stdout, STDOUT_FILENO, &capture->output, output);
    int errors_cause = restore(stderr, STDERR_FILENO, &capture->errors, errors);
    int cause = output_cause ? output_cause : errors_cause;
    return !cause || cannot_capture(cause, error);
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

void capture_mute_other_threads(void)
{
    only_writer = pthread_self();
    FILE *filter = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_if_allowed});
    // Unbuffered, so that each write is seen on the thread that made it.
    if (filter && setvbuf(filter, NULL, _IONBF, 0) == 0)
        stdout = filter;
}
