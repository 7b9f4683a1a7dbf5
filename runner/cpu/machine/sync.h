// Threads that wait for each other: at the block's barriers, and within a warp.
#ifndef PTXRUN_CPU_MACHINE_SYNC_H
#define PTXRUN_CPU_MACHINE_SYNC_H

#include "cpu/machine/machine.h"

// The lanes have reached the end of a segment that waits. They go on once the others have come.
void sync_arrive(Warp *warp, uint32_t segment, Lanes lanes);

// Nothing waits for a thread that has exited.
void sync_exit(Warp *warp, Lanes lanes);

// Lets in the warps that came to a barrier before its last use had ended. Tells whether any did.
bool sync_retry_barriers(Block *block);

// For a block in which every live thread is parked.
void sync_report_deadlock(Block *block);

#endif
