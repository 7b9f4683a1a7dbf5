// For instructions in which each lane names an mbarrier.
#ifndef PTXRUN_CPU_OPS_SYNC_MBARRIER_H
#define PTXRUN_CPU_OPS_SYNC_MBARRIER_H

#include "cpu/machine/mbarrier.h"

// Takes from `*left` the lanes that name the same object as its lowest, and fills in the lanes and
// place of `use`. Lanes whose address is bad are reported and passed over. False once none are
// left.
bool mbarrier_take_use(MbarrierUse *use, Lanes *left, PtxSpace space, const LaneU64 *addresses,
                       bool needs_object);

#endif
