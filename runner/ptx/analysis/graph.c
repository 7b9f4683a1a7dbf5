// Builds the graph in one pass over each body. A register that is written once needs no more than
// that. For the others, a use with no definition before it in its block gets a merge node, whose
// inputs are looked up in the block's predecessors once the whole body has been seen (after Braun
// et al., "Simple and Efficient Construction of Static Single Assignment Form", 2013).
#include <assert.h>

#include "ptx/analysis/builder.h"
#include "ptx/analysis/cfg.h"

enum {
    DEEPEST_CALL = 32,
    // Each call gets a copy of its callee, which could grow exponentially.
    MOST_VALUES_FOR_CALLS = 1 << 17,
    // A register may need a merge in every block, which could grow with the square.
    MERGES_PER_INSTRUCTION = 16,
    FREE_MERGES = 1 << 16,
};

typedef struct PtxAddressUse {
    const PtxOperand *operand;
    const PtxValue *base;
    struct PtxAddressUse *next;
} PtxAddressUse;

// A register within one block.
typedef struct Definition {
    struct {
        uint32_t block;
        uint32_t reg;
    } key;
    PtxValue *at_entry;
    PtxValue *latest;
} Definition;

typedef struct RegisterInfo {
    uint32_t writes;
    PtxValue *only; // its value, where it is written once
} RegisterInfo;

// A function's body, parsed once however often it is called.
typedef struct Callee {
    const PtxFunction *function;
    const PtxBody *body; // NULL where it cannot be followed
    PtxCfg cfg;
    bool is_running;
} Callee;

typedef struct Builder {
    PtxGraph *graph;
    const PtxLinker *linker; // NULL where calls and the stack are not followed
    Map callees;
    unsigned depth;
    bool has_given_up;
} Builder;

// One copy of a function.
typedef struct Activation {
    Builder *builder;
    PtxGraph *graph;
    const PtxBody *body;
    const PtxCfg *cfg;
    PtxValue **params; // the nodes of its variables
    PtxValue **results;
    PtxValue **variables;
    RegisterInfo *registers;
    Map definitions;
    LIST(Definition *) open_merges;
    uint32_t block;
    const PtxInstruction *instruction;
} Activation;

static void add_body(Activation *activation);

PtxValue *ptx_graph_add(PtxGraph *graph, PtxValueKind kind, size_t room_for_inputs)
{
    PtxValue *value =
        arena_alloc(&graph->arena, 1, sizeof *value + room_for_inputs * sizeof(PtxValue *));
    value->kind = kind;
    value->index = (uint32_t)graph->values.count;
    value->inputs.items = (PtxValue **)(value + 1);
    value->inputs.capacity = room_for_inputs;
    *LIST_ADD(&graph->arena, &graph->values) = value;
    return value;
}

void ptx_graph_connect(PtxGraph *graph, PtxValue *user, PtxValue *input)
{
    assert(input);
    *LIST_ADD(&graph->arena, &user->inputs) = input;
    input->users = arena_copy(&graph->arena, &(PtxUser){user, input->users}, sizeof(PtxUser));
}

static PtxValue *merge_two(PtxGraph *graph, PtxValue *first, PtxValue *second)
{
    PtxValue *merge = ptx_graph_add(graph, PTX_VALUE_MERGE, 2);
    ptx_graph_connect(graph, merge, first);
    ptx_graph_connect(graph, merge, second);
    return merge;
}

static Definition *definition_in(Activation *activation, uint32_t block, uint32_t reg)
{
    Arena *arena = &activation->graph->arena;
    Definition wanted = {.key = {block, reg}};
    Definition *found =
        map_get_slice(&activation->definitions, (const char *)&wanted.key, sizeof wanted.key);
    if (!found) {
        found = arena_copy(arena, &wanted, sizeof wanted);
        map_put_slice(&activation->definitions, arena, (const char *)&found->key, sizeof found->key,
                      found);
    }
    return found;
}

static PtxValue *read_register(Activation *activation, uint32_t block, uint32_t reg)
{
    PtxGraph *graph = activation->graph;
    RegisterInfo *info = &activation->registers[reg];
    if (info->writes == 0)
        return graph->unknown;
    if (info->writes == 1) {
        if (!info->only) // the definition comes later in the text
            info->only = ptx_graph_add(graph, PTX_VALUE_MERGE, 1);
        return info->only;
    }
    Definition *definition = definition_in(activation, block, reg);
    if (!definition->latest) {
        definition->latest = definition->at_entry = ptx_graph_add(graph, PTX_VALUE_MERGE, 2);
        *LIST_ADD(&graph->arena, &activation->open_merges) = definition;
    }
    return definition->latest;
}

static void write_operand(Activation *activation, const PtxOperand *operand, PtxValue *value)
{
    for (uint32_t i = 0; ptx_operand_has_items(operand) && i < operand->count; i++)
        write_operand(activation, &operand->items[i], value);
    if (operand->kind != PTX_OPERAND_REGISTER)
        return;
    uint32_t reg = operand->reg->index;
    RegisterInfo *info = &activation->registers[reg];
    if (info->writes == 1 && info->only) {
        ptx_graph_connect(activation->graph, info->only, value);
    } else if (info->writes == 1) {
        info->only = value;
    } else {
        if (activation->instruction->guard || operand->reg->lanes > 1)
            value = merge_two(activation->graph, value,
                              read_register(activation, activation->block, reg));
        definition_in(activation, activation->block, reg)->latest = value;
    }
}

static void close_merges(Activation *activation)
{
    const PtxBody *body = activation->body;
    size_t budget = FREE_MERGES + MERGES_PER_INSTRUCTION * body->instructions.count;
    for (size_t i = 0; i < activation->open_merges.count; i++) {
        const Definition *definition = activation->open_merges.items[i];
        const PtxBlock *block = &activation->cfg->blocks[definition->key.block];
        if (block->predecessors.count > budget) {
            activation->builder->has_given_up = true;
            return;
        }
        budget -= block->predecessors.count;
        for (size_t p = 0; p < block->predecessors.count; p++)
            ptx_graph_connect(
                activation->graph, definition->at_entry,
                read_register(activation, block->predecessors.items[p], definition->key.reg));
        if (definition->key.block == 0 && body->registers.items[definition->key.reg]->param)
            ptx_graph_connect(activation->graph, definition->at_entry, activation->graph->unknown);
    }
}

static PtxValue *add_variable(PtxGraph *graph, const PtxVariable *variable)
{
    PtxValue *value = ptx_graph_add(graph, PTX_VALUE_VARIABLE, 0);
    value->variable = variable;
    return value;
}

static PtxValue *module_variable(Activation *activation, const PtxVariable *declared)
{
    PtxGraph *graph = activation->graph;
    const PtxLinker *linker = activation->builder->linker;
    const PtxVariable *variable =
        linker ? linker->variable(linker->context, activation->body->module, declared) : NULL;
    variable = variable ? variable : declared;
    PtxValue *value = (PtxValue *)ptx_graph_variable(graph, variable);
    if (!value) {
        value = add_variable(graph, variable);
        map_put_slice(&graph->variables, &graph->arena, (const char *)&value->variable,
                      sizeof(PtxVariable *), value);
    }
    return value;
}

static PtxValue *variable_value(Activation *activation, const PtxVariable *variable)
{
    if (variable->owner == PTX_OF_MODULE)
        return module_variable(activation, variable);
    if (variable->owner == PTX_OF_PROTOTYPE)
        return activation->graph->unknown;
    PtxValue **values = variable->owner == PTX_OF_PARAMS    ? activation->params
                        : variable->owner == PTX_OF_RESULTS ? activation->results
                                                            : activation->variables;
    if (!values[variable->index]) {
        values[variable->index] = add_variable(activation->graph, variable);
        values[variable->index]->is_stack =
            activation->builder->linker &&
            (variable->space == PTX_LOCAL || variable->space == PTX_PARAM);
    }
    return values[variable->index];
}

static PtxValue *read_operand(Activation *activation, const PtxOperand *operand);

static PtxValue *gather(Activation *activation, PtxValueKind kind, const PtxOperand *items,
                        uint32_t count)
{
    PtxValue *value = ptx_graph_add(activation->graph, kind, count);
    for (uint32_t i = 0; i < count; i++)
        ptx_graph_connect(activation->graph, value, read_operand(activation, &items[i]));
    return value;
}

static PtxValue *read_operand(Activation *activation, const PtxOperand *operand)
{
    PtxGraph *graph = activation->graph;
    PtxValue *value = NULL;
    switch (operand->kind) {
    case PTX_OPERAND_CONSTANT:
    case PTX_OPERAND_SPECIAL:
        value = ptx_graph_add(
            graph, operand->kind == PTX_OPERAND_CONSTANT ? PTX_VALUE_CONSTANT : PTX_VALUE_SPECIAL,
            0);
        value->operand = operand;
        return value;
    case PTX_OPERAND_ELEMENT:
        return gather(activation, PTX_VALUE_OFFSET, operand->items, operand->count);
    case PTX_OPERAND_VECTOR:
    case PTX_OPERAND_LIST:
        return gather(activation, PTX_VALUE_VECTOR, operand->items, operand->count);
    case PTX_OPERAND_REGISTER:
        value = read_register(activation, activation->block, operand->reg->index);
        break;
    case PTX_OPERAND_VARIABLE:
        value = variable_value(activation, operand->variable);
        break;
    default:
        return graph->unknown;
    }
    // The lanes of a vector register are not told apart.
    bool is_piece = operand->kind == PTX_OPERAND_REGISTER &&
                    (operand->reg->lanes > 1 || operand->selector || operand->minus);
    if (!is_piece && !operand->offset && !operand->generic)
        return value;
    PtxValue *changed = ptx_graph_add(graph, is_piece ? PTX_VALUE_VECTOR : PTX_VALUE_OFFSET, 1);
    changed->operand = operand;
    changed->offset = operand->offset;
    ptx_graph_connect(graph, changed, value);
    return changed;
}

static PtxValue *read_address(Activation *activation, const PtxOperand *address)
{
    PtxGraph *graph = activation->graph;
    PtxValue *base = address->count ? read_operand(activation, &address->items[0]) : graph->unknown;
    if (!activation->builder->linker) {
        size_t index = (size_t)(activation->instruction - activation->body->instructions.items);
        PtxAddressUse use = {address, base, graph->addresses.items[index]};
        graph->addresses.items[index] = arena_copy(&graph->arena, &use, sizeof use);
    }
    return base;
}

// A load, or with `stored` a store, of element number `element`.
static PtxValue *add_access(Activation *activation, PtxValue *base, const PtxOperand *address,
                            uint32_t size, uint32_t element, PtxValue *stored)
{
    PtxGraph *graph = activation->graph;
    const PtxInstruction *instruction = activation->instruction;
    PtxValue *access = ptx_graph_add(graph, stored ? PTX_VALUE_STORE : PTX_VALUE_LOAD, 2);
    access->instruction = instruction;
    access->module = activation->body->module;
    access->size = size;
    access->offset = (int64_t)((uint64_t)address->offset + (uint64_t)element * size);
    if (instruction->guard)
        access->guard = read_register(activation, activation->block, instruction->guard->index);
    ptx_graph_connect(graph, access, base);
    if (stored)
        ptx_graph_connect(graph, access, stored);
    return access;
}

static const PtxOperand *element_of(const PtxOperand *operand, uint32_t element)
{
    bool is_listed = operand->kind == PTX_OPERAND_VECTOR && element < operand->count;
    return is_listed ? &operand->items[element] : operand;
}

// ld, st, atom and red, an element at a time. False for operands that these do not take.
static bool add_element_accesses(Activation *activation)
{
    const PtxInstruction *instruction = activation->instruction;
    const PtxOpcodeInfo *info = ptx_opcode_info(instruction->op);
    PtxAccessKind kind = ptx_opcode_access(instruction->op, 0);
    uint32_t place = info->results;
    uint32_t stored = place + 1 + ptx_has_modifier(instruction, "cas");
    if (info->kind != PTX_KIND_MEMORY || info->extent != PTX_EXTENT_TYPE ||
        instruction->operand_count <= (kind == PTX_ACCESS_READ ? place : stored) ||
        instruction->operands[place].kind != PTX_OPERAND_ADDRESS)
        return false;
    uint32_t lanes = ptx_instruction_lanes(instruction);
    const PtxOperand *data = &instruction->operands[place ? 0 : stored];
    if (lanes != (data->kind == PTX_OPERAND_VECTOR ? data->count : 1))
        return false;

    const PtxOperand *address = &instruction->operands[place];
    PtxValue *base = read_address(activation, address);
    uint32_t size = ptx_type_info(ptx_instruction_type(instruction, 0))->size;
    for (uint32_t i = 0; kind != PTX_ACCESS_READ && i < lanes; i++)
        add_access(activation, base, address, size, i,
                   read_operand(activation, element_of(&instruction->operands[stored], i)));
    for (uint32_t i = 0; kind != PTX_ACCESS_WRITE && i < lanes; i++) {
        PtxValue *load = add_access(activation, base, address, size, i, NULL);
        if (place)
            write_operand(activation, element_of(data, i), load);
    }
    return true;
}

// Any other instruction with operands in square brackets. What it stores is `result`, which holds
// its other operands, or what it loads, as in a copy. Gives the value of its results.
static PtxValue *add_block_accesses(Activation *activation, PtxValue *result)
{
    PtxMemoryEffect effect = ptx_memory_effect(activation->instruction);
    PtxValue *bases[PTX_MAX_ACCESSES] = {0};
    PtxValue *loaded = result;
    for (unsigned i = 0; i < effect.count && effect.accesses[i].address; i++) {
        const PtxAccess *access = &effect.accesses[i];
        bases[i] = read_address(activation, access->address);
        if (access->kind != PTX_ACCESS_WRITE)
            loaded = add_access(activation, bases[i], access->address, 0, 0, NULL);
        for (uint32_t item = 1; item < access->address->count; item++)
            ptx_graph_connect(activation->graph, result,
                              read_operand(activation, &access->address->items[item]));
    }
    for (unsigned i = 0; i < effect.count && bases[i]; i++) {
        if (effect.accesses[i].kind != PTX_ACCESS_READ)
            add_access(activation, bases[i], effect.accesses[i].address, 0, 0, loaded);
    }
    return activation->instruction->op == PTX_OP_UNKNOWN ? result : loaded;
}

static Callee *find_callee(Builder *builder, const PtxModule *module, const PtxFunction *function)
{
    Arena *arena = &builder->graph->arena;
    Callee *callee = map_get_slice(&builder->callees, (const char *)&function, sizeof(void *));
    if (callee)
        return callee;
    callee = ARENA_NEW(arena, Callee);
    callee->function = function;
    map_put_slice(&builder->callees, arena, (const char *)&callee->function, sizeof(void *),
                  callee);
    PtxBody *body = ARENA_NEW(arena, PtxBody);
    *LIST_ADD(arena, &builder->graph->bodies) = body;
    if (module && function->has_body && ptx_body_parse(module, function, body, NULL) &&
        ptx_cfg_build(body, arena, &callee->cfg, NULL))
        callee->body = body;
    return callee;
}

// The nodes of the caller's .param variables in `list`; NULL unless all are such.
static PtxValue **bind_params(Activation *caller, const PtxParams *params, const PtxOperand *list)
{
    if (params->count != (list && list->kind == PTX_OPERAND_LIST ? list->count : 0))
        return NULL;
    PtxValue **values = ARENA_ARRAY(&caller->graph->arena, PtxValue *, params->count + 1);
    for (size_t i = 0; list && i < params->count; i++) {
        if (params->items[i].space != PTX_PARAM || list->items[i].kind != PTX_OPERAND_VARIABLE)
            return NULL;
        values[i] = variable_value(caller, list->items[i].variable);
    }
    return values;
}

// call (results), callee, (arguments). False where the callee is not followed.
static bool add_call(Activation *caller)
{
    Builder *builder = caller->builder;
    PtxGraph *graph = caller->graph;
    const PtxOperand *operands = caller->instruction->operands;
    uint32_t count = caller->instruction->operand_count;
    uint32_t place = count > 0 && operands[0].kind == PTX_OPERAND_LIST;
    bool was_complete = graph->is_complete;
    graph->has_stack = true;
    graph->is_complete = false;
    if (!builder->linker || place >= count || operands[place].kind != PTX_OPERAND_FUNCTION)
        return false;
    const PtxModule *module = caller->body->module;
    const PtxFunction *function =
        builder->linker->function(builder->linker->context, &module, operands[place].function);
    if (!function) {
        graph->is_complete = was_complete; // one of the driver's, such as vprintf
        return false;
    }
    if (builder->depth == DEEPEST_CALL || graph->values.count > MOST_VALUES_FOR_CALLS)
        return false;
    Callee *callee = find_callee(builder, module, function);
    Activation activation = {
        .builder = builder,
        .body = callee->body,
        .cfg = &callee->cfg,
        .params =
            bind_params(caller, &function->params, place + 1 < count ? &operands[place + 1] : NULL),
        .results = bind_params(caller, &function->results, place ? &operands[0] : NULL)};
    if (!callee->body || !activation.params || !activation.results)
        return false;
    graph->is_complete = was_complete;
    if (callee->is_running)
        return false;
    ptx_graph_add(graph, PTX_VALUE_UNKNOWN, 0); // so that even an empty callee counts
    callee->is_running = true;
    builder->depth++;
    add_body(&activation);
    builder->depth--;
    callee->is_running = false;
    return true;
}

static void add_instruction(Activation *activation)
{
    PtxGraph *graph = activation->graph;
    const PtxInstruction *instruction = activation->instruction;
    const PtxOperand *operands = instruction->operands;
    bool is_call = instruction->op == PTX_OP_CALL;
    if (instruction->op == PTX_OP_BRA || instruction->operand_count == 0 ||
        add_element_accesses(activation) || (is_call && add_call(activation)))
        return;

    PtxValue *result = ptx_graph_add(graph, PTX_VALUE_RESULT, instruction->operand_count);
    result->instruction = instruction;
    bool has_address = false;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        unsigned role = ptx_operand_role(instruction, i);
        has_address |= (role & PTX_ROLE_ADDRESS) != 0;
        // A callee writes its result through the address of a .param variable.
        if (!(role & PTX_ROLE_ADDRESS) && (role & PTX_ROLE_READ || is_call))
            ptx_graph_connect(graph, result, read_operand(activation, &operands[i]));
    }
    if (has_address)
        result = add_block_accesses(activation, result);

    if (instruction->op == PTX_OP_MOV && operands[0].kind == PTX_OPERAND_VECTOR) {
        for (uint32_t i = 0; i < operands[0].count; i++) {
            PtxValue *part = ptx_graph_add(graph, PTX_VALUE_PART, 1);
            part->offset = i;
            ptx_graph_connect(graph, part, result);
            write_operand(activation, &operands[0].items[i], part);
        }
        return;
    }
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        if (ptx_operand_role(instruction, i) & PTX_ROLE_WRITE)
            write_operand(activation, &operands[i], result);
    }
}

static void count_write(void *registers, const PtxRegister *reg, unsigned role)
{
    ((RegisterInfo *)registers)[reg->index].writes += (role & PTX_ROLE_WRITE) != 0;
}

static void add_body(Activation *activation)
{
    const PtxBody *body = activation->body;
    PtxGraph *graph = activation->graph = activation->builder->graph;
    activation->variables = ARENA_ARRAY(&graph->arena, PtxValue *, body->variables.count);
    activation->registers = ARENA_ARRAY(&graph->arena, RegisterInfo, body->registers.count);
    for (size_t i = 0; i < body->variables.count; i++)
        graph->has_stack |= body->variables.items[i]->space == PTX_LOCAL;
    for (size_t i = 0; i < body->registers.count; i++)
        activation->registers[i].writes = body->registers.items[i]->param ? 2 : 0;
    for (size_t i = 0; i < body->instructions.count; i++)
        ptx_visit_registers(&body->instructions.items[i], count_write, activation->registers);
    for (size_t i = 0; i < body->instructions.count; i++) {
        activation->instruction = &body->instructions.items[i];
        activation->block = activation->cfg->block_at[i];
        add_instruction(activation);
    }
    close_merges(activation);
}

static bool build(Builder *builder, const PtxBody *body, const PtxCfg *cfg)
{
    PtxGraph *graph = builder->graph;
    const PtxFunction *function = body->function;
    graph->is_complete = true;
    graph->unknown = ptx_graph_add(graph, PTX_VALUE_UNKNOWN, 0);
    graph->params = ARENA_ARRAY(&graph->arena, PtxValue *, function->params.count);
    for (size_t i = 0; i < function->params.count; i++)
        graph->params[i] = add_variable(graph, &function->params.items[i]);
    add_body(
        &(Activation){.builder = builder,
                      .body = body,
                      .cfg = cfg,
                      .params = graph->params,
                      .results = ARENA_ARRAY(&graph->arena, PtxValue *, function->results.count)});
    if (!builder->has_given_up && ptx_graph_trace_pointers(graph))
        return true;
    graph->values.count = graph->addresses.count = 0;
    graph->variables = (Map){0};
    graph->is_complete = false;
    return false;
}

bool ptx_graph_of_body(PtxGraph *graph, const PtxBody *body)
{
    PtxCfg cfg;
    graph->addresses.items = ARENA_ARRAY(&graph->arena, PtxAddressUse *, body->instructions.count);
    graph->addresses.count = body->instructions.count;
    return ptx_cfg_build(body, &graph->arena, &cfg, NULL) &&
           build(&(Builder){.graph = graph}, body, &cfg);
}

bool ptx_graph_of_kernel(PtxGraph *graph, const PtxModule *module, const PtxFunction *kernel,
                         const PtxLinker *linker)
{
    Builder builder = {.graph = graph, .linker = linker};
    Callee *callee = find_callee(&builder, module, kernel);
    callee->is_running = true;
    return callee->body && build(&builder, callee->body, &callee->cfg);
}

void ptx_graph_free(PtxGraph *graph)
{
    for (size_t i = 0; i < graph->bodies.count; i++)
        ptx_body_free(graph->bodies.items[i]);
    arena_free(&graph->arena);
}

PtxPointer ptx_graph_address(const PtxGraph *graph, size_t index, const PtxOperand *address)
{
    const PtxAddressUse *use =
        index < graph->addresses.count ? graph->addresses.items[index] : NULL;
    while (use && use->operand != address)
        use = use->next;
    if (!use || !use->base->pointer.is_reached)
        return (PtxPointer){.is_reached = true, .offset = {0, 1, 1}};
    PtxPointer pointer = use->base->pointer;
    pointer.offset.constant =
        (int64_t)((uint64_t)pointer.offset.constant + (uint64_t)address->offset);
    return pointer;
}

const PtxValue *ptx_graph_variable(const PtxGraph *graph, const PtxVariable *variable)
{
    return map_get_slice(&graph->variables, (const char *)&variable, sizeof(PtxVariable *));
}
