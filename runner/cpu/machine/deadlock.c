// Threads that are parked at a barrier are known to wait. But a kernel waits for an mbarrier in a
// loop of its own, which may sleep, read the clock, or give up after a while. So once such a wait
// has failed, the block is watched for periods of a fixed number of statements. A period is quiet
// if the block has written no shared or global memory, and each warp that ran has failed a wait or
// polled shared memory. It is also quiet if the block goes round in a circle, as where one thread
// tests the mbarrier and tells the others between barriers. An arrival, an atomic's change or a
// poll of global memory ends the watch. After many quiet periods in a row, nothing in the block can
// end the wait.
//
// %globaltimer runs ahead in quiet periods, so that a wait with a time limit of up to a second runs
// out first. A longer limit is taken for a watchdog, whose trap would tell less than the deadlock.
#include "cpu/machine/deadlock.h"

#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/mbarrier.h"
#include "cpu/machine/sync.h"
#include "cpu/machine/warp.h"

enum {
    MOST_LISTED = 6,
    // Long enough for each of 32 warps to go round a loop that was compiled with -G.
    PERIOD_LENGTH = 1 << 16,
    // A tight loop has tried about a million times by then, so one with a limit would have given
    // up.
    QUIET_PERIODS_BEFORE_DEADLOCK = 96,
    NANOSECONDS_A_QUIET_PERIOD = 11000000,
    PERIODS_BETWEEN_DIGESTS = 16,
};

static uint64_t add_to_digest(uint64_t digest, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof digest) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, MIN_OF(sizeof word, size - at));
        digest = (digest ^ word ^ digest >> 29) * UINT64_C(0x9E3779B97F4A7C15);
    }
    return digest;
}

// Of its registers and its own memory. A write to global memory changes it too.
static uint64_t digest_of(const Block *block)
{
    uint64_t digest = 1 + block->bytes[PTX_GENERIC][1] + block->bytes[PTX_GLOBAL][1];
    for (size_t i = 1; i < block->shared.count; i++)
        digest = add_to_digest(digest, block->shared.items[i].bytes, block->shared.items[i].size);
    FOR_EACH_LANE (index, block->live_warps) {
        const Warp *warp = block->warps[index];
        digest = add_to_digest(digest, (const uint8_t *)(warp + 1),
                               block->grid->code->warp_size - sizeof *warp);
        if (warp->stack.bytes)
            digest = add_to_digest(digest, warp->stack.bytes, warp->stack.size);
    }
    return digest;
}

static void look_for_circle(Block *block)
{
    Stall *stall = &block->stall;
    uint64_t digest = digest_of(block);
    stall->is_repeating = false;
    for (size_t i = 0; i < COUNT_OF(stall->digests); i++)
        stall->is_repeating |= stall->digests[i] == digest;
    stall->digests[stall->periods / PERIODS_BETWEEN_DIGESTS % COUNT_OF(stall->digests)] = digest;
}

static void end_period(Block *block)
{
    Stall *stall = &block->stall;
    uint64_t written =
        block->bytes[PTX_GENERIC][1] + block->bytes[PTX_GLOBAL][1] + block->bytes[PTX_SHARED][1];
    if (++stall->periods % PERIODS_BETWEEN_DIGESTS == 0)
        look_for_circle(block);
    bool is_quiet =
        stall->is_repeating || (written == stall->written && !(stall->running & ~stall->waiting));
    stall->quiet_periods = is_quiet ? stall->quiet_periods + 1 : 0;
    stall->period_end = block->issued + PERIOD_LENGTH;
    stall->written = written;
    stall->running = stall->waiting = 0;
    block->skipped_nanoseconds += is_quiet ? NANOSECONDS_A_QUIET_PERIOD : 0;
    // A warp that has gone on since its last failure must not be listed as waiting.
    FOR_EACH_LANE (index, stall->quiet_periods == 1 ? block->live_warps : 0)
        block->warps[index]->failed_wait.instruction = NULL;
}

bool stall_is_endless(Block *block)
{
    if (!block->stall.has_failed_wait)
        return false;
    if (block->issued >= block->stall.period_end)
        end_period(block);
    if (block->stall.quiet_periods < QUIET_PERIODS_BEFORE_DEADLOCK)
        return false;
    FOR_EACH_LANE (index, block->live_warps) {
        const Warp *warp = block->warps[index];
        if (warp->failed_wait.instruction && warp->failed_wait.lanes & warp->live)
            return true;
    }
    return false;
}

// How likely a wait is to be the cause, rather than held up by another.
typedef enum Suspicion {
    AT_BARRIER = 1,
    AT_MBARRIER,
    WITHIN_WARP,
    FOR_MISSING_BYTES,
} Suspicion;

// Lanes of one warp that wait at one instruction.
typedef struct Wait {
    Warp *warp;
    const Instruction *instruction;
    Group group; // its segment only for lanes that are parked
    Suspicion suspicion;
} Wait;

typedef LIST(Wait) Waits;

// Of a block's waits at one instruction, the first stands for all.
static void add_wait(Waits *waits, Arena *arena, Wait wait)
{
    for (size_t i = 0; i < waits->count; i++) {
        const Wait *known = &waits->items[i];
        if (known->instruction == wait.instruction && known->warp->block == wait.warp->block &&
            known->suspicion == wait.suspicion)
            return;
    }
    *LIST_ADD(arena, waits) = wait;
}

static void add_waits(Waits *waits, Arena *arena, Warp *warp)
{
    assert(warp_is_consistent(warp));
    Lanes polling = warp->live;
    for (unsigned i = warp->parked.count; i-- > 0;) {
        Group group = warp->parked.items[i];
        const Segment *segment = segment_at(warp, group.segment);
        bool is_within = segment->exit == EXIT_WARP_SYNC || segment->exit == EXIT_ALIGNED;
        add_wait(waits, arena,
                 (Wait){warp, &segment->control, group, is_within ? WITHIN_WARP : AT_BARRIER});
        // In a circle, a thread is at a barrier between one test and the next.
        polling &= warp->block->stall.is_repeating ? ALL_LANES : ~group.lanes;
    }
    const FailedWait *failed = &warp->failed_wait;
    if (failed->instruction && polling & failed->lanes)
        add_wait(waits, arena,
                 (Wait){warp,
                        failed->instruction,
                        {.lanes = polling & failed->lanes},
                        mbarrier_lacks_only_bytes(failed) ? FOR_MISSING_BYTES : AT_MBARRIER});
}

static void describe_wait(const Wait *wait, Text *out)
{
    Warp *warp = wait->warp;
    text_add(out, "\n");
    if (warp->block->grid->cluster_size > 1)
        text_printf(out, "rank %u, ", warp->block->rank);
    text_printf(out, "warp %u, lanes 0x%08x, line %u: ", warp->index, wait->group.lanes,
                wait->instruction->origin->statement->line);
    if (wait->suspicion == AT_MBARRIER || wait->suspicion == FOR_MISSING_BYTES)
        mbarrier_describe_wait(&warp->failed_wait, out);
    else
        sync_describe_wait(warp, wait->group, out);
}

void report_deadlock(Cluster *cluster)
{
    Arena arena = {0};
    Waits waits = {0};
    FOR_EACH_LANE (rank, cluster->live_blocks) {
        FOR_EACH_LANE (index, cluster->blocks[rank]->live_warps)
            add_waits(&waits, &arena, cluster->blocks[rank]->warps[index]);
    }
    Text detail = {0};
    text_printf(&detail, "every thread of the %s has exited or waits for another",
                cluster->grid->cluster_size > 1 ? "cluster" : "block");
    const Wait *culprit = NULL;
    unsigned listed = 0;
    for (Suspicion suspicion = FOR_MISSING_BYTES; suspicion >= AT_BARRIER; suspicion--) {
        for (size_t i = 0; i < waits.count; i++) {
            if (waits.items[i].suspicion != suspicion || listed++ >= MOST_LISTED)
                continue;
            culprit = culprit ? culprit : &waits.items[i];
            describe_wait(&waits.items[i], &detail);
        }
    }
    assert(culprit); // some lanes are parked, or their last wait failed
    const char *summary = culprit->suspicion == FOR_MISSING_BYTES
                              ? "deadlock by a wrong expect_tx count"
                              : "deadlock";
    report(culprit->warp, culprit->instruction, lowest_lane(culprit->group.lanes),
           &(Incident){FAULT_DEADLOCK, summary, text_string(&detail), .is_fatal = true});
    text_free(&detail);
    arena_free(&arena);
}
