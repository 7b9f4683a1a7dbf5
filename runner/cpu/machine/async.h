// Asynchronous work: cp.async, bulk copies, st.async and wgmma.
//
// Work is checked and told to the observers when it is issued, and takes effect as late as the ISA
// allows: when a thread waits for its group, when a wait on its mbarrier could not otherwise
// succeed, or when its block exits. So a kernel that does not wait goes wrong on every run.
#ifndef PTXRUN_CPU_MACHINE_ASYNC_H
#define PTXRUN_CPU_MACHINE_ASYNC_H

#include "cpu/machine/machine.h"

// How threads wait for it. Each of the first three has groups of its own, counted for each thread.
typedef enum AsyncKind {
    ASYNC_COPY,    // cp.async
    ASYNC_BULK,    // a bulk copy or reduction with .bulk_group
    ASYNC_WGMMA,   // of a whole warpgroup, whose first warp holds it
    ASYNC_TX,      // a bulk copy, st.async or red.async that counts its bytes on an mbarrier
    ASYNC_ARRIVAL, // cp.async.mbarrier.arrive: it accesses nothing
} AsyncKind;
enum { ASYNC_GROUP_KINDS = ASYNC_WGMMA + 1 };

typedef struct AsyncWork AsyncWork;

// Moves the bytes, or writes the registers, of these lanes. It cannot fail.
typedef void (*AsyncStep)(AsyncWork *work, Lanes lanes);

// The first member of what an opcode keeps for its work. A bulk copy has one lane, and a multicast
// is one work for each block that it reaches.
struct AsyncWork {
    AsyncKind kind;
    Warp *warp; // that issued it
    const Instruction *instruction;
    Lanes lanes;
    AsyncStep read;     // of the source, for work that wait_group.read can wait for; otherwise NULL
    AsyncStep complete; // may be NULL
    void (*release)(AsyncWork *work); // frees what it owns; may be NULL
    void *observer_states[MOST_OBSERVERS];

    // For work that signals an mbarrier.
    const uint8_t *mbarrier; // its host address, set before the work's first access
    Window *window;
    uint64_t offset;
    uint32_t bytes;
    bool reads_own_block; // its source is the shared memory of the block that issued it

    // The queue's own.
    AsyncWork *next;
    uint64_t serial; // rises within a cluster
    Lanes unread;
    Lanes incomplete;
    Lanes unawaited;
    uint32_t groups[WARP_SIZE];
};

// Makes `size` zeroed bytes that start with an AsyncWork. The caller then fills in the rest, and
// makes the work's accesses with Access.work set. Work that has groups joins the warp's open one,
// which owns it; the other kinds go to mbarrier_await.
void *async_issue(Warp *warp, const Instruction *instruction, Lanes lanes, AsyncKind kind,
                  size_t size, AsyncStep complete);

// Closes the lanes' open group of that kind.
void async_commit(Warp *warp, Lanes lanes, AsyncKind kind);
// Completes the lanes' groups, oldest first, until at most `pending` of them are left.
void async_wait(Warp *warp, Lanes lanes, AsyncKind kind, uint32_t pending, bool is_read_only);

// For the machine itself.

// A warp's work that is waited for by groups.
typedef struct AsyncGroups {
    AsyncQueue queues[ASYNC_GROUP_KINDS];
    uint32_t committed[ASYNC_GROUP_KINDS][WARP_SIZE];
} AsyncGroups;

void async_append(AsyncQueue *queue, AsyncWork *work);
// Takes it out of the queue, where it follows `previous` or NULL, and frees it.
void async_remove(AsyncQueue *queue, AsyncWork *previous, AsyncWork *work);
// Lets whatever is left of these lanes' part take effect.
void async_complete(AsyncWork *work, Lanes lanes);

// For a block that exits: its stores still reach global memory.
void async_finish_groups(Block *block);
// Frees what is left once a cluster has ended.
void async_drop_all(Block *block);

#endif
