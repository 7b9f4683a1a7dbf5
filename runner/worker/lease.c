#include "worker/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "worker/surroundings.h"

enum { MOST_GROUPS = 1024 };

static bool has_prefix(const char *variable, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (string_starts_with(variable, prefixes[i]))
            return true;
    }
    return false;
}

bool is_library_variable(const char *variable)
{
    static const char *const NAMES[] = {
        "LD_LIBRARY_PATH=",   "PATH=",      "PTXRUN_NVRTC=", "PTXRUN_NVCC=", "NVCC_",
        "CUDA_HOME=",         "CUDA_PATH=", "CONDA_PREFIX=", "VIRTUAL_ENV=", "CPATH=",
        "CPLUS_INCLUDE_PATH="};
    return has_prefix(variable, NAMES, COUNT_OF(NAMES));
}

// These choose the visible devices, or put a profiler or debugger into the process.
static bool is_driver_variable(const char *variable)
{
    static const char *const PREFIXES[] = {"CUDA_", "NVIDIA_", "NV_", "__NV", "LD_"};
    return has_prefix(variable, PREFIXES, COUNT_OF(PREFIXES)) && !is_library_variable(variable);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Sorted, since shells reorder the environment.
static Strings select_variables(Arena *arena, bool (*selects)(const char *variable))
{
    Strings selected = {0};
    for (char **variable = environ; *variable; variable++) {
        if (selects(*variable))
            *LIST_ADD(arena, &selected) = *variable;
    }
    if (selected.count > 1)
        qsort((void *)selected.items, selected.count, sizeof *selected.items, compare_strings);
    return selected;
}

Strings library_variables(Arena *arena)
{
    return select_variables(arena, is_library_variable);
}

static void describe_files(Text *out)
{
    static const char *const PATHS[] = {"/proc/self/exe", "/", "/proc/self/ns/mnt"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        struct stat status = {0};
        stat(PATHS[i], &status);
        text_printf(out, "%jx:%jx ", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    }
    Error ignored;
    file_read("/proc/self/cgroup", "control group", BUFSIZ, out, &ignored);
}

static void describe_allowances(Text *out)
{
    static const unsigned LIMITS[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU};
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        struct rlimit limit = {0};
        getrlimit(LIMITS[i], &limit);
        text_printf(out, "%jx ", (uintmax_t)limit.rlim_cur);
    }
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    text_append(out, (const char *)&cores, sizeof cores);
    gid_t groups[MOST_GROUPS];
    int count = getgroups(MOST_GROUPS, groups);
    text_append(out, (const char *)groups, (size_t)MAX_OF(count, 0) * sizeof *groups);
    text_printf(out, "%u %u %d ", geteuid(), getegid(), getpriority(PRIO_PROCESS, 0));
}

// The name is abstract: it is no file, and goes when the server does, however that ends.
socklen_t warm_address(const char *name, struct sockaddr_un *address)
{
    Arena arena = {0};
    Text traits = {0};
    describe_files(&traits);
    describe_allowances(&traits);
    Strings variables = select_variables(&arena, is_driver_variable);
    for (size_t i = 0; i < variables.count; i++)
        text_append(&traits, variables.items[i], strlen(variables.items[i]) + 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                 "ptxrun-warm-%.40s-%016" PRIx64, name, hash_bytes(traits.bytes, traits.length));
    text_free(&traits);
    arena_free(&arena);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

bool peer_is_own(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

// Once a server has gone, anyone can take its name.
static int connect_to_server(void)
{
    const char *name = getenv(WARM_VARIABLE);
    if (!name || !*name)
        return -1;
    struct sockaddr_un address;
    socklen_t size = warm_address(name, &address);
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server >= 0 &&
        (connect(server, (struct sockaddr *)&address, size) != 0 || !peer_is_own(server))) {
        close(server);
        return -1;
    }
    return server;
}

bool lease_worker(Worker *worker)
{
    int server = connect_to_server();
    if (server < 0)
        return false;
    Surroundings surroundings = {0};
    int ends[2] = {-1, -1};
    bool ok = surroundings_capture(&surroundings) &&
              socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    if (ok) {
        Wire request = {0};
        Strings libraries = library_variables(&surroundings.arena);
        wire_strings(&request, &libraries);
        ok = message_send(server, MESSAGE_LEASE, &request) && descriptors_send(server, &ends[1], 1);
        close(ends[1]);
    }
    ok = ok && surroundings_send(ends[0], &surroundings);
    arena_free(&surroundings.arena);
    if (ok) {
        *worker = (Worker){.socket = ends[0], .lease = server};
    } else {
        close(ends[0]);
        close(server);
    }
    return ok;
}

static Worker deputy;

static void pass_signal_on(int signal_number)
{
    int saved = errno;
    if (signal_number != SIGTSTP) {
        worker_signal(&deputy, signal_number);
    } else {
        worker_signal(&deputy, SIGSTOP);
        raise(SIGSTOP);
        worker_signal(&deputy, SIGCONT);
    }
    errno = saved;
}

// Any other signal that ends this process ends the lease, and so the worker.
int lease_run_command(char **argv)
{
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGTSTP};
    Arena arena = {0};
    Strings words = {0};
    bool names_terminal = false; // which a worker does not have
    for (char **word = argv; *word; word++) {
        *LIST_ADD(&arena, &words) = *word;
        names_terminal |= strstr(*word, "/dev/tty") != NULL;
    }
    *LIST_ADD(&arena, &words) = NULL;
    int ending = LEASE_REFUSED;
    if (!names_terminal && lease_worker(&deputy)) {
        struct sigaction before[COUNT_OF(SIGNALS)];
        for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
            sigaction(SIGNALS[i], NULL, &before[i]);
            if (before[i].sa_handler != SIG_IGN)
                sigaction(SIGNALS[i],
                          &(struct sigaction){.sa_handler = pass_signal_on, .sa_flags = SA_RESTART},
                          NULL);
        }
        Wire command = {0};
        wire_strings(&command, &words);
        message_send(deputy.socket, MESSAGE_COMMAND, &command);
        ending = worker_wait(&deputy);
        for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
            sigaction(SIGNALS[i], &before[i], NULL);
    }
    arena_free(&arena);
    return ending;
}
