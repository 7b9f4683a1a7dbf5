// mbarrier objects, which live in 64 bits of shared memory.
//
// A phase completes once all its arrivals have come and its count of bytes is zero. Asynchronous
// work that will signal the object waits in a queue of the block that holds it. That work is done
// only when it is all that the phase lacks, and a thread then looks at the object. So its bytes are
// all known by then, and a count that does not match them is a fault rather than a hang.
#ifndef PTXRUN_CPU_MACHINE_MBARRIER_H
#define PTXRUN_CPU_MACHINE_MBARRIER_H

#include "cpu/machine/access.h"
#include "cpu/machine/async.h"

// Lanes of a warp that name the same object.
typedef struct MbarrierUse {
    Warp *warp;
    const Instruction *instruction;
    Lanes lanes;
    Place place;
} MbarrierUse;

// What one thread does to the counts.
typedef struct MbarrierUpdate {
    uint32_t arrivals;
    int32_t bytes; // to expect; negative for those that have come
    bool drops;    // the arrivals are not expected in later phases
    bool may_not_complete;
} MbarrierUpdate;

// Sets the place. Fails, having reported it, unless an object could lie there and, if
// `needs_object`, one does.
bool mbarrier_locate(MbarrierUse *use, PtxSpace space, uint64_t address, bool needs_object);

// Reports a shared address, where work is to write, unless it is in the block that holds the
// object.
bool mbarrier_is_beside(const MbarrierUse *use, unsigned lane, uint64_t address);

void mbarrier_init(const MbarrierUse *use, uint32_t count);
void mbarrier_invalidate(const MbarrierUse *use);
// Applies `updates[lane]` for each lane in turn, and gives the state that each found.
void mbarrier_update(const MbarrierUse *use, const MbarrierUpdate *updates, uint64_t *states);
// Whether the phase of that parity has completed.
bool mbarrier_test(const MbarrierUse *use, unsigned parity);

// Of a state that an arrival gave.
unsigned mbarrier_state_parity(uint64_t state);
uint32_t mbarrier_state_pending(uint64_t state);

// Takes over work of the kind ASYNC_TX, whose `bytes` are set, or ASYNC_ARRIVAL. With `adds_count`,
// the phase first gains the arrivals that the work will make.
void mbarrier_await(const MbarrierUse *use, AsyncWork *work, bool adds_count);

// Reports the copies into or out of an exiting block that nothing has waited for.
void mbarrier_check_exit(Block *block);

// For the report of a deadlock.
bool mbarrier_lacks_only_bytes(const FailedWait *wait);
void mbarrier_describe_wait(const FailedWait *wait, Text *out);

#endif
