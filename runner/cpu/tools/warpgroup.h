// Checks how warpgroups use their registers: those of a wgmma in flight, and those of setmaxnreg.
#ifndef PTXRUN_CPU_TOOLS_WARPGROUP_H
#define PTXRUN_CPU_TOOLS_WARPGROUP_H

#include "cpu/machine/machine.h"

// Does nothing for a kernel that has neither instruction.
void warpgroup_checker_attach(Grid *grid);

#endif
