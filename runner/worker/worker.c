#include "worker/worker.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Returns 0 or an errno value.
static int spawn(int socket, pid_t *process)
{
    char number[16];
    snprintf(number, sizeof number, "%d", socket);
    char *const words[] = {WORKER_NAME, number, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, socket); // which lets it survive the exec
    int cause = posix_spawn(process, "/proc/self/exe", &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

bool worker_start(Worker *worker, Error *error)
{
    signal(SIGCHLD, SIG_DFL); // if it came ignored, waitpid would learn nothing
    int ends[2] = {-1, -1};
    int cause = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0
                    ? spawn(ends[1], &worker->process)
                    : errno;
    close(ends[1]);
    worker->socket = ends[0];
    if (cause == 0)
        return true;
    close(ends[0]);
    return UNAVAILABLE(error, NOWHERE, "cannot start a worker process: %s", strerror(cause));
}

void worker_signal(const Worker *worker, int signal_number)
{
    kill(worker->process, signal_number);
}

int worker_finish(Worker *worker)
{
    int status = 0;
    worker_signal(worker, SIGKILL);
    while (waitpid(worker->process, &status, 0) < 0 && errno == EINTR)
        continue;
    close(worker->socket);
    return status;
}
