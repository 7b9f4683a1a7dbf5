#include "commands/capture/child.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "inject/protocol.h"

#define LIBRARY_NAME "libptxrun-capture.so"
#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
#define JAX_VARIABLE "XLA_PYTHON_CLIENT_PREALLOCATE"

// In the build folder, and as installed.
static const char *find_library(Arena *arena, Error *error)
{
    static const char *const PLACES[] = {LIBRARY_NAME, "../lib/ptxrun/" LIBRARY_NAME};
    char path[PATH_MAX];
    const char *folder = realpath("/proc/self/exe", path) ? path_folder(arena, path) : ".";
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        if (realpath(path_join(arena, folder, PLACES[i]), path))
            return arena_string(arena, path);
    }
    error_set(error, STATUS_UNAVAILABLE, NOWHERE,
              "capture needs %s, which is neither in %s nor in its ../lib/ptxrun; copy it there "
              "from the build folder, or run `make install`",
              LIBRARY_NAME, folder);
    return NULL;
}

// The kernel picks a free name in the abstract namespace, which leaves no file behind.
static const char *listen_for_library(Arena *arena, Child *child, Error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    child->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (child->listener >= 0 &&
        bind(child->listener, (struct sockaddr *)&address, sizeof address.sun_family) == 0 &&
        listen(child->listener, SOMAXCONN) == 0 &&
        getsockname(child->listener, (struct sockaddr *)&address, &size) == 0)
        return arena_string(arena, address.sun_path + 1);
    error_set(error, STATUS_UNAVAILABLE, NOWHERE, "cannot open a socket for the program: %s",
              strerror(errno));
    return NULL;
}

static char *const *make_environment(Arena *arena, const char *library, const char *socket)
{
    LIST(char *) variables = {0};
    *LIST_ADD(arena, &variables) = arena_printf(arena, INJECTION_VARIABLE "=%s", library);
    *LIST_ADD(arena, &variables) = arena_printf(arena, CAPTURE_SOCKET_VARIABLE "=%s", socket);
    // JAX would take most of the GPU's memory as one allocation, which every launch then reaches.
    if (!getenv(JAX_VARIABLE))
        *LIST_ADD(arena, &variables) = arena_string(arena, JAX_VARIABLE "=false");
    for (char **variable = environ; *variable; variable++) {
        if (!string_starts_with(*variable, INJECTION_VARIABLE "=") &&
            !string_starts_with(*variable, CAPTURE_SOCKET_VARIABLE "="))
            *LIST_ADD(arena, &variables) = *variable;
    }
    *LIST_ADD(arena, &variables) = NULL;
    return variables.items;
}

static bool spawn(const CaptureOptions *options, char *const *environment, Arena *arena,
                  Child *child, Error *error)
{
    const char **words = ARENA_ARRAY(arena, const char *, options->command.count + 1);
    memcpy((void *)words, (const void *)options->command.items,
           options->command.count * sizeof *words);
    // ptxrun ignores these two for its own sake.
    sigset_t ignored;
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    sigaddset(&ignored, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setsigmask(&attributes, &child->earlier_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (options->diverts_stdout)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int failure = posix_spawnp(&child->pid, words[0], &actions, &attributes, (char *const *)words,
                               environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (!failure)
        return true;
    error_set(error, STATUS_INVALID, NOWHERE, "cannot run '%s': %s", words[0], strerror(failure));
    if (path_has_extension(words[0], ".py"))
        error_append(error, "; write `python %s`", words[0]);
    else if (!strchr(words[0], '/') && access(words[0], X_OK) == 0)
        error_append(error, "; write ./%s for the one in this folder", words[0]);
    return false;
}

bool child_start(const CaptureOptions *options, Child *child, Error *error)
{
    static const int SIGNALS[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    sigset_t mask;
    sigemptyset(&mask);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaddset(&mask, SIGNALS[i]);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, the program's status would be lost
    sigprocmask(SIG_BLOCK, &mask, &child->earlier_mask);
    child->listener = -1;
    child->signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);

    Arena arena = {0};
    const char *library = find_library(&arena, error);
    const char *socket = library ? listen_for_library(&arena, child, error) : NULL;
    bool is_started =
        socket && spawn(options, make_environment(&arena, library, socket), &arena, child, error);
    arena_free(&arena);
    if (!is_started)
        child_close(child);
    return is_started;
}

int child_accept(const Child *child, pid_t *pid)
{
    struct ucred credentials = {0};
    socklen_t size = sizeof credentials;
    int connection = accept4(child->listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0)
        return -1;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0 &&
        credentials.uid == geteuid()) {
        *pid = credentials.pid;
        return connection;
    }
    close(connection);
    return -1;
}

void child_close(const Child *child)
{
    if (child->listener >= 0)
        close(child->listener);
    close(child->signals);
    sigprocmask(SIG_SETMASK, &child->earlier_mask, NULL);
}
