// The observer that checks what a kernel loads: that something has written it, and that a buffer of
// floats is not taken for one of another width.
#ifndef PTXRUN_CPU_TOOLS_VALUES_VALUES_H
#define PTXRUN_CPU_TOOLS_VALUES_VALUES_H

#include "cpu/machine/machine.h"

void values_attach(Grid *grid);

#endif
