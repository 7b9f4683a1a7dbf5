// Each lane of each register, and each two bytes of memory, may carry a CauseId.
//
// Instructions that only move bits (loads, stores, shuffles, integer work) hand on what their
// sources carry, without looking at the values. So an id may stick to a value that has become
// finite. Floating-point statements sort that out: they heed only sources that are not finite, and
// judge their results.
// - A finite result carries nothing.
// - A NaN from a NaN, or an infinity from an infinity, carries what its source did.
// - Any other NaN or infinity was made here, and gets a new Cause.
// A NaN or infinity that a load finds in a buffer with no id came from outside the kernels.
//
// Matrix instructions and bulk copies mix many values. Their results carry one of the ids that went
// in, that of their own lane if it has one.
#include "cpu/tools/explain/non_finite.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/tools/explain/follower.h"

// Matrix instructions hold 16-bit elements in pairs, and name the type of one.
static PtxType in_pairs(PtxType type)
{
    return type == PTX_F16 ? PTX_F16X2 : type == PTX_BF16 ? PTX_BF16X2 : type;
}

static void study_statement(const PtxInstruction *statement, Arithmetic *arithmetic)
{
    PtxOpcode op = statement->op;
    PtxType first = ptx_instruction_type(statement, 0), second = ptx_instruction_type(statement, 1);
    bool is_product = op == PTX_OP_MMA || op == PTX_OP_WMMA_MMA || op == PTX_OP_WGMMA_MMA_ASYNC;
    arithmetic->moved = first;
    arithmetic->mixes_lanes = is_product || ptx_opcode_info(op)->kind == PTX_KIND_COLLECTIVE;
    arithmetic->drops_causes = op == PTX_OP_SETP || op == PTX_OP_SET || op == PTX_OP_TESTP;
    if (is_product) {
        // wmma.mma leaves the type of f16 factors out.
        bool names_factors = ptx_instruction_type(statement, 2) != PTX_NO_TYPE;
        arithmetic->result = is_real(first) ? in_pairs(first) : PTX_NO_TYPE;
        arithmetic->source = names_factors ? in_pairs(second) : PTX_F16X2;
    } else if (ptx_opcode_info(op)->kind == PTX_KIND_COMPUTE && is_real(first) &&
               !arithmetic->drops_causes) {
        arithmetic->result = first;
        arithmetic->source = op == PTX_OP_CVT ? second : first;
    }
}

// The lane's own, else one of the four lanes that hold the same row of a matrix, else any.
static CauseId nearest_cause(const LaneCauses *causes, unsigned lane)
{
    Lanes own = causes->lanes & 1U << lane, row = causes->lanes & 0xFU << (lane & ~3U);
    return causes->lanes ? causes->ids[lowest_lane(own ? own : row ? row : causes->lanes)] : 0;
}

static void assign(WarpCauses *state, Slot slot, const LaneCauses *from, Lanes lanes)
{
    LaneCauses **to = &state->registers[slot / 4];
    if (!*to && from->lanes & lanes)
        *to = ARENA_NEW(&state->arena, LaneCauses);
    if (!*to)
        return;
    (*to)->lanes &= ~lanes;
    FOR_EACH_LANE (lane, from->lanes & lanes)
        set_cause(*to, lane, from->ids[lane]);
}

static Width width_of(PtxType type)
{
    return type == PTX_F64 ? WIDTH_PAIR : WIDTH_WORD;
}

// An operand may be narrower than the statement's type, and lie at the end of the registers.
static const void *values_in(const WarpCauses *state, Slot slot, PtxType type)
{
    static const uint64_t ZEROS[WARP_SIZE];
    bool fits = slot % sizeof(uint64_t) == 0 &&
                slot + width_bytes(width_of(type)) <= state->warp->block->grid->code->warp_size;
    return fits ? slot_at(state->warp, slot) : ZEROS;
}

static uint64_t value_in(const WarpCauses *state, Slot slot, PtxType type, unsigned lane)
{
    return lane_value(values_in(state, slot, type), width_of(type), lane);
}

// A quick test for the commonest type; of any other, all lanes.
VECTORIZED static Lanes may_not_be_finite(const LaneU32 *values, PtxType type)
{
    enum { EXPONENT = 0x7F800000 };
    Lanes lanes = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        lanes |= LANE_BITS[lane] & -(Lanes)((values[lane] & EXPONENT) == EXPONENT);
    return type == PTX_F32 ? lanes : ALL_LANES;
}

CauseId follower_judge(Follower *follower, WarpCauses *state, const Instruction *instruction,
                       unsigned lane, RealClass made, CauseId source)
{
    if (made == REAL_FINITE)
        return 0;
    if (source && provenance_cause(follower->provenance, source)->made >= made)
        return source;
    Arithmetic *arithmetic = arithmetic_of(follower, instruction);
    Cause cause = {made,
                   source,
                   follower->watch->launch,
                   footprint_of(state->warp, instruction->origin, lane),
                   .operand_type = arithmetic->source,
                   .operand_count = state->operand_count};
    for (unsigned i = 0; i < state->operand_count; i++)
        cause.operands[i] = lane_value(state->operands[i], width_of(arithmetic->source), lane);
    return provenance_add(follower->provenance, &cause, &arithmetic->shared_causes[made]);
}

static void gather_sources(Follower *follower, WarpCauses *state, const Instruction *instruction,
                           const Dataflow *flow, Lanes lanes)
{
    const Arithmetic *arithmetic = arithmetic_of(follower, instruction);
    for (unsigned k = 0; k < flow->operand_count && !arithmetic->drops_causes; k++) {
        const LaneCauses *causes =
            flow->roles[k] & ROLE_SOURCE ? causes_of(state, instruction, k) : NULL;
        Lanes carriers = causes ? causes->lanes & lanes : 0;
        if (flow->dependence == DEPENDS_ON_ONE && carriers) {
            Lanes chosen = *(const LaneU32 *)operand_at(state->warp, instruction, 3);
            carriers &= k == 1 ? chosen : ~chosen;
        }
        FOR_EACH_LANE (lane, carriers) {
            Slot slot = slot_of(state, instruction, k);
            uint64_t bits = value_in(state, slot, arithmetic->source, lane);
            if (!arithmetic->result || real_class(arithmetic->source, bits) ||
                (arithmetic->mixes_lanes && real_class(arithmetic->result, bits)))
                offer_cause(follower, &state->incoming, lane, causes->ids[lane]);
        }
    }
}

// Only where the instruction's sources are just those that the statement names.
static void keep_operands(WarpCauses *state, const Instruction *instruction, const Dataflow *flow,
                          const Arithmetic *arithmetic)
{
    unsigned count = flow->operand_count - 1;
    if (!arithmetic->result || !is_real(arithmetic->source) || !ends_statement(instruction) ||
        count > MOST_SHOWN_OPERANDS || flow->dependence != DEPENDS_ON_ALL ||
        flow->sources != (UINT64_C(2) << count) - 2 ||
        flow->operand_count != instruction->origin->statement->operand_count)
        return;
    state->operand_count = count;
    for (unsigned i = 0; i < count; i++)
        memcpy(state->operands[i],
               values_in(state, slot_of(state, instruction, i + 1), arithmetic->source),
               width_bytes(width_of(arithmetic->source)));
}

static void before_instruction(Observer *self, Warp *warp, const Instruction *instruction,
                               Lanes lanes, Lanes executing)
{
    (void)lanes;
    Follower *follower = (Follower *)self;
    WarpCauses *state = OBSERVER_STATE(self, warp);
    const Dataflow *flow = dataflow_of(follower, instruction);
    const Arithmetic *arithmetic = arithmetic_of(follower, instruction);
    if (!state->is_open) {
        state->incoming.lanes = 0;
        state->operand_count = 0;
        keep_operands(state, instruction, flow, arithmetic);
    }
    state->is_open = arithmetic->result && !ends_statement(instruction);
    if (flow->dependence != DEPENDS_ON_MEMORY)
        gather_sources(follower, state, instruction, flow, executing);
}

static CauseId incoming_for(const WarpCauses *state, const Arithmetic *arithmetic, unsigned lane)
{
    return arithmetic->mixes_lanes ? nearest_cause(&state->incoming, lane)
                                   : cause_in(&state->incoming, lane);
}

static void assign_result(Follower *follower, WarpCauses *state, const Instruction *instruction,
                          Slot slot, Lanes lanes)
{
    const Arithmetic *arithmetic = arithmetic_of(follower, instruction);
    bool judges = arithmetic->result && !state->is_open;
    LaneCauses result;
    result.lanes = 0;
    Lanes suspects = state->incoming.lanes ? lanes : 0;
    if (judges)
        suspects = lanes & may_not_be_finite(values_in(state, slot, arithmetic->result),
                                             arithmetic->result);
    FOR_EACH_LANE (lane, suspects) {
        CauseId id = incoming_for(state, arithmetic, lane);
        if (judges) {
            uint64_t bits = value_in(state, slot, arithmetic->result, lane);
            id = follower_judge(follower, state, instruction, lane,
                                real_class(arithmetic->result, bits), id);
        }
        set_cause(&result, lane, id);
    }
    assign(state, slot, &result, lanes);
}

static void after_instruction(Observer *self, Warp *warp, const Instruction *instruction,
                              Lanes executing)
{
    Follower *follower = (Follower *)self;
    WarpCauses *state = OBSERVER_STATE(self, warp);
    const Dataflow *flow = dataflow_of(follower, instruction);
    LaneCauses *loaded = state->loaded;
    for (unsigned k = 0; k < flow->operand_count; k++) {
        if (!(flow->roles[k] & ROLE_RESULT))
            continue;
        Slot slot = slot_of(state, instruction, k);
        if (flow->dependence == DEPENDS_ON_MEMORY) {
            assign(state, slot, loaded, executing);
            loaded++->lanes = 0;
        } else {
            assign_result(follower, state, instruction, slot, executing);
        }
    }
    for (size_t i = 0; i < state->writes.count; i++) {
        const PendingWrite *write = &state->writes.items[i];
        shadow_range_write(write->range,
                           incoming_for(state, arithmetic_of(follower, instruction), write->lane));
    }
    state->writes.count = 0;
}

static void note_shuffle(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes,
                         const int32_t *sources, Lanes strays)
{
    WarpCauses *state = OBSERVER_STATE(self, warp);
    const LaneCauses *from = causes_of(state, instruction, SYNC_VALUE);
    LaneCauses result = {0};
    FOR_EACH_LANE (lane, lanes & ~strays)
        set_cause(&result, lane, cause_in(from, (unsigned)sources[lane]));
    assign(state, slot_of(state, instruction, SYNC_RESULT), &result, lanes);
}

// A wgmma may take a factor from registers.
static void before_control(Observer *self, Warp *warp, const Segment *segment, Lanes lanes)
{
    WarpCauses *state = OBSERVER_STATE(self, warp);
    state->is_open = false;
    if (segment->exit != EXIT_WARPGROUP)
        return;
    state->incoming.lanes = 0;
    gather_sources((Follower *)self, state, &segment->control, &segment->dataflow, lanes);
    if (state->incoming.lanes)
        *state->wgmma_input = nearest_cause(&state->incoming, 0);
}

static void note_wait(Observer *self, AsyncWork *work, Warp *warp, Lanes lanes, bool is_read_only)
{
    if (work->kind != ASYNC_WGMMA || is_read_only)
        return;
    WarpCauses *state = OBSERVER_STATE(self, warp);
    const Segment *segment =
        (const Segment *)((const char *)work->instruction - offsetof(Segment, control));
    state->operand_count = 0;
    for (unsigned k = 0; k < segment->dataflow.operand_count; k++) {
        if (!(segment->dataflow.roles[k] & ROLE_RESULT))
            continue;
        const LaneCauses *own = causes_of(state, work->instruction, k);
        FOR_EACH_LANE (lane, lanes)
            set_cause(&state->incoming, lane,
                      cause_in(own, lane) ? cause_in(own, lane) : *state->wgmma_input);
        assign_result((Follower *)self, state, work->instruction,
                      slot_of(state, work->instruction, k), lanes);
    }
}

static void follow_warp(Observer *self, Warp *warp, const Segment *segment, Lanes lanes)
{
    (void)segment, (void)lanes;
    observer_follow(self, warp, true);
}

static bool cluster_create(Observer *self, Cluster *cluster)
{
    const Grid *grid = cluster->grid;
    bool ok = true;
    for (unsigned rank = 0; rank < grid->cluster_size; rank++) {
        Block *block = cluster->blocks[rank];
        for (size_t i = 1; i < block->shared.count; i++) {
            Window *window = &block->shared.items[i];
            ok &= (OBSERVER_STATE(self, window) = cause_shadow_create(window)) != NULL;
        }
        for (unsigned i = 0; i < grid->warps; i++) {
            Warp *warp = block->warps[i];
            WarpCauses *state = OBSERVER_STATE(self, warp) = memory_alloc(1, sizeof *state);
            WarpCauses *leader = OBSERVER_STATE(self, block->warps[i - i % WARPGROUP_SIZE]);
            state->warp = warp;
            state->registers = ARENA_ARRAY(&state->arena, LaneCauses *, grid->code->warp_size / 4);
            state->wgmma_input = &leader->own_wgmma_input;
            ok &= (OBSERVER_STATE(self, &warp->stack) = cause_shadow_create(&warp->stack)) != NULL;
        }
    }
    return ok;
}

static void cluster_start(Observer *self, Cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        Block *block = cluster->blocks[rank];
        for (size_t i = 1; i < block->shared.count; i++)
            cause_shadow_clear(OBSERVER_STATE(self, &block->shared.items[i]));
        for (unsigned i = 0; i < block->grid->warps; i++)
            ((WarpCauses *)OBSERVER_STATE(self, block->warps[i]))->own_wgmma_input = 0;
    }
}

static void cluster_free(Observer *self, Cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        Block *block = cluster->blocks[rank];
        for (size_t i = 1; i < block->shared.count; i++)
            cause_shadow_free(OBSERVER_STATE(self, &block->shared.items[i]));
        for (unsigned i = 0; i < cluster->grid->warps; i++) {
            Warp *warp = block->warps[i];
            WarpCauses *state = OBSERVER_STATE(self, warp);
            cause_shadow_free(OBSERVER_STATE(self, &warp->stack));
            arena_free(&state->arena);
            free(state);
        }
    }
}

// With `provenance` NULL, takes the shadows off the windows again.
static bool lend_shadows(const Observer *self, Memory *memory, Provenance *provenance)
{
    Windows *spaces[] = {&memory->global, &memory->constant};
    for (size_t k = 0; k < COUNT_OF(spaces); k++) {
        for (Window *at = spaces[k]->items; at && at < spaces[k]->items + spaces[k]->count; at++) {
            bool needs_one = provenance && at->bytes;
            OBSERVER_STATE(self, at) = needs_one ? provenance_shadow(provenance, at) : NULL;
            if (needs_one && !OBSERVER_STATE(self, at))
                return false;
        }
    }
    return true;
}

static bool launch_start(Observer *self, Grid *grid, Error *error)
{
    Follower *follower = (Follower *)self;
    const Code *code = follower->code = grid->code;
    follower->arithmetic = ARENA_ARRAY(&grid->arena, Arithmetic, code->origins.count);
    for (size_t i = 0; i < code->origins.count; i++) {
        if (code->origins.items[i]->statement)
            study_statement(code->origins.items[i]->statement, &follower->arithmetic[i]);
    }
    follower->provenance = provenance_of(follower->watch);
    return (follower->provenance && lend_shadows(self, grid->memory, follower->provenance)) ||
           UNAVAILABLE(error, NOWHERE, "out of memory for following NaNs and infinities");
}

static void launch_end(Observer *self, Grid *grid)
{
    Follower *follower = (Follower *)self;
    StoreWatch *watch = follower->watch;
    if (watch->stores > 0) {
        const Window *window = windows_find(&grid->memory->global, PTX_GLOBAL, watch->address);
        ShadowRange watched = {OBSERVER_STATE(self, window), watch->address - window->base,
                               watch->size};
        provenance_describe(follower->provenance, shadow_range_read(watched), watch);
    }
    lend_shadows(self, grid->memory, NULL);
}

void non_finite_attach(Grid *grid, StoreWatch *watch)
{
    static const ObserverOps OPS = {
        .launch_start = launch_start,
        .launch_end = launch_end,
        .cluster_create = cluster_create,
        .cluster_free = cluster_free,
        .cluster_start = cluster_start,
        .access = follower_note_access,
        .access_done = follower_note_atomic,
        .access_range = follower_note_range,
        .async_wait = note_wait,
        .segment = follow_warp,
        .before_instruction = before_instruction,
        .after_instruction = after_instruction,
        .before_control = before_control,
        .shuffle = note_shuffle,
    };
    Follower *follower = ARENA_NEW(&grid->arena, Follower);
    observer_attach(grid, &follower->observer, &OPS);
    follower->watch = watch;
}
