// What the two halves of the observer of NaNs and infinities share: non_finite.c, which explains
// the method and handles registers, and non_finite_memory.c.
#ifndef PTXRUN_CPU_TOOLS_EXPLAIN_FOLLOWER_H
#define PTXRUN_CPU_TOOLS_EXPLAIN_FOLLOWER_H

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
    PtxType moved; // by a load or store
    bool mixes_lanes;
    bool drops_causes; // a comparison
    _Atomic CauseId shared_causes[REAL_NAN + 1];
} Arithmetic;

// Shadow that the instruction under way will overwrite.
typedef struct PendingWrite {
    ShadowRange range;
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

static inline bool is_real(PtxType type)
{
    return ptx_type_info(type)->kind == PTX_CLASS_FLOAT;
}

static inline Arithmetic *arithmetic_of(const Follower *follower, const Instruction *instruction)
{
    return &follower->arithmetic[instruction->origin->index];
}

static inline const Dataflow *dataflow_of(const Follower *follower, const Instruction *instruction)
{
    return &follower->code->dataflows[instruction - follower->code->instructions];
}

static inline void set_cause(LaneCauses *causes, unsigned lane, CauseId id)
{
    causes->lanes = id ? causes->lanes | 1U << lane : causes->lanes & ~(1U << lane);
    causes->ids[lane] = id;
}

static inline CauseId cause_in(const LaneCauses *causes, unsigned lane)
{
    return causes && causes->lanes >> lane & 1 ? causes->ids[lane] : 0;
}

// A NaN displaces an infinity; otherwise the first stays.
static inline void offer_cause(const Follower *follower, LaneCauses *causes, unsigned lane,
                               CauseId id)
{
    CauseId kept = cause_in(causes, lane);
    if (id && (!kept || provenance_cause(follower->provenance, id)->made >
                            provenance_cause(follower->provenance, kept)->made))
        set_cause(causes, lane, id);
}

static inline Slot slot_of(const WarpCauses *state, const Instruction *instruction,
                           unsigned operand)
{
    return (Slot)((char *)operand_at(state->warp, instruction, operand) - (char *)state->warp);
}

static inline LaneCauses *causes_of(const WarpCauses *state, const Instruction *instruction,
                                    unsigned operand)
{
    return state->registers[slot_of(state, instruction, operand) / 4];
}

// The cause of a value of that class, which the lane has computed from one with the cause `source`.
CauseId follower_judge(Follower *follower, WarpCauses *state, const Instruction *instruction,
                       unsigned lane, RealClass made, CauseId source);

// The events `access`, `access_done` and `access_range`.
void follower_note_access(Observer *self, const AccessEvent *event);
void follower_note_atomic(Observer *self, const AccessEvent *event, Lanes wrote);
void follower_note_range(Observer *self, const Access *access, unsigned lane, const Place *place);

#endif
