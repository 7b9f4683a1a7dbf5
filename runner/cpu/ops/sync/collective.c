// Operations across the lanes of a warp. The scheduler has gathered the lanes that take part.
#include "cpu/decode/statement.h"
#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"
#include "cpu/ops/arithmetic/arithmetic.h"
#include "cpu/ops/opcodes.h"

static unsigned variant_of(const Instruction *instruction)
{
    return instruction->mode >> SYNC_MODE_SHIFT;
}

// The lanes that this one works with.
static inline Lanes team_of(Warp *warp, const Instruction *instruction, unsigned lane)
{
    return (((const LaneU32 *)OPERAND(SYNC_MASK))[lane] & warp->partners) | 1U << lane;
}

// Runs `body` with `team` and `members` for each set of the lanes that has the same team.
#define FOR_EACH_TEAM(team, members)                                                               \
    for (Lanes left_ = lanes, (team) = 0, (members) = 0;                                           \
         left_ && ((team) = team_of(warp, instruction, lowest_lane(left_)),                        \
                  (members) = (team)&left_, true);                                                 \
         left_ &= ~(members))

static void set_results(Warp *warp, const Instruction *instruction, Lanes lanes, uint32_t value,
                        bool flag)
{
    LaneU32 *result = OPERAND(SYNC_RESULT);
    FOR_EACH_LANE (lane, lanes)
        result[lane] = value;
    blend_predicate(OPERAND(SYNC_PREDICATE), -(Lanes)flag, lanes);
}

// shfl

enum { UP, DOWN, BUTTERFLY, INDEXED };

static void check_sources(Warp *warp, const Instruction *instruction, Lanes lanes,
                          const int32_t *sources)
{
    const LaneU32 *masks = OPERAND(SYNC_MASK);
    Lanes strays = 0;
    FOR_EACH_LANE (lane, lanes)
        strays |= (~masks[lane] >> sources[lane] & 1) << lane;
    // Scans and reductions read past the end of a partial warp, and discard what they get. So only
    // a lane that names its source is wrong at once.
    if (variant_of(instruction) == INDEXED && warp->block->grid->settings->check) {
        FOR_EACH_LANE (lane, strays)
            report_misuse(warp, instruction, lane, "wrong mask",
                          "lane %u reads from lane %d, which is not in its mask 0x%08x", lane,
                          sources[lane], masks[lane]);
        strays = 0;
    }
    NOTIFY(warp->block->grid, shuffle, warp, instruction, lanes, sources, strays);
}

VECTORIZED HANDLER(shuffle)
{
    const LaneU32 *value = OPERAND(SYNC_VALUE), *b = OPERAND(SYNC_SOURCE_LANE);
    const LaneU32 *c = OPERAND(SYNC_CLAMP);
    unsigned variant = variant_of(instruction);
    int32_t sources[WARP_SIZE];
    Lanes in_range = 0;
    for (int32_t lane = 0; lane < WARP_SIZE; lane++) {
        int32_t offset = (int32_t)(b[lane] & 31), segment = (int32_t)(c[lane] >> 8 & 31);
        int32_t first = lane & segment, bound = first | ((int32_t)(c[lane] & 31) & ~segment);
        int32_t source = variant == UP          ? lane - offset
                         : variant == DOWN      ? lane + offset
                         : variant == BUTTERFLY ? lane ^ offset
                                                : first | (offset & ~segment);
        bool is_valid = variant == UP ? source >= bound : source <= bound;
        sources[lane] = is_valid ? source : lane;
        in_range |= LANE_BITS[lane] & -(Lanes)is_valid;
    }
    if (is_observed(warp))
        check_sources(warp, instruction, lanes, sources);
    uint32_t results[WARP_SIZE];
    Lanes partners = warp->partners;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        results[lane] = value[sources[lane]] & -(partners >> sources[lane] & 1);
    blend32(OPERAND(SYNC_RESULT), results, lanes);
    blend_predicate(OPERAND(SYNC_PREDICATE), in_range, lanes);
}

// vote, match, redux, elect

enum { ALL, ANY, UNIFORM, BALLOT };

HANDLER(vote)
{
    Lanes votes = PREDICATE(SYNC_VALUE);
    unsigned variant = variant_of(instruction);
    FOR_EACH_TEAM (team, members) {
        Lanes ayes = votes & team;
        bool holds = variant == ANY ? ayes != 0 : ayes == team || (variant == UNIFORM && !ayes);
        set_results(warp, instruction, members, ayes, holds);
    }
}

HANDLER(match)
{
    const void *values = OPERAND(SYNC_VALUE);
    Width width = instruction->mode & SYNC_WIDTH_MASK;
    uint32_t results[WARP_SIZE] = {0};
    Lanes agreed = 0;
    for (Lanes left = lanes; left;) {
        unsigned first = lowest_lane(left);
        Lanes team = team_of(warp, instruction, first), same = 0;
        FOR_EACH_LANE (lane, team)
            same |= (Lanes)(lane_value(values, width, lane) == lane_value(values, width, first))
                    << lane;
        FOR_EACH_LANE (lane, same & left)
            results[lane] = variant_of(instruction) == ANY || same == team ? same : 0;
        agreed |= same == team ? same : 0;
        left &= ~same;
    }
    blend32(OPERAND(SYNC_RESULT), results, lanes);
    blend_predicate(OPERAND(SYNC_PREDICATE), agreed, lanes);
}

enum { SUM, LEAST, MOST, BIT_AND, BIT_OR, BIT_XOR, OPERATION_MASK = 7, IS_SIGNED = 8 };
// For f32: .NaN and .abs.
enum { IS_REAL = 16, KEEPS_NAN = 32, IS_ABSOLUTE = 64 };

static uint32_t fold(unsigned variant, uint32_t a, uint32_t b)
{
    if (variant & IS_REAL) {
        uint32_t kept = variant & IS_ABSOLUTE ? ~F32_SIGN : UINT32_MAX;
        return f32_extremum(a & kept, b & kept,
                            (variant & KEEPS_NAN ? MODE_NAN : 0U) |
                                ((variant & OPERATION_MASK) == MOST ? MODE_HIGH : 0U));
    }
    bool is_less = variant & IS_SIGNED ? (int32_t)a < (int32_t)b : a < b;
    switch (variant & OPERATION_MASK) {
    case SUM:
        return a + b;
    case LEAST:
        return is_less ? a : b;
    case MOST:
        return is_less ? b : a;
    case BIT_AND:
        return a & b;
    case BIT_OR:
        return a | b;
    default:
        return a ^ b;
    }
}

HANDLER(reduce)
{
    const LaneU32 *values = OPERAND(SYNC_VALUE);
    FOR_EACH_TEAM (team, members) {
        uint32_t total = values[lowest_lane(team)];
        FOR_EACH_LANE (lane, variant_of(instruction) & IS_REAL ? team : team & (team - 1))
            total = fold(variant_of(instruction), total, values[lane]);
        set_results(warp, instruction, members, total, false);
    }
}

HANDLER(elect)
{
    FOR_EACH_TEAM (team, members) {
        set_results(warp, instruction, members, lowest_lane(team), false);
        blend_predicate(OPERAND(SYNC_PREDICATE), team & -team, members);
    }
}

HANDLER(active_mask)
{
    FOR_EACH_LANE (lane, lanes)
        ((LaneU32 *)OPERAND(0))[lane] = lanes;
}

// Decoding

// Adds operand 0, which is `d`, `d|p` or, if `is_predicate`, `p`.
static void add_results(Decoder *decoder, bool is_predicate)
{
    if (is_predicate) {
        add_temporary_result(decoder, PTX_B32);
        add_result(decoder, 0, PTX_PRED);
        return;
    }
    add_result_part(decoder, 0, 0, PTX_B32);
    if (operand_parts(decoder, 0) == 2)
        add_result_part(decoder, 0, 1, PTX_PRED);
    else
        add_temporary_result(decoder, PTX_PRED);
}

// Before sm_70 there was no mask: the lanes that happened to be together took part.
static void add_mask(Decoder *decoder, unsigned index, bool has_mask)
{
    if (has_mask) {
        add_source(decoder, index, PTX_B32);
        return;
    }
    Register mask = new_register(decoder, WIDTH_WORD);
    EMIT_WITH(decoder, active_mask, 0, RESULT(mask));
    add_operand(decoder, SOURCE(mask));
}

static void emit_collective(Decoder *decoder, Handler handler, int variant, PtxType value)
{
    if (variant < 0)
        reject_unsupported(decoder);
    end_segment(decoder, EXIT_WARP_SYNC, handler,
                (uint32_t)variant << SYNC_MODE_SHIFT | data_width(value));
    finish_instruction(decoder);
}

void decode_shfl(Decoder *decoder)
{
    bool has_mask = take_modifier(decoder, "sync");
    int variant = take_choice(decoder, "up down bfly idx");
    if (take_type(decoder) != PTX_B32)
        return;
    add_results(decoder, false);
    add_mask(decoder, 4, has_mask);
    for (unsigned i = 1; i <= 3; i++)
        add_source(decoder, i, PTX_B32);
    emit_collective(decoder, shuffle, variant, PTX_B32);
}

void decode_vote(Decoder *decoder)
{
    bool has_mask = take_modifier(decoder, "sync");
    int variant = take_choice(decoder, "all any uni ballot");
    if (take_type(decoder) != (variant == BALLOT ? PTX_B32 : PTX_PRED))
        return;
    add_results(decoder, variant != BALLOT);
    add_mask(decoder, 2, has_mask);
    add_source(decoder, 1, PTX_PRED);
    emit_collective(decoder, vote, variant, PTX_PRED);
}

void decode_match(Decoder *decoder)
{
    int variant = take_choice(decoder, "all any");
    PtxType type = take_type(decoder);
    if (!take_modifier(decoder, "sync") || (type != PTX_B32 && type != PTX_B64))
        return;
    add_results(decoder, false);
    add_mask(decoder, 2, true);
    add_source(decoder, 1, type);
    emit_collective(decoder, match, variant, type);
}

void decode_redux(Decoder *decoder)
{
    int operation = take_choice(decoder, "add min max and or xor");
    PtxType type = take_type(decoder);
    if (!take_modifier(decoder, "sync") || data_bits(type) != 32)
        return;
    if (type == PTX_F32)
        operation |= IS_REAL | (take_modifier(decoder, "NaN") ? KEEPS_NAN : 0) |
                     (take_modifier(decoder, "abs") ? IS_ABSOLUTE : 0);
    add_results(decoder, false);
    add_mask(decoder, 2, true);
    add_source(decoder, 1, type);
    emit_collective(decoder, reduce, operation | (type == PTX_S32 ? IS_SIGNED : 0), type);
}

void decode_elect(Decoder *decoder)
{
    if (!take_modifier(decoder, "sync"))
        return;
    add_results(decoder, false);
    add_mask(decoder, 1, true);
    add_constant(decoder, 0, PTX_B32);
    emit_collective(decoder, elect, 0, PTX_B32);
}

void decode_activemask(Decoder *decoder)
{
    if (take_type(decoder) != PTX_B32)
        return;
    add_result(decoder, 0, PTX_B32);
    emit(decoder, active_mask, 0);
}
