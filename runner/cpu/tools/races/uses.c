#include "cpu/tools/races/uses.h"

#include <string.h>

#include "base/text.h"

enum {
    USE_TEST = 1 << 0,
    USE_DATA = 1 << 1,    // stored, or part of an address
    USE_GUESS = 1 << 2,   // what a cas expects to find
    USE_ANY = 1 << 3,     // lost from sight
    USE_RELAYED = 1 << 4, // stored to shared memory, in a function that tests what it loads there
};

// Instructions from `first` up to `end`. Zeroed, it has none.
typedef struct CodeRange {
    uint32_t first;
    uint32_t end;
} CodeRange;

typedef struct Use {
    unsigned kinds;
    CodeRange loops; // around those whose end it decides
} Use;

typedef struct Analysis {
    const PtxBody *body;
    Arena arena;
    LIST(CodeRange) loops; // one for each backward branch
    Use *registers;
    Use shared; // of all that is loaded from shared memory
    Use use;    // being gathered or spread
    bool has_changed;
} Analysis;

static bool range_has(CodeRange range, size_t index)
{
    return index >= range.first && index < range.end;
}

static CodeRange range_around(CodeRange a, CodeRange b)
{
    return !a.end ? b : !b.end ? a : (CodeRange){MIN_OF(a.first, b.first), MAX_OF(a.end, b.end)};
}

static bool add_use(Use *use, Use more)
{
    Use before = *use;
    *use = (Use){use->kinds | more.kinds, range_around(use->loops, more.loops)};
    return memcmp(&before, use, sizeof before) != 0;
}

static bool is_load(const PtxInstruction *instruction)
{
    return instruction->op == PTX_OP_LD || instruction->op == PTX_OP_LDU ||
           instruction->op == PTX_OP_ATOM;
}

static bool is_barrier(const PtxInstruction *instruction)
{
    return instruction->op == PTX_OP_BAR || instruction->op == PTX_OP_BARRIER ||
           instruction->op == PTX_OP_BAR_RED || instruction->op == PTX_OP_BARRIER_RED;
}

bool uses_is_conditional_atomic(const PtxInstruction *instruction)
{
    return (instruction->op == PTX_OP_ATOM || instruction->op == PTX_OP_RED) &&
           !ptx_has_modifier(instruction, "add") && !ptx_has_modifier(instruction, "inc") &&
           !ptx_has_modifier(instruction, "dec") && !ptx_has_modifier(instruction, "xor");
}

// Where a `bra` goes; UINT32_MAX for anything else, which makes an exit leave every loop.
static uint32_t target_of(const PtxInstruction *instruction)
{
    bool is_jump = instruction->op == PTX_OP_BRA && instruction->operand_count > 0 &&
                   instruction->operands[0].kind == PTX_OPERAND_LABEL;
    return is_jump ? instruction->operands[0].label->instruction : UINT32_MAX;
}

static CodeRange loops_ended_by(const Analysis *analysis, uint32_t index)
{
    const PtxInstruction *branch = &analysis->body->instructions.items[index];
    uint32_t other = index + 1;
    if (other < analysis->body->instructions.count && !branch[1].guard &&
        ptx_ends_block(&branch[1]))
        other = target_of(&branch[1]);
    CodeRange ended = {0};
    for (size_t i = 0; i < analysis->loops.count; i++) {
        CodeRange loop = analysis->loops.items[i];
        if (range_has(loop, index) && range_has(loop, target_of(branch)) != range_has(loop, other))
            ended = range_around(ended, loop);
    }
    return ended;
}

static void use_register(Analysis *analysis, const PtxRegister *reg, Use use)
{
    analysis->has_changed |= add_use(&analysis->registers[reg->index], use);
}

static void use_operand(Analysis *analysis, const PtxOperand *operand, Use use)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        use_register(analysis, operand->reg, use);
    for (uint32_t i = 0; ptx_operand_has_items(operand) && i < operand->count; i++)
        use_operand(analysis, &operand->items[i], use);
}

static void gather_result(void *context, const PtxRegister *reg, unsigned role)
{
    Analysis *analysis = context;
    if (role & PTX_ROLE_WRITE)
        add_use(&analysis->use, analysis->registers[reg->index]);
}

static Use use_of_results(Analysis *analysis, const PtxInstruction *instruction)
{
    analysis->use = (Use){0};
    ptx_visit_registers(instruction, gather_result, analysis);
    return analysis->use;
}

// Unoptimised code keeps its variables on the stack, through a generic pointer named %SP.
static bool goes_to_stack(const PtxInstruction *store)
{
    PtxSpace space = ptx_instruction_space(store, 0);
    const PtxOperand *address = store->operands;
    return space == PTX_LOCAL || space == PTX_PARAM ||
           (address->kind == PTX_OPERAND_ADDRESS && address->count > 0 &&
            address->items[0].kind == PTX_OPERAND_REGISTER &&
            string_equals(address->items[0].reg->name, "%SP"));
}

static Use use_of_operand(Analysis *analysis, const PtxInstruction *instruction, uint32_t index,
                          Use results)
{
    PtxOpcodeKind kind = ptx_kind(instruction);
    if (kind == PTX_KIND_CALL)
        return (Use){.kinds = USE_ANY};
    if (kind == PTX_KIND_BRANCH)
        return (Use){.kinds = USE_TEST};
    if (ptx_operand_role(instruction, index) & PTX_ROLE_ADDRESS)
        return (Use){.kinds = USE_DATA};
    if (instruction->op == PTX_OP_ATOM && index == 2 && ptx_has_modifier(instruction, "cas"))
        return (Use){.kinds = USE_GUESS};
    if (instruction->op == PTX_OP_ST && goes_to_stack(instruction))
        return (Use){.kinds = USE_ANY};
    if (instruction->op == PTX_OP_ST && ptx_instruction_space(instruction, 0) != PTX_GLOBAL &&
        analysis->shared.kinds & USE_TEST)
        return (Use){USE_DATA | USE_RELAYED, analysis->shared.loops};
    return ptx_opcode_info(instruction->op)->addresses &&
                   *ptx_opcode_info(instruction->op)->addresses
               ? (Use){.kinds = USE_DATA}
               : results;
}

// Hands the uses of the instruction's results back to its sources.
static void spread_backwards(Analysis *analysis, const PtxInstruction *instruction)
{
    Use results = use_of_results(analysis, instruction);
    if (instruction->op == PTX_OP_LD && ptx_instruction_space(instruction, 0) != PTX_GLOBAL &&
        ptx_instruction_space(instruction, 0) != PTX_PARAM)
        analysis->has_changed |= add_use(&analysis->shared, results);
    if (instruction->guard)
        use_register(analysis, instruction->guard,
                     ptx_kind(instruction) == PTX_KIND_COMPUTE ? results
                                                               : (Use){.kinds = USE_TEST});
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        if (ptx_operand_role(instruction, i) & PTX_ROLE_READ)
            use_operand(analysis, &instruction->operands[i],
                        use_of_operand(analysis, instruction, i, results));
    }
}

static void find_uses(Analysis *analysis)
{
    const PtxBody *body = analysis->body;
    const PtxInstruction *all = body->instructions.items;
    uint32_t count = (uint32_t)body->instructions.count;
    analysis->registers = ARENA_ARRAY(&analysis->arena, Use, body->registers.count);
    for (size_t i = 0; i < body->registers.count; i++)
        analysis->registers[i].kinds = body->registers.items[i]->param ? USE_ANY : 0;
    for (uint32_t i = 0; i < count; i++) {
        if (target_of(&all[i]) <= i)
            *LIST_ADD(&analysis->arena, &analysis->loops) = (CodeRange){target_of(&all[i]), i + 1};
    }
    for (uint32_t i = 0; i < count; i++) {
        if (all[i].guard && ptx_ends_block(&all[i]))
            use_register(analysis, all[i].guard, (Use){USE_TEST, loops_ended_by(analysis, i)});
    }
    do {
        analysis->has_changed = false;
        for (uint32_t i = count; i-- > 0;)
            spread_backwards(analysis, &all[i]);
    } while (analysis->has_changed);
}

static CodeRange innermost_loop(const Analysis *analysis, uint32_t index)
{
    CodeRange innermost = {0};
    for (size_t i = 0; i < analysis->loops.count; i++) {
        CodeRange loop = analysis->loops.items[i];
        if (range_has(loop, index) &&
            (!innermost.end || loop.end - loop.first < innermost.end - innermost.first))
            innermost = loop;
    }
    return innermost;
}

// For each instruction, the spaces of the conditional atomics that follow it before any barrier.
static uint32_t *find_atomics_ahead(Analysis *analysis)
{
    size_t count = analysis->body->instructions.count;
    uint32_t *ahead = ARENA_ARRAY(&analysis->arena, uint32_t, count + 1);
    for (size_t i = count; i-- > 0;) {
        const PtxInstruction *instruction = &analysis->body->instructions.items[i];
        ahead[i] = is_barrier(instruction) ? 0 : ahead[i + 1];
        if (uses_is_conditional_atomic(instruction) || instruction->op == PTX_OP_CALL) {
            PtxSpace space = ptx_instruction_space(instruction, 0);
            ahead[i] |= space == PTX_GENERIC ? UINT32_MAX : 1U << space | 1U << PTX_GENERIC;
        }
    }
    return ahead;
}

static LoadUse classify(Analysis *analysis, uint32_t index, const uint32_t *atomics_ahead,
                        const uint32_t *barriers_before)
{
    const PtxInstruction *load = &analysis->body->instructions.items[index];
    PtxSpace space = ptx_instruction_space(load, 0);
    Use use = use_of_results(analysis, load);
    if (use.kinds & USE_ANY)
        return (LoadUse){true, true, true};
    CodeRange loop =
        use.kinds & (USE_TEST | USE_RELAYED) ? innermost_loop(analysis, index) : (CodeRange){0};
    bool is_shared_load = space == PTX_SHARED && load->op != PTX_OP_ATOM;
    bool is_tested = use.kinds & (is_shared_load ? USE_TEST : USE_TEST | USE_RELAYED);
    bool decides_loop = range_has(use.loops, index) || (loop.end && !(use.kinds & USE_DATA));
    // Warps that meet at a barrier in each round have no need to poll each other.
    bool has_barrier = barriers_before[loop.end] != barriers_before[loop.first];
    uint32_t atomics = atomics_ahead[index] | (loop.end ? atomics_ahead[loop.first] : 0);
    return (LoadUse){
        .is_tested = is_tested,
        .is_polled = is_tested && decides_loop && !(is_shared_load && has_barrier),
        .guards_atomic =
            !use.kinds || use.kinds & USE_GUESS || (use.kinds & USE_TEST && atomics >> space & 1),
    };
}

static bool is_same_place(const PtxLoc *a, const PtxLoc *b)
{
    if (!a || !b || !a->line || a->file != b->file || a->line != b->line || a->column != b->column)
        return false;
    return a->inlined_at == b->inlined_at || is_same_place(a->inlined_at, b->inlined_at);
}

static bool is_same_address(const PtxOperand *a, const PtxOperand *b)
{
    return a->kind == PTX_OPERAND_ADDRESS && b->kind == PTX_OPERAND_ADDRESS && a->count == 1 &&
           b->count == 1 && a->offset == b->offset && a->items[0].kind == b->items[0].kind &&
           a->items[0].reg == b->items[0].reg;
}

// The first round of a loop often stands before it, put there by the compiler or by hand.
static void mark_first_polls(const PtxBody *body, uint32_t poll, LoadUse *uses)
{
    enum { FARTHEST = 256 };
    const PtxInstruction *all = body->instructions.items;
    for (uint32_t i = poll - MIN_OF(poll, FARTHEST); i < poll; i++) {
        if (uses[i].is_tested && all[i].op == all[poll].op &&
            (is_same_address(&all[i].operands[1], &all[poll].operands[1]) ||
             is_same_place(all[i].loc, all[poll].loc)))
            uses[i].is_polled = true;
    }
}

const LoadUse *uses_of_loads(const PtxBody *body, Arena *arena)
{
    Analysis analysis = {.body = body};
    const PtxInstruction *all = body->instructions.items;
    uint32_t count = (uint32_t)body->instructions.count;
    find_uses(&analysis);
    const uint32_t *atomics_ahead = find_atomics_ahead(&analysis);
    uint32_t *barriers_before = ARENA_ARRAY(&analysis.arena, uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        barriers_before[i + 1] = barriers_before[i] + is_barrier(&all[i]);
    LoadUse *uses = ARENA_ARRAY(arena, LoadUse, count);
    for (uint32_t i = 0; i < count; i++) {
        if (!is_load(&all[i]) || all[i].operand_count < 2)
            continue;
        uses[i] = classify(&analysis, i, atomics_ahead, barriers_before);
        if (uses[i].is_polled)
            mark_first_polls(body, i, uses);
    }
    arena_free(&analysis.arena);
    return uses;
}

// Forwards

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

const bool *uses_dependents(const PtxBody *body, const PtxInstruction *source, Arena *arena)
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

bool uses_stores_loaded_data(const PtxBody *body, const PtxInstruction *store)
{
    Arena arena = {0};
    ForwardSlice slice = {.registers = ARENA_ARRAY(&arena, bool, body->registers.count)};
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *load = &body->instructions.items[i];
        if (is_load(load) && ptx_instruction_space(load, 0) != PTX_PARAM)
            ptx_visit_registers(load, mark_result, &slice);
    }
    grow_slice(body, &slice, &arena);
    bool is_loaded = store->operand_count < 2 || is_in_slice(&store->operands[1], &slice);
    arena_free(&arena);
    return is_loaded;
}
