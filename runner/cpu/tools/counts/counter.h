// The observer behind --counts and [expect-counts].
#ifndef PTXRUN_CPU_TOOLS_COUNTS_COUNTER_H
#define PTXRUN_CPU_TOOLS_COUNTS_COUNTER_H

#include "cpu/machine/machine.h"
#include "device/profile.h"

// The launch's counts are added to `profile` when it ends.
void counter_attach(Grid *grid, Profile *profile);

#endif
