#include "cpu/machine/deadlock.h"

#include "cpu/machine/findings.h"
#include "cpu/machine/mbarrier.h"
#include "cpu/machine/sync.h"
#include "cpu/machine/warp.h"

enum { MOST_LISTED = 6 };

// How likely a wait is to be the cause, rather than held up by another.
typedef enum Suspicion {
    AT_BARRIER = 1,
    AT_MBARRIER,
    WITHIN_WARP,
    FOR_MISSING_BYTES,
} Suspicion;

typedef struct Inquiry {
    Text detail;
    const Instruction *previous; // waits at one instruction are listed once for each block
    unsigned listed;

    Suspicion suspicion; // of the culprit so far, which the rest describes
    Warp *warp;
    const Instruction *instruction;
    unsigned lane;
} Inquiry;

// Returns whether it has begun a line, which the caller completes.
static bool add_wait(Inquiry *inquiry, Warp *warp, const Instruction *instruction, Lanes lanes,
                     Suspicion suspicion)
{
    bool is_culprit = suspicion > inquiry->suspicion;
    if (is_culprit) {
        inquiry->suspicion = suspicion;
        inquiry->warp = warp;
        inquiry->instruction = instruction;
        inquiry->lane = lowest_lane(lanes);
    }
    bool is_listed =
        is_culprit || (instruction != inquiry->previous && inquiry->listed < MOST_LISTED);
    inquiry->previous = instruction;
    if (!is_listed)
        return false;
    inquiry->listed++;
    text_add(&inquiry->detail, "\n");
    if (warp->block->grid->cluster_size > 1)
        text_printf(&inquiry->detail, "rank %u, ", warp->block->rank);
    text_printf(&inquiry->detail, "warp %u, lanes 0x%08x, line %u: ", warp->index, lanes,
                instruction->origin->statement->line);
    return true;
}

static void add_waits(Inquiry *inquiry, Warp *warp)
{
    Lanes polling = warp->live;
    for (unsigned i = warp->parked.count; i-- > 0;) {
        Group group = warp->parked.items[i];
        const Segment *segment = segment_at(warp, group.segment);
        bool is_barrier = segment->exit == EXIT_BARRIER || segment->exit == EXIT_CLUSTER_WAIT ||
                          segment->exit == EXIT_WARPGROUP;
        if (add_wait(inquiry, warp, &segment->control, group.lanes,
                     is_barrier ? AT_BARRIER : WITHIN_WARP))
            sync_describe_wait(warp, group, &inquiry->detail);
        polling &= ~group.lanes;
    }
    const FailedWait *wait = &warp->failed_wait;
    if (polling && wait->instruction &&
        add_wait(inquiry, warp, wait->instruction, polling,
                 mbarrier_lacks_only_bytes(wait) ? FOR_MISSING_BYTES : AT_MBARRIER))
        mbarrier_describe_wait(wait, &inquiry->detail);
}

void report_deadlock(Cluster *cluster)
{
    Inquiry inquiry = {0};
    text_printf(&inquiry.detail, "every thread of the %s has exited or waits for another",
                cluster->grid->cluster_size > 1 ? "cluster" : "block");
    FOR_EACH_LANE (rank, cluster->live_blocks) {
        Block *block = cluster->blocks[rank];
        inquiry.previous = NULL;
        FOR_EACH_LANE (index, block->live_warps)
            add_waits(&inquiry, block->warps[index]);
    }
    if (inquiry.warp)
        report(inquiry.warp, inquiry.instruction, inquiry.lane,
               &(Incident){FAULT_DEADLOCK, "deadlock", text_string(&inquiry.detail),
                           .is_fatal = true});
    text_free(&inquiry.detail);
}
