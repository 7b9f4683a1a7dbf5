// Works out the largest number that each address can be, with the shared array itself at 0. Triton
// builds its addresses from %tid with masks and shifts, so that is close to what it allots.
#include "ptx/analysis/extent.h"

#include "base/text.h"
#include "ptx/analysis/typing.h"

// A bound that reaches UNBOUNDED stands for any number, negative ones too.
enum { UNBOUNDED = 1 << 30, DEEPEST_VALUE = 256, BLOCK_ACCESS_BYTES = 16, LARGEST_SHIFT = 30 };

typedef struct Bounder {
    uint32_t threads;
    uint32_t *bounds; // by the index of a value
    bool *is_known;
} Bounder;

static uint64_t bound_of(Bounder *bounder, const PtxValue *value, unsigned depth);

static uint64_t bound_of_constant(int64_t constant)
{
    return MIN_OF((uint64_t)constant, UNBOUNDED);
}

// The number with every bit set that a number up to `bound` may have.
static uint64_t all_bits_up_to(uint64_t bound)
{
    return bound ? UINT64_MAX >> __builtin_clzll(bound) : 0;
}

static uint64_t bound_of_result(Bounder *bounder, const PtxValue *value, unsigned depth)
{
    const PtxInstruction *instruction = value->instruction;
    uint64_t in[3] = {UNBOUNDED, UNBOUNDED, UNBOUNDED};
    for (size_t i = 0; i < MIN_OF(value->inputs.count, COUNT_OF(in)); i++)
        in[i] = bound_of(bounder, value->inputs.items[i], depth + 1);
    uint64_t larger = MAX_OF(in[0], in[1]);
    int64_t shift = 0;
    if (ptx_real_bit(ptx_instruction_type(instruction, 0)))
        return UNBOUNDED;
    switch (instruction->op) {
    case PTX_OP_MOV:
    case PTX_OP_SHFL:
        return in[0];
    case PTX_OP_CVT: // a narrower type may be signed
        return in[0] <= INT8_MAX || ptx_type_info(ptx_instruction_type(instruction, 1))->bits > 16
                   ? in[0]
                   : UNBOUNDED;
    case PTX_OP_SELP:
        return larger;
    case PTX_OP_AND:
        return MIN_OF(in[0], in[1]);
    case PTX_OP_OR:
    case PTX_OP_XOR:
        return MIN_OF(in[0] + in[1], all_bits_up_to(larger));
    case PTX_OP_ADD:
        return in[0] + in[1];
    case PTX_OP_MUL:
        return in[0] * in[1];
    case PTX_OP_MAD:
        return in[0] * in[1] + in[2];
    case PTX_OP_SHL:
        return in[1] <= LARGEST_SHIFT ? in[0] << in[1] : UNBOUNDED;
    case PTX_OP_SHR:
        return in[0] < UNBOUNDED && ptx_constant_input(value, 1, &shift) && in[1] <= LARGEST_SHIFT
                   ? in[0] >> shift
                   : in[0];
    case PTX_OP_BFE:
        return ptx_has_modifier(instruction, "u32") && in[2] <= LARGEST_SHIFT ? (1U << in[2]) - 1
                                                                              : UNBOUNDED;
    default:
        return UNBOUNDED;
    }
}

static uint64_t work_out(Bounder *bounder, const PtxValue *value, unsigned depth)
{
    uint64_t bound = 0;
    switch (value->kind) {
    case PTX_VALUE_CONSTANT:
        return bound_of_constant(value->pointer.offset.constant);
    case PTX_VALUE_SPECIAL:
        return string_equals(value->operand->name, "%tid")      ? bounder->threads - 1
               : string_equals(value->operand->name, "%laneid") ? WARP_SIZE - 1
                                                                : UNBOUNDED;
    case PTX_VALUE_VARIABLE:
        return value->variable->space == PTX_SHARED ? 0 : UNBOUNDED;
    case PTX_VALUE_OFFSET:
        return value->inputs.count == 1 ? bound_of(bounder, value->inputs.items[0], depth + 1) +
                                              bound_of_constant(value->offset)
                                        : UNBOUNDED;
    case PTX_VALUE_MERGE:
        for (size_t i = 0; i < value->inputs.count; i++) {
            uint64_t input = bound_of(bounder, value->inputs.items[i], depth + 1);
            bound = MAX_OF(bound, input);
        }
        return bound;
    case PTX_VALUE_RESULT:
        return bound_of_result(bounder, value, depth);
    default:
        return UNBOUNDED;
    }
}

// A value that depends on itself finds UNBOUNDED there.
static uint64_t bound_of(Bounder *bounder, const PtxValue *value, unsigned depth)
{
    if (depth > DEEPEST_VALUE)
        return UNBOUNDED;
    if (!bounder->is_known[value->index]) {
        bounder->is_known[value->index] = true;
        bounder->bounds[value->index] = UNBOUNDED;
        uint64_t bound = work_out(bounder, value, depth);
        bounder->bounds[value->index] = (uint32_t)MIN_OF(bound, UNBOUNDED);
    }
    return bounder->bounds[value->index];
}

// Where the bytes of a load or a store end at most.
static uint64_t end_of(Bounder *bounder, const PtxValue *access)
{
    PtxExtent extent = ptx_opcode_info(access->instruction->op)->extent;
    if (!access->size && extent != PTX_EXTENT_ROWS && extent != PTX_EXTENT_COPY)
        return UNBOUNDED;
    return bound_of(bounder, access->inputs.items[0], 0) + bound_of_constant(access->offset) +
           (access->size ? access->size : BLOCK_ACCESS_BYTES);
}

bool ptx_dynamic_shared_extent(PtxGraph *graph, uint32_t threads, uint32_t *bytes)
{
    size_t count = graph->values.count;
    Bounder bounder = {threads, ARENA_ARRAY(&graph->arena, uint32_t, count),
                       ARENA_ARRAY(&graph->arena, bool, count)};
    uint64_t extent = 0;
    for (size_t i = 0; i < count; i++) {
        const PtxValue *value = graph->values.items[i];
        bool is_shared = value->kind == PTX_VALUE_VARIABLE && value->variable->space == PTX_SHARED;
        // Tensor cores find their tiles through descriptors.
        if (value->instruction && value->instruction->op == PTX_OP_WGMMA_MMA_ASYNC)
            return false;
        if (is_shared && value->escapes)
            return false;
        uint64_t end =
            value->instruction && ptx_shared_variable(value) ? end_of(&bounder, value) : 0;
        extent = MAX_OF(extent, end);
    }
    *bytes = (uint32_t)align_up(MIN_OF(extent, UNBOUNDED), BLOCK_ACCESS_BYTES);
    return graph->is_complete && threads > 0 && extent < UNBOUNDED;
}
