#include "cpu/machine/async.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"

// In one queue of a warp. Beyond that the oldest work is retired, as a GPU's queues fill up too.
enum { MOST_PENDING = 1024 };

void async_append(AsyncQueue *queue, AsyncWork *work)
{
    *(queue->newest ? &queue->newest->next : &queue->oldest) = work;
    queue->newest = work;
    queue->count++;
}

void async_remove(AsyncQueue *queue, AsyncWork *previous, AsyncWork *work)
{
    assert(work == (previous ? previous->next : queue->oldest));
    *(previous ? &previous->next : &queue->oldest) = work->next;
    if (queue->newest == work)
        queue->newest = previous;
    queue->count--;
    NOTIFY(work->warp->block->grid, async_end, work);
    if (work->release)
        work->release(work);
    free(work);
}

static void read_source(AsyncWork *work, Lanes lanes)
{
    if (work->read && work->unread & lanes)
        work->read(work, work->unread & lanes);
    work->unread &= ~lanes;
}

void async_complete(AsyncWork *work, Lanes lanes)
{
    read_source(work, lanes);
    if (work->complete && work->incomplete & lanes)
        work->complete(work, work->incomplete & lanes);
    work->incomplete &= ~lanes;
}

static void tell_wait(AsyncWork *work, Lanes lanes, bool is_read_only)
{
    unsigned warps = work->kind == ASYNC_WGMMA ? WARPGROUP_SIZE : 1;
    for (unsigned i = 0; i < warps; i++)
        NOTIFY(work->warp->block->grid, async_wait, work, warpgroup_member(work->warp, i), lanes,
               is_read_only);
}

static void await(AsyncWork *work, Lanes lanes)
{
    async_complete(work, lanes);
    work->unawaited &= ~lanes;
    tell_wait(work, lanes, false);
}

static AsyncGroups *groups_of(Warp *warp)
{
    if (!warp->async)
        warp->async = memory_alloc(1, sizeof *warp->async);
    return warp->async;
}

void *async_issue(Warp *warp, const Instruction *instruction, Lanes lanes, AsyncKind kind,
                  size_t size, AsyncStep complete)
{
    assert(lanes && size >= sizeof(AsyncWork));
    AsyncWork *work = memory_alloc(1, size);
    *work = (AsyncWork){kind, warp, instruction, lanes, .complete = complete};
    work->serial = warp->block->cluster->work_count++;
    work->unread = work->incomplete = work->unawaited = lanes;
    if (kind <= ASYNC_WGMMA) {
        AsyncQueue *queue = &groups_of(warp)->queues[kind];
        if (queue->count == MOST_PENDING) {
            await(queue->oldest, queue->oldest->unawaited);
            async_remove(queue, NULL, queue->oldest);
        }
        memcpy(work->groups, warp->async->committed[kind], sizeof work->groups);
        async_append(queue, work);
    }
    NOTIFY(warp->block->grid, async_start, work);
    return work;
}

void async_commit(Warp *warp, Lanes lanes, AsyncKind kind)
{
    uint32_t *committed = groups_of(warp)->committed[kind];
    FOR_EACH_LANE (lane, lanes)
        committed[lane]++;
}

VECTORIZED static Lanes lanes_due(const uint32_t *committed, const uint32_t *groups,
                                  uint32_t pending)
{
    Lanes due = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        due |= LANE_BITS[lane] & -(Lanes)(committed[lane] - groups[lane] > pending);
    return due;
}

void async_wait(Warp *warp, Lanes lanes, AsyncKind kind, uint32_t pending, bool is_read_only)
{
    AsyncQueue *queue = &groups_of(warp)->queues[kind];
    for (AsyncWork *work = queue->oldest, *previous = NULL, *next; work; work = next) {
        next = work->next;
        Lanes due = lanes & (is_read_only ? work->unread : work->unawaited);
        due = due ? due & lanes_due(warp->async->committed[kind], work->groups, pending) : 0;
        if (due && is_read_only) {
            read_source(work, due);
            tell_wait(work, due, true);
        } else if (due) {
            await(work, due);
        }
        if (work->unawaited)
            previous = work;
        else
            async_remove(queue, previous, work);
    }
}

void async_finish_groups(Block *block)
{
    for (unsigned i = 0; i < block->grid->warps; i++) {
        const AsyncGroups *groups = block->warps[i]->async;
        for (AsyncWork *work = groups ? groups->queues[ASYNC_BULK].oldest : NULL; work;
             work = work->next) {
            if (work->unread && block->grid->settings->check)
                report_warning(
                    work->warp, work->instruction, lowest_lane(work->unread),
                    "the block exits while this copy may still read its shared memory; "
                    "end with cp.async.bulk.commit_group and cp.async.bulk.wait_group.read 0");
            async_complete(work, ALL_LANES);
        }
    }
}

static void drop_queue(AsyncQueue *queue)
{
    while (queue->oldest)
        async_remove(queue, NULL, queue->oldest);
}

void async_drop_all(Block *block)
{
    drop_queue(&block->signals);
    for (unsigned i = 0; i < block->grid->warps; i++) {
        AsyncGroups *groups = block->warps[i]->async;
        for (unsigned kind = 0; groups && kind < ASYNC_GROUP_KINDS; kind++)
            drop_queue(&groups->queues[kind]);
    }
}
