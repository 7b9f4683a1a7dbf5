#include "cpu/ops/arithmetic/fusion.h"

#include "base/text.h"

typedef struct RegisterState {
    // From a first pass over the body
    uint32_t set_until; // one past the latest instruction that writes it
    uint32_t writes;
    bool crosses_blocks; // some block reads it before setting it

    // In the second
    uint32_t written_until;
    Term term; // what it holds now
} RegisterState;

typedef struct Planner {
    const PtxBody *body;
    Step *steps;
    RegisterState *registers;
    uint32_t now;
    uint32_t block_start;
} Planner;

static bool is_among(const char *word, const char *const *words)
{
    for (; *words; words++) {
        if (string_equals(word, *words))
            return true;
    }
    return false;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})

static bool is_plain_register(const PtxOperand *operand)
{
    return operand->kind == PTX_OPERAND_REGISTER && operand->reg->lanes == 1 &&
           !operand->selector && !operand->offset && !operand->minus && !operand->negated;
}

static bool is_fusible_type(PtxType type)
{
    return type == PTX_F32 || type == PTX_F64 || type == PTX_F16 || type == PTX_F16X2 ||
           type == PTX_BF16 || type == PTX_BF16X2;
}

static bool is_approximate(const PtxInstruction *ptx)
{
    return ptx_has_modifier(ptx, "approx") || ptx_has_modifier(ptx, "full");
}

static Part find_part(const PtxInstruction *ptx, const Step *step)
{
    unsigned others = ptx->modifier_count - 1 - step->ftz - step->saturates;
    bool may_define = !ptx->guard && !step->saturates && is_plain_register(&ptx->operands[0]);
    if (ptx->operand_count == 2 && IS_AMONG(ptx->opcode, "mov", "neg"))
        return others == 0 && may_define ? PART_COPY : PART_OTHER;
    if (ptx->operand_count != 3 || !is_fusible_type(step->type))
        return PART_OTHER;
    if (others == 0 && IS_AMONG(ptx->opcode, "add", "sub"))
        return PART_SUM;
    if (others == 0 && may_define && string_equals(ptx->opcode, "mul"))
        return PART_PRODUCT;
    bool divides = string_equals(ptx->opcode, "div") && step->type == PTX_F32;
    return others == 1 && may_define && divides && is_approximate(ptx) ? PART_QUOTIENT : PART_OTHER;
}

static void classify(const PtxInstruction *ptx, Step *step)
{
    step->fused_term = -1;
    if (ptx->operand_count < 2 || !IS_AMONG(ptx->opcode, "mul", "add", "sub", "div", "mov", "neg"))
        return;
    step->type = ptx_instruction_type(ptx, 0);
    step->ftz = ptx_has_modifier(ptx, "ftz");
    step->saturates = ptx_has_modifier(ptx, "sat");
    step->part = find_part(ptx, step);
}

// Branches, and what the assembler has turned into branches by the time that it fuses.
static bool ends_block(const PtxInstruction *ptx)
{
    if (IS_AMONG(ptx->opcode, "bra", "brx", "call", "ret", "exit", "trap", "membar", "fence"))
        return true;
    if (ptx->guard && IS_AMONG(ptx->opcode, "ld", "st", "atom", "red", "cp", "shfl"))
        return true;
    if (!IS_AMONG(ptx->opcode, "div", "rem", "rcp", "sqrt", "rsqrt"))
        return false;
    PtxType type = ptx_instruction_type(ptx, 0);
    if (type == PTX_F64 && !ptx_has_modifier(ptx, "ftz"))
        return true;
    return type != PTX_U32 && !is_approximate(ptx);
}

static void mark_targets(Step *steps, const PtxOperand *operands, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (operands[i].kind == PTX_OPERAND_LABEL && operands[i].label->kind == PTX_LABEL_CODE)
            steps[operands[i].label->instruction].starts_block = true;
    }
}

static void find_blocks(const PtxBody *body, Step *steps)
{
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *ptx = &body->instructions.items[i];
        steps[i + 1].starts_block |= ends_block(ptx);
        mark_targets(steps, ptx->operands, ptx->operand_count);
    }
    for (size_t i = 0; i < body->labels.count; i++)
        mark_targets(steps, body->labels.items[i]->targets, body->labels.items[i]->target_count);
    steps[body->instructions.count].starts_block = true;
}

typedef void (*Visitor)(Planner *planner, RegisterState *state);

static void visit_registers(Planner *planner, const PtxOperand *operand, Visitor visit)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        visit(planner, &planner->registers[operand->reg->index]);
    if (operand->kind < PTX_OPERAND_ADDRESS || operand->kind > PTX_OPERAND_LIST)
        return;
    for (uint32_t i = 0; i < operand->count; i++)
        visit_registers(planner, &operand->items[i], visit);
}

// Whether its first operand is a result and nothing else.
static bool sets_first_operand(const PtxInstruction *ptx)
{
    return ptx->operand_count > 1 && ptx->operands[0].kind != PTX_OPERAND_ADDRESS &&
           !IS_AMONG(ptx->opcode, "bar", "barrier", "brx", "call");
}

static bool may_write_first_operand(const PtxInstruction *ptx)
{
    return ptx->operand_count > 0 && ptx->operands[0].kind != PTX_OPERAND_ADDRESS;
}

// Visits what an instruction reads, from source `first` on, and then what it writes. A result that
// may keep its old value counts as read.
static void visit_instruction(Planner *planner, uint32_t first, Visitor read, Visitor write)
{
    const PtxInstruction *ptx = &planner->body->instructions.items[planner->now];
    for (uint32_t i = first; i < ptx->operand_count; i++)
        visit_registers(planner, &ptx->operands[i], read);
    if (ptx->operand_count > 0 && (ptx->guard || !sets_first_operand(ptx)))
        visit_registers(planner, &ptx->operands[0], read);
    if (may_write_first_operand(ptx))
        visit_registers(planner, &ptx->operands[0], write);
}

static void survey_read(Planner *planner, RegisterState *state)
{
    state->crosses_blocks |= state->set_until <= planner->block_start;
}

static bool loads_literal(const Planner *planner, uint32_t index)
{
    return planner->steps[index].part == PART_COPY &&
           planner->body->instructions.items[index].operands[1].kind == PTX_OPERAND_CONSTANT;
}

static void survey_write(Planner *planner, RegisterState *state)
{
    state->set_until = planner->now + 1;
    state->writes++;
}

static void survey(Planner *planner)
{
    const PtxBody *body = planner->body;
    for (planner->now = 0; planner->now < body->instructions.count; planner->now++) {
        if (planner->steps[planner->now].starts_block)
            planner->block_start = planner->now;
        classify(&body->instructions.items[planner->now], &planner->steps[planner->now]);
        visit_instruction(planner, 1, survey_read, survey_write);
    }
    for (size_t i = 0; i < body->registers.count; i++)
        planner->registers[i].crosses_blocks |= body->registers.items[i]->param != NULL;
}

static void need_value(Planner *planner, RegisterState *state)
{
    (void)planner;
    if (state->term.product)
        state->term.product->is_needed = true;
}

static void overwrite(Planner *planner, RegisterState *state)
{
    state->term = (Term){0};
    state->written_until = planner->now + 1;
}

// The product that `user` could take apart in place of reading its operand.
static Term find_term(Planner *planner, const PtxOperand *operand, const Step *user, bool is_mov)
{
    Term term =
        is_plain_register(operand) ? planner->registers[operand->reg->index].term : (Term){0};
    const Step *product = term.product;
    if (product && is_mov && ptx_type_info(user->type)->bits == ptx_type_info(product->type)->bits)
        return term;
    if (product && product->type == user->type &&
        (product->ftz == user->ftz || (product->ftz && user->part == PART_COPY)))
        return term;
    visit_registers(planner, operand, need_value);
    return (Term){0};
}

static void note_sum(Planner *planner, Step *product)
{
    uint32_t index = (uint32_t)(product - planner->steps);
    product->sums++;
    for (unsigned i = 0; i < 2; i++) {
        const PtxOperand *factor = &planner->body->instructions.items[index].operands[i + 1];
        product->is_overwritten[i] |= factor->kind == PTX_OPERAND_REGISTER &&
                                      planner->registers[factor->reg->index].written_until > index;
    }
}

static void trace_sum(Planner *planner, const PtxInstruction *ptx, Step *step)
{
    for (unsigned i = 0; i < 2; i++) {
        step->terms[i] = find_term(planner, &ptx->operands[i + 1], step, false);
        if (step->terms[i].product)
            note_sum(planner, step->terms[i].product);
    }
    if (step->terms[0].product && step->terms[0].product == step->terms[1].product)
        step->terms[0].product->is_needed = true;
}

static bool is_constant(const Planner *planner, const PtxOperand *operand)
{
    if (!is_plain_register(operand))
        return operand->kind == PTX_OPERAND_CONSTANT;
    const RegisterState *state = &planner->registers[operand->reg->index];
    if (state->written_until > planner->block_start)
        return loads_literal(planner, state->written_until - 1);
    return state->writes == 1 && loads_literal(planner, state->set_until - 1);
}

static void trace(Planner *planner, const PtxInstruction *ptx, Step *step)
{
    Term result = {0};
    if (step->part == PART_SUM) {
        trace_sum(planner, ptx, step);
    } else if (step->part == PART_COPY) {
        bool is_mov = string_equals(ptx->opcode, "mov");
        result = step->terms[0] = find_term(planner, &ptx->operands[1], step, is_mov);
        result.negated ^= !is_mov;
    } else if (step->part != PART_OTHER) {
        result.product = step;
        step->divides_by_constant =
            step->part == PART_QUOTIENT && is_constant(planner, &ptx->operands[2]);
    }
    bool is_traced = step->part == PART_SUM || step->part == PART_COPY;
    visit_instruction(planner, is_traced ? ptx->operand_count : 1, need_value, overwrite);
    if (result.product)
        planner->registers[ptx->operands[0].reg->index].term = result;
}

// A product that another block may read is needed as it is.
static void leave_block(Planner *planner)
{
    for (uint32_t i = planner->block_start; i <= planner->now; i++) {
        Part part = planner->steps[i].part;
        if (part == PART_OTHER || part == PART_SUM)
            continue;
        const PtxRegister *result = planner->body->instructions.items[i].operands[0].reg;
        RegisterState *state = &planner->registers[result->index];
        if (state->crosses_blocks)
            need_value(planner, state);
        state->term = (Term){0};
    }
    planner->block_start = planner->now + 1;
}

// Takes the product with fewer uses, or else the first.
static void choose(Step *sum, unsigned most_uses)
{
    for (int i = 0; i < 2; i++) {
        const Step *product = sum->terms[i].product;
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

Step *fusion_plan(const PtxBody *body, Arena *arena)
{
    size_t count = body->instructions.count;
    Step *steps = ARENA_ARRAY(arena, Step, count + 1);
    Planner planner = {.body = body,
                       .steps = steps,
                       .registers = ARENA_ARRAY(arena, RegisterState, body->registers.count)};
    find_blocks(body, steps);
    survey(&planner);
    planner.block_start = 0;
    for (planner.now = 0; planner.now < count; planner.now++) {
        trace(&planner, &body->instructions.items[planner.now], &steps[planner.now]);
        if (steps[planner.now + 1].starts_block)
            leave_block(&planner);
    }
    // Products with a single use go first.
    for (unsigned pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            if (steps[i].part == PART_SUM && steps[i].fused_term < 0)
                choose(&steps[i], pass == 0 ? 1 : UINT32_MAX);
        }
    }
    return steps;
}
