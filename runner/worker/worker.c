#include "worker/worker.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/lease.h"

// Returns 0 or an errno value.
static int spawn(const char *name, int socket, char **environment, pid_t *process)
{
    char number[16];
    snprintf(number, sizeof number, "%d", socket);
    char *const words[] = {(char *)name, number, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, socket); // which lets it survive the exec
    int cause = posix_spawn(process, "/proc/self/exe", &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

bool worker_spawn(Worker *worker, const char *name, char **environment, Error *error)
{
    signal(SIGCHLD, SIG_DFL); // if it came ignored, waitpid would learn nothing
    int ends[2] = {-1, -1};
    int cause = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0
                    ? spawn(name, ends[1], environment, &worker->process)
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
    unsigned char number = (unsigned char)signal_number;
    if (worker->process)
        kill(worker->process, signal_number);
    else
        send(worker->lease, &number, 1, MSG_NOSIGNAL);
}

int worker_wait(Worker *worker)
{
    int ending = 0;
    if (worker->process) {
        (void)TEMP_FAILURE_RETRY(waitpid(worker->process, &ending, 0));
    } else {
        if (TEMP_FAILURE_RETRY(recv(worker->lease, &ending, sizeof ending, 0)) != sizeof ending)
            ending = LEASE_CUT;
        close(worker->lease);
    }
    close(worker->socket);
    return ending;
}
