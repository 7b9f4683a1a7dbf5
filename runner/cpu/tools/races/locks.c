#include "cpu/tools/races/locks.h"

typedef struct GuardedAccess {
    const Site *site; // NULL for none
    Access access;
    Place place;
} GuardedAccess;

typedef struct Section {
    const uint8_t *lock; // on the host
    PtxSpace space;      // only accesses to the lock's own count as guarded by it
    uint64_t block;
    unsigned thread;
    GuardedAccess first;
    GuardedAccess last_write;
    PtxScope acquired; // before the first
    PtxScope released; // after the last write
} Section;

static bool is_same_place(const GuardedAccess *a, const GuardedAccess *b)
{
    return a->site && b->site && a->place.window == b->place.window &&
           a->place.offset == b->place.offset;
}

static void report_pair(const GuardedAccess *own, unsigned lane, const Section *previous,
                        const GuardedAccess *other, bool is_warning, const char *detail)
{
    if ((own->site->traits | other->site->traits) & TRAIT_ACCEPTED)
        return;
    Incident incident = {
        FAULT_RACE,
        own->place.space == PTX_SHARED ? "race in shared memory" : "race in global memory",
        detail,
        .is_warning = is_warning,
        .path = &own->site->path,
        .other = &other->site->path,
        .other_access = access_name(&other->access),
        .other_block = previous->block,
        .other_thread = previous->thread,
    };
    access_report(&own->access, lane, &own->place, &incident);
}

// As if `section` had come first.
static void check_reversed(const Section *section, const Section *previous)
{
    PtxScope needed = section->block == previous->block ? PTX_SCOPE_CTA
                      : section->space == PTX_SHARED    ? PTX_SCOPE_CLUSTER
                                                        : PTX_SCOPE_GPU;
    unsigned lane = section->thread % WARP_SIZE;
    const GuardedAccess *write = &section->last_write;
    const GuardedAccess *next =
        is_same_place(write, &previous->first) ? &previous->first : &previous->last_write;
    if (is_same_place(write, next) && section->released < needed)
        report_pair(write, lane, previous, next, false,
                    "both hold the same lock, but this thread does not release its write to the "
                    "other: put a __threadfence() before it unlocks");
    if (is_same_place(write, &previous->first) && previous->acquired < needed)
        report_pair(write, lane, previous, &previous->first, true,
                    "both hold the same lock, but the earlier thread does not acquire it: put a "
                    "__threadfence() after its compare-and-swap");
    if (is_same_place(&section->first, &previous->last_write) && section->acquired < needed)
        report_pair(&section->first, lane, previous, &previous->last_write, true,
                    "both hold the same lock, but this thread does not acquire it: put a "
                    "__threadfence() after its compare-and-swap");
}

static void end_section(Detector *detector, const Section *section)
{
    if (!section->first.site)
        return;
    pthread_mutex_lock(&detector->lock);
    Section *last =
        map_get_slice(&detector->last_sections, (const char *)&section->lock, sizeof section->lock);
    if (!last) {
        last = arena_copy(&detector->arena, section, sizeof *section);
        map_put_slice(&detector->last_sections, &detector->arena, (const char *)&last->lock,
                      sizeof last->lock, last);
    }
    Section previous = *last;
    *last = *section;
    pthread_mutex_unlock(&detector->lock);
    // A host thread reuses its shared memory for one block after another.
    if (previous.block == section->block ? previous.thread != section->thread
                                         : section->space == PTX_GLOBAL)
        check_reversed(section, &previous);
}

static void start_section(const AccessCheck *check, unsigned lane, const uint8_t *lock)
{
    WarpRaces *warp = check->warp;
    const Origin *origin = check->site->path.origin;
    if (!warp->sections)
        warp->sections = ARENA_ARRAY(&check->cluster->arena, Section, WARP_SIZE);
    warp->holding |= 1U << lane;
    warp->sections[lane] =
        (Section){lock, check->space, check->stamp.block, warp->order->index * WARP_SIZE + lane,
                  .acquired = order_acquires(origin->order) ? origin->scope : PTX_SCOPE_NONE};
}

void locks_note_access(const AccessCheck *check, const AccessEvent *event, Lanes wrote)
{
    WarpRaces *warp = check->warp;
    const Origin *origin = check->site->path.origin;
    bool takes = check->traits & TRAIT_POLLED && check->traits & TRAIT_CONDITIONAL &&
                 ptx_has_modifier(origin->statement, "cas");
    FOR_EACH_LANE (lane, takes ? wrote : event->lanes & warp->holding) {
        Place place = event_place(event, lane);
        const uint8_t *address = place.window->bytes + place.offset;
        if (takes) {
            start_section(check, lane, address);
            continue;
        }
        Section *section = &warp->sections[lane];
        if (address == section->lock && wrote >> lane & 1) {
            if (order_releases(origin->order))
                section->released = MAX_OF(section->released, origin->scope);
            warp->holding &= ~(1U << lane);
            end_section(check->cluster->detector, section);
        } else if (address != section->lock && place.space == section->space &&
                   (!(check->traits & TRAIT_STRONG) || check->traits & TRAIT_VOLATILE)) {
            GuardedAccess guarded = {check->site, *check->access, place};
            section->first = section->first.site ? section->first : guarded;
            if (check->access->writes) {
                section->last_write = guarded;
                section->released = PTX_SCOPE_NONE;
            }
        }
    }
}

void locks_note_fence(WarpRaces *warp, Lanes lanes, const Origin *fence)
{
    FOR_EACH_LANE (lane, lanes & warp->holding) {
        Section *section = &warp->sections[lane];
        if (order_acquires(fence->order) && !section->first.site)
            section->acquired = MAX_OF(section->acquired, fence->scope);
        if (order_releases(fence->order))
            section->released = MAX_OF(section->released, fence->scope);
    }
}
