// Running one warp, whose lanes may be at different places.
#ifndef PTXRUN_CPU_MACHINE_WARP_H
#define PTXRUN_CPU_MACHINE_WARP_H

#include "cpu/machine/machine.h"

static inline bool warp_can_run(const Warp *warp)
{
    return warp->ready.count > 0 || warp->resting.count > 0;
}

// Holds between turns, unless a fault has stopped the block: each live lane is in exactly one
// group, and each list of groups is sorted.
bool warp_is_consistent(const Warp *warp);

// Those of the lanes that execute the instruction.
static inline Lanes warp_guarded(Warp *warp, const Instruction *instruction, Lanes lanes)
{
    return lanes & (*(const LaneU32 *)slot_at(warp, instruction->guard) ^ instruction->guard_flip);
}

// The call by which the lane entered the function that `origin` is in. NULL in the kernel, and in
// a recursion, whose outer calls have been set aside.
const Origin *warp_caller(Warp *warp, const Origin *origin, unsigned lane);

// Adds lanes to `groups`, merging those at the same segment.
void groups_add(Groups *groups, uint32_t segment, Lanes lanes);

static inline void warp_resume(Warp *warp, uint32_t segment, Lanes lanes)
{
    groups_add(&warp->ready, segment, lanes);
}

// For instructions by which a thread may wait for another. A loop that polls the same things twice
// running, and changes nothing, gives way.
static inline void warp_note_wait(Warp *warp, uint64_t what)
{
    // Odd, since 0 means no poll.
    warp->polls = (warp->polls * 31 + 2 * (what ^ what >> 32)) | 1;
}

// A wait for memory. Another cluster might write it, unless it is shared memory.
static inline void warp_note_poll(Warp *warp, PtxSpace space, uint64_t address)
{
    Block *block = warp->block;
    if ((space == PTX_GENERIC ? space_of(address) : space) == PTX_SHARED) {
        block->stall.waiting |= 1U << warp->index;
    } else {
        block->stall.has_failed_wait = false;
        block->has_polled = block->cluster->has_polled = true;
    }
    warp_note_wait(warp, address);
}

static inline void warp_note_change(Warp *warp)
{
    warp->block->has_progressed = true;
    warp->block->stall.has_failed_wait = false;
    warp_note_wait(warp, ++warp->block->changes);
}

#endif
