#include "cpu/tools/counts/flops.h"

#include <stdlib.h>

// 2 m n k, from a modifier such as m16n8k16.
static uint32_t matrix_flops(const PtxInstruction *statement)
{
    for (uint32_t i = 0; i < statement->modifier_count; i++) {
        const char *rest = statement->modifiers[i];
        unsigned long product = 2;
        for (const char *axis = "mnk"; *axis && product; axis++) {
            char *end = NULL;
            product *= *rest == *axis ? strtoul(rest + 1, &end, 10) : 0;
            rest = end;
        }
        if (product)
            return (uint32_t)product;
    }
    return 0;
}

static uint32_t real_elements(const PtxInstruction *statement)
{
    const PtxTypeInfo *type = ptx_type_info(ptx_instruction_type(statement, 0));
    return type->kind == PTX_CLASS_FLOAT ? type->elements : 0;
}

uint32_t statement_flops(const PtxInstruction *statement)
{
    enum { WARPGROUP_THREADS = 4 * WARP_SIZE, QUAD_PAIR_THREADS = 8 };
    switch (statement->op) {
    case PTX_OP_FMA:
    case PTX_OP_MAD:
        return 2 * real_elements(statement);
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_DIV:
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
    case PTX_OP_RSQRT:
    case PTX_OP_SIN:
    case PTX_OP_COS:
    case PTX_OP_LG2:
    case PTX_OP_EX2:
    case PTX_OP_TANH:
        return real_elements(statement);
    case PTX_OP_MMA:
        // In this one form, each eight threads compute a product of their own.
        if (ptx_has_modifier(statement, "m8n8k4") && ptx_has_modifier(statement, "f16"))
            return matrix_flops(statement) / QUAD_PAIR_THREADS;
        return matrix_flops(statement) / WARP_SIZE;
    case PTX_OP_WMMA_MMA:
        return matrix_flops(statement) / WARP_SIZE;
    case PTX_OP_WGMMA_MMA_ASYNC:
        return matrix_flops(statement) / WARPGROUP_THREADS;
    default:
        return 0;
    }
}
