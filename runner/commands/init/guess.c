// One pass over the kernel's graph, in the order of the text. The graph says which pointer each
// access goes through; this adds how each index depends on the thread and the block.
#include "commands/init/guess.h"

enum { DEEPEST_MERGE = 256 };
enum { BY_SIZE = 1, BY_SIGN, BY_SHARED_MEMORY, BY_ARITHMETIC }; // confidence in a type

// What is known of an integer. Zeroed, nothing is.
typedef struct IndexForm {
    KernelInput *input; // that it is a multiple of, or off by a constant from
    unsigned axes;      // the indices that it depends on
    BlockStep step;
    uint32_t thread_steps[2]; // how many times it holds %tid.x and %tid.y
    uint32_t block_sizes;     // how many times it holds %ntid.x
    struct {
        KernelInput *input;
        uint32_t times;
    } stride; // a term that is a thread's index times both of these
} IndexForm;

typedef struct Guesser {
    const Kernel *kernel;
    Guess *guess;
    PtxTypings typings;
    IndexForm *forms;
    bool *is_merged;
    // Of what passes through shared memory, where the graph loses sight of it
    const Type *staged_input;
    const Type *staged_output;
} Guesser;

static BlockStep widest_step(BlockStep a, BlockStep b)
{
    return (BlockStep){MAX_OF(a.fixed, b.fixed), MAX_OF(a.per_thread, b.per_thread)};
}

static IndexForm either(IndexForm a, const IndexForm *b)
{
    a.axes |= b->axes;
    a.step = widest_step(a.step, b->step);
    a.block_sizes = MAX_OF(a.block_sizes, b->block_sizes);
    a.input = a.input ? a.input : b->input;
    a.stride = a.stride.input ? a.stride : b->stride;
    for (size_t axis = 0; axis < COUNT_OF(a.thread_steps); axis++)
        a.thread_steps[axis] = MAX_OF(a.thread_steps[axis], b->thread_steps[axis]);
    return a;
}

static IndexForm form_of_special(Guess *guess, const PtxOperand *operand)
{
    int lane = ptx_selector_lane(operand->selector);
    bool is_block = string_equals(operand->name, "%ctaid");
    // The driver passes the address of a cooperative launch's barrier in these.
    guess->syncs_grid |=
        string_equals(operand->name, "%envreg1") || string_equals(operand->name, "%envreg2");
    if (lane < 0 || (!is_block && !string_equals(operand->name, "%tid")))
        return (IndexForm){.block_sizes = lane == 0 && string_equals(operand->name, "%ntid")};
    guess->axes |= 1U << lane;
    return (IndexForm){.axes = 1U << lane,
                       .step.fixed = is_block && lane == 0,
                       .thread_steps = {!is_block && lane == 0, !is_block && lane == 1}};
}

// A merge takes in those of its inputs that come before its first use, which leaves loops out.
static const IndexForm *form_of(Guesser *guesser, const PtxValue *value, unsigned depth)
{
    IndexForm *form = &guesser->forms[value->index];
    if (value->kind == PTX_VALUE_SPECIAL)
        *form = form_of_special(guesser->guess, value->operand);
    bool is_merge = value->kind == PTX_VALUE_MERGE || value->kind == PTX_VALUE_OFFSET;
    if (!is_merge || guesser->is_merged[value->index] || depth > DEEPEST_MERGE)
        return form;
    guesser->is_merged[value->index] = true;
    for (size_t i = 0; i < value->inputs.count; i++)
        *form = either(*form, form_of(guesser, value->inputs.items[i], depth + 1));
    return form;
}

static IndexForm add(IndexForm a, const IndexForm *b)
{
    a.axes |= b->axes;
    a.step = (BlockStep){a.step.fixed + b->step.fixed, a.step.per_thread + b->step.per_thread};
    a.thread_steps[0] += b->thread_steps[0];
    a.thread_steps[1] += b->thread_steps[1];
    a.block_sizes += b->block_sizes;
    // A signed division adds a part of the value to itself, in order to round.
    a.input = a.input == b->input ? a.input : NULL;
    a.stride = a.stride.input ? a.stride : b->stride;
    return a;
}

static IndexForm scale(const IndexForm *a, uint32_t times, uint32_t over)
{
    return (IndexForm){
        .input = a->input,
        .stride = {a->stride.input, a->stride.times * times / over},
        .axes = a->axes,
        .step = {a->step.fixed * times / over, a->step.per_thread * times / over},
        .thread_steps = {a->thread_steps[0] * times / over, a->thread_steps[1] * times / over},
        .block_sizes = a->block_sizes * times / over};
}

static IndexForm multiply(const PtxValue *product, const IndexForm *a, const IndexForm *b)
{
    int64_t constant;
    if (ptx_constant_input(product, 0, &constant))
        return scale(b, (uint32_t)constant, 1);
    if (ptx_constant_input(product, 1, &constant))
        return scale(a, (uint32_t)constant, 1);
    KernelInput *stride = a->input && b->axes ? a->input : a->axes ? b->input : NULL;
    if (stride)
        stride->is_stride = true;
    return (IndexForm){.stride = {stride, 1},
                       .axes = a->axes | b->axes,
                       .step.per_thread =
                           a->step.fixed * b->block_sizes + b->step.fixed * a->block_sizes};
}

static void note_comparison(const PtxValue *comparison, const IndexForm *in, size_t side)
{
    KernelInput *limit = in[side].input;
    const PtxValue *other = comparison->inputs.count > 1 ? comparison->inputs.items[!side] : NULL;
    int64_t constant;
    if (!limit || !other || ptx_constant_input(comparison, !side, &constant))
        return;
    limit->is_compared = true;
    limit->is_bound |= in[!side].axes != 0;
    if (!step_length(limit->step, 1))
        limit->step = in[!side].step;
}

static IndexForm compute(Guesser *guesser, const PtxValue *value)
{
    IndexForm in[3] = {0};
    for (size_t i = 0; i < MIN_OF(value->inputs.count, COUNT_OF(in)); i++)
        in[i] = *form_of(guesser, value->inputs.items[i], 0);
    const PtxInstruction *instruction = value->instruction;
    PtxOpcode op = instruction->op;
    int64_t constant;
    bool is_by_constant = ptx_constant_input(value, 1, &constant);
    if (op == PTX_OP_CVTA && ptx_has_modifier(instruction, "global") && in[0].input &&
        ptx_pointer_base(&value->pointer))
        in[0].input->is_pointer = true;
    if (ptx_real_bit(ptx_instruction_type(instruction, 0)) ||
        ptx_real_bit(ptx_instruction_type(instruction, 1)))
        return (IndexForm){0};
    if (op == PTX_OP_SETP || op == PTX_OP_MIN || op == PTX_OP_MAX) {
        note_comparison(value, in, 0);
        note_comparison(value, in, 1);
    }
    switch (op) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA:
    case PTX_OP_SHFL:
        return in[0];
    case PTX_OP_SELP:
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_AND:
        return either(in[0], &in[1]);
    case PTX_OP_ADD:
    case PTX_OP_OR:
        return is_by_constant                            ? in[0]
               : ptx_constant_input(value, 0, &constant) ? in[1]
                                                         : add(in[0], &in[1]);
    case PTX_OP_SUB:
        return add(in[0], &(IndexForm){.axes = in[1].axes});
    case PTX_OP_MUL:
    case PTX_OP_MUL24:
        return multiply(value, &in[0], &in[1]);
    case PTX_OP_MAD:
    case PTX_OP_MAD24:
        return add(multiply(value, &in[0], &in[1]), &in[2]);
    default:
        break;
    }
    if (is_by_constant && op == PTX_OP_SHL)
        return scale(&in[0], 1U << (constant & 31), 1);
    if (is_by_constant && op == PTX_OP_SHR)
        return scale(&in[0], 1, 1U << (constant & 31));
    if (is_by_constant && op == PTX_OP_DIV && (uint32_t)constant)
        return scale(&in[0], 1, (uint32_t)constant);
    return (IndexForm){.axes = in[0].axes | in[1].axes | in[2].axes};
}

static void offer_type(KernelInput *input, const Type *type, unsigned confidence)
{
    if (type && confidence > input->confidence) {
        input->type = type;
        input->confidence = confidence;
    }
}

static void note_type(const Guesser *guesser, KernelInput *input, const PtxValue *access)
{
    PtxTyping typing = ptx_access_typing(&guesser->typings, access);
    PtxType named = ptx_instruction_type(access->instruction, 0);
    input->size = input->size ? input->size : access->size;
    offer_type(input, ptx_narrowest_real(typing.reals | ptx_real_bit(named)), BY_ARITHMETIC);
    if (typing.how & PTX_AS_SHARED && !(typing.how & PTX_AS_INTEGER))
        offer_type(input,
                   access->kind == PTX_VALUE_LOAD ? guesser->staged_input : guesser->staged_output,
                   BY_SHARED_MEMORY);
    bool is_signed = ptx_type_info(named)->kind == PTX_CLASS_SIGNED || typing.how & PTX_AS_SIGNED;
    // nvcc says .u32 for int too.
    if (access->size)
        offer_type(input, integer_of_size(access->size, is_signed || access->size > 1),
                   is_signed ? BY_SIGN : BY_SIZE);
}

static void note_tile(Guess *guess, const IndexForm *address, uint64_t size)
{
    uint64_t x = address->thread_steps[0];
    uint64_t y = address->thread_steps[1];
    if (!x || (y && y <= x))
        return;
    uint64_t tile[2] = {(y ? y : size) / x, y ? size / y : 1};
    if (tile[1] > guess->tile[1] || (tile[1] == guess->tile[1] && tile[0] > guess->tile[0])) {
        guess->tile[0] = tile[0];
        guess->tile[1] = tile[1];
    }
}

static KernelInput *param_part(Guesser *guesser, uint32_t param, uint64_t offset)
{
    enum { MOST_PARTS = 256 };
    Arena *arena = &guesser->guess->graph.arena;
    KernelInputs *parts = &guesser->guess->params[param];
    for (size_t i = 0; i < MIN_OF(parts->count, MOST_PARTS); i++) {
        if (parts->items[i]->offset == offset)
            return parts->items[i];
    }
    KernelInput part = {.offset = offset, .is_pointer = guesser->kernel->params[param].is_pointer};
    return *LIST_ADD(arena, parts) = arena_copy(arena, &part, sizeof part);
}

// What an access through `base` reads or writes; NULL for memory that is none of the spec's
// concern.
static KernelInput *accessed_input(Guesser *guesser, const PtxValue *access, const PtxValue *base)
{
    Guess *guess = guesser->guess;
    const IndexForm *address = form_of(guesser, access->inputs.items[0], 0);
    KernelInput **pointer = &guess->inputs[base->index];
    const PtxVariable *variable = base->kind == PTX_VALUE_VARIABLE ? base->variable : NULL;
    if (variable && variable->owner == PTX_OF_PARAMS && !base->is_stack)
        return access->size ? param_part(guesser, variable->index,
                                         (uint64_t)ptx_access_address(access).offset.constant)
                            : NULL;
    if (variable && variable->space == PTX_SHARED && variable->is_unsized)
        *pointer = &guess->dynamic_shared;
    else if (variable && variable->space == PTX_SHARED)
        note_tile(guess, address, variable->size);
    else if (variable && variable->owner == PTX_OF_MODULE && !*pointer)
        *pointer = ARENA_NEW(&guess->graph.arena, KernelInput);
    KernelInput *input = *pointer;
    if (!input)
        return NULL;
    PtxOpcodeInfo info = *ptx_opcode_info(access->instruction->op);
    if (info.kind == PTX_KIND_MEMORY && info.extent == PTX_EXTENT_OPAQUE) {
        input->is_handle = true;
        return NULL;
    }
    input->is_pointer = true;
    input->is_read |= access->kind == PTX_VALUE_LOAD;
    input->is_written |= access->kind == PTX_VALUE_STORE;
    input->byte_step = widest_step(input->byte_step, address->step);
    if (!input->element)
        input->element = ARENA_NEW(&guess->graph.arena, KernelInput);
    return input->element;
}

static IndexForm follow_access(Guesser *guesser, const PtxValue *access)
{
    if (access->kind == PTX_VALUE_LOAD && access->inputs.count > 1)
        return *form_of(guesser, access->inputs.items[1], 0);
    const IndexForm *form = form_of(guesser, access->inputs.items[0], 0);
    if (form->stride.input && form->stride.times == 1)
        form->stride.input->pitch_unit = access->size * ptx_instruction_lanes(access->instruction);
    // Of the terms of a sum, the first is taken for the pointer.
    const PtxPointer *address = &access->inputs.items[0]->pointer;
    unsigned count = address->is_vague && !address->is_address ? 1 : address->base_count;
    KernelInput *input = NULL;
    for (unsigned i = 0; i < count; i++) {
        if ((input = accessed_input(guesser, access, address->bases[i])))
            note_type(guesser, input, access);
    }
    guesser->guess->inputs[access->index] = input;
    return (IndexForm){.input = input};
}

// Inputs are taken to be what tensor cores multiply, else the first floats that come out of shared
// memory; outputs the last floats that are made before a store to it.
static void find_staged_types(Guesser *guesser)
{
    const PtxGraph *graph = &guesser->guess->graph;
    const Type *factor = NULL;
    const Type *latest = NULL;
    for (size_t i = 0; i < graph->values.count; i++) {
        const PtxValue *value = graph->values.items[i];
        PtxOpcode op = value->instruction ? value->instruction->op : PTX_OP_UNKNOWN;
        if (!factor && (op == PTX_OP_MMA || op == PTX_OP_WGMMA_MMA_ASYNC)) {
            PtxType type = ptx_instruction_type(value->instruction, 1);
            factor = ptx_real_bit(type) ? ptx_narrowest_real(ptx_real_bit(type))
                                        : integer_of_size(1, type == PTX_S8);
        }
        if (value->kind == PTX_VALUE_RESULT && guesser->typings.made[i].reals)
            latest = ptx_narrowest_real(guesser->typings.made[i].reals);
        if (!ptx_shared_variable(value))
            continue;
        if (value->kind == PTX_VALUE_STORE)
            guesser->staged_output = latest;
        else if (!guesser->staged_input)
            guesser->staged_input =
                ptx_narrowest_real(ptx_access_typing(&guesser->typings, value).reals);
    }
    guesser->staged_input = factor ? factor : guesser->staged_input;
}

void guess_kernel(const Program *program, const Kernel *kernel, Guess *guess)
{
    PtxGraph *graph = &guess->graph;
    guess->params = ARENA_ARRAY(&graph->arena, KernelInputs, kernel->param_count);
    if (!kernel_graph(program, kernel, graph))
        return;
    size_t count = graph->values.count;
    guess->inputs = ARENA_ARRAY(&graph->arena, KernelInput *, count);
    Guesser guesser = {.kernel = kernel,
                       .guess = guess,
                       .typings = ptx_graph_typings(graph),
                       .forms = ARENA_ARRAY(&graph->arena, IndexForm, count),
                       .is_merged = ARENA_ARRAY(&graph->arena, bool, count)};
    find_staged_types(&guesser);
    for (size_t i = 0; i < count; i++) {
        const PtxValue *value = graph->values.items[i];
        if (value->kind == PTX_VALUE_RESULT)
            guesser.forms[i] = compute(&guesser, value);
        else if (value->kind == PTX_VALUE_LOAD || value->kind == PTX_VALUE_STORE)
            guesser.forms[i] = follow_access(&guesser, value);
    }
}

const KernelInput *guess_symbol(const Guess *guess, const Symbol *symbol)
{
    const PtxValue *address = ptx_graph_variable(&guess->graph, symbol->variable);
    return address ? guess->inputs[address->index] : NULL;
}

void guess_free(Guess *guess)
{
    ptx_graph_free(&guess->graph);
}
