// One worker of a pool: its process, and the messages that pass to and from it.
#ifndef PTXRUN_WORKER_WORKER_H
#define PTXRUN_WORKER_WORKER_H

#include "worker/pool.h"

enum { MOST_POOL_WORKERS = 256 };

// The pool sends a job's number. The worker sends this and `size` more bytes: once when it has
// opened its device (an Error, if it could not), and once for each job (the reply).
typedef struct WorkerMessage {
    uint64_t size;
    uint32_t can_go_on;
    uint32_t team_size; // how many workers suit the device
} WorkerMessage;

// The life of a forked process. `first` is true for the first worker that the pool ever starts.
_Noreturn void worker_main(const Pool *pool, unsigned number, bool first, int socket);

// How many workers a pool has on a machine with so many GPUs.
unsigned worker_team_size(const Pool *pool, unsigned gpus);

// False if the other side has gone.
bool worker_send(int socket, const void *bytes, size_t size);

#endif
