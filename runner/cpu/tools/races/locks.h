// Fences that a critical section lacks, where the order of this run hides that.
//
// Happens-before judges one order. The first holder of a lock has nothing to acquire and the last
// nobody to release to, yet on a GPU they may as well come the other way round. So a section from a
// polled compare-and-swap to the next store at its address is compared with the one before it.
#ifndef PTXRUN_CPU_TOOLS_RACES_LOCKS_H
#define PTXRUN_CPU_TOOLS_RACES_LOCKS_H

#include "cpu/tools/races/state.h"

// For each access of a warp that holds a lock, or may be taking one. `wrote` as in `access_done`.
void locks_note_access(const AccessCheck *check, const AccessEvent *event, Lanes wrote);
void locks_note_fence(WarpRaces *warp, Lanes lanes, const Origin *fence);

#endif
