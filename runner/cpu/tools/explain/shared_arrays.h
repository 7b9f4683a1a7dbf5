// The observer behind --print of a __shared__ array.
#ifndef PTXRUN_CPU_TOOLS_EXPLAIN_SHARED_ARRAYS_H
#define PTXRUN_CPU_TOOLS_EXPLAIN_SHARED_ARRAYS_H

#include "cpu/machine/machine.h"
#include "device/watch.h"

// `first` starts a list.
void shared_arrays_attach(Grid *grid, SharedWatch *first);

#endif
