// Compiling the variants of a suite or a sweep on all cores, before any of them runs.
//
// A GPU's worker would compile them one after the other. Here helper processes, which open no
// context, fill the caches of ptxrun and of the driver, and the worker then finds all there.
#ifndef PTXRUN_COMMANDS_PRECOMPILE_H
#define PTXRUN_COMMANDS_PRECOMPILE_H

#include "worker/pool.h"

typedef struct Precompiler Precompiler;

// `runner` is the pool that will run the jobs, on `device`. Both must outlive the precompiler.
Precompiler *precompiler_create(Pool *runner, const DeviceInfo *device);
void precompiler_free(Precompiler *precompiler);

// Compiles the modules of the queue's jobs, each distinct set once, if there are enough for that to
// pay. With a `finished` it compiles them however few they are, and passes on a result for each job
// whose modules it has compiled or failed to compile.
void precompile(Precompiler *precompiler, const JobQueue *queue);

#endif
