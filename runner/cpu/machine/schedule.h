// Shares a grid's clusters among the host's cores.
#ifndef PTXRUN_CPU_MACHINE_SCHEDULE_H
#define PTXRUN_CPU_MACHINE_SCHEDULE_H

#include "cpu/machine/machine.h"

// How many of the grid's clusters can be running at once, and so can wait for each other.
uint64_t schedule_capacity(const Grid *grid);

// Runs until all clusters have ended, or the grid has failed or is abandoned. Adds to `counts`.
void schedule_run(Grid *grid, LaunchCounts *counts);

#endif
