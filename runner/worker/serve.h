// The life of a worker process: it takes jobs from a socket, and sends their results back.
#ifndef PTXRUN_WORKER_SERVE_H
#define PTXRUN_WORKER_SERVE_H

#include "worker/perform.h"

// Returns once the other side has shut the socket, or with false once this process can do no more.
bool serve_jobs(int socket, Workbench *workbench);

// All that a process which was started by worker_start has to do.
void serve_as_worker(int socket);

#endif
