// Carries causes between registers and the shadows of memory.
#include <string.h>

#include "cpu/tools/explain/follower.h"

static RealClass class_at(const Window *window, uint64_t offset, PtxType type)
{
    uint64_t bits = 0;
    memcpy(&bits, window->bytes + offset, ptx_type_info(type)->size);
    return real_class(type, bits);
}

static bool may_hold_inputs(const Place *place)
{
    return (place->space == PTX_GLOBAL || place->space == PTX_CONST) && !place->window->heap;
}

// For bytes that carry nothing: looks for a value that came from outside the kernels.
static CauseId find_input(Follower *follower, const Access *access, unsigned lane, Place place,
                          uint64_t size)
{
    const Window *window = place.window;
    if (!may_hold_inputs(&place))
        return 0;
    const Origin *origin = access->instruction->origin;
    CauseShadow *shadow = OBSERVER_STATE(&follower->observer, window);
    PtxType type =
        shadow->real_type ? shadow->real_type : follower->arithmetic[origin->index].moved;
    uint64_t step = is_real(type) ? ptx_type_info(type)->size : size + 1;
    for (uint64_t at = place.offset; at + step <= place.offset + size; at += step) {
        RealClass found = class_at(window, at, type);
        if (found == REAL_FINITE)
            continue;
        Cause cause = {found, .launch = follower->watch->launch,
                       .maker = footprint_of(access->warp, origin, lane), .region = window->region,
                       .offset = at};
        CauseId id = provenance_add(follower->provenance, &cause,
                                    &follower->arithmetic[origin->index].shared_causes[found]);
        shadow_range_write((ShadowRange){shadow, at, step}, id);
        return id;
    }
    return 0;
}

static ShadowRange shadow_at(const Follower *follower, Place place, uint64_t size)
{
    return (ShadowRange){OBSERVER_STATE(&follower->observer, place.window), place.offset, size};
}

static CauseId read_shadow(Follower *follower, const Access *access, unsigned lane, Place place,
                           uint64_t size)
{
    CauseId id = shadow_range_read(shadow_at(follower, place, size));
    return id ? id : find_input(follower, access, lane, place, size);
}

// ld and st, each of whose elements has a register of its own.
static void transfer_elements(Follower *follower, WarpCauses *state, const AccessEvent *event,
                              uint64_t elements)
{
    const Access *access = event->access;
    unsigned size = access->size / (unsigned)__builtin_popcountll(elements);
    for (unsigned i = 0; elements; elements &= elements - 1, i++) {
        const LaneCauses *stored =
            causes_of(state, access->instruction, (unsigned)__builtin_ctzll(elements));
        bool may_carry = access->reads ? may_hold_inputs(&event->place) : stored && stored->lanes;
        if (!may_carry && !shadow_is_used(OBSERVER_STATE(&follower->observer, event->place.window)))
            continue;
        FOR_EACH_LANE (lane, event->lanes) {
            Place place = event_place(event, lane);
            place.offset += (uint64_t)i * size;
            if (access->reads) {
                set_cause(&state->loaded[i], lane,
                          read_shadow(follower, access, lane, place, size));
                continue;
            }
            shadow_range_write(shadow_at(follower, place, size), cause_in(stored, lane));
        }
    }
}

static bool is_wgmma(const Access *access)
{
    return access->work && access->work->kind == ASYNC_WGMMA;
}

void follower_note_range(Observer *self, const Access *access, unsigned lane, const Place *place)
{
    Follower *follower = (Follower *)self;
    WarpCauses *state = OBSERVER_STATE(self, access->warp);
    if (!OBSERVER_STATE(self, place->window) || access->size == 0)
        return;
    CauseId id = access->reads ? read_shadow(follower, access, lane, *place, access->size) : 0;
    if (id && is_wgmma(access))
        *state->wgmma_input = id;
    offer_cause(follower, &state->incoming, lane, id);
    if (access->writes && (!access->reads || access->work))
        *LIST_ADD(&state->arena, &state->writes) =
            (PendingWrite){shadow_at(follower, *place, access->size), lane};
}

void follower_note_access(Observer *self, const AccessEvent *event)
{
    enum { ADDRESS = 1 << 1 };
    Follower *follower = (Follower *)self;
    const Access *access = event->access;
    PtxOpcode op = access->instruction->origin->statement
                       ? access->instruction->origin->statement->op
                       : PTX_OP_UNKNOWN;
    if (!OBSERVER_STATE(self, event->place.window))
        return;
    if (op == PTX_OP_LD || op == PTX_OP_LDU || op == PTX_OP_ST) {
        const Dataflow *flow = dataflow_of(follower, access->instruction);
        transfer_elements(follower, OBSERVER_STATE(self, access->warp), event,
                          access->reads ? flow->results : flow->sources & ~(uint64_t)ADDRESS);
        return;
    }
    FOR_EACH_LANE (lane, event->lanes) {
        Place place = event_place(event, lane);
        follower_note_range(self, access, lane, &place);
    }
}

// Judges what an atomic has left in memory. Lanes that bring a cause go first, since several may
// have added to one place.
void follower_note_atomic(Observer *self, const AccessEvent *event, Lanes wrote)
{
    Follower *follower = (Follower *)self;
    const Access *access = event->access;
    WarpCauses *state = OBSERVER_STATE(self, access->warp);
    if (!access->reads || !access->writes || !OBSERVER_STATE(self, event->place.window))
        return;
    PtxType type = origin_data_type(access->instruction->origin);
    const Lanes turns[] = {wrote & state->incoming.lanes, wrote & ~state->incoming.lanes};
    for (size_t turn = 0; turn < COUNT_OF(turns); turn++) {
        FOR_EACH_LANE (lane, turns[turn]) {
            Place place = event_place(event, lane);
            ShadowRange shadow = shadow_at(follower, place, access->size);
            CauseId id = cause_in(&state->incoming, lane);
            id = id ? id : shadow_range_read(shadow);
            if (is_real(type) && access->size == ptx_type_info(type)->size)
                id = follower_judge(follower, state, access->instruction, lane,
                                    class_at(place.window, place.offset, type), id);
            shadow_range_write(shadow, id);
        }
    }
}
