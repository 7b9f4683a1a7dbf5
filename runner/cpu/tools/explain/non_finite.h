// The observer that follows each NaN and infinity from the instruction that made it.
#ifndef PTXRUN_CPU_TOOLS_EXPLAIN_NON_FINITE_H
#define PTXRUN_CPU_TOOLS_EXPLAIN_NON_FINITE_H

#include "cpu/machine/machine.h"
#include "device/watch.h"

// Sets the watch's `steps` when a launch ends that has stored to its bytes, so it must be attached
// after last_store_attach.
void non_finite_attach(Grid *grid, StoreWatch *watch);

#endif
