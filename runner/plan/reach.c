#include "plan/reach.h"

#include "plan/objects.h"
#include "ptx/analysis/usage.h"

typedef struct Mentions {
    Arena *arena;
    ExpectReads reads;
    ArrayList addresses; // may repeat
} Mentions;

bool array_list_has(const ArrayList *list, const Array *array)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == array)
            return true;
    }
    return false;
}

static void search_expr(Mentions *mentions, const Expr *expr)
{
    if (!expr || !(expr->needs & NEEDS_DEVICE))
        return;
    if (expr->kind == EXPR_ADDRESS) {
        *LIST_ADD(mentions->arena, &mentions->addresses) = expr->access.array;
    } else if (expr->kind == EXPR_LOAD) {
        ArrayList *list = expr->access.is_old ? &mentions->reads.old : &mentions->reads.current;
        if (!array_list_has(list, expr->access.array))
            *LIST_ADD(mentions->arena, list) = expr->access.array;
    }
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        search_expr(mentions, expr->operands[i]);
}

static Mentions search_contents(const Contents *contents, Arena *arena)
{
    Mentions mentions = {.arena = arena};
    size_t leaf_count = contents->needs & NEEDS_DEVICE ? contents->type.element->leaf_count : 0;
    for (size_t k = 0; k < leaf_count; k++) {
        if (contents->leaves)
            search_expr(&mentions, contents->leaves[k]);
        for (size_t i = 0; i < contents->late_items.count; i++)
            search_expr(&mentions, contents->late_items.items[i].leaves[k]);
    }
    return mentions;
}

// Whether an offset in `array` is that of x, x[i] or m[i0, i1].
static bool is_current_element(const Expr *offset, const Array *array)
{
    if (offset->kind != EXPR_SUBSCRIPT)
        return offset->kind == EXPR_SLOT || array->type.shape.rank == 0;
    if (!offset->operands[0] && offset->operands[1]->kind == EXPR_SLOT)
        return true;
    uint64_t stride = 1;
    for (; offset; offset = offset->operands[0]) {
        const Expr *index = offset->operands[1];
        if (index->kind != EXPR_AXIS || index->axis.stride != stride)
            return false;
        stride *= index->axis.extent;
    }
    return stride == shape_count(&array->type.shape);
}

bool is_own_element(const Expr *expr, const Array *array)
{
    return expr->kind == EXPR_LOAD && !expr->access.is_old && expr->access.array == array &&
           is_current_element(expr->operands[0], array);
}

// Where the element is the whole value, or one branch of it, that only says "anything will do".
static bool computes_with(const Expr *expr, const Array *array, uint64_t field, bool is_value)
{
    if (!expr || !(expr->needs & NEEDS_MEMORY))
        return false;
    if (is_own_element(expr, array))
        return !is_value && expr->access.offset == field;
    bool computes = false;
    for (size_t i = 0; !computes && i < MAX_OPERANDS; i++)
        computes = computes_with(expr->operands[i], array, field,
                                 is_value && expr->kind == EXPR_CHOICE && i > 0);
    return computes;
}

ExpectReads reach_of_expectation(const ExpectStep *expect, Arena *arena)
{
    const Contents *equals = expect->equals;
    if (equals) {
        ExpectReads reads = search_contents(equals, arena).reads;
        const Type *type = equals->type.element;
        for (size_t k = 0; equals->leaves && k < type->leaf_count; k++)
            reads.computes_with_itself |= computes_with(equals->leaves[k], &expect->subject->array,
                                                        type->leaves[k].offset, true);
        return reads;
    }
    Mentions mentions = {.arena = arena};
    search_expr(&mentions, expect->holds);
    return mentions.reads;
}

static void add_stored_addresses(ArrayReach *reach, const Contents *contents, Arena *arena)
{
    ArrayList stored = search_contents(contents, arena).addresses;
    for (size_t i = 0; i < stored.count; i++) {
        reach[stored.items[i]->index].is_reachable = true;
        reach[stored.items[i]->index].has_any_writer = true;
    }
}

static void add_writer(ArrayReach *array, size_t step, Arena *arena)
{
    StepIndices *writers = &array->writers;
    if (writers->count == 0 || writers->items[writers->count - 1] != step)
        *LIST_ADD(arena, writers) = step;
}

// What the kernel does through the pointers in one parameter.
static PtxMemoryUse use_through(const PtxUsage *usage, const Kernel *kernel, size_t param,
                                Arena *arena)
{
    PtxMemoryUse all = {.escapes = !usage || usage->params[param]->escapes};
    for (size_t offset = 0; usage && offset < kernel->params[param].size;
         offset += sizeof(uint64_t)) {
        PtxMemoryUse use = ptx_pointee_use(usage->params[param], offset, arena);
        all.is_read |= use.is_read;
        all.is_written |= use.is_written;
        all.escapes |= use.escapes;
    }
    return all;
}

static void add_launch(ArrayReach *reach, const Plan *plan, size_t step, Arena *arena)
{
    const LaunchStep *launch = &plan->steps.items[step].launch;
    const Kernel *kernel = launch->kernel;
    const PtxUsage *usage =
        kernel_memory_usage(plan->modules.items[launch->module].program, kernel);
    for (size_t p = 0; p < kernel->param_count; p++) {
        ArrayList given = search_contents(launch->params[p], arena).addresses;
        if (given.count == 0)
            continue;
        PtxMemoryUse use = use_through(usage, kernel, p, arena);
        // Of several addresses in one struct, it is not known which is used how.
        bool is_sure = given.count == 1;
        for (size_t i = 0; i < given.count; i++) {
            ArrayReach *array = &reach[given.items[i]->index];
            array->is_reachable = true;
            array->is_read |= is_sure && use.is_read;
            array->is_written |= is_sure && use.is_written;
            if (use.is_written || use.escapes)
                add_writer(array, step, arena);
        }
    }
    for (size_t i = 0; i < launch->objects.count; i++) {
        const PlannedObject *planned = launch->objects.items[i].planned;
        ArrayReach *array = &reach[planned->buffer->array.index];
        array->is_reachable = true;
        if (planned->section->kind != SECTION_TEXTURE)
            add_writer(array, step, arena);
    }
}

ArrayReach *reach_of_launches(const Plan *plan, Arena *arena)
{
    ArrayReach *reach = ARENA_ARRAY(arena, ArrayReach, plan->names.variables.count);
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        const Variable *variable = plan->names.variables.items[i];
        if (variable->entry)
            add_stored_addresses(reach, &variable->contents, arena);
        if (variable->object) {
            ArrayReach *viewed = &reach[variable->object->buffer->array.index];
            viewed->is_reachable = true;
            viewed->has_any_writer |= variable->object->object.kind == OBJECT_TENSOR_MAP;
        }
        if (variable->symbol) {
            reach[i].is_reachable = true;
            reach[i].has_any_writer = variable->symbol->space != PTX_CONST;
        }
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind == SECTION_SET)
            add_stored_addresses(reach, step->set.contents, arena);
        else if (step->kind == SECTION_LAUNCH)
            add_launch(reach, plan, i, arena);
        else if (step->kind == SECTION_EXPECT)
            reach[step->expect.subject->array.index].has_expectation = true;
    }
    return reach;
}
