#include "cpu/tools/races/marking.h"

#include "cpu/tools/races/slice.h"
#include "cpu/tools/races/uses.h"

typedef struct Marking {
    const PtxInstruction *load;
    const PtxInstruction *mark;         // the store to the load's address
    const PtxInstruction **definitions; // by register; NULL for one that is assigned twice
    bool *is_assigned;
    bool is_in_kernel;        // whose parameters are the same for all threads
    const PtxInstruction *at; // being looked at
} Marking;

static void note_definition(void *context, const PtxRegister *reg, unsigned role)
{
    Marking *marking = context;
    if (!(role & PTX_ROLE_WRITE))
        return;
    marking->definitions[reg->index] = marking->is_assigned[reg->index] ? NULL : marking->at;
    marking->is_assigned[reg->index] = true;
}

// Whether it is made of constants and parameters, in at most `depth` steps.
static bool is_uniform(const Marking *marking, const PtxOperand *operand, unsigned depth)
{
    if (operand->kind == PTX_OPERAND_ADDRESS)
        return operand->count == 1 && is_uniform(marking, operand->items, depth);
    if (operand->kind != PTX_OPERAND_REGISTER)
        return operand->kind == PTX_OPERAND_CONSTANT || operand->kind == PTX_OPERAND_VARIABLE;
    const PtxInstruction *definition = marking->definitions[operand->reg->index];
    if (!definition || definition->guard || depth == 0)
        return false;
    if (definition->op == PTX_OP_LD)
        return ptx_instruction_space(definition, 0) == PTX_PARAM && marking->is_in_kernel;
    bool is_made_so = ptx_kind(definition) == PTX_KIND_COMPUTE;
    for (uint32_t i = 1; is_made_so && i < definition->operand_count; i++)
        is_made_so = is_uniform(marking, &definition->operands[i], depth - 1);
    return is_made_so;
}

// Whether it makes no difference how many threads run the instruction.
static bool is_idempotent(Marking *marking, const PtxInstruction *instruction)
{
    enum { DEEPEST = 5 };
    const PtxOperand *operands = instruction->operands;
    if (instruction->op != PTX_OP_ST)
        return instruction->operand_count > 0 &&
               (ptx_kind(instruction) == PTX_KIND_COMPUTE || instruction->op == PTX_OP_LD) &&
               operands[0].kind == PTX_OPERAND_REGISTER &&
               marking->definitions[operands[0].reg->index];
    bool is_mark = uses_is_same_address(&operands[0], &marking->load->operands[1]);
    marking->mark = is_mark ? instruction : marking->mark;
    return is_uniform(marking, &operands[1], DEEPEST) &&
           (is_mark || is_uniform(marking, &operands[0], DEEPEST));
}

// NULL unless it is a bra.
static const PtxInstruction *target_of(const PtxBody *body, const PtxInstruction *branch)
{
    bool is_jump = branch->op == PTX_OP_BRA && branch->operands[0].kind == PTX_OPERAND_LABEL;
    return is_jump ? &body->instructions.items[branch->operands[0].label->instruction] : NULL;
}

static bool skips_only_idempotent(Marking *marking, const PtxBody *body,
                                  const PtxInstruction *branch)
{
    const PtxInstruction *target = target_of(body, branch), *at = branch + 1;
    // Unoptimised code jumps to the instruction that follows.
    while (target && at < target && (target_of(body, at) == at + 1 || is_idempotent(marking, at)))
        at++;
    return at == target;
}

// Unrolled copies of a store may each put their constant in a register of its own.
static const PtxOperand *value_of(const Marking *marking, const PtxInstruction *store)
{
    const PtxOperand *value = &store->operands[1];
    const PtxInstruction *definition =
        value->kind == PTX_OPERAND_REGISTER ? marking->definitions[value->reg->index] : NULL;
    return definition && definition->op == PTX_OP_MOV ? &definition->operands[1] : value;
}

static bool is_same_value(const PtxOperand *a, const PtxOperand *b)
{
    return a->kind == b->kind &&
           ((a->kind == PTX_OPERAND_REGISTER && a->reg == b->reg) ||
            (a->kind == PTX_OPERAND_CONSTANT && a->constant.bits == b->constant.bits));
}

bool marking_is_harmless(const PtxBody *body, const PtxInstruction *load,
                         const PtxInstruction *store)
{
    Arena arena = {0};
    size_t count = body->registers.count;
    Marking marking = {load, .definitions = ARENA_ARRAY(&arena, const PtxInstruction *, count),
                       .is_assigned = ARENA_ARRAY(&arena, bool, count),
                       .is_in_kernel = body->function->is_entry};
    const PtxInstruction *all = body->instructions.items;
    for (marking.at = all; marking.at < all + body->instructions.count; marking.at++)
        ptx_visit_registers(marking.at, note_definition, &marking);
    const bool *dependents = slice_dependents(body, load, &arena);
    bool ok = true;
    for (size_t i = 0; ok && i < body->instructions.count; i++) {
        if (dependents[i])
            ok = ptx_ends_block(&all[i]) ? skips_only_idempotent(&marking, body, &all[i])
                                         : is_idempotent(&marking, &all[i]);
    }
    ok = ok && marking.mark &&
         is_same_value(value_of(&marking, marking.mark), value_of(&marking, store));
    arena_free(&arena);
    return ok;
}
