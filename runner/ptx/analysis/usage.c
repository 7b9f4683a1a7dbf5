#include "ptx/analysis/usage.h"

enum { DEEPEST_MASK = 4 };

typedef struct UsageBuilder {
    PtxGraph *graph;
    PtxTypings typings;
    Arena *arena;
    PtxMemoryUse **memories; // by the index of a base
    uint32_t *limit_steps;   // by the index of a value; 0 until it is worked out
} UsageBuilder;

static PtxMemoryUse *memory_of(UsageBuilder *summary, const PtxValue *base)
{
    PtxMemoryUse **memory = &summary->memories[base->index];
    if (!*memory) {
        *memory = ARENA_NEW(summary->arena, PtxMemoryUse);
        (*memory)->escapes = base->escapes;
    }
    return *memory;
}

static bool is_result_of(const PtxValue *value, PtxOpcode op)
{
    return value->kind == PTX_VALUE_RESULT && value->instruction->op == op &&
           value->inputs.count == 2;
}

// The power of two that divides every index which `limit` is compared with.
static uint32_t limit_step(UsageBuilder *summary, const PtxValue *limit)
{
    uint32_t *step = &summary->limit_steps[limit->index];
    if (*step)
        return *step;
    uint64_t bits = 1U << 30;
    for (const PtxUser *user = limit->users; user; user = user->next) {
        if (!is_result_of(user->value, PTX_OP_SETP))
            continue;
        const PtxValue *other = user->value->inputs.items[user->value->inputs.items[0] == limit];
        if (other->kind != PTX_VALUE_CONSTANT)
            bits |= other->pointer.base_count ? 1 : ptx_offset_divisor(other->pointer.offset);
    }
    return *step = (uint32_t)(bits & -bits);
}

// Looks for `index < parameter` among the terms of a guard.
static void find_limit(UsageBuilder *summary, const PtxValue *guard, unsigned depth,
                       PtxElementUse *element)
{
    for (size_t i = 0; depth < DEEPEST_MASK && is_result_of(guard, PTX_OP_AND) && i < 2; i++)
        find_limit(summary, guard->inputs.items[i], depth + 1, element);
    if (!is_result_of(guard, PTX_OP_SETP))
        return;
    bool is_reversed = ptx_has_modifier(guard->instruction, "gt");
    const PtxValue *index = guard->inputs.items[is_reversed];
    const PtxValue *limit = guard->inputs.items[!is_reversed];
    if ((!is_reversed && !ptx_has_modifier(guard->instruction, "lt")) ||
        limit->kind != PTX_VALUE_LOAD || !(summary->typings.made[index->index].how & PTX_AS_THREAD))
        return;
    const PtxVariable *param = ptx_pointer_variable(&limit->inputs.items[0]->pointer);
    if (param && param->owner == PTX_OF_PARAMS && limit_step(summary, limit) > 1) {
        element->limit = param;
        element->limit_step = limit_step(summary, limit);
    }
}

static void add_access(UsageBuilder *summary, const PtxValue *access)
{
    PtxPointer address = ptx_access_address(access);
    PtxElementUse *element = NULL;
    for (unsigned i = 0; i < address.base_count; i++) {
        const PtxValue *base = address.bases[i];
        if (base->is_stack && base->kind == PTX_VALUE_VARIABLE)
            continue;
        if (!element) {
            const PtxInstruction *instruction = access->instruction;
            bool may_be_pointer = ptx_pointer_base(&access->pointer) == access;
            element = ARENA_NEW(summary->arena, PtxElementUse);
            *element =
                (PtxElementUse){.offset = address.offset,
                                .size = access->size,
                                .lanes = ptx_instruction_lanes(instruction),
                                .is_write = access->kind == PTX_VALUE_STORE,
                                .named_real = ptx_real_bit(ptx_instruction_type(instruction, 0)),
                                .is_vague = address.is_vague,
                                .typing = ptx_access_typing(&summary->typings, access),
                                .target = may_be_pointer ? memory_of(summary, access) : NULL,
                                .where = ptx_instruction_location(access->module, instruction)};
            if (access->guard)
                find_limit(summary, access->guard, 0, element);
        }
        PtxMemoryUse *memory = memory_of(summary, base);
        *LIST_ADD(summary->arena, &memory->elements) = element;
        memory->is_written |= element->is_write;
        memory->is_read |= !element->is_write;
    }
}

const PtxUsage *ptx_graph_usage(PtxGraph *graph, const PtxFunction *kernel, Arena *arena)
{
    PtxUsage *usage = ARENA_NEW(arena, PtxUsage);
    size_t count = graph->values.count;
    UsageBuilder summary = {graph, ptx_graph_typings(graph), arena,
                            ARENA_ARRAY(&graph->arena, PtxMemoryUse *, count),
                            ARENA_ARRAY(&graph->arena, uint32_t, count)};
    *usage = (PtxUsage){.params = ARENA_ARRAY(arena, const PtxMemoryUse *, kernel->params.count),
                        .is_complete = graph->is_complete,
                        .has_stack = graph->has_stack};
    for (size_t i = 0; i < kernel->params.count; i++)
        usage->params[i] = memory_of(&summary, graph->params[i]);
    for (size_t i = 0; i < count; i++) {
        const PtxValue *value = graph->values.items[i];
        if (value->kind == PTX_VALUE_LOAD || value->kind == PTX_VALUE_STORE)
            add_access(&summary, value);
        else if (value->kind == PTX_VALUE_VARIABLE && value->variable->owner == PTX_OF_MODULE)
            map_put_slice(&usage->variables, arena,
                          arena_copy(arena, &value->variable, sizeof(PtxVariable *)),
                          sizeof(PtxVariable *), memory_of(&summary, value));
    }
    return usage;
}

const PtxMemoryUse *ptx_variable_use(const PtxUsage *usage, const PtxVariable *variable)
{
    return map_get_slice(&usage->variables, (const char *)&variable, sizeof(PtxVariable *));
}

const Type *ptx_element_type(const PtxElementUse *element)
{
    const Type *real =
        ptx_narrowest_real(element->typing.reals ? element->typing.reals : element->named_real);
    return real ? real : integer_of_size(element->size, element->size > 1);
}

bool ptx_element_reaches(const PtxElementUse *element, uint64_t offset, uint64_t size)
{
    if (!element->size)
        return true;
    // How far the last byte of the range lies beyond the element's first.
    Integer beyond = (Integer)offset + size - 1 - element->offset.constant;
    Integer stride = element->offset.stride;
    if (stride)
        beyond = (beyond % stride + stride) % stride;
    return beyond >= 0 && beyond < (Integer)size - 1 + element->size;
}

PtxMemoryUse ptx_pointee_use(const PtxMemoryUse *memory, uint64_t offset, Arena *arena)
{
    PtxMemoryUse use = {.escapes = memory->escapes};
    for (size_t i = 0; i < memory->elements.count; i++) {
        const PtxElementUse *load = memory->elements.items[i];
        if (load->is_write || !ptx_element_reaches(load, offset, sizeof(uint64_t)))
            continue;
        const PtxMemoryUse *target = load->target;
        use.escapes |= !target || target->escapes;
        use.is_read |= target && target->is_read;
        use.is_written |= target && target->is_written;
        for (size_t k = 0; target && k < target->elements.count; k++)
            *LIST_ADD(arena, &use.elements) = target->elements.items[k];
    }
    return use;
}
