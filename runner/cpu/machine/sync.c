#include "cpu/machine/sync.h"

#include <stdio.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/warp.h"
#include "cpu/tools/order.h"

static uint32_t control_value(Warp *warp, const Segment *segment, unsigned operand, Lanes lanes)
{
    return ((const LaneU32 *)operand_at(warp, &segment->control, operand))[lowest_lane(lanes)];
}

// Barriers. As on a GPU they count warps, and a warp arrives once all its live lanes are there.

static void pass_barrier(Warp *warp)
{
    for (unsigned i = 0; i < warp->parked.count; i++) {
        Group group = warp->parked.items[i];
        const Segment *segment = segment_at(warp, group.segment);
        if (segment->control.run)
            segment->control.run(warp, &segment->control, group.lanes);
        warp_resume(warp, segment->next, group.lanes);
    }
    warp->parked.count = 0;
    warp->has_arrived = false;
}

static void complete_if_full(Block *block, unsigned number)
{
    Barrier *barrier = &block->barriers[number];
    bool is_for_all = barrier->threads == 0 || barrier->threads == block->grid->warps * WARP_SIZE;
    bool is_full = is_for_all ? (block->live_warps & ~barrier->arrived) == 0
                              : lane_count(barrier->arrived) * WARP_SIZE >= barrier->threads;
    if (!barrier->arrived || !is_full)
        return;
    if (block->order)
        order_complete_barrier(block, number);
    block->completed = *barrier;
    *barrier = (Barrier){0};
    block->busy_barriers &= ~(1U << number);
    FOR_EACH_LANE (index, block->completed.waiting)
        pass_barrier(block->warps[index]);
}

// Whether all live lanes are parked at one barrier, though perhaps at several instructions.
static bool is_at_barrier(Warp *warp, uint32_t *number)
{
    Lanes there = 0;
    for (unsigned i = 0; i < warp->parked.count; i++) {
        Group group = warp->parked.items[i];
        const Segment *segment = segment_at(warp, group.segment);
        if (segment->exit != EXIT_BARRIER)
            return false;
        uint32_t own = control_value(warp, segment, BARRIER_NUMBER, group.lanes);
        if (there && own != *number)
            return false;
        *number = own;
        there |= group.lanes;
    }
    return there && there == warp->live;
}

static void count_votes(Warp *warp, Barrier *barrier)
{
    barrier->voters += lane_count(warp->live);
    for (unsigned i = 0; i < warp->parked.count; i++) {
        Group group = warp->parked.items[i];
        const Instruction *instruction = &segment_at(warp, group.segment)->control;
        barrier->votes += lane_count(PREDICATE(BARRIER_VOTE) & group.lanes);
    }
}

// The ISA leaves this undefined. It usually means that some threads skipped a __syncthreads().
static void hint_at_divergence(Warp *warp)
{
    Group first = warp->parked.items[warp->parked.count - 1], other = warp->parked.items[0];
    const Instruction *barrier = &segment_at(warp, first.segment)->control;
    const PtxInstruction *statement = barrier->origin->statement;
    if (statement->op >= PTX_OP_BARRIER && !ptx_has_modifier(statement, "aligned"))
        return;
    char text[512];
    snprintf(text, sizeof text,
             "in %.200s, lanes 0x%08x of a warp wait at this barrier while lanes 0x%08x wait at "
             "that of line %u; the threads of a warp must all reach the same __syncthreads()",
             warp->block->grid->launch->kernel->source_name, first.lanes, other.lanes,
             segment_at(warp, other.segment)->control.origin->statement->line);
    report_hint(warp, barrier, lowest_lane(first.lanes), text);
}

static void arrive_if_gathered(Warp *warp)
{
    uint32_t number = 0;
    if (warp->has_arrived || !is_at_barrier(warp, &number))
        return;
    Group first = warp->parked.items[0];
    const Segment *segment = segment_at(warp, first.segment);
    uint32_t threads = control_value(warp, segment, BARRIER_THREADS, first.lanes);
    if (number >= BARRIER_COUNT || threads % WARP_SIZE != 0) {
        report_fatal(warp, &segment->control, lowest_lane(first.lanes), FAULT_OTHER,
                     "invalid barrier",
                     "barrier %u for %u threads: there are barriers 0 to 15, for multiples of 32",
                     number, threads);
        return;
    }
    Barrier *barrier = &warp->block->barriers[number];
    // A warp that did not wait may be back before the others have come. It belongs to the next use.
    if (barrier->arrived >> warp->index & 1)
        return;
    barrier->arrived |= 1U << warp->index;
    barrier->threads = threads;
    warp->block->busy_barriers |= 1U << number;
    if (segment->control.run)
        count_votes(warp, barrier);
    if (warp->order && warp->parked.count > 1)
        hint_at_divergence(warp);
    if (warp->order)
        order_arrive_at_barrier(warp, number);
    warp->has_arrived = true;
    if (segment->control.mode == BARRIER_ONLY_ARRIVES)
        pass_barrier(warp);
    else
        barrier->waiting |= 1U << warp->index;
    complete_if_full(warp->block, number);
}

bool sync_retry_barriers(Block *block)
{
    bool has_arrived = false;
    FOR_EACH_LANE (index, block->live_warps) {
        Warp *warp = block->warps[index];
        if (warp->has_arrived)
            continue;
        arrive_if_gathered(warp);
        has_arrived |= warp->has_arrived || warp_can_run(warp);
    }
    return has_arrived;
}

// Within a warp. Lanes that name the same mask may meet from different instructions of one kind.

static Lanes mask_of(Warp *warp, const Segment *segment, unsigned lane)
{
    if (segment->exit == EXIT_ALIGNED)
        return ALL_LANES;
    return ((const LaneU32 *)operand_at(warp, &segment->control, SYNC_MASK))[lane];
}

static bool is_same_kind(const Segment *a, const Segment *b)
{
    return a == b || (a->exit == EXIT_WARP_SYNC && b->exit == EXIT_WARP_SYNC &&
                      a->control.run == b->control.run && a->control.mode == b->control.mode);
}

// The parked lanes that wait as `like` does, with this mask.
static Lanes waiting_with(Warp *warp, const Segment *like, Lanes mask)
{
    Lanes found = 0;
    for (unsigned i = 0; i < warp->parked.count; i++) {
        const Segment *segment = segment_at(warp, warp->parked.items[i].segment);
        if (!is_same_kind(segment, like))
            continue;
        FOR_EACH_LANE (lane, warp->parked.items[i].lanes)
            found |= (Lanes)(mask_of(warp, segment, lane) == mask) << lane;
    }
    return found;
}

static void gather_value(Warp *warp, const Instruction *instruction, Lanes lanes)
{
    void *scratch = slot_at(warp, warp->block->grid->code->scratch);
    Width width = instruction->mode & SYNC_WIDTH_MASK;
    if (width == WIDTH_PREDICATE)
        blend_predicate(scratch, PREDICATE(SYNC_VALUE), lanes);
    else
        (width == WIDTH_PAIR ? blend64 : blend32)(scratch, OPERAND(SYNC_VALUE), lanes);
}

static void pass_together(Warp *warp, Lanes partners)
{
    Groups parked = warp->parked;
    warp->parked.count = 0;
    warp->partners = partners;
    for (unsigned i = 0; i < parked.count; i++) {
        const Instruction *control = &segment_at(warp, parked.items[i].segment)->control;
        if (parked.items[i].lanes & partners && control->run)
            gather_value(warp, control, parked.items[i].lanes & partners);
    }
    for (unsigned i = 0; i < parked.count; i++) {
        Group group = parked.items[i];
        const Segment *segment = segment_at(warp, group.segment);
        Instruction control = segment->control;
        control.operands[SYNC_VALUE] = warp->block->grid->code->scratch;
        if (group.lanes & partners && control.run)
            control.run(warp, &control, group.lanes & partners);
        warp_resume(warp, segment->next, group.lanes & partners);
        groups_add(&warp->parked, group.segment, group.lanes & ~partners);
    }
    if (warp->order)
        order_meet_in_warp(warp, partners);
}

// The lanes of some operation that has all it waits for, or none.
static Lanes find_complete(Warp *warp)
{
    Lanes tried = 0;
    for (unsigned i = 0; i < warp->parked.count; i++) {
        const Segment *segment = segment_at(warp, warp->parked.items[i].segment);
        Lanes lanes = segment->exit == EXIT_BARRIER ? 0 : warp->parked.items[i].lanes;
        while (lanes & ~tried) {
            Lanes mask = mask_of(warp, segment, lowest_lane(lanes & ~tried));
            Lanes waiting = waiting_with(warp, segment, mask);
            if ((mask & warp->live & ~waiting) == 0)
                return waiting;
            tried |= waiting;
        }
    }
    return 0;
}

static void settle(Warp *warp)
{
    for (Lanes partners; (partners = find_complete(warp));)
        pass_together(warp, partners);
    arrive_if_gathered(warp);
}

// All the lanes that these wait for.
VECTORIZED static Lanes named_lanes(const LaneU32 *masks, Lanes lanes)
{
    Lanes named = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        named |= masks[lane] & -(Lanes)((lanes & LANE_BITS[lane]) != 0);
    return named;
}

static void check_masks(Warp *warp, const Instruction *instruction, Lanes lanes)
{
    const LaneU32 *masks = OPERAND(SYNC_MASK);
    Lanes checked = 0;
    FOR_EACH_LANE (lane, lanes) {
        Lanes mask = masks[lane];
        if (!(mask >> lane & 1))
            report_misuse(warp, instruction, lane, "wrong mask",
                          "lane %u takes part, but is not in its mask 0x%08x", lane, mask);
        if (checked >> lane & 1)
            continue;
        FOR_EACH_LANE (other, mask & lanes) {
            if (masks[other] == mask)
                checked |= 1U << other;
            else
                report_misuse(warp, instruction, lane, "wrong mask",
                              "lane %u names lane %u in its mask 0x%08x, but that lane's mask is "
                              "0x%08x",
                              lane, other, mask, masks[other]);
        }
    }
}

static void order_teams(Warp *warp, const Segment *segment, Lanes lanes)
{
    for (Lanes left = lanes, team; left; left &= ~team) {
        team = (mask_of(warp, segment, lowest_lane(left)) & lanes) | (left & -left);
        order_meet_in_warp(warp, team);
    }
}

// The usual case: all that the lanes wait for have come with them.
static bool pass_at_once(Warp *warp, const Segment *segment, Lanes lanes)
{
    const Instruction *instruction = &segment->control;
    if (segment->exit == EXIT_WARP_SYNC && warp->order)
        check_masks(warp, instruction, lanes);
    Lanes absent = warp->live & ~lanes;
    if (absent &&
        (segment->exit == EXIT_ALIGNED || named_lanes(OPERAND(SYNC_MASK), lanes) & absent))
        return false;
    warp->partners = lanes;
    if (instruction->run)
        instruction->run(warp, instruction, lanes);
    if (warp->order)
        order_teams(warp, segment, lanes);
    warp_resume(warp, segment->next, lanes);
    return true;
}

void sync_arrive(Warp *warp, uint32_t segment, Lanes lanes)
{
    bool is_barrier = segment_at(warp, segment)->exit == EXIT_BARRIER;
    if (!is_barrier && pass_at_once(warp, segment_at(warp, segment), lanes))
        return;
    groups_add(&warp->parked, segment, lanes);
    if (is_barrier)
        arrive_if_gathered(warp);
    else
        settle(warp);
}

void sync_exit(Warp *warp, Lanes lanes)
{
    Block *block = warp->block;
    warp->live &= ~lanes;
    if (warp->parked.count > 0)
        settle(warp);
    if (warp->live)
        return;
    block->live_warps &= ~(1U << warp->index);
    FOR_EACH_LANE (number, block->busy_barriers)
        complete_if_full(block, number);
}

static void describe_wait(Warp *warp, Group group, Text *out)
{
    const Segment *segment = segment_at(warp, group.segment);
    text_printf(out, "\nwarp %u, lanes 0x%08x, line %u: ", warp->index, group.lanes,
                segment->control.origin->statement->line);
    if (segment->exit != EXIT_BARRIER) {
        Lanes mask = mask_of(warp, segment, lowest_lane(group.lanes));
        text_printf(out, "waiting for lanes 0x%08x of the mask 0x%08x",
                    mask & warp->live & ~waiting_with(warp, segment, mask), mask);
        return;
    }
    uint32_t threads = control_value(warp, segment, BARRIER_THREADS, group.lanes);
    text_printf(out, "waiting at barrier %u for %u threads",
                control_value(warp, segment, BARRIER_NUMBER, group.lanes),
                threads ? threads : warp->block->grid->threads);
}

// A wait within a warp holds up the barriers, so it is the likelier cause.
static bool is_better_culprit(const Segment *segment, const Segment *culprit)
{
    return !culprit || (culprit->exit == EXIT_BARRIER && segment->exit != EXIT_BARRIER);
}

void sync_report_deadlock(Block *block)
{
    enum { MOST_LISTED = 6 };
    Text detail = {0};
    text_add(&detail, "every thread of the block has exited or waits for another");
    const Segment *culprit = NULL, *previous = NULL;
    unsigned thread = 0, listed = 0;
    FOR_EACH_LANE (index, block->live_warps) {
        Warp *warp = block->warps[index];
        for (unsigned i = warp->parked.count; i-- > 0;) {
            Group group = warp->parked.items[i];
            const Segment *segment = segment_at(warp, group.segment);
            if (is_better_culprit(segment, culprit)) {
                culprit = segment;
                thread = index * WARP_SIZE + lowest_lane(group.lanes);
            }
            if (segment != previous && listed++ < MOST_LISTED)
                describe_wait(warp, group, &detail);
            previous = segment;
        }
    }
    if (culprit)
        report_fatal(block->warps[thread / WARP_SIZE], &culprit->control, thread % WARP_SIZE,
                     FAULT_DEADLOCK, "deadlock", "%s", text_string(&detail));
    text_free(&detail);
}
