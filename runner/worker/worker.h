// A worker process, as the process that uses it sees it. Its own side is in serve.h.
#ifndef PTXRUN_WORKER_WORKER_H
#define PTXRUN_WORKER_WORKER_H

#include <sys/types.h>

#include "base/error.h"

// The argv[0] of a worker. Its argv[1] is the descriptor of its socket.
#define WORKER_NAME "ptxrun-worker"

typedef struct Worker {
    int socket;
    pid_t process;
} Worker;

// Starts this executable anew, with this process's folder, environment and streams. So the caller
// may have threads and an open driver, neither of which a fork would survive.
bool worker_start(Worker *worker, Error *error);
void worker_signal(const Worker *worker, int signal_number);
// Kills it if it still lives, and returns its wait status.
int worker_finish(Worker *worker);

#endif
