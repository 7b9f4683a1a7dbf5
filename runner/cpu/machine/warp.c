#include "cpu/machine/warp.h"

void groups_add(Groups *groups, uint32_t segment, Lanes lanes)
{
    if (!lanes)
        return;
    unsigned at = groups->count;
    while (at > 0 && groups->items[at - 1].segment < segment)
        at--;
    if (at > 0 && groups->items[at - 1].segment == segment) {
        groups->items[at - 1].lanes |= lanes;
        return;
    }
    assert(groups->count < WARP_SIZE); // no lane is in two groups
    for (unsigned i = groups->count++; i > at; i--)
        groups->items[i] = groups->items[i - 1];
    groups->items[at] = (Group){segment, lanes};
}

bool warp_is_consistent(const Warp *warp)
{
    const Groups *lists[] = {&warp->ready, &warp->resting, &warp->parked};
    Lanes seen = 0;
    for (size_t k = 0; k < COUNT_OF(lists); k++) {
        const Group *groups = lists[k]->items;
        for (unsigned i = 0; i < lists[k]->count; i++) {
            if (seen & groups[i].lanes || (i > 0 && groups[i - 1].segment <= groups[i].segment))
                return false;
            seen |= groups[i].lanes;
        }
    }
    return seen == warp->live;
}

const Origin *warp_caller(Warp *warp, const Origin *origin, unsigned lane)
{
    const Code *code = warp->block->grid->code;
    if (origin->function == code->functions.count - 1)
        return NULL;
    const Function *function = &code->functions.items[origin->function];
    uint32_t target = ((const LaneU32 *)slot_at(warp, function->return_to))[lane];
    if (target == 0 || target & WAS_INSIDE)
        return NULL;
    const Segment *call = segment_at(warp, target - 1);
    return call->exit == EXIT_CALL || call->exit == EXIT_CALL_POINTER ? call->control.origin : NULL;
}
