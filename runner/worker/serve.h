// The life of a worker process: it takes jobs from a socket, and sends their results back.
#ifndef PTXRUN_WORKER_SERVE_H
#define PTXRUN_WORKER_SERVE_H

#include "worker/perform.h"

// Returns once the other side has shut the socket, or with false once this process can do no more.
// `turns` is for turns.h.
bool serve_jobs(int socket, Workbench *workbench, int turns);

// All that a process named WORKER_NAME has to do.
void serve_as_worker(int socket);

#endif
