// Lanes that must wait are parked: they stay in Warp.parked, at the segment whose control they have
// reached, and the scheduler does not look at them. Whoever completes the wait, by arriving or by
// exiting, runs that control for them all and makes them ready at the next segment. So no wait is
// polled, and a block whose lanes are all parked can only be freed by another of its cluster.
#include "cpu/machine/sync.h"

#include <stdio.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/warp.h"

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
    assert(!(barrier->waiting & ~barrier->arrived));
    NOTIFY(block->grid, barrier_complete, block, number, barrier);
    block->completed = *barrier;
    *barrier = (Barrier){0};
    block->busy_barriers &= ~(1U << number);
    block->gives_way = block->has_polled && *block->cluster->spinning_blocks > 0;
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
static void warn_of_divergence(Warp *warp)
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
    report_warning(warp, barrier, lowest_lane(first.lanes), text);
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
    if (warp->parked.count > 1 && warp->block->grid->settings->check)
        warn_of_divergence(warp);
    NOTIFY(warp->block->grid, barrier_arrive, warp, &segment->control, number);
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

static bool waits_within_warp(const Segment *segment)
{
    return segment->exit == EXIT_WARP_SYNC || segment->exit == EXIT_ALIGNED;
}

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

// The lanes all have the same mask, and the lowest of them is at `segment`.
static void tell_meeting(Warp *warp, const Segment *segment, Lanes lanes)
{
    if (segment->exit == EXIT_WARP_SYNC && !segment->control.run)
        lanes |= mask_of(warp, segment, lowest_lane(lanes)) & ~warp->live;
    NOTIFY(warp->block->grid, warp_sync, warp, &segment->control, lanes);
}

static void pass_together(Warp *warp, Lanes partners)
{
    Groups parked = warp->parked;
    warp->parked.count = 0;
    warp->partners = partners;
    const Segment *met_at = NULL;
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
        met_at = group.lanes & partners & -partners ? segment : met_at;
        warp_resume(warp, segment->next, group.lanes & partners);
        groups_add(&warp->parked, group.segment, group.lanes & ~partners);
    }
    if (met_at)
        tell_meeting(warp, met_at, partners);
}

// The lanes of some operation that has all it waits for, or none.
static Lanes find_complete(Warp *warp)
{
    Lanes tried = 0;
    for (unsigned i = 0; i < warp->parked.count; i++) {
        const Segment *segment = segment_at(warp, warp->parked.items[i].segment);
        Lanes lanes = waits_within_warp(segment) ? warp->parked.items[i].lanes : 0;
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

static void tell_teams(Warp *warp, const Segment *segment, Lanes lanes)
{
    for (Lanes left = lanes, team; left; left &= ~team) {
        team = (mask_of(warp, segment, lowest_lane(left)) & lanes) | (left & -left);
        tell_meeting(warp, segment, team);
    }
}

// The usual case: all that the lanes wait for have come with them.
static bool pass_at_once(Warp *warp, const Segment *segment, Lanes lanes)
{
    const Instruction *instruction = &segment->control;
    if (segment->exit == EXIT_WARP_SYNC && warp->block->grid->settings->check)
        check_masks(warp, instruction, lanes);
    Lanes absent = warp->live & ~lanes;
    if (absent &&
        (segment->exit == EXIT_ALIGNED || named_lanes(OPERAND(SYNC_MASK), lanes) & absent))
        return false;
    warp->partners = lanes;
    if (instruction->run)
        instruction->run(warp, instruction, lanes);
    if (is_observed(warp))
        tell_teams(warp, segment, lanes);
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

// Within a warpgroup. All its threads execute the same instruction, so each warp parks as one
// group.

void sync_warpgroup(Warp *warp, uint32_t index, Lanes lanes)
{
    Block *block = warp->block;
    const Segment *segment = segment_at(warp, index);
    Warp *first = block->warps[warp->index / WARPGROUP_SIZE * WARPGROUP_SIZE];
    if ((first->index + WARPGROUP_SIZE) * WARP_SIZE > block->grid->threads) {
        report_fatal(warp, &segment->control, lowest_lane(lanes), FAULT_OTHER,
                     "incomplete warpgroup",
                     "this instruction needs threads %u to %u, and the block has %u",
                     first->index * WARP_SIZE, (first->index + WARPGROUP_SIZE) * WARP_SIZE - 1,
                     block->grid->threads);
        return;
    }
    groups_add(&warp->parked, index, lanes);
    for (unsigned i = 0; i < WARPGROUP_SIZE; i++) {
        const Groups *parked = &warpgroup_member(first, i)->parked;
        if (parked->count != 1 || parked->items[0].segment != index ||
            parked->items[0].lanes != ALL_LANES)
            return;
    }
    if (segment->control.run)
        segment->control.run(first, &segment->control, ALL_LANES);
    for (unsigned i = 0; i < WARPGROUP_SIZE; i++) {
        Warp *member = warpgroup_member(first, i);
        member->parked.count = 0;
        warp_resume(member, segment->next, ALL_LANES);
    }
}

// The cluster's barrier. It counts threads, each of which arrives and then waits.

static void pass_cluster_barrier(Warp *warp, const Segment *segment, Lanes lanes)
{
    if (!lanes)
        return;
    warp->cluster_passed &= ~lanes;
    NOTIFY(warp->block->grid, cluster_wait, warp, &segment->control, lanes);
    warp_resume(warp, segment->next, lanes);
}

static void release_from_cluster_barrier(Warp *warp)
{
    warp->cluster_passed |= warp->cluster_arrived;
    warp->cluster_arrived = 0;
    Groups parked = warp->parked;
    warp->parked.count = 0;
    for (unsigned i = 0; i < parked.count; i++) {
        Group group = parked.items[i];
        const Segment *segment = segment_at(warp, group.segment);
        Lanes passing = segment->exit == EXIT_CLUSTER_WAIT ? group.lanes & warp->cluster_passed : 0;
        pass_cluster_barrier(warp, segment, passing);
        groups_add(&warp->parked, group.segment, group.lanes & ~passing);
    }
}

// These threads have arrived, or have exited without.
static void count_at_cluster_barrier(Cluster *cluster, Lanes lanes)
{
    assert(cluster->absent >= lane_count(lanes));
    cluster->absent -= lane_count(lanes);
    if (cluster->absent > 0 || !cluster->live_blocks)
        return;
    cluster->has_synchronized = true;
    NOTIFY(cluster->grid, cluster_complete, cluster);
    FOR_EACH_LANE (rank, cluster->live_blocks) {
        Block *block = cluster->blocks[rank];
        FOR_EACH_LANE (index, block->live_warps) {
            cluster->absent += lane_count(block->warps[index]->live);
            release_from_cluster_barrier(block->warps[index]);
        }
    }
}

void sync_cluster_arrive(Warp *warp, const Instruction *instruction, Lanes lanes)
{
    Lanes again = lanes & (warp->cluster_arrived | warp->cluster_passed);
    if (again) {
        report_fatal(warp, instruction, lowest_lane(again), FAULT_OTHER, "invalid barrier",
                     "the thread arrives at the cluster's barrier again, with no "
                     "barrier.cluster.wait since its last arrival");
        return;
    }
    warp->cluster_arrived |= lanes;
    warp_note_change(warp);
    NOTIFY(warp->block->grid, cluster_arrive, warp, instruction, lanes);
    count_at_cluster_barrier(warp->block->cluster, lanes);
}

void sync_cluster_wait(Warp *warp, uint32_t index, Lanes lanes)
{
    groups_add(&warp->parked, index, lanes & ~warp->cluster_passed);
    pass_cluster_barrier(warp, segment_at(warp, index), lanes & warp->cluster_passed);
}

void sync_exit(Warp *warp, Lanes lanes)
{
    Block *block = warp->block;
    assert(!(lanes & ~warp->live));
    NOTIFY(block->grid, threads_exit, warp, lanes);
    warp->live &= ~lanes;
    if (warp->parked.count > 0)
        settle(warp);
    if (!warp->live) {
        block->live_warps &= ~(1U << warp->index);
        FOR_EACH_LANE (number, block->busy_barriers)
            complete_if_full(block, number);
    }
    if (!block->live_warps)
        block->cluster->live_blocks &= ~(1U << block->rank);
    if (block->grid->code->has_cluster_barrier && lanes & ~warp->cluster_arrived)
        count_at_cluster_barrier(block->cluster, lanes & ~warp->cluster_arrived);
}

void sync_describe_wait(Warp *warp, Group group, Text *out)
{
    const Segment *segment = segment_at(warp, group.segment);
    if (waits_within_warp(segment)) {
        Lanes mask = mask_of(warp, segment, lowest_lane(group.lanes));
        text_printf(out, "waiting for lanes 0x%08x of the mask 0x%08x",
                    mask & warp->live & ~waiting_with(warp, segment, mask), mask);
    } else if (segment->exit == EXIT_WARPGROUP) {
        text_add(out, "waiting for the rest of its warpgroup, all 128 threads of which must "
                      "execute this instruction");
    } else if (segment->exit == EXIT_CLUSTER_WAIT) {
        uint32_t absent = warp->block->cluster->absent;
        text_printf(out, "waiting at the cluster's barrier for %u more thread%s%s", absent,
                    plural(absent),
                    group.lanes & warp->cluster_arrived ? "" : ", and has not arrived itself");
    } else {
        uint32_t threads = control_value(warp, segment, BARRIER_THREADS, group.lanes);
        text_printf(out, "waiting at barrier %u for %u threads",
                    control_value(warp, segment, BARRIER_NUMBER, group.lanes),
                    threads ? threads : warp->block->grid->threads);
    }
}
