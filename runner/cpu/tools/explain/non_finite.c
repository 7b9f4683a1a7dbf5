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

#include "cpu/machine/observer.h"
#include "cpu/tools/explain/causes.h"

typedef struct LaneCauses {
    Lanes lanes; // the ids of the others are arbitrary
    CauseId ids[WARP_SIZE];
} LaneCauses;

// How a statement treats reals.
typedef struct Arithmetic {
    PtxType result; // PTX_NO_TYPE where it computes no real
    PtxType source;
    bool mixes_lanes;
    bool drops_causes; // a comparison
    _Atomic CauseId shared_causes[REAL_NAN + 1];
} Arithmetic;

// Shadow that the instruction under way will overwrite.
typedef struct PendingWrite {
    CauseId *first;
    uint64_t count;
    unsigned lane;
} PendingWrite;

typedef struct WarpCauses {
    Arena arena;
    Warp *warp;
    LaneCauses **registers; // by slot, in words; NULL until one carries something
    CauseId *wgmma_input;   // of the warpgroup: the latest that one of its wgmmas has read
    CauseId own_wgmma_input;

    // Of the statement under way.
    bool is_open;
    LaneCauses incoming;
    LaneCauses loaded[LONGEST_VECTOR];
    LIST(PendingWrite) writes;
    unsigned operand_count;
    uint64_t operands[MOST_SHOWN_OPERANDS][WARP_SIZE];
} WarpCauses;

typedef struct Follower {
    Observer observer;
    StoreWatch *watch;
    Provenance *provenance;
    const Code *code;
    Arithmetic *arithmetic; // by origin
} Follower;

static bool is_real(PtxType type)
{
    return ptx_type_info(type)->kind == PTX_CLASS_FLOAT;
}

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

static Arithmetic *arithmetic_of(const Follower *follower, const Instruction *instruction)
{
    return &follower->arithmetic[instruction->origin->index];
}

static const Dataflow *dataflow_of(const Follower *follower, const Instruction *instruction)
{
    return &follower->code->dataflows[instruction - follower->code->instructions];
}

static void set_cause(LaneCauses *causes, unsigned lane, CauseId id)
{
    causes->lanes = id ? causes->lanes | 1U << lane : causes->lanes & ~(1U << lane);
    causes->ids[lane] = id;
}

static CauseId cause_in(const LaneCauses *causes, unsigned lane)
{
    return causes && causes->lanes >> lane & 1 ? causes->ids[lane] : 0;
}

// The lane's own, else one of the four lanes that hold the same row of a matrix, else any.
static CauseId nearest_cause(const LaneCauses *causes, unsigned lane)
{
    Lanes own = causes->lanes & 1U << lane, row = causes->lanes & 0xFU << (lane & ~3U);
    return causes->lanes ? causes->ids[lowest_lane(own ? own : row ? row : causes->lanes)] : 0;
}

// A NaN displaces an infinity; otherwise the first stays.
static void offer_cause(const Follower *follower, LaneCauses *causes, unsigned lane, CauseId id)
{
    CauseId kept = cause_in(causes, lane);
    if (id && (!kept || provenance_cause(follower->provenance, id)->made >
                            provenance_cause(follower->provenance, kept)->made))
        set_cause(causes, lane, id);
}

static Slot slot_of(const WarpCauses *state, const Instruction *instruction, unsigned operand)
{
    return (Slot)((char *)operand_at(state->warp, instruction, operand) - (char *)state->warp);
}

static LaneCauses *causes_of(const WarpCauses *state, const Instruction *instruction,
                             unsigned operand)
{
    return state->registers[slot_of(state, instruction, operand) / 4];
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

// An operand may be narrower than the statement's type, and lie at the end of the registers.
static uint64_t value_in(const WarpCauses *state, Slot slot, PtxType type, unsigned lane)
{
    Width width = ptx_type_info(type)->bits > 32 ? WIDTH_PAIR : WIDTH_WORD;
    bool fits = slot % sizeof(uint64_t) == 0 &&
                slot + width_bytes(width) <= state->warp->block->grid->code->warp_size;
    return fits ? lane_value(slot_at(state->warp, slot), width, lane) : 0;
}

// The cause of a value of that class, which the lane has computed from one with the cause `source`.
static CauseId judge(Follower *follower, WarpCauses *state, const Instruction *instruction,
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
        cause.operands[i] = state->operands[i][lane];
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
    if (!arithmetic->result || !ends_statement(instruction) || count > MOST_SHOWN_OPERANDS ||
        flow->dependence != DEPENDS_ON_ALL || flow->sources != (UINT64_C(2) << count) - 2 ||
        flow->operand_count != instruction->origin->statement->operand_count)
        return;
    state->operand_count = count;
    for (unsigned i = 0; i < count; i++) {
        Slot slot = slot_of(state, instruction, i + 1);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            state->operands[i][lane] = value_in(state, slot, arithmetic->source, lane);
    }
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

static void write_shadow(CauseId *first, uint64_t count, CauseId id)
{
    // Pages that are only read cost nothing.
    for (CauseId *at = first; at < first + count; at++) {
        if (__atomic_load_n(at, __ATOMIC_RELAXED) != id)
            __atomic_store_n(at, id, __ATOMIC_RELAXED);
    }
}

static void assign_result(Follower *follower, WarpCauses *state, const Instruction *instruction,
                          Slot slot, Lanes lanes)
{
    const Arithmetic *arithmetic = arithmetic_of(follower, instruction);
    bool judges = arithmetic->result && !state->is_open;
    LaneCauses result;
    result.lanes = 0;
    FOR_EACH_LANE (lane, judges || state->incoming.lanes ? lanes : 0) {
        CauseId id = incoming_for(state, arithmetic, lane);
        if (judges) {
            uint64_t bits = value_in(state, slot, arithmetic->result, lane);
            id =
                judge(follower, state, instruction, lane, real_class(arithmetic->result, bits), id);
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
        write_shadow(write->first, write->count,
                     incoming_for(state, arithmetic_of(follower, instruction), write->lane));
    }
    state->writes.count = 0;
}

// The type of the reals in a buffer, or else of those that the statement moves.
static PtxType real_type_at(const Window *window, const Origin *origin)
{
    const Type *element = window->region->type.element;
    PtxType type = type_is_uniform(element)
                       ? ptx_type_find(scalar_info(element->leaves[0].scalar)->name)
                       : PTX_NO_TYPE;
    return is_real(type) ? type : origin_data_type(origin);
}

static RealClass class_at(const Window *window, uint64_t offset, PtxType type)
{
    uint64_t bits = 0;
    memcpy(&bits, window->bytes + offset, ptx_type_info(type)->size);
    return real_class(type, bits);
}

// For bytes that carry nothing: looks for a value that came from outside the kernels.
static CauseId find_input(Follower *follower, const Access *access, unsigned lane, Place place,
                          uint64_t size)
{
    const Window *window = place.window;
    if ((place.space != PTX_GLOBAL && place.space != PTX_CONST) || window->heap)
        return 0;
    const Origin *origin = access->instruction->origin;
    PtxType type = real_type_at(window, origin);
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
        CauseId *shadow = OBSERVER_STATE(&follower->observer, window);
        write_shadow(shadow + at / SHADOW_GRAIN, MAX_OF(step / SHADOW_GRAIN, 1), id);
        return id;
    }
    return 0;
}

static PendingWrite shadow_at(const Follower *follower, Place place, uint64_t size)
{
    CauseId *shadow = OBSERVER_STATE(&follower->observer, place.window);
    uint64_t first = place.offset / SHADOW_GRAIN, last = (place.offset + size - 1) / SHADOW_GRAIN;
    return (PendingWrite){shadow + first, .count = last + 1 - first};
}

static CauseId read_shadow(Follower *follower, const Access *access, unsigned lane, Place place,
                           uint64_t size)
{
    PendingWrite shadow = shadow_at(follower, place, size);
    for (uint64_t i = 0; i < shadow.count; i++) {
        CauseId id = __atomic_load_n(&shadow.first[i], __ATOMIC_RELAXED);
        if (id)
            return id;
    }
    return find_input(follower, access, lane, place, size);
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
        FOR_EACH_LANE (lane, event->lanes) {
            Place place = event_place(event, lane);
            place.offset += (uint64_t)i * size;
            if (access->reads) {
                set_cause(&state->loaded[i], lane,
                          read_shadow(follower, access, lane, place, size));
                continue;
            }
            PendingWrite shadow = shadow_at(follower, place, size);
            write_shadow(shadow.first, shadow.count, cause_in(stored, lane));
        }
    }
}

static bool is_wgmma(const Access *access)
{
    return access->work && access->work->kind == ASYNC_WGMMA;
}

static void note_range(Observer *self, const Access *access, unsigned lane, const Place *place)
{
    Follower *follower = (Follower *)self;
    WarpCauses *state = OBSERVER_STATE(self, access->warp);
    if (!OBSERVER_STATE(self, place->window) || access->size == 0)
        return;
    CauseId id = access->reads ? read_shadow(follower, access, lane, *place, access->size) : 0;
    if (id && is_wgmma(access))
        *state->wgmma_input = id;
    offer_cause(follower, &state->incoming, lane, id);
    if (access->writes && (!access->reads || access->work)) {
        PendingWrite *write = LIST_ADD(&state->arena, &state->writes);
        *write = shadow_at(follower, *place, access->size);
        write->lane = lane;
    }
}

static void note_access(Observer *self, const AccessEvent *event)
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
        note_range(self, access, lane, &place);
    }
}

// Judges what an atomic has left in memory. Lanes that bring a cause go first, since several may
// have added to one place.
static void note_atomic(Observer *self, const AccessEvent *event, Lanes wrote)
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
            PendingWrite shadow = shadow_at(follower, place, access->size);
            CauseId id = cause_in(&state->incoming, lane);
            id = id ? id : __atomic_load_n(shadow.first, __ATOMIC_RELAXED);
            if (is_real(type) && access->size == ptx_type_info(type)->size)
                id = judge(follower, state, access->instruction, lane,
                           class_at(place.window, place.offset, type), id);
            write_shadow(shadow.first, shadow.count, id);
        }
    }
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
            ok &= (OBSERVER_STATE(self, window) = shadow_create(window)) != NULL;
        }
        for (unsigned i = 0; i < grid->warps; i++) {
            Warp *warp = block->warps[i];
            WarpCauses *state = OBSERVER_STATE(self, warp) = memory_alloc(1, sizeof *state);
            WarpCauses *leader = OBSERVER_STATE(self, block->warps[i - i % WARPGROUP_SIZE]);
            state->warp = warp;
            state->registers = ARENA_ARRAY(&state->arena, LaneCauses *, grid->code->warp_size / 4);
            state->wgmma_input = &leader->own_wgmma_input;
            ok &= (OBSERVER_STATE(self, &warp->stack) = shadow_create(&warp->stack)) != NULL;
        }
    }
    return ok;
}

static void block_exit(Observer *self, Block *block)
{
    for (unsigned i = 0; i < block->grid->warps; i++)
        ((WarpCauses *)OBSERVER_STATE(self, block->warps[i]))->own_wgmma_input = 0;
}

static void cluster_free(Observer *self, Cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        Block *block = cluster->blocks[rank];
        for (size_t i = 1; i < block->shared.count; i++)
            shadow_free(OBSERVER_STATE(self, &block->shared.items[i]), block->shared.items[i].size);
        for (unsigned i = 0; i < cluster->grid->warps; i++) {
            Warp *warp = block->warps[i];
            WarpCauses *state = OBSERVER_STATE(self, warp);
            shadow_free(OBSERVER_STATE(self, &warp->stack), warp->stack.size);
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
        const CauseId *shadow = OBSERVER_STATE(self, window);
        provenance_describe(follower->provenance,
                            shadow[(watch->address - window->base) / SHADOW_GRAIN], watch);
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
        .block_exit = block_exit,
        .access = note_access,
        .access_done = note_atomic,
        .access_range = note_range,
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
