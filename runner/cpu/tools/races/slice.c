#include "cpu/tools/races/slice.h"

#include "cpu/tools/races/uses.h"

typedef struct ForwardSlice {
    bool *registers;
    bool depends; // of the instruction at hand
    bool has_grown;
} ForwardSlice;

static void test_source(void *context, const PtxRegister *reg, unsigned role)
{
    ForwardSlice *slice = context;
    slice->depends |= role & PTX_ROLE_READ && slice->registers[reg->index];
}

static void mark_result(void *context, const PtxRegister *reg, unsigned role)
{
    ForwardSlice *slice = context;
    slice->has_grown |= role & PTX_ROLE_WRITE && !slice->registers[reg->index];
    slice->registers[reg->index] |= (role & PTX_ROLE_WRITE) != 0;
}

// Adds the registers that are computed from those in the slice.
static const bool *grow_slice(const PtxBody *body, ForwardSlice *slice, Arena *arena)
{
    bool *dependents = ARENA_ARRAY(arena, bool, body->instructions.count);
    do {
        slice->has_grown = false;
        for (size_t i = 0; i < body->instructions.count; i++) {
            slice->depends = false;
            ptx_visit_registers(&body->instructions.items[i], test_source, slice);
            if ((dependents[i] = slice->depends))
                ptx_visit_registers(&body->instructions.items[i], mark_result, slice);
        }
    } while (slice->has_grown);
    return dependents;
}

const bool *slice_dependents(const PtxBody *body, const PtxInstruction *source, Arena *arena)
{
    ForwardSlice slice = {.registers = ARENA_ARRAY(arena, bool, body->registers.count)};
    ptx_visit_registers(source, mark_result, &slice);
    return grow_slice(body, &slice, arena);
}

static bool is_in_slice(const PtxOperand *operand, const ForwardSlice *slice)
{
    bool is_in = operand->kind == PTX_OPERAND_REGISTER && slice->registers[operand->reg->index];
    for (uint32_t i = 0; ptx_operand_has_items(operand) && i < operand->count; i++)
        is_in |= is_in_slice(&operand->items[i], slice);
    return is_in;
}

bool slice_stores_loaded_data(const PtxBody *body, const PtxInstruction *store)
{
    Arena arena = {0};
    ForwardSlice slice = {.registers = ARENA_ARRAY(&arena, bool, body->registers.count)};
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *load = &body->instructions.items[i];
        bool is_call_result = i > 0 && load[-1].op == PTX_OP_CALL;
        if (uses_is_load(load) && (ptx_instruction_space(load, 0) != PTX_PARAM || is_call_result))
            ptx_visit_registers(load, mark_result, &slice);
    }
    grow_slice(body, &slice, &arena);
    bool is_loaded = store->operand_count < 2 || is_in_slice(&store->operands[1], &slice);
    arena_free(&arena);
    return is_loaded;
}
