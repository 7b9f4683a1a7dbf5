// Work on all cores.
#ifndef PTXRUN_BASE_PARALLEL_H
#define PTXRUN_BASE_PARALLEL_H

#include <stdint.h>

#include "base/error.h"

// PTXRUN_THREADS, else the cores that this process is granted.
unsigned parallel_cores(void);

// How many workers to use: one for each core, unless the process shares the machine with its
// siblings and has set a limit.
unsigned parallel_workers(void);
void parallel_limit_workers(unsigned most);

typedef bool (*ParallelTask)(void *context, unsigned worker, uint64_t item, Error *error);

// Runs `task` for each item below `count` on at most `workers` threads; the caller is worker 0.
// Items are handed out in order and none starts after a failure, so the error returned is always
// that of the lowest failing item. No thread outlives the call, which keeps fork() safe.
bool parallel_for(uint64_t count, unsigned workers, ParallelTask task, void *context, Error *error);

#endif
