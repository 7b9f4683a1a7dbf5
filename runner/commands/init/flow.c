#include "commands/init/flow.h"

#include <stdlib.h>
#include <string.h>

#include "commands/init/trace.h"

// A callee is followed anew at each call, so there must be an end to it.
enum { DEEPEST_CALL = 16, MOST_CALLEE_BYTES = 4 << 20, BYTES_A_CALL = 1024 };

// A place in a .local or .param variable. Its bytes serve as a key.
typedef struct Slot {
    const PtxVariable *variable;
    int64_t offset;
} Slot;

typedef struct Follower {
    const Program *program;
    const Kernel *kernel;
    Flow *flow;
    Map slots;
    Map aliases; // from a callee's parameter to the caller's variable
    LIST(PtxBody *) bodies;
    size_t callee_bytes;
    unsigned depth;
} Follower;

typedef struct Register {
    Trace trace;
    uint32_t stretch; // of code between two labels, in which it was last set; 0 for never
} Register;

typedef struct Frame {
    Follower *follower;
    const ProgramFile *file;
    Register *registers;
    uint32_t stretch;
} Frame;

static void follow_function(Follower *follower, const ProgramFile *file,
                            const PtxFunction *function);

// The entry of `map` for the bytes of `key`; a new one is zeroed.
static void *entry_for(Map *map, Arena *arena, const void *key, size_t key_size, size_t size)
{
    void *entry = map_get_slice(map, key, key_size);
    if (!entry) {
        entry = arena_alloc(arena, 1, size);
        map_put_slice(map, arena, arena_copy(arena, key, key_size), key_size, entry);
    }
    return entry;
}

static Slot variable_key(const PtxVariable *variable)
{
    return (Slot){variable, 0};
}

static Trace trace_of_variable(const Frame *frame, const PtxVariable *variable)
{
    Follower *follower = frame->follower;
    Flow *flow = follower->flow;
    if (variable->space == PTX_LOCAL || variable->space == PTX_PARAM) {
        Slot key = variable_key(variable);
        const Slot *alias = map_get_slice(&follower->aliases, (const char *)&key, sizeof key);
        return (Trace){.slot = alias ? alias->variable : variable};
    }
    if (variable->space == PTX_SHARED)
        return variable->is_unsized ? trace_of_origin(&flow->dynamic_shared)
                                    : (Trace){.tile_size = variable->size};
    const ProgramFile *file = frame->file;
    Slot key = variable_key(program_link_variable(follower->program, &file, variable));
    Origin *origin = entry_for(&flow->symbols, &flow->arena, &key, sizeof key, sizeof *origin);
    origin->is_pointer = true;
    return trace_of_origin(origin);
}

static Trace trace_of_special(Flow *flow, const PtxOperand *operand)
{
    int lane = ptx_selector_lane(operand->selector);
    bool is_block = string_equals(operand->name, "%ctaid");
    // The driver passes the address of a cooperative launch's barrier in these.
    flow->syncs_grid |=
        string_equals(operand->name, "%envreg1") || string_equals(operand->name, "%envreg2");
    if (lane < 0 || (!is_block && !string_equals(operand->name, "%tid")))
        return (Trace){.block_sizes = lane == 0 && string_equals(operand->name, "%ntid")};
    flow->axes |= 1U << lane;
    return (Trace){.axes = 1U << lane,
                   .step.fixed = is_block && lane == 0,
                   .thread_steps = {!is_block && lane == 0, !is_block && lane == 1}};
}

static Trace trace_of(const Frame *frame, const PtxOperand *operand)
{
    Trace trace = {0};
    if (operand->kind == PTX_OPERAND_CONSTANT)
        return (Trace){.is_constant = true, .constant = (int64_t)operand->constant.bits};
    if (operand->kind == PTX_OPERAND_REGISTER)
        trace = frame->registers[operand->reg->index].trace;
    else if (operand->kind == PTX_OPERAND_SPECIAL)
        trace = trace_of_special(frame->follower->flow, operand);
    else if (operand->kind == PTX_OPERAND_VARIABLE)
        trace = trace_of_variable(frame, operand->variable);
    else if (operand->kind != PTX_OPERAND_PAIR && operand->count)
        trace = trace_of(frame, &operand->items[0]);
    trace.constant = (int64_t)((uint64_t)trace.constant + (uint64_t)operand->offset);
    return trace;
}

// Beyond a label, the earlier value may still be the one that counts.
static void assign(Frame *frame, const PtxOperand *operand, Trace trace)
{
    if (operand->kind == PTX_OPERAND_VECTOR || operand->kind == PTX_OPERAND_PAIR) {
        for (uint32_t i = 0; i < operand->count; i++)
            assign(frame, &operand->items[i], trace);
    } else if (operand->kind == PTX_OPERAND_REGISTER) {
        Register *reg = &frame->registers[operand->reg->index];
        bool merges = reg->stretch && reg->stretch != frame->stretch;
        *reg = (Register){merges ? trace_merge(trace, &reg->trace) : trace, frame->stretch};
    }
}

static bool is_kernel_param(const Follower *follower, const PtxVariable *variable)
{
    const PtxParams *params = &follower->kernel->function->params;
    return variable->index < params->count && variable == &params->items[variable->index];
}

static Trace load_param(Follower *follower, Slot slot, PtxType type)
{
    Flow *flow = follower->flow;
    const Param *param = &follower->kernel->params[slot.variable->index];
    Origin *origin = ARENA_NEW(&flow->arena, Origin);
    origin->offset = (uint64_t)slot.offset;
    origin->size = ptx_type_info(type)->size;
    origin->is_pointer = param->is_pointer;
    origin_note_type(origin, type);
    *LIST_ADD(&flow->arena, &flow->params[slot.variable->index]) = origin;
    Trace trace = trace_of_origin(origin);
    if (param->value_type && type_is_scalar(param->value_type))
        trace.bases[0] = NULL;
    return trace;
}

static void access_slot(Frame *frame, Slot slot, PtxType type, const PtxOperand *value, bool stores)
{
    Follower *follower = frame->follower;
    Register *held =
        entry_for(&follower->slots, &follower->flow->arena, &slot, sizeof slot, sizeof *held);
    if (stores) {
        Trace trace = trace_of(frame, value);
        bool merges = held->stretch && slot.variable->space == PTX_LOCAL;
        *held = (Register){merges ? trace_merge(trace, &held->trace) : trace, 1};
        return;
    }
    if (!held->stretch && is_kernel_param(follower, slot.variable))
        *held = (Register){load_param(follower, slot, type), 1};
    assign(frame, value, held->trace);
}

static void access_slots(Frame *frame, const PtxInstruction *instruction, const Trace *address,
                         const PtxOperand *value, bool stores)
{
    PtxType type = ptx_instruction_type(instruction, 0);
    bool is_vector = value->kind == PTX_OPERAND_VECTOR;
    for (uint32_t i = 0; i < (is_vector ? value->count : 1); i++) {
        uint64_t offset = (uint64_t)address->constant + (uint64_t)i * ptx_type_info(type)->size;
        access_slot(frame, (Slot){address->slot, (int64_t)offset}, type,
                    is_vector ? &value->items[i] : value, stores);
    }
}

static void note_tile(Flow *flow, const Trace *address)
{
    uint64_t x = address->thread_steps[0];
    uint64_t y = address->thread_steps[1];
    if (!address->tile_size || !x || (y && y <= x))
        return;
    uint64_t tile[2] = {(y ? y : address->tile_size) / x, y ? address->tile_size / y : 1};
    if (tile[1] > flow->tile[1] || (tile[1] == flow->tile[1] && tile[0] > flow->tile[0]))
        memcpy(flow->tile, tile, sizeof tile);
}

// Of the terms of an address, the known pointers; failing those, the first. Gives an element.
static Origin *access_memory(Flow *flow, const Trace *address, PtxType type, unsigned how)
{
    bool any_known = false;
    for (size_t i = 0; i < MOST_BASES && address->bases[i]; i++)
        any_known |= address->bases[i]->is_pointer;
    Origin *element = NULL;
    for (size_t i = 0; i < MOST_BASES && address->bases[i]; i++) {
        Origin *base = address->bases[i];
        if (any_known ? !base->is_pointer : i > 0)
            continue;
        base->is_pointer = true;
        base->is_read |= (how & PTX_USE_READ) != 0;
        base->is_written |= (how & PTX_USE_WRITE) != 0;
        base->byte_step = step_widest(base->byte_step, address->step);
        if (!base->element)
            base->element = ARENA_NEW(&flow->arena, Origin);
        element = base->element;
        element->size = element->size ? element->size : ptx_type_info(type)->size;
        origin_note_type(element, type);
    }
    return element;
}

// `place` is the number of the first operand that is an address: the first of all in a store.
static void follow_access(Frame *frame, const PtxInstruction *instruction, uint32_t place)
{
    Flow *flow = frame->follower->flow;
    const PtxOperand *operands = instruction->operands;
    Trace address = trace_of(frame, &operands[place]);
    if (operands[place].count > 1 && address.origin) {
        address.origin->is_handle = true;
        return;
    }
    if (instruction->operand_count < 2)
        return;
    bool stores = place == 0;
    if (address.slot) {
        access_slots(frame, instruction, &address, &operands[stores], stores);
        return;
    }
    PtxType type = ptx_instruction_type(instruction, 0);
    bool is_atomic =
        string_equals(instruction->opcode, "atom") || string_equals(instruction->opcode, "red");
    unsigned how = is_atomic ? PTX_USE_READ | PTX_USE_WRITE : stores ? PTX_USE_WRITE : PTX_USE_READ;
    note_tile(flow, &address);
    if (address.stride.origin && address.stride.times == 1)
        address.stride.origin->pitch_unit =
            ptx_type_info(type)->size * ptx_instruction_lanes(instruction);
    Origin *element = access_memory(flow, &address, type, how);
    if (!stores) {
        assign(frame, &operands[0], element ? trace_of_origin(element) : (Trace){.type = type});
        return;
    }
    Trace value = trace_of(frame, &operands[1]);
    if (operands[1].kind == PTX_OPERAND_ADDRESS)
        access_memory(flow, &value, type, PTX_USE_READ);
    else if (element)
        origin_note_type(element, value.is_exact ? value.origin->type : value.type);
}

static void bind_arguments(const Frame *frame, const PtxParams *params, const PtxOperand *list)
{
    Follower *follower = frame->follower;
    for (size_t i = 0; list->kind == PTX_OPERAND_LIST && i < MIN_OF(params->count, list->count);
         i++) {
        Slot key = variable_key(&params->items[i]);
        Slot *alias =
            entry_for(&follower->aliases, &follower->flow->arena, &key, sizeof key, sizeof *alias);
        const PtxVariable *argument = trace_of(frame, &list->items[i]).slot;
        alias->variable = argument ? argument : key.variable;
    }
}

static void follow_call(const Frame *frame, const PtxInstruction *call)
{
    Follower *follower = frame->follower;
    follower->flow->has_stack = true;
    uint32_t place = call->operands[0].kind == PTX_OPERAND_LIST;
    if (place >= call->operand_count || call->operands[place].kind != PTX_OPERAND_FUNCTION)
        return;
    const ProgramFile *file = frame->file;
    const PtxFunction *callee =
        program_link_function(follower->program, &file, call->operands[place].function);
    if (!callee || !file->ptx || follower->depth == DEEPEST_CALL ||
        follower->callee_bytes > MOST_CALLEE_BYTES)
        return;
    follower->callee_bytes += BYTES_A_CALL + callee->span.end - callee->span.start;
    bind_arguments(frame, &callee->results, &call->operands[0]);
    if (place + 1 < call->operand_count)
        bind_arguments(frame, &callee->params, &call->operands[place + 1]);
    follower->depth++;
    follow_function(follower, file, callee);
    follower->depth--;
}

static void follow_instruction(Frame *frame, const PtxInstruction *instruction)
{
    if (instruction->operand_count == 0)
        return;
    if (string_equals(instruction->opcode, "call")) {
        follow_call(frame, instruction);
        return;
    }
    Trace inputs[MOST_INPUTS] = {0};
    for (uint32_t i = 0; i < MIN_OF(instruction->operand_count, MOST_INPUTS + 1); i++) {
        if (instruction->operands[i].kind == PTX_OPERAND_ADDRESS) {
            follow_access(frame, instruction, i);
            return;
        }
        if (i > 0)
            inputs[i - 1] = trace_of(frame, &instruction->operands[i]);
    }
    if (instruction->operand_count > 1)
        assign(frame, &instruction->operands[0], trace_compute(instruction, inputs));
}

static void follow_body(Follower *follower, const ProgramFile *file, const PtxBody *body)
{
    Frame frame = {follower, file, memory_alloc(body->registers.count, sizeof(Register)), 1};
    for (size_t i = 0; i < body->variables.count; i++)
        follower->flow->has_stack |= body->variables.items[i]->space == PTX_LOCAL;
    size_t labels = 0;
    for (size_t i = 0; i < body->instructions.count; i++) {
        while (labels < body->labels.count && body->labels.items[labels]->instruction <= i)
            labels++;
        frame.stretch = (uint32_t)labels + 1;
        follow_instruction(&frame, &body->instructions.items[i]);
    }
    free(frame.registers);
}

static void follow_function(Follower *follower, const ProgramFile *file,
                            const PtxFunction *function)
{
    // Slots are known by the addresses of their variables, which no later body may have again.
    PtxBody *body = ARENA_NEW(&follower->flow->arena, PtxBody);
    *LIST_ADD(&follower->flow->arena, &follower->bodies) = body;
    if (ptx_body_parse(file->ptx, function, body, NULL))
        follow_body(follower, file, body);
    else
        follower->flow->has_stack = true;
}

void flow_follow(const Program *program, const Kernel *kernel, Flow *flow)
{
    flow->params = ARENA_ARRAY(&flow->arena, Origins, kernel->param_count);
    flow->dynamic_shared.is_pointer = true;
    flow->has_stack = !kernel->function;
    if (!kernel->function)
        return;
    Follower follower = {.program = program, .kernel = kernel, .flow = flow};
    follow_function(&follower, kernel->file, kernel->function);
    for (size_t i = 0; i < follower.bodies.count; i++)
        ptx_body_free(follower.bodies.items[i]);
}

const Origin *flow_of_symbol(const Flow *flow, const Symbol *symbol)
{
    Slot key = variable_key(symbol->variable);
    return symbol->variable ? map_get_slice(&flow->symbols, (const char *)&key, sizeof key) : NULL;
}

void flow_free(Flow *flow)
{
    arena_free(&flow->arena);
}
