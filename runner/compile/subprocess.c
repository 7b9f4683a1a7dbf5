#include "compile/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

enum { MOST_OUTPUT = 4 << 20, POLL_MILLISECONDS = 20 };

static char **environment_with(Arena *arena, const char *variable)
{
    Strings all = {0};
    size_t name_length = variable ? strcspn(variable, "=") + 1 : 0;
    for (char **entry = environ; *entry; entry++) {
        if (!variable || strncmp(*entry, variable, name_length) != 0)
            *LIST_ADD(arena, &all) = *entry;
    }
    *LIST_ADD(arena, &all) = variable;
    *LIST_ADD(arena, &all) = NULL;
    return (char **)all.items;
}

// Returns 0 or an errno value. The child leads a group, so that its own children can be stopped.
static int spawn(const Subprocess *subprocess, int output, pid_t *child)
{
    Arena arena = {0};
    char **words = ARENA_ARRAY(&arena, char *, subprocess->words.count + 1);
    memcpy((void *)words, (void *)subprocess->words.items, subprocess->words.count * sizeof *words);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    if (subprocess->descriptor)
        posix_spawn_file_actions_adddup2(&actions, subprocess->descriptor, PASSED_DESCRIPTOR);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    int cause = posix_spawnp(child, subprocess->program ? subprocess->program : words[0], &actions,
                             &attributes, words, environment_with(&arena, subprocess->variable));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    arena_free(&arena);
    return cause;
}

// Of too much text, the start and the end are kept. Returns what read does.
static ssize_t read_some(int pipe_end, Text *output)
{
    char bytes[1 << 16];
    ssize_t count = read(pipe_end, bytes, sizeof bytes);
    if (count > 0)
        text_append(output, bytes, (size_t)count);
    if (output->length > MOST_OUTPUT) {
        size_t kept = MOST_OUTPUT / 4;
        memmove(output->bytes + kept, output->bytes + output->length - kept, kept);
        text_truncate(output, 2 * kept);
    }
    return count;
}

// It is left unreaped, so that its group's number cannot pass to another process.
static bool has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// The pipe's end does not tell: the child may close it early, or leave it open in a child of its
// own. Returns false if the deadline comes first.
static bool await_end(pid_t child, int pipe_end, Deadline deadline, Text *output)
{
    struct pollfd watched = {.fd = pipe_end, .events = POLLIN};
    while (!has_ended(child)) {
        if (deadline_passed(deadline))
            return false;
        if (poll(&watched, 1, watched.fd < 0 ? 1 : POLL_MILLISECONDS) > 0 &&
            read_some(pipe_end, output) == 0)
            watched.fd = -1;
    }
    return true;
}

bool subprocess_run(const Subprocess *subprocess, Text *output, int *status, Error *error)
{
    (void)signal(SIGCHLD, SIG_DFL); // if it came ignored, waitpid would learn nothing
    int ends[2] = {-1, -1};
    pid_t child = 0;
    int cause = pipe2(ends, O_CLOEXEC) == 0 ? spawn(subprocess, ends[1], &child) : errno;
    close(ends[1]);
    if (cause != 0) {
        close(ends[0]);
        return UNAVAILABLE(error, NOWHERE, "cannot start %s: %s", subprocess->words.items[0],
                           strerror(cause));
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    bool is_in_time = await_end(child, ends[0], subprocess->deadline, output);
    kill(-child, SIGKILL);
    while (waitpid(child, status, 0) < 0 && errno == EINTR)
        continue;
    while (read_some(ends[0], output) > 0 && !deadline_passed(subprocess->deadline))
        continue;
    close(ends[0]);
    return is_in_time || deadline_check(subprocess->deadline, subprocess->doing, error);
}

char *program_in_path(Arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 && !path_is_folder(name) ? arena_string(arena, name) : NULL;
    for (const char *at = getenv("PATH"); at && *at; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        char *path = length
                         ? program_in_path(arena, arena_printf(arena, "%.*s/%s", length, at, name))
                         : NULL;
        if (path)
            return path;
        at += length;
    }
    return NULL;
}

char *scratch_folder_create(Arena *arena, Error *error)
{
    const char *root = getenv("TMPDIR");
    root = root && root[0] == '/' ? root : "/tmp";
    char *folder = path_join(arena, root, "ptxrun-XXXXXX");
    if (mkdtemp(folder))
        return folder;
    error_set(error, STATUS_UNAVAILABLE, NOWHERE,
              "cannot make a folder for the compiler in %s: %s; set TMPDIR to another", root,
              strerror(errno));
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void scratch_folder_remove(const char *folder)
{
    enum { OPEN_FOLDERS = 4 };
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
