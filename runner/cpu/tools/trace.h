// The observer behind --trace.
#ifndef PTXRUN_CPU_TOOLS_TRACE_H
#define PTXRUN_CPU_TOOLS_TRACE_H

#include "cpu/machine/machine.h"
#include "device/watch.h"

void tracer_attach(Grid *grid, Trace *trace);

#endif
