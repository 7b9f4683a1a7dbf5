// One value for each parameter, from the values in `params`. They differ where a compiler's own
// launcher would add some: Numba's for each array, and Triton's for scratch memory.
#include <inttypes.h>

#include "device/limits.h"
#include "plan/planner.h"

typedef struct Spreader {
    Plan *plan;
    const Step *step;
    const Kernel *kernel;
    const Source *source;
    ParamValue *values;
    size_t count;
    Error *error;
} Spreader;

static void add_written(Spreader *spreader, const Source *source, const Node *node)
{
    spreader->values[spreader->count++] = (ParamValue){source, node};
}

// Values that read as if they had been written at `where`.
static bool add_made(Spreader *spreader, const char *text, Location where)
{
    Arena *arena = &spreader->plan->arena;
    const Source *source = arena_copy(arena, &(Source){text, where}, sizeof(Source));
    const Node *list = parse_values(arena, source, spreader->error);
    for (const Node *node = list ? list->children : NULL; node; node = node->next)
        add_written(spreader, source, node);
    return list != NULL;
}

static bool check_array(const Spreader *spreader, const Array *array, const Param *param,
                        Location where)
{
    const Shape *shape = &array->type.shape;
    if (param->pointee && param->pointee != array->type.element)
        return INVALID(spreader->error, where,
                       "%s holds %s, but Numba compiled %s for %s; declare it as %s", array->name,
                       array->type.element->name, spreader->kernel->source_name, param->source_type,
                       param->pointee->name);
    if (shape->rank != param->array_rank && param->array_rank > 1)
        return INVALID(spreader->error, where,
                       "%s has %u dimension%s, but Numba compiled %s for %s; declare it with %u",
                       array->name, shape->rank, plural(shape->rank), spreader->kernel->source_name,
                       param->source_type, param->array_rank);
    if (param->is_column_major && param->array_rank > 1)
        notes_add(spreader->plan->settings.notes, NOTE_INFO, where,
                  "this argument is in Fortran order, so the kernel sees the transpose of %s",
                  array->name);
    return true;
}

static const char *array_values(Arena *arena, const Array *array, const Param *param)
{
    unsigned rank = param->array_rank;
    uint64_t count = shape_count(&array->type.shape);
    Shape shape = rank > 1 ? array->type.shape : (Shape){1, {count}};
    uint64_t strides[MAX_RANK];
    uint64_t stride = array->type.element->size;
    for (unsigned axis = rank; axis-- > 0; stride *= shape.extents[axis])
        strides[axis] = stride;

    Text text = {0};
    text_printf(&text, "null, null, u64(%" PRIu64 "), u64(%zu), &%s", count,
                array->type.element->size, array->name);
    for (unsigned i = 0; i < 2 * rank; i++) {
        unsigned axis = param->is_column_major ? rank - 1 - i % rank : i % rank;
        text_printf(&text, ", u64(%" PRIu64 ")", i < rank ? shape.extents[axis] : strides[axis]);
    }
    return text_finish(&text, arena);
}

static bool add_numba_array(Spreader *spreader, const Node *node, const Param *param)
{
    Compiler compiler = compiler_start(&spreader->plan->names.scope, spreader->source, (Setting){0},
                                       spreader->error);
    Array *array = NULL;
    if (!compile_find_array(&compiler, node->kind == NODE_ADDRESS ? node->children : node, &array))
        return false;
    if (!array || variable_of(array)->symbol)
        return REFUSE(&compiler, node, "'%s' is not the name of a buffer, but %s takes %s here",
                      compile_excerpt(&compiler, node).text, spreader->kernel->source_name,
                      param->source_type);
    Location where = source_location(spreader->source, node->start);
    return check_array(spreader, array, param, where) &&
           add_made(spreader, array_values(&spreader->plan->arena, array, param), where);
}

// A buffer of zeros with `size` bytes for each block, as if the spec had declared it.
static bool add_scratch(Spreader *spreader, uint64_t size)
{
    Plan *plan = spreader->plan;
    Location where = spreader->step->where;
    if (launch_needs(&spreader->step->launch) != 0)
        return INVALID(
            spreader->error, where,
            "%s needs %" PRIu64 " bytes of scratch memory for each block, and the grid is not "
            "known in advance; end `params` with a buffer or null for each of Triton's %u "
            "hidden parameters",
            spreader->kernel->source_name, size, spreader->kernel->triton->hidden_params);
    Launch launch;
    if (!launch_measure(spreader->step, &plan->names.scope.evaluator, &launch, spreader->error))
        return false;
    const char *label =
        arena_printf(&plan->arena, "triton_scratch_%zu", plan->names.variables.count);
    const char *type =
        arena_printf(&plan->arena, "u8[%" PRIu64 ", %" PRIu64 "]", dim3_count(launch.grid), size);
    Name *name = names_add(&plan->names, NAME_BUFFER, label, where, spreader->error);
    if (!name)
        return false;
    name->entry = arena_copy(&plan->arena, &(Entry){label, type, where, where}, sizeof(Entry));
    if (!names_resolve(&plan->names, name, spreader->error))
        return false;
    Variable *scratch = plan->names.variables.items[name->binding.array->index];
    *LIST_ADD(&plan->arena, &plan->fills) = scratch;
    return contents_compile(&plan->names.scope, &scratch->contents, spreader->error) &&
           add_made(spreader, label, where);
}

static bool spread(Spreader *spreader, const Node *list)
{
    const Kernel *kernel = spreader->kernel;
    for (const Node *node = list->children; node; node = node->next) {
        const Param *param = &kernel->params[spreader->count];
        if (!param->starts_array)
            add_written(spreader, spreader->source, node);
        else if (!add_numba_array(spreader, node, param))
            return false;
    }
    for (size_t i = 0; spreader->count < kernel->param_count; i++) {
        uint64_t size = kernel->triton->scratch_sizes[i];
        if (!(size ? add_scratch(spreader, size)
                   : add_made(spreader, "null", spreader->step->where)))
            return false;
    }
    return true;
}

// Values that fill Triton's hidden parameters by mistake, such as constexpr ones, must not pass.
static bool spells_out_all(const Kernel *kernel, const Node *list)
{
    if (node_child_count(list) != kernel->param_count)
        return false;
    size_t visible = kernel_visible_params(kernel);
    size_t index = 0;
    for (const Node *node = list->children; node; node = node->next, index++) {
        bool is_null = node->kind == NODE_NAME && string_equals(node->name, "null");
        if (index >= visible && !is_null && kernel->triton->scratch_sizes[index - visible] == 0)
            return false;
    }
    return true;
}

static bool fail_count(const Kernel *kernel, const Node *list, Location where, Error *error)
{
    size_t given = node_child_count(list);
    size_t wanted = kernel_argument_count(kernel);
    Text signature = {0};
    kernel_format_signature(kernel, &signature);
    error_set(error, STATUS_INVALID, where,
              "'params' has %zu value%s, but %s takes %zu parameter%s; give one for each\n%s",
              given, plural(given), kernel->source_name, wanted, plural(wanted),
              text_string(&signature));
    text_free(&signature);
    if (given == 1 && list->children->kind == NODE_LIST)
        error_append(error, "\nthe values go between commas, with no brackets around them");
    if (kernel->producer == PRODUCER_NUMBA && wanted < kernel->param_count)
        error_append(error,
                     "\nfor each array, one buffer stands for Numba's 5 + 2*ndim parameters");
    if (kernel->producer != PRODUCER_TRITON)
        return false;
    error_append(error,
                 "\nTriton drops the arguments that it specialises: each tl.constexpr, each None, "
                 "and each integer that was 1 when it compiled; leave those out");
    if (!kernel->triton)
        error_append(error,
                     "\nit also adds up to two scratch pointers at the end: keep its metadata "
                     "beside the PTX, as a .json file of the same name, or pass null for them");
    else if (kernel->triton->hidden_params)
        error_append(
            error,
            "\nthe last %u in this signature point at its scratch memory, and are passed for you",
            kernel->triton->hidden_params);
    return false;
}

const ParamValue *plan_spread_params(Plan *plan, const Step *step, const Source *source,
                                     const Node *list, Error *error)
{
    const Kernel *kernel = step->launch.kernel;
    Spreader spreader = {plan, step, kernel, source, NULL, 0, error};
    spreader.values = ARENA_ARRAY(&plan->arena, ParamValue, kernel->param_count);
    size_t given = node_child_count(list);
    if (spells_out_all(kernel, list)) {
        for (const Node *node = list->children; node; node = node->next)
            add_written(&spreader, source, node);
        return spreader.values;
    }
    bool fits =
        given == kernel_argument_count(kernel) || fail_count(kernel, list, source->where, error);
    return fits && spread(&spreader, list) ? spreader.values : NULL;
}
