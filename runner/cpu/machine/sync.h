// Threads that wait for each other: within a warp or a warpgroup, and at the barriers of a block
// and of a cluster.
#ifndef PTXRUN_CPU_MACHINE_SYNC_H
#define PTXRUN_CPU_MACHINE_SYNC_H

#include "cpu/machine/machine.h"

// The lanes have reached the end of a segment that waits. They go on once the others have come.
void sync_arrive(Warp *warp, uint32_t segment, Lanes lanes);
void sync_warpgroup(Warp *warp, uint32_t index, Lanes lanes);
void sync_cluster_wait(Warp *warp, uint32_t index, Lanes lanes);

void sync_cluster_arrive(Warp *warp, const Instruction *instruction, Lanes lanes);

// Nothing waits for a thread that has exited.
void sync_exit(Warp *warp, Lanes lanes);

// Lets in the warps that came to a barrier before its last use had ended. Tells whether any did.
bool sync_retry_barriers(Block *block);

// What a parked group waits for.
void sync_describe_wait(Warp *warp, Group group, Text *out);

#endif
