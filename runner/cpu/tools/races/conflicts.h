// Compares an access with the history of one line, and enters it there.
#ifndef PTXRUN_CPU_TOOLS_RACES_CONFLICTS_H
#define PTXRUN_CPU_TOOLS_RACES_CONFLICTS_H

#include "cpu/tools/races/part.h"

// `stored` is as in AccessEvent.
void conflicts_check(const AccessCheck *check, const LinePart *part, const uint8_t *stored);
// Only enters a read of shared memory that is known to meet no write.
void conflicts_enter(const AccessCheck *check, const LinePart *part);
// Checks that no other block of the cluster may still be using this one's shared memory.
void conflicts_check_exit(BlockRaces *block);

#endif
