#include "cpu/tools/races/uses.h"

#include <string.h>

#include "base/text.h"

enum {
    USE_TEST = 1 << 0,
    USE_DATA = 1 << 1,    // stored, or part of an address
    USE_GUESS = 1 << 2,   // what a cas expects to find, or what an atomic min or max offers
    USE_ANY = 1 << 3,     // lost from sight
    USE_RELAYED = 1 << 4, // stored to shared memory, in a function that tests what it loads there
    USE_OUTPUT = 1 << 5,  // stored to global memory
    USE_SKIP = 1 << 6,    // a test of whether to make a conditional atomic
    USE_FENCE = 1 << 7,   // a test of whether to make a fence
    USE_RETURNED = 1 << 8,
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

// Where the instructions of one kind lie. Paths end at a barrier or a backward branch.
typedef struct Landmarks {
    uint32_t *before; // for each instruction, how many stand above it
    bool *may_reach;  // whether some path from it leads to one
    bool *must_reach; // whether all do
} Landmarks;

typedef struct Analysis {
    const PtxBody *body;
    Arena arena;
    LIST(CodeRange) loops; // one for each backward branch
    Landmarks atomics;     // conditional ones, and calls, which may make one
    Landmarks fences;
    Landmarks barriers;
    CodeRange *assignments; // around those of each register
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

bool uses_is_load(const PtxInstruction *instruction)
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

// Where a thread at that index first does something, past the bare jumps of unoptimised code.
static uint32_t past_jumps(const PtxBody *body, uint32_t index)
{
    enum { MOST_JUMPS = 4 };
    for (unsigned i = 0; i < MOST_JUMPS && index < body->instructions.count; i++) {
        const PtxInstruction *next = &body->instructions.items[index];
        index = !next->guard && ptx_ends_block(next) ? target_of(next) : index;
    }
    return index;
}

static bool may_be_conditional_atomic(const PtxInstruction *instruction)
{
    return uses_is_conditional_atomic(instruction) || instruction->op == PTX_OP_CALL;
}

bool uses_calls(const PtxInstruction *instruction, const char *word)
{
    for (uint32_t i = 0; instruction->op == PTX_OP_CALL && i < instruction->operand_count; i++) {
        if (instruction->operands[i].kind == PTX_OPERAND_FUNCTION)
            return strcasestr(instruction->operands[i].function->name, word) != NULL;
    }
    return false;
}

static bool is_fence(const PtxInstruction *instruction)
{
    return instruction->op == PTX_OP_FENCE || instruction->op == PTX_OP_MEMBAR ||
           uses_calls(instruction, "threadfence");
}

static Landmarks find_landmarks(Analysis *analysis, bool (*is_landmark)(const PtxInstruction *))
{
    const PtxInstruction *all = analysis->body->instructions.items;
    uint32_t count = (uint32_t)analysis->body->instructions.count;
    Landmarks found = {ARENA_ARRAY(&analysis->arena, uint32_t, count + 1),
                       ARENA_ARRAY(&analysis->arena, bool, count + 1),
                       ARENA_ARRAY(&analysis->arena, bool, count + 1)};
    for (uint32_t i = 0; i < count; i++)
        found.before[i + 1] = found.before[i] + is_landmark(&all[i]);
    for (uint32_t i = count; i-- > 0;) {
        uint32_t target = target_of(&all[i]) > i ? MIN_OF(target_of(&all[i]), count) : count;
        uint32_t taken = is_barrier(&all[i]) ? count : ptx_ends_block(&all[i]) ? target : i + 1;
        uint32_t other = all[i].guard ? i + 1 : taken;
        found.may_reach[i] =
            is_landmark(&all[i]) || found.may_reach[taken] || found.may_reach[other];
        found.must_reach[i] = (is_landmark(&all[i]) && !all[i].guard) ||
                              (found.must_reach[taken] && found.must_reach[other]);
    }
    return found;
}

static bool has_landmark(const Landmarks *landmarks, CodeRange range)
{
    return landmarks->before[range.end] != landmarks->before[range.first];
}

// Whether the branch decides if a thread comes to one of the landmarks.
static bool decides(const Analysis *analysis, uint32_t index, const Landmarks *landmarks)
{
    uint32_t count = (uint32_t)analysis->body->instructions.count;
    uint32_t a = MIN_OF(target_of(&analysis->body->instructions.items[index]), count);
    uint32_t b = MIN_OF(past_jumps(analysis->body, index + 1), count);
    return has_landmark(landmarks, (CodeRange){MIN_OF(a, b), MAX_OF(a, b)}) ||
           (landmarks->may_reach[a] && !landmarks->must_reach[b]) ||
           (landmarks->may_reach[b] && !landmarks->must_reach[a]);
}

static CodeRange loops_ended_by(const Analysis *analysis, uint32_t index)
{
    const PtxInstruction *branch = &analysis->body->instructions.items[index];
    uint32_t other = past_jumps(analysis->body, index + 1);
    CodeRange ended = {0};
    for (size_t i = 0; i < analysis->loops.count; i++) {
        CodeRange loop = analysis->loops.items[i];
        if (range_has(loop, index) &&
            range_has(loop, past_jumps(analysis->body, target_of(branch))) !=
                range_has(loop, other))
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
    return space == PTX_LOCAL || (address->kind == PTX_OPERAND_ADDRESS && address->count > 0 &&
                                  address->items[0].kind == PTX_OPERAND_REGISTER &&
                                  string_equals(address->items[0].reg->name, "%SP"));
}

static bool moves_param(const PtxInstruction *instruction, PtxOpcode op)
{
    return instruction->op == op && ptx_instruction_space(instruction, 0) == PTX_PARAM;
}

static Use use_of_call(Analysis *analysis, const PtxInstruction *call)
{
    const PtxInstruction *end =
        analysis->body->instructions.items + analysis->body->instructions.count;
    Use use = use_of_results(analysis, call);
    for (const PtxInstruction *load = call + 1; load < end && moves_param(load, PTX_OP_LD); load++)
        add_use(&use, use_of_results(analysis, load));
    return use;
}

// What is stored to a parameter is an argument if a call follows, and then taken to go into that
// call's result. Otherwise it is returned.
static Use use_of_param(Analysis *analysis, const PtxInstruction *store)
{
    const PtxInstruction *end =
        analysis->body->instructions.items + analysis->body->instructions.count;
    const PtxInstruction *call = store;
    while (call < end && moves_param(call, PTX_OP_ST))
        call++;
    if (call == end || call->op != PTX_OP_CALL)
        return (Use){.kinds = USE_RETURNED};
    if (uses_calls(call, "atomic") &&
        (uses_calls(call, "cas") || uses_calls(call, "min") || uses_calls(call, "max")))
        return (Use){.kinds = USE_GUESS};
    Use use = use_of_call(analysis, call);
    use.kinds |= USE_DATA;
    return use;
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
    if (uses_is_conditional_atomic(instruction) &&
        index == (instruction->op == PTX_OP_ATOM ? 2 : 1) &&
        (ptx_has_modifier(instruction, "cas") || ptx_has_modifier(instruction, "min") ||
         ptx_has_modifier(instruction, "max")))
        return (Use){.kinds = USE_GUESS};
    if (moves_param(instruction, PTX_OP_ST))
        return use_of_param(analysis, instruction);
    if (instruction->op == PTX_OP_ST && goes_to_stack(instruction))
        return (Use){.kinds = USE_ANY};
    if (instruction->op == PTX_OP_ST && ptx_instruction_space(instruction, 0) == PTX_GLOBAL)
        return (Use){.kinds = USE_OUTPUT};
    if (instruction->op == PTX_OP_ST && analysis->shared.kinds & USE_TEST)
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

static Use use_of_guard(const Analysis *analysis, uint32_t index)
{
    const PtxInstruction *guarded = &analysis->body->instructions.items[index];
    if (!ptx_ends_block(guarded))
        return (Use){.kinds = (may_be_conditional_atomic(guarded) ? USE_SKIP : 0U) |
                              (is_fence(guarded) ? USE_FENCE : 0U)};
    return (Use){USE_TEST | (decides(analysis, index, &analysis->atomics) ? USE_SKIP : 0U) |
                     (decides(analysis, index, &analysis->fences) ? USE_FENCE : 0U),
                 loops_ended_by(analysis, index)};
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
        if (all[i].guard)
            use_register(analysis, all[i].guard, use_of_guard(analysis, i));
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

// Addresses that change from one round of a loop to the next

typedef struct Trace {
    Analysis *analysis;
    uint32_t index; // of the instruction at hand
    CodeRange loop;
    unsigned steps_left;
    bool is_carried;
} Trace;

static void note_assignment(void *context, const PtxRegister *reg, unsigned role)
{
    Trace *trace = context;
    CodeRange *range = &trace->analysis->assignments[reg->index];
    if (role & PTX_ROLE_WRITE)
        *range = range_around(*range, (CodeRange){trace->index, trace->index + 1});
}

// A register that a loop carries round is assigned both within it and outside it. One that is
// assigned once within it is followed to its sources.
static void trace_source(void *context, const PtxRegister *reg, unsigned role)
{
    Trace *trace = context;
    CodeRange assigned = trace->analysis->assignments[reg->index], loop = trace->loop;
    bool starts_within = range_has(loop, assigned.first);
    if (!(role & PTX_ROLE_READ) || !assigned.end)
        return;
    if (starts_within != range_has(loop, assigned.end - 1)) {
        trace->is_carried = true;
    } else if (starts_within && assigned.end == assigned.first + 1 && trace->steps_left > 0) {
        trace->steps_left--;
        ptx_visit_registers(&trace->analysis->body->instructions.items[assigned.first],
                            trace_source, trace);
    }
}

static bool has_steady_address(Analysis *analysis, const PtxInstruction *load, CodeRange loop)
{
    enum { MOST_STEPS = 32 };
    Trace trace = {analysis, .loop = loop, .steps_left = MOST_STEPS};
    const PtxOperand *address = &load->operands[load->op != PTX_OP_CALL];
    if (address->kind == PTX_OPERAND_ADDRESS && address->count > 0 &&
        address->items[0].kind == PTX_OPERAND_REGISTER)
        trace_source(&trace, address->items[0].reg, PTX_ROLE_READ);
    return !trace.is_carried;
}

// The innermost loop that loads the same place again for as long as the value says so, if any. A
// value that is only tested may end its loop by way of a variable that a branch sets.
static CodeRange find_polling_loop(Analysis *analysis, uint32_t index, Use use)
{
    CodeRange innermost = innermost_loop(analysis, index), found = {0};
    for (size_t i = 0; i < analysis->loops.count; i++) {
        CodeRange loop = analysis->loops.items[i];
        bool is_decided = (loop.first >= use.loops.first && loop.end <= use.loops.end) ||
                          (loop.end == innermost.end && !(use.kinds & (USE_DATA | USE_OUTPUT)));
        if (range_has(loop, index) && is_decided &&
            (!found.end || loop.end - loop.first < found.end - found.first) &&
            has_steady_address(analysis, &analysis->body->instructions.items[index], loop))
            found = loop;
    }
    return found;
}

// `loop` receives the one that polls it.
static LoadUse classify(Analysis *analysis, uint32_t index, CodeRange *loop)
{
    const PtxInstruction *load = &analysis->body->instructions.items[index];
    Use use =
        load->op == PTX_OP_CALL ? use_of_call(analysis, load) : use_of_results(analysis, load);
    if (use.kinds & (USE_ANY | USE_RETURNED))
        return (LoadUse){.is_tested = true,
                         .is_polled = true,
                         .guards_atomic = true,
                         .is_only_returned = use.kinds == USE_RETURNED};
    bool is_shared_load = ptx_instruction_space(load, 0) == PTX_SHARED && load->op != PTX_OP_ATOM;
    bool is_tested = use.kinds & (is_shared_load ? USE_TEST : USE_TEST | USE_RELAYED);
    *loop = is_tested ? find_polling_loop(analysis, index, use) : (CodeRange){0};
    bool is_waiting = loop->end || (use.kinds & USE_FENCE && load->op != PTX_OP_ATOM);
    return (LoadUse){
        .is_tested = is_tested,
        .is_polled = is_waiting || (is_tested && range_has(use.loops, index)),
        .polls_only_global =
            load->op != PTX_OP_ATOM && (!is_waiting || has_landmark(&analysis->barriers, *loop)),
        .is_inert = !(use.kinds & ~(unsigned)USE_OUTPUT),
        .guards_atomic = !use.kinds || use.kinds & (USE_GUESS | USE_SKIP),
    };
}

static bool is_same_place(const PtxLoc *a, const PtxLoc *b)
{
    if (!a || !b || !a->line || a->file != b->file || a->line != b->line || a->column != b->column)
        return false;
    return a->inlined_at == b->inlined_at || is_same_place(a->inlined_at, b->inlined_at);
}

bool uses_is_same_address(const PtxOperand *a, const PtxOperand *b)
{
    return a->kind == PTX_OPERAND_ADDRESS && b->kind == PTX_OPERAND_ADDRESS && a->count == 1 &&
           b->count == 1 && a->offset == b->offset && a->items[0].kind == b->items[0].kind &&
           a->items[0].reg == b->items[0].reg;
}

// Whether the first branch after the load leads past the later one, and no barrier lies between.
static bool is_retested(Analysis *analysis, uint32_t load, uint32_t later)
{
    const PtxInstruction *all = analysis->body->instructions.items;
    uint32_t branch = load;
    while (branch < later && !ptx_ends_block(&all[branch]))
        branch++;
    return branch < later && target_of(&all[branch]) > later &&
           !(use_of_results(analysis, &all[load]).kinds & (USE_DATA | USE_OUTPUT)) &&
           !has_landmark(&analysis->barriers, (CodeRange){load, later});
}

// The first round of a loop often stands before it, put there by the compiler or by hand. A loop
// that is unrolled whole leaves only tests of one address, with no barrier between them.
static void mark_repeated_tests(Analysis *analysis, uint32_t later, CodeRange loop, LoadUse *uses)
{
    enum { FARTHEST = 256 };
    const PtxInstruction *all = analysis->body->instructions.items;
    for (uint32_t i = later - MIN_OF(later, FARTHEST); i < later; i++) {
        if (!uses[i].is_tested || all[i].op != all[later].op)
            continue;
        bool is_same = uses_is_same_address(&all[i].operands[1], &all[later].operands[1]);
        bool is_peeled = i < loop.first && is_same_place(all[i].loc, all[later].loc);
        if (uses[later].is_polled && (is_same || is_peeled)) {
            uses[i].is_polled = true;
            uses[i].polls_only_global &= uses[later].polls_only_global;
        }
        if (is_same && all[i].op == PTX_OP_LD && is_retested(analysis, i, later)) {
            uses[i].is_polled = uses[later].is_polled = true;
            uses[i].polls_only_global = uses[later].polls_only_global = false;
        }
    }
}

const LoadUse *uses_of_loads(const PtxBody *body, Arena *arena)
{
    Analysis analysis = {.body = body};
    const PtxInstruction *all = body->instructions.items;
    uint32_t count = (uint32_t)body->instructions.count;
    analysis.atomics = find_landmarks(&analysis, may_be_conditional_atomic);
    analysis.fences = find_landmarks(&analysis, is_fence);
    analysis.barriers = find_landmarks(&analysis, is_barrier);
    analysis.assignments = ARENA_ARRAY(&analysis.arena, CodeRange, body->registers.count);
    for (Trace trace = {.analysis = &analysis}; trace.index < count; trace.index++)
        ptx_visit_registers(&all[trace.index], note_assignment, &trace);
    find_uses(&analysis);
    LoadUse *uses = ARENA_ARRAY(arena, LoadUse, count);
    for (uint32_t i = 0; i < count; i++) {
        bool is_call = all[i].op == PTX_OP_CALL;
        if (!is_call && !uses_is_load(&all[i]))
            continue;
        CodeRange loop = {0};
        uses[i] = classify(&analysis, i, &loop);
        if (uses[i].is_tested && !is_call)
            mark_repeated_tests(&analysis, i, loop, uses);
    }
    arena_free(&analysis.arena);
    return uses;
}
