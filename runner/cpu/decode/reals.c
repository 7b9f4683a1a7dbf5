#include "cpu/decode/reals.h"

static void note_reals(const PtxInstruction *instruction, PtxType *types)
{
    // With two types, as in cvt, the first is the result's.
    PtxType result = ptx_instruction_type(instruction, 0);
    PtxType source = ptx_instruction_type(instruction, 1);
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        PtxType type = i > 0 && source != PTX_NO_TYPE ? source : result;
        if (operand->kind == PTX_OPERAND_REGISTER && (type == PTX_F32 || type == PTX_F64))
            types[operand->reg->index] = type;
    }
}

const PtxType *find_real_registers(const PtxBody *body, Arena *arena)
{
    PtxType *types = ARENA_ARRAY(arena, PtxType, body->registers.count);
    for (size_t i = 0; i < body->instructions.count; i++)
        note_reals(&body->instructions.items[i], types);
    return types;
}
