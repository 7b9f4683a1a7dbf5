// The observer that finds reads of memory that nothing has written.
#ifndef PTXRUN_CPU_TOOLS_UNWRITTEN_UNWRITTEN_H
#define PTXRUN_CPU_TOOLS_UNWRITTEN_UNWRITTEN_H

#include "cpu/machine/machine.h"

void unwritten_attach(Grid *grid);

#endif
