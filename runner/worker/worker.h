// A worker process, as the process that uses it sees it. Its own side is in serve.h.
#ifndef PTXRUN_WORKER_WORKER_H
#define PTXRUN_WORKER_WORKER_H

#include <sys/types.h>

#include "base/error.h"

// The argv[0] of a pool's worker.
#define WORKER_NAME "ptxrun-worker"

typedef struct Worker {
    int socket;
    pid_t process; // 0 for one that `ptxrun warm` has lent
    int lease;     // ... and then this leads to the lender
} Worker;

// Starts this executable anew, with `name` as its argv[0] and the number of its socket as argv[1].
// So the caller may have threads and an open driver, neither of which a fork would survive.
bool worker_spawn(Worker *worker, const char *name, char **environment, Error *error);
// Safe in a signal handler.
void worker_signal(const Worker *worker, int signal_number);
// Waits for its end, or that of its lease, and releases it. Returns a wait status, or see lease.h.
int worker_wait(Worker *worker);

#endif
