// What --check looks at in a sound access: unwritten bytes, races, and the type of the buffer.
#ifndef PTXRUN_CPU_TOOLS_SHADOW_H
#define PTXRUN_CPU_TOOLS_SHADOW_H

#include "cpu/machine/access.h"

// Before the access takes place. `stored` is what a plain write will put there, or NULL.
void shadow_note_lane(const Access *access, unsigned lane, const Place *place, const void *stored);

// Bytes of the heap have gone to a new owner: they are unwritten, and nobody has touched them.
void shadow_renew(Grid *grid, uint64_t address, uint64_t size);

#endif
