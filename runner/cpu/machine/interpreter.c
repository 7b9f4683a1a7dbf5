#include "cpu/machine/interpreter.h"

#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/stack.h"
#include "cpu/machine/sync.h"
#include "cpu/machine/warp.h"

enum {
    TURN_LENGTH = 1 << 14, // statements
    // Lanes that have kept the rest of their warp waiting for this many turns give way, in case
    // they wait for them in some way that does not look like polling.
    PATIENCE = 32,
};

static void take_switch(Warp *warp, const Segment *segment, Lanes lanes)
{
    const LaneU32 *index = operand_at(warp, &segment->control, 0);
    FOR_EACH_LANE (lane, lanes) {
        if (index[lane] >= segment->target_count) {
            report_fatal(warp, &segment->control, lane, FAULT_OTHER, "jump to an invalid address",
                         "the index is %u, and the table has %u labels", index[lane],
                         segment->target_count);
            return;
        }
        warp_resume(warp, segment->targets[index[lane]], 1U << lane);
    }
}

// For all but jumps and branches. Each leaves the lanes in one of the warp's lists, or exited.
static void leave_segment(Warp *warp, const Segment *segment, uint32_t index, Lanes lanes)
{
    switch (segment->exit) {
    case EXIT_SWITCH:
        take_switch(warp, segment, lanes);
        break;
    case EXIT_CALL:
    case EXIT_CALL_POINTER:
        stack_call(warp, segment, lanes);
        break;
    case EXIT_RETURN:
        stack_return(warp, segment, lanes);
        break;
    case EXIT_THREAD:
        sync_exit(warp, lanes);
        break;
    case EXIT_WARPGROUP:
        sync_warpgroup(warp, index, lanes);
        break;
    case EXIT_CLUSTER_WAIT:
        sync_cluster_wait(warp, index, lanes);
        break;
    default:
        sync_arrive(warp, index, lanes);
    }
}

// At the back edge of a loop.
static bool is_spinning(Warp *warp)
{
    bool is_same = warp->polls == warp->last_polls;
    warp->last_polls = warp->polls;
    warp->polls = 0;
    return is_same;
}

// A lock or a semaphore may be taken by adding to a counter, and subtracting again on finding it
// taken. That makes progress only if the others hold nothing while they wait. So a warp whose last
// attempt added up to nothing gives way just before the next, and warps retry one at a time.
// Under nvcc -G the subtraction calls the same function, and so looks like a second attempt.
static bool gives_way_before_attempt(Attempts *attempts, Lanes lanes)
{
    Lanes refused = 0;
    FOR_EACH_LANE (lane, lanes & attempts->adders) {
        uint32_t added = attempts->added[lane];
        bool is_even = added == 0 || added + attempts->added_before[lane] == 0;
        refused |= (Lanes)is_even << lane;
        attempts->added_before[lane] = is_even ? 0 : added;
        attempts->added[lane] = 0;
    }
    attempts->adders &= ~lanes;
    attempts->has_begun = true;
    attempts->is_retrying |= refused == lanes;
    return refused == lanes;
}

// Splits the group if its lanes disagree, and goes on with those that go to the lower segment.
static inline Group take_branch(Warp *warp, const Segment *segment, Lanes lanes)
{
    Group taken = {segment->target, warp_guarded(warp, &segment->control, lanes)};
    Group other = {segment->next, lanes & ~taken.lanes};
    if (!taken.lanes || !other.lanes)
        return taken.lanes ? taken : other;
    bool is_taken_lower = taken.segment < other.segment;
    Group later = is_taken_lower ? other : taken;
    warp_resume(warp, later.segment, later.lanes);
    return is_taken_lower ? taken : other;
}

static inline void run_segment(Warp *warp, const Segment *segment, Lanes lanes)
{
    for (const Instruction *at = segment->first, *end = segment->end; at != end; at++) {
        Lanes executing = warp_guarded(warp, at, lanes);
        if (executing)
            at->run(warp, at, executing);
    }
}

#define NOTIFY_FOLLOWERS(warp, event, ...)                                                         \
    FOR_EACH_LANE (follower_, (warp)->followers) {                                                 \
        Observer *observer_ = (warp)->block->grid->observers[follower_];                           \
        if (observer_->ops->event)                                                                 \
            observer_->ops->event(observer_, warp, __VA_ARGS__);                                   \
    }

static void run_observed_segment(Warp *warp, const Segment *segment, Lanes lanes)
{
    NOTIFY(warp->block->grid, segment, warp, segment, lanes);
    for (const Instruction *at = segment->first, *end = segment->end; at != end; at++) {
        Lanes executing = warp_guarded(warp, at, lanes);
        NOTIFY_FOLLOWERS(warp, before_instruction, at, lanes, executing)
        if (!executing)
            continue;
        at->run(warp, at, executing);
        NOTIFY_FOLLOWERS(warp, after_instruction, at, executing)
    }
    NOTIFY_FOLLOWERS(warp, before_control, segment, lanes)
}

// Runs the group for as long as it is the lowest, up to `end` on the block's count of statements.
VECTORIZED static void run_group(Warp *warp, Group group, uint64_t end)
{
    Block *block = warp->block;
    const Segment *segments = block->grid->code->segments.items;
    for (;;) {
        uint32_t index = group.segment;
        const Segment *segment = &segments[index];
        if (segment->is_attempt && gives_way_before_attempt(&warp->attempts, group.lanes)) {
            block->has_spun = true;
            groups_add(&warp->resting, index, group.lanes);
            return;
        }
        if (is_observed(warp))
            run_observed_segment(warp, segment, group.lanes);
        else
            run_segment(warp, segment, group.lanes);
        // One more, so that even a loop of empty segments uses up its turn.
        block->issued += segment->statements + 1;
        block->instructions += (uint64_t)segment->statements * lane_count(group.lanes);
        if (block->is_stopped)
            return;

        if (segment->exit > EXIT_BRANCH) {
            Lanes lanes = warp_guarded(warp, &segment->control, group.lanes);
            warp_resume(warp, segment->next, group.lanes & ~lanes);
            if (lanes)
                leave_segment(warp, segment, index, lanes);
            return;
        }
        group = segment->exit == EXIT_BRANCH ? take_branch(warp, segment, group.lanes)
                                             : (Group){segment->next, group.lanes};
        if (group.segment <= index && warp->polls && is_spinning(warp)) {
            block->has_spun = true;
            groups_add(&warp->resting, group.segment, group.lanes);
            return;
        }
        const Groups *ready = &warp->ready;
        if (block->issued >= end ||
            (ready->count > 0 && ready->items[ready->count - 1].segment <= group.segment)) {
            warp_resume(warp, group.segment, group.lanes);
            return;
        }
    }
}

static void run_groups(Warp *warp)
{
    Block *block = warp->block;
    if (warp->ready.count == 0) {
        warp->ready = warp->resting;
        warp->resting.count = 0;
    }
    uint64_t end = block->issued + TURN_LENGTH;
    while (warp->ready.count > 0 && !block->is_stopped && !block->gives_way) {
        Group group = warp->ready.items[--warp->ready.count];
        if (block->issued >= end) {
            bool gives_way = ++warp->long_turns % PATIENCE == 0;
            groups_add(gives_way ? &warp->resting : &warp->ready, group.segment, group.lanes);
            return;
        }
        run_group(warp, group, end);
    }
}

void warp_take_turn(Warp *warp)
{
    if (!warp->attempts.is_retrying) {
        run_groups(warp);
        return;
    }
    warp->attempts.is_retrying = false;
    pthread_mutex_lock(&warp->block->grid->retry_lock);
    run_groups(warp);
    pthread_mutex_unlock(&warp->block->grid->retry_lock);
}
