// The observer that finds the last store to one element.
#ifndef PTXRUN_CPU_TOOLS_EXPLAIN_LAST_STORE_H
#define PTXRUN_CPU_TOOLS_EXPLAIN_LAST_STORE_H

#include "cpu/machine/machine.h"
#include "device/watch.h"

// Sets the watch's `stores` and `site` when the launch ends.
void last_store_attach(Grid *grid, StoreWatch *watch);

#endif
