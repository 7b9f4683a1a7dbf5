// Checked access to device memory, a warp at a time.
#ifndef PTXRUN_CPU_ACCESS_H
#define PTXRUN_CPU_ACCESS_H

#include "cpu/decoder.h"

// For each of `lanes`, moves `size` bytes (a power of two up to 32, and the alignment required)
// between `addresses[lane]` in `space` and `data + lane * size`. A bad access is reported as the
// instruction's fault and left out, and a load then gives zeros: the handler just goes on.
void warp_load(Warp *warp, const Instruction *instruction, Lanes lanes, Space space,
               const LaneU64 *addresses, unsigned size, void *data);
void warp_store(Warp *warp, const Instruction *instruction, Lanes lanes, Space space,
                const LaneU64 *addresses, unsigned size, const void *data);

#endif
