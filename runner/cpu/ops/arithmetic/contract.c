#include "cpu/ops/arithmetic/contract.h"

#include "cpu/ops/arithmetic/fusion.h"

typedef struct Rewriter {
    PtxBody *body;
    LIST(PtxInstruction) output;
    const PtxInstruction *original;
    FusionNode *node;
} Rewriter;

static PtxOperand new_temporary(Rewriter *rewriter)
{
    PtxBody *body = rewriter->body;
    PtxRegister *added = ARENA_NEW(&body->arena, PtxRegister);
    *added = (PtxRegister){.name = "a factor",
                           .type = rewriter->node->type,
                           .lanes = 1,
                           .index = (uint32_t)body->registers.count};
    *LIST_ADD(&body->arena, &body->registers) = added;
    return (PtxOperand){.kind = PTX_OPERAND_REGISTER, .reg = added};
}

// Appends an instruction with the original's place and guard. It has one modifier, after the
// original's if it `inherits`.
static void append(Rewriter *rewriter, PtxOpcode op, bool inherits, const char *modifier,
                   const PtxOperand *operands, uint32_t count)
{
    Arena *arena = &rewriter->body->arena;
    PtxInstruction *added = LIST_ADD(&rewriter->body->arena, &rewriter->output);
    *added = *rewriter->original;
    const char **modifiers = ARENA_ARRAY(arena, const char *, added->modifier_count + 1);
    uint32_t kept = inherits ? added->modifier_count : 0;
    for (uint32_t i = 0; i < kept; i++)
        modifiers[i] = added->modifiers[i];
    modifiers[kept] = modifier;
    added->op = op;
    added->opcode = ptx_opcode_info(op)->name;
    added->modifiers = modifiers;
    added->modifier_count = kept + 1;
    added->operands = arena_copy(arena, operands, count * sizeof *operands);
    added->operand_count = count;
}

static PtxOperand append_copy(Rewriter *rewriter, PtxOperand source)
{
    const PtxTypeInfo *type = ptx_type_info(rewriter->node->type);
    bool is_float = rewriter->node->type == PTX_F32 || rewriter->node->type == PTX_F64;
    PtxOperand copy = new_temporary(rewriter);
    const char *bits = type->bits == 16 ? "b16" : type->bits == 32 ? "b32" : "b64";
    append(rewriter, PTX_OP_MOV, false, is_float ? type->name : bits, (PtxOperand[]){copy, source},
           2);
    return copy;
}

static PtxOperand append_negation(Rewriter *rewriter, PtxOperand source)
{
    PtxOperand negation = new_temporary(rewriter);
    append(rewriter, PTX_OP_NEG, false, ptx_type_info(rewriter->node->type)->name,
           (PtxOperand[]){negation, source}, 2);
    return negation;
}

static bool is_unused(const FusionNode *product)
{
    return product && product->is_fused && !product->is_needed;
}

static void keep(Rewriter *rewriter)
{
    *LIST_ADD(&rewriter->body->arena, &rewriter->output) = *rewriter->original;
}

static void rewrite_product(Rewriter *rewriter)
{
    FusionNode *node = rewriter->node;
    for (unsigned i = 0; i < 2; i++) {
        PtxOperand factor = rewriter->original->operands[i + 1];
        node->factors[i] = node->is_overwritten[i] ? append_copy(rewriter, factor) : factor;
    }
    if (!is_unused(node))
        keep(rewriter);
}

static void rewrite_quotient(Rewriter *rewriter)
{
    FusionNode *node = rewriter->node;
    const PtxOperand *operands = rewriter->original->operands;
    const char *const factors[] = {DIVIDEND_FACTOR, node->divides_by_constant
                                                        ? CONSTANT_RECIPROCAL_FACTOR
                                                        : RECIPROCAL_FACTOR};
    for (unsigned i = 0; i < 2; i++) {
        node->factors[i] = new_temporary(rewriter);
        append(rewriter, PTX_OP_DIV, true, factors[i],
               (PtxOperand[]){node->factors[i], operands[1], operands[2]}, 3);
    }
    if (!is_unused(node))
        append(rewriter, PTX_OP_DIV, true, PRODUCT_OF_FACTORS,
               (PtxOperand[]){operands[0], node->factors[0], node->factors[1]}, 3);
}

static void rewrite_sum(Rewriter *rewriter)
{
    const PtxInstruction *sum = rewriter->original;
    int which = rewriter->node->fused_term;
    Term term = rewriter->node->terms[which];
    bool subtracts = sum->op == PTX_OP_SUB;
    PtxOperand operands[] = {sum->operands[0], term.product->factors[0], term.product->factors[1],
                             sum->operands[2 - which]};
    if (term.negated != (subtracts && which == 1))
        operands[1] = append_negation(rewriter, operands[1]);
    if (subtracts && which == 0)
        operands[3] = append_negation(rewriter, operands[3]);
    append(rewriter, PTX_OP_FMA, true, "rn", operands, COUNT_OF(operands));
}

static void rewrite(Rewriter *rewriter)
{
    const FusionNode *node = rewriter->node;
    if (node->role == FUSION_PRODUCT && node->is_fused)
        rewrite_product(rewriter);
    else if (node->role == FUSION_QUOTIENT && (node->is_fused || node->divides_by_constant))
        rewrite_quotient(rewriter);
    else if (node->role == FUSION_SUM && node->fused_term >= 0)
        rewrite_sum(rewriter);
    else if (node->role != FUSION_COPY || !is_unused(node->terms[0].product))
        keep(rewriter);
}

void contract_products(PtxBody *body)
{
    Arena arena = {0};
    // The assembler does not optimise code that was compiled for debugging.
    FusionNode *nodes = body->module->is_debug ? NULL : fusion_plan(body, &arena);
    if (!nodes) {
        arena_free(&arena);
        return;
    }
    size_t count = body->instructions.count;
    uint32_t *moved_to = ARENA_ARRAY(&arena, uint32_t, count + 1);
    Rewriter rewriter = {.body = body};
    for (size_t i = 0; i < count; i++) {
        rewriter.original = &body->instructions.items[i];
        rewriter.node = &nodes[i];
        rewrite(&rewriter);
        moved_to[i + 1] = (uint32_t)rewriter.output.count;
    }
    for (size_t i = 0; i < body->labels.count; i++)
        body->labels.items[i]->instruction = moved_to[body->labels.items[i]->instruction];
    body->instructions.items = rewriter.output.items;
    body->instructions.count = rewriter.output.count;
    body->instructions.capacity = rewriter.output.capacity;
    arena_free(&arena);
}
