// The detector's side of the machine's memory events: it cuts each access into lines.
#ifndef PTXRUN_CPU_TOOLS_RACES_ACCESSES_H
#define PTXRUN_CPU_TOOLS_RACES_ACCESSES_H

#include "cpu/tools/races/state.h"

void accesses_begin(Observer *self, const AccessEvent *event);
void accesses_end(Observer *self, const AccessEvent *event, Lanes wrote);
void accesses_range(Observer *self, const Access *access, unsigned lane, const Place *place);
// The use of an mbarrier's own 8 bytes.
void accesses_mbarrier(Observer *self, const MbarrierEvent *event);
void accesses_deallocate(Observer *self, Warp *warp, const Instruction *instruction, unsigned lane,
                         const Place *place, uint64_t size);
void accesses_allocate(Observer *self, Warp *warp, unsigned lane, const Place *place,
                       uint64_t size);

// Forgets every access to the block's shared memory.
void accesses_clear_shared(BlockRaces *block);

// Who makes the reads, or the writes, of asynchronous work.
Agent accesses_agent(ClusterRaces *cluster, const AsyncWork *work, bool writes);

static inline uint64_t shadow_size(const Window *window)
{
    return (window->size + LINE_SIZE - 1) / LINE_SIZE * sizeof(ShadowLine);
}

#endif
