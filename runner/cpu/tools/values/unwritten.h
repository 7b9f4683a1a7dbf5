// Reads of memory that nothing has written. Window.unwritten has a flag for each byte.
#ifndef PTXRUN_CPU_TOOLS_VALUES_UNWRITTEN_H
#define PTXRUN_CPU_TOOLS_VALUES_UNWRITTEN_H

#include "cpu/machine/observer.h"
#include "cpu/tools/values/taint.h"

// The observer's state for a warp is its Taint, or NULL until this is called. From then on, it is
// told of each of the warp's instructions.
Taint *unwritten_follow(const Observer *self, Warp *warp);

void unwritten_check(const Observer *self, const AccessEvent *event);
void unwritten_check_range(const Access *access, unsigned lane, const Place *place);

#endif
