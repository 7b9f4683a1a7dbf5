// Finds the parameters that a kernel's own code uses as addresses. An extern "C" kernel has no
// signature, and before sm_100 its PTX declares pointers as plain integers.
#include "base/text.h"
#include "module/program.h"
#include "ptx/parse/body.h"

typedef struct Register {
    unsigned writes;
    const PtxVariable *loaded_from;
    bool is_address;
} Register;

static void follow_instruction(const PtxInstruction *instruction, Register *registers)
{
    const PtxOperand *operands = instruction->operands;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        if (operands[i].kind == PTX_OPERAND_ADDRESS && operands[i].count == 1 &&
            operands[i].items[0].kind == PTX_OPERAND_REGISTER &&
            ptx_instruction_space(instruction, 0) == PTX_GLOBAL)
            registers[operands[i].items[0].reg->index].is_address = true;
    }
    if (instruction->operand_count < 2 || operands[0].kind != PTX_OPERAND_REGISTER)
        return;
    Register *result = &registers[operands[0].reg->index];
    const PtxOperand *from = &operands[1];
    result->writes++;
    if (from->kind == PTX_OPERAND_REGISTER &&
        string_starts_with(instruction->mnemonic, "cvta.to.global"))
        registers[from->reg->index].is_address = true;
    if (from->kind == PTX_OPERAND_ADDRESS && from->count == 1 &&
        from->items[0].kind == PTX_OPERAND_VARIABLE)
        result->loaded_from = from->items[0].variable;
}

bool kernel_uses_as_address(const Kernel *kernel, size_t param)
{
    PtxBody body = {0};
    bool found = false;
    if (kernel->function && ptx_body_parse(kernel->file->ptx, kernel->function, &body, NULL)) {
        Register *registers = ARENA_ARRAY(&body.arena, Register, body.registers.count);
        for (size_t i = 0; i < body.instructions.count; i++)
            follow_instruction(&body.instructions.items[i], registers);
        for (size_t i = 0; i < body.registers.count; i++)
            found |= registers[i].is_address && registers[i].writes == 1 &&
                     registers[i].loaded_from == &kernel->function->params.items[param];
    }
    ptx_body_free(&body);
    return found;
}
