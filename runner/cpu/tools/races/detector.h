// The observer that finds races.
#ifndef PTXRUN_CPU_TOOLS_RACES_DETECTOR_H
#define PTXRUN_CPU_TOOLS_RACES_DETECTOR_H

#include "cpu/machine/machine.h"

void races_attach(Grid *grid);

#endif
