// Checks accesses against Window.unwritten, and keeps that up to date.
#ifndef PTXRUN_CPU_TOOLS_UNWRITTEN_READS_H
#define PTXRUN_CPU_TOOLS_UNWRITTEN_READS_H

#include "cpu/machine/observer.h"
#include "cpu/tools/unwritten/taint.h"

// The observer's state for a warp is its Taint, or NULL until this is called. From then on, it is
// told of each of the warp's instructions.
Taint *unwritten_follow(const Observer *self, Warp *warp);

void unwritten_check(const Observer *self, const AccessEvent *event);
void unwritten_check_range(const Access *access, unsigned lane, const Place *place);

#endif
