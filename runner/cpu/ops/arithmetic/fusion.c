// Three passes over the body. The survey finds the registers that carry a value from one basic
// block to another. The trace follows each product through the registers of its block, and notes
// the sums that use it and whether anything else does. The choice gives each sum one product.
#include "cpu/ops/arithmetic/fusion.h"

#include "ptx/analysis/cfg.h"

typedef struct RegisterState {
    // From the survey
    uint32_t set_until; // one past the latest instruction that writes it
    uint32_t writes;
    bool crosses_blocks; // some block reads it before setting it

    // During the trace
    uint32_t written_until;
    Term term; // what it holds now
} RegisterState;

typedef struct FusionFinder {
    const PtxBody *body;
    FusionNode *nodes;
    RegisterState *registers;
    uint32_t now;
    uint32_t block_start;
} FusionFinder;

static bool is_plain_register(const PtxOperand *operand)
{
    return operand->kind == PTX_OPERAND_REGISTER && operand->reg->lanes == 1 &&
           !operand->selector && !operand->offset && !operand->minus && !operand->negated;
}

static bool is_fusible_type(PtxType type)
{
    return type == PTX_F32 || type == PTX_F64 || type == PTX_F16 || type == PTX_F16X2 ||
           type == PTX_BF16 || type == PTX_BF16X2 || type == PTX_F32X2;
}

static bool is_approximate(const PtxInstruction *ptx)
{
    return ptx_has_modifier(ptx, "approx") || ptx_has_modifier(ptx, "full");
}

static FusionRole find_role(const PtxInstruction *ptx, const FusionNode *node)
{
    unsigned others = ptx->modifier_count - 1 - node->ftz - node->saturates;
    bool may_define = !ptx->guard && !node->saturates && is_plain_register(&ptx->operands[0]);
    if (ptx->operand_count == 2 && (ptx->op == PTX_OP_MOV || ptx->op == PTX_OP_NEG))
        return others == 0 && may_define && ptx->operands[1].kind != PTX_OPERAND_VECTOR
                   ? FUSION_COPY
                   : FUSION_OTHER;
    if (ptx->operand_count != 3 || !is_fusible_type(node->type))
        return FUSION_OTHER;
    if (others == 0 && (ptx->op == PTX_OP_ADD || ptx->op == PTX_OP_SUB))
        return FUSION_SUM;
    if (others == 0 && may_define && ptx->op == PTX_OP_MUL)
        return FUSION_PRODUCT;
    bool divides = ptx->op == PTX_OP_DIV && node->type == PTX_F32;
    return others == 1 && may_define && divides && is_approximate(ptx) ? FUSION_QUOTIENT
                                                                       : FUSION_OTHER;
}

static void classify(const PtxInstruction *ptx, FusionNode *node)
{
    node->fused_term = -1;
    if (ptx->operand_count < 2 || ptx_kind(ptx) != PTX_KIND_COMPUTE)
        return;
    node->type = ptx_instruction_type(ptx, 0);
    node->ftz = ptx_has_modifier(ptx, "ftz");
    node->saturates = ptx_has_modifier(ptx, "sat");
    node->role = find_role(ptx, node);
}

// Whether the assembler has put a branch after it by the time that it fuses.
static bool splits_block(const PtxInstruction *ptx)
{
    switch (ptx->op) {
    case PTX_OP_DIV:
    case PTX_OP_REM:
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
    case PTX_OP_RSQRT: {
        PtxType type = ptx_instruction_type(ptx, 0);
        return (type == PTX_F64 && !ptx_has_modifier(ptx, "ftz")) ||
               (type != PTX_U32 && !is_approximate(ptx));
    }
    case PTX_OP_CALL:
    case PTX_OP_MEMBAR:
        return true;
    case PTX_OP_FENCE:
        return ptx->guard ||
               !(ptx_has_modifier(ptx, "acquire") || ptx_has_modifier(ptx, "release"));
    default:
        return ptx->guard && ptx_kind(ptx) != PTX_KIND_COMPUTE && ptx_kind(ptx) != PTX_KIND_STATE;
    }
}

// A guarded result may keep its old value, and so counts as read.
static bool is_read(const FusionFinder *tracer, unsigned use)
{
    return use & PTX_ROLE_READ || tracer->body->instructions.items[tracer->now].guard;
}

static void survey_read(void *context, const PtxRegister *reg, unsigned use)
{
    FusionFinder *tracer = context;
    RegisterState *state = &tracer->registers[reg->index];
    state->crosses_blocks |= is_read(tracer, use) && state->set_until <= tracer->block_start;
}

static bool loads_literal(const FusionFinder *tracer, uint32_t index)
{
    return tracer->nodes[index].role == FUSION_COPY &&
           tracer->body->instructions.items[index].operands[1].kind == PTX_OPERAND_CONSTANT;
}

static void survey_write(void *context, const PtxRegister *reg, unsigned use)
{
    FusionFinder *tracer = context;
    if (use & PTX_ROLE_WRITE) {
        tracer->registers[reg->index].set_until = tracer->now + 1;
        tracer->registers[reg->index].writes++;
    }
}

static void survey(FusionFinder *tracer, const PtxCfg *cfg)
{
    const PtxBody *body = tracer->body;
    for (uint32_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *ptx = &body->instructions.items[i];
        tracer->now = i;
        classify(ptx, &tracer->nodes[i]);
        ptx_visit_registers(ptx, survey_read, tracer);
        ptx_visit_registers(ptx, survey_write, tracer);
        tracer->nodes[i].ends_block = splits_block(ptx) || cfg->block_at[i] != cfg->block_at[i + 1];
        if (tracer->nodes[i].ends_block)
            tracer->block_start = i + 1;
    }
    for (size_t i = 0; i < body->registers.count; i++)
        tracer->registers[i].crosses_blocks |= body->registers.items[i]->param != NULL;
}

static void need_value(FusionFinder *tracer, const PtxRegister *reg)
{
    FusionNode *product = tracer->registers[reg->index].term.product;
    if (product)
        product->is_needed = true;
}

// The sources of sums and copies are left to find_term.
static void trace_read(void *context, const PtxRegister *reg, unsigned use)
{
    FusionFinder *tracer = context;
    FusionRole role = tracer->nodes[tracer->now].role;
    if (is_read(tracer, use) &&
        (use & PTX_ROLE_WRITE || (role != FUSION_SUM && role != FUSION_COPY)))
        need_value(tracer, reg);
}

static void trace_write(void *context, const PtxRegister *reg, unsigned use)
{
    FusionFinder *tracer = context;
    if (use & PTX_ROLE_WRITE) {
        tracer->registers[reg->index].term = (Term){0};
        tracer->registers[reg->index].written_until = tracer->now + 1;
    }
}

// The product that `user` could take apart in place of reading its operand.
static Term find_term(FusionFinder *tracer, const PtxOperand *operand, const FusionNode *user,
                      bool is_mov)
{
    Term term =
        is_plain_register(operand) ? tracer->registers[operand->reg->index].term : (Term){0};
    const FusionNode *product = term.product;
    if (product && is_mov && ptx_type_info(user->type)->bits == ptx_type_info(product->type)->bits)
        return term;
    if (product && product->type == user->type &&
        (product->ftz == user->ftz || (product->ftz && user->role == FUSION_COPY)))
        return term;
    if (operand->kind == PTX_OPERAND_REGISTER)
        need_value(tracer, operand->reg);
    return (Term){0};
}

static void note_sum(FusionFinder *tracer, FusionNode *product)
{
    uint32_t index = (uint32_t)(product - tracer->nodes);
    product->sums++;
    for (unsigned i = 0; i < 2; i++) {
        const PtxOperand *factor = &tracer->body->instructions.items[index].operands[i + 1];
        product->is_overwritten[i] |= factor->kind == PTX_OPERAND_REGISTER &&
                                      tracer->registers[factor->reg->index].written_until > index;
    }
}

static void trace_sum(FusionFinder *tracer, const PtxInstruction *ptx, FusionNode *node)
{
    for (unsigned i = 0; i < 2; i++) {
        node->terms[i] = find_term(tracer, &ptx->operands[i + 1], node, false);
        if (node->terms[i].product)
            note_sum(tracer, node->terms[i].product);
    }
    if (node->terms[0].product && node->terms[0].product == node->terms[1].product)
        node->terms[0].product->is_needed = true;
}

static bool is_constant(const FusionFinder *tracer, const PtxOperand *operand)
{
    if (!is_plain_register(operand))
        return operand->kind == PTX_OPERAND_CONSTANT;
    const RegisterState *state = &tracer->registers[operand->reg->index];
    if (state->written_until > tracer->block_start)
        return loads_literal(tracer, state->written_until - 1);
    return state->writes == 1 && loads_literal(tracer, state->set_until - 1);
}

static void trace(FusionFinder *tracer, const PtxInstruction *ptx, FusionNode *node)
{
    Term result = {0};
    if (node->role == FUSION_SUM) {
        trace_sum(tracer, ptx, node);
    } else if (node->role == FUSION_COPY) {
        bool is_mov = ptx->op == PTX_OP_MOV;
        result = node->terms[0] = find_term(tracer, &ptx->operands[1], node, is_mov);
        result.negated ^= !is_mov;
    } else if (node->role != FUSION_OTHER) {
        result.product = node;
        node->divides_by_constant =
            node->role == FUSION_QUOTIENT && is_constant(tracer, &ptx->operands[2]);
    }
    ptx_visit_registers(ptx, trace_read, tracer);
    ptx_visit_registers(ptx, trace_write, tracer);
    if (result.product)
        tracer->registers[ptx->operands[0].reg->index].term = result;
}

// A product that another block may read is needed as it is.
static void leave_block(FusionFinder *tracer)
{
    for (uint32_t i = tracer->block_start; i <= tracer->now; i++) {
        FusionRole role = tracer->nodes[i].role;
        if (role == FUSION_OTHER || role == FUSION_SUM)
            continue;
        const PtxRegister *result = tracer->body->instructions.items[i].operands[0].reg;
        RegisterState *state = &tracer->registers[result->index];
        if (state->crosses_blocks)
            need_value(tracer, result);
        state->term = (Term){0};
    }
    tracer->block_start = tracer->now + 1;
}

// Takes the product with fewer uses, or else the first.
static void choose(FusionNode *sum, unsigned most_uses)
{
    for (int i = 0; i < 2; i++) {
        const FusionNode *product = sum->terms[i].product;
        if (product && !product->is_needed && product->sums <= most_uses) {
            sum->fused_term = i;
            most_uses = product->sums - 1;
        }
    }
    if (sum->fused_term < 0)
        return;
    sum->terms[sum->fused_term].product->is_fused = true;
    if (sum->terms[1 - sum->fused_term].product)
        sum->terms[1 - sum->fused_term].product->is_needed = true;
}

FusionNode *fusion_plan(const PtxBody *body, Arena *arena)
{
    size_t count = body->instructions.count;
    FusionNode *nodes = ARENA_ARRAY(arena, FusionNode, count);
    FusionFinder tracer = {.body = body,
                           .nodes = nodes,
                           .registers = ARENA_ARRAY(arena, RegisterState, body->registers.count)};
    PtxCfg cfg;
    if (!ptx_cfg_build(body, arena, &cfg, NULL))
        return NULL;
    survey(&tracer, &cfg);
    tracer.block_start = 0;
    for (tracer.now = 0; tracer.now < count; tracer.now++) {
        trace(&tracer, &body->instructions.items[tracer.now], &nodes[tracer.now]);
        if (nodes[tracer.now].ends_block)
            leave_block(&tracer);
    }
    // Products with a single use go first.
    for (unsigned pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            if (nodes[i].role == FUSION_SUM && nodes[i].fused_term < 0)
                choose(&nodes[i], pass == 0 ? 1 : UINT32_MAX);
        }
    }
    return nodes;
}
