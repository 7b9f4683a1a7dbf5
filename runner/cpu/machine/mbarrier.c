#include "cpu/machine/mbarrier.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/warp.h"

enum {
    MOST_COUNT = (1 << 20) - 1, // of arrivals, and of bytes either way
    MOST_QUEUED = 1 << 16,      // in a block; beyond that the oldest work is done at once
};

// The layout is opaque to kernels. So is the state that an arrival returns, which is the same.
typedef struct __attribute__((may_alias)) Mbarrier {
    uint64_t pending : 20;
    uint64_t expected : 20;
    uint64_t bytes : 22; // outstanding, in two's complement
    uint64_t parity : 1;
    uint64_t is_valid : 1;
} Mbarrier;

// What the queued work will bring to one object.
typedef struct Queued {
    int64_t bytes;
    uint64_t arrivals;
    const AsyncWork *last_copy;
} Queued;

static Mbarrier *object_at(const Window *window, uint64_t offset)
{
    return (Mbarrier *)(window->bytes + offset);
}

static Mbarrier *object_of(const MbarrierUse *use)
{
    return object_at(use->place.window, use->place.offset);
}

static int64_t bytes_of(const Mbarrier *object)
{
    return (int64_t)(object->bytes ^ 1 << 21) - (1 << 21);
}

static void add_bytes(Mbarrier *object, int64_t bytes)
{
    object->bytes = (uint64_t)(bytes_of(object) + bytes) & ((1U << 22) - 1);
}

static void add_pending(Mbarrier *object, int64_t count)
{
    object->pending = (uint64_t)(object->pending + count) & MOST_COUNT;
}

static bool signals(const AsyncWork *work, const Window *window, uint64_t offset)
{
    return work->mbarrier == window->bytes + offset;
}

static Queued find_queued(const Window *window, uint64_t offset)
{
    Queued queued = {0};
    for (const AsyncWork *work = window->block->signals.oldest; work; work = work->next) {
        if (!signals(work, window, offset))
            continue;
        queued.bytes += work->bytes;
        if (work->kind == ASYNC_TX)
            queued.last_copy = work;
        else
            queued.arrivals += lane_count(work->lanes);
    }
    return queued;
}

static void tell(const MbarrierUse *use, MbarrierAction action, Lanes lanes, AsyncWork *work)
{
    MbarrierEvent event = {action, use->warp, use->instruction, lanes, use->place, work};
    NOTIFY(use->warp->block->grid, mbarrier, &event);
}

PRINTF_LIKE(3, 4)
static void report_object(const MbarrierUse *use, const char *summary, const char *format, ...)
{
    char detail[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    Access access = {use->warp, use->instruction, PTX_SHARED, 8, .reads = true, .writes = true};
    access_report(&access, lowest_lane(use->lanes), &use->place,
                  &(Incident){FAULT_OTHER, summary, detail, .is_fatal = true});
}

static void report_surplus(const MbarrierUse *use, Queued queued)
{
    report_object(use, "wrong expect_tx count",
                  "this phase of the mbarrier expects %" PRId64
                  " bytes, but its copies so far bring "
                  "%" PRId64 ", the last at line %u; expect_tx must count the bytes of them all",
                  bytes_of(object_of(use)), queued.bytes,
                  queued.last_copy->instruction->origin->statement->line);
}

static bool is_complete(const Mbarrier *object)
{
    return object->pending == 0 && object->bytes == 0;
}

static void flip(const MbarrierUse *use)
{
    Mbarrier *object = object_of(use);
    assert(is_complete(object));
    object->pending = object->expected;
    object->parity = !object->parity;
    use->place.window->block->stall.has_failed_wait = false;
    warp_note_change(use->warp);
    tell(use, MBARRIER_FLIP, use->lanes, NULL);
}

static MbarrierUse use_by(const AsyncWork *work)
{
    return (MbarrierUse){
        work->warp,
        work->instruction,
        work->lanes,
        {PTX_SHARED, work->window->base + work->offset, work->window, work->offset}};
}

// For an object whose life ends. A copy that nothing expected has come too late for its phase.
static bool check_all_expected(const MbarrierUse *use)
{
    Queued queued = find_queued(use->place.window, use->place.offset);
    if (!queued.last_copy || queued.bytes <= bytes_of(object_of(use)))
        return true;
    MbarrierUse copier = use_by(queued.last_copy);
    report_surplus(&copier, queued);
    use->warp->block->is_stopped = true;
    return false;
}

// The work must be taken out of its queue afterwards.
static void signal_object(AsyncWork *work)
{
    MbarrierUse use = use_by(work);
    if (work->kind == ASYNC_ARRIVAL && work->warp->async) {
        AsyncWork *copy = work->warp->async->queues[ASYNC_COPY].oldest;
        for (; copy && copy->serial < work->serial; copy = copy->next) {
            if (!(copy->lanes & work->lanes))
                continue;
            async_complete(copy, work->lanes);
            tell(&use, MBARRIER_SIGNAL, copy->lanes & work->lanes, copy);
        }
    }
    async_complete(work, ALL_LANES);
    Mbarrier *object = object_of(&use);
    add_bytes(object, -(int64_t)work->bytes);
    add_pending(object, work->kind == ASYNC_ARRIVAL ? -(int64_t)lane_count(work->lanes) : 0);
    tell(&use, MBARRIER_SIGNAL, work->lanes, work);
    if (is_complete(object))
        flip(&use);
}

static void run_queued(const MbarrierUse *use, bool stops_at_flip)
{
    AsyncQueue *queue = &use->place.window->block->signals;
    unsigned parity = object_of(use)->parity;
    for (AsyncWork *work = queue->oldest, *previous = NULL, *next; work; work = next) {
        next = work->next;
        if (!signals(work, use->place.window, use->place.offset)) {
            previous = work;
            continue;
        }
        signal_object(work);
        async_remove(queue, previous, work);
        if (stops_at_flip && object_of(use)->parity != parity)
            return;
    }
}

// Completes the phase if it lacks nothing but the queued work. Returns false after a fault.
static bool catch_up(const MbarrierUse *use)
{
    const Mbarrier *object = object_of(use);
    Queued queued = find_queued(use->place.window, use->place.offset);
    if (queued.arrivals < object->pending || queued.bytes < bytes_of(object))
        return true;
    if (queued.bytes > bytes_of(object) && queued.last_copy) {
        report_surplus(use, queued);
        return false;
    }
    run_queued(use, true);
    return true;
}

bool mbarrier_locate(MbarrierUse *use, PtxSpace space, uint64_t address, bool needs_object)
{
    Access access = {use->warp, use->instruction, space, 8, .reads = needs_object, .writes = true};
    if (!access_locate(&access, lowest_lane(use->lanes), address, &use->place))
        return false;
    if (use->place.space != PTX_SHARED)
        report_object(use, "invalid barrier", "an mbarrier must lie in shared memory");
    else if (needs_object && !object_of(use)->is_valid)
        report_object(use, "invalid barrier", "no mbarrier.init has set up this barrier");
    return !use->warp->block->is_stopped;
}

bool mbarrier_is_beside(const MbarrierUse *use, unsigned lane, uint64_t address)
{
    const Grid *grid = use->warp->block->grid;
    unsigned rank = shared_address_rank(grid, address), own = use->place.window->block->rank;
    if (rank == own || rank >= grid->cluster_size)
        return true;
    MbarrierUse one = {use->warp, use->instruction, 1U << lane, use->place};
    report_object(&one, "invalid barrier",
                  "the data goes to the block of rank %u, and the mbarrier is in that of rank %u; "
                  "map both addresses to the same block",
                  rank, own);
    return false;
}

void mbarrier_init(const MbarrierUse *use, uint32_t count)
{
    if (count == 0 || count > MOST_COUNT) {
        report_object(use, "invalid barrier", "an mbarrier counts 1 to %d arrivals, not %u",
                      MOST_COUNT, count);
        return;
    }
    if (!check_all_expected(use))
        return;
    run_queued(use, false);
    *object_of(use) = (Mbarrier){count & MOST_COUNT, count & MOST_COUNT, .is_valid = true};
    tell(use, MBARRIER_INIT, use->lanes, NULL);
}

void mbarrier_invalidate(const MbarrierUse *use)
{
    if (!check_all_expected(use))
        return;
    run_queued(use, false);
    *object_of(use) = (Mbarrier){0};
    tell(use, MBARRIER_INVALIDATE, use->lanes, NULL);
}

static bool check_update(const MbarrierUse *use, const MbarrierUpdate *update)
{
    const Mbarrier *object = object_of(use);
    int64_t bytes = bytes_of(object) + update->bytes;
    if (update->arrivals > object->pending)
        report_object(use, "too many arrivals",
                      "this phase of the mbarrier lacks %u of its %u arrivals and %" PRId64
                      " bytes, and the thread makes %u more; the count in mbarrier.init must "
                      "cover all that arrive",
                      (unsigned)object->pending, (unsigned)object->expected, bytes_of(object),
                      update->arrivals);
    else if (bytes > MOST_COUNT || bytes < -MOST_COUNT)
        report_object(use, "wrong expect_tx count",
                      "this makes the mbarrier expect %" PRId64 " bytes, and it can count %d",
                      bytes, MOST_COUNT);
    else if (update->may_not_complete && update->arrivals == object->pending && bytes == 0)
        report_object(use, "too many arrivals", "an arrival with .noComplete completes the phase");
    return !use->warp->block->is_stopped;
}

void mbarrier_update(const MbarrierUse *use, const MbarrierUpdate *updates, uint64_t *states)
{
    Mbarrier *object = object_of(use);
    MbarrierAction action =
        updates[lowest_lane(use->lanes)].arrivals ? MBARRIER_ARRIVE : MBARRIER_COUNT_TX;
    if (action == MBARRIER_ARRIVE && !catch_up(use))
        return;
    warp_note_change(use->warp);
    Lanes untold = 0;
    FOR_EACH_LANE (lane, use->lanes) {
        const MbarrierUpdate *update = &updates[lane];
        MbarrierUse own = {use->warp, use->instruction, 1U << lane, use->place};
        if (!check_update(&own, update))
            return;
        memcpy(&states[lane], object, sizeof *object);
        add_bytes(object, update->bytes);
        add_pending(object, -(int64_t)update->arrivals);
        if (update->drops)
            object->expected = (object->expected - update->arrivals) & MOST_COUNT;
        untold |= 1U << lane;
        if (!is_complete(object))
            continue;
        Queued queued = find_queued(use->place.window, use->place.offset);
        if (queued.bytes > 0) {
            report_surplus(&own, queued);
            return;
        }
        tell(use, action, untold, NULL);
        untold = 0;
        flip(&own);
    }
    if (untold)
        tell(use, action, untold, NULL);
}

static void note_failed_wait(const MbarrierUse *use)
{
    Warp *warp = use->warp;
    Stall *stall = &warp->block->stall;
    if (!stall->has_failed_wait)
        *stall = (Stall){.has_failed_wait = true};
    stall->waiting |= 1U << warp->index;
    warp->failed_wait =
        (FailedWait){use->instruction, use->lanes, use->place.window, use->place.offset};
    warp_note_wait(warp, use->instruction->origin->index);
}

bool mbarrier_test(const MbarrierUse *use, unsigned parity)
{
    const Mbarrier *object = object_of(use);
    if (object->parity == parity && catch_up(use) && object->parity == parity) {
        note_failed_wait(use);
        return false;
    }
    FailedWait *failed = &use->warp->failed_wait;
    if (failed->instruction == use->instruction &&
        object_at(failed->window, failed->offset) == object && failed->lanes & use->lanes)
        failed->instruction = NULL;
    tell(use, MBARRIER_ACQUIRE, use->lanes, NULL);
    return true;
}

static Mbarrier as_state(uint64_t bits)
{
    Mbarrier state;
    memcpy(&state, &bits, sizeof state);
    return state;
}

unsigned mbarrier_state_parity(uint64_t state)
{
    return as_state(state).parity;
}

uint32_t mbarrier_state_pending(uint64_t state)
{
    return as_state(state).pending;
}

void mbarrier_await(const MbarrierUse *use, AsyncWork *work, bool adds_count)
{
    assert(work->kind == ASYNC_TX || work->kind == ASYNC_ARRIVAL);
    AsyncQueue *queue = &use->place.window->block->signals;
    if (queue->count == MOST_QUEUED) {
        signal_object(queue->oldest);
        async_remove(queue, NULL, queue->oldest);
    }
    if (work->kind == ASYNC_ARRIVAL)
        catch_up(use);
    if (adds_count)
        add_pending(object_of(use), lane_count(work->lanes));
    work->mbarrier = (const uint8_t *)object_of(use);
    work->window = use->place.window;
    work->offset = use->place.offset;
    async_append(queue, work);
    warp_note_change(use->warp);
}

// The fault is the exiting block's, at the instruction of the copy.
static void report_exit(Block *block, const AsyncWork *work, const char *what)
{
    char detail[256];
    snprintf(detail, sizeof detail,
             "block (%u,%u,%u), of rank %u, exits while this copy may still %s its shared memory; "
             "wait for the copy's mbarrier, and end the kernel with a cluster.sync()",
             block->position.x, block->position.y, block->position.z, block->rank, what);
    report(work->warp, work->instruction, lowest_lane(work->lanes),
           &(Incident){FAULT_OTHER, "access to the shared memory of an exited block", detail,
                       .is_fatal = true, .is_past = true});
    block->is_stopped = true;
}

void mbarrier_check_exit(Block *block)
{
    const AsyncWork *own = NULL;
    for (unsigned rank = 0; rank < block->grid->cluster_size; rank++) {
        const Block *target = block->cluster->blocks[rank];
        for (const AsyncWork *work = target->signals.oldest; work; work = work->next) {
            bool is_own = work->warp->block == block;
            if (work->kind != ASYNC_TX)
                continue;
            if (target == block ? !is_own : is_own && work->reads_own_block) {
                report_exit(block, work, is_own ? "read" : "write");
                return;
            }
            own = target == block ? work : own;
        }
    }
    if (!own)
        return;
    MbarrierUse use = use_by(own);
    if (check_all_expected(&use) && block->grid->settings->check)
        report_warning(
            own->warp, own->instruction, lowest_lane(own->lanes),
            "the block exits while this copy may still write its shared memory: no thread "
            "has seen the copy's mbarrier complete its phase");
}

bool mbarrier_lacks_only_bytes(const FailedWait *wait)
{
    return find_queued(wait->window, wait->offset).arrivals >=
           object_at(wait->window, wait->offset)->pending;
}

void mbarrier_describe_wait(const FailedWait *wait, Text *out)
{
    const Mbarrier *object = object_at(wait->window, wait->offset);
    Queued queued = find_queued(wait->window, wait->offset);
    if (mbarrier_lacks_only_bytes(wait))
        text_printf(out,
                    "waiting for an mbarrier whose phase expects "
                    "%" PRId64 " bytes, but its copies bring %" PRId64,
                    bytes_of(object), queued.bytes);
    else
        text_printf(out,
                    "waiting for an mbarrier at which none is left to arrive: its phase lacks "
                    "%" PRIu64 " of %u arrivals",
                    object->pending - queued.arrivals, (unsigned)object->expected);
}
