// One value for each parameter, from the values in `params`, in order or by name. The two differ
// where a compiler's own launcher would add some: Numba's for each array, and Triton's for scratch
// memory.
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
            "known in advance; end `params` with a buffer or null for each of Triton's %zu "
            "hidden parameters",
            spreader->kernel->source_name, size, spreader->kernel->hidden_params);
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

// `arguments` has one node for each of the kernel's arguments, or more that fill hidden parameters.
static bool spread(Spreader *spreader, const Node *const *arguments, size_t count)
{
    const Kernel *kernel = spreader->kernel;
    for (size_t i = 0; i < count; i++) {
        const Param *param = &kernel->params[spreader->count];
        if (!param->starts_array || count == kernel->param_count)
            add_written(spreader, spreader->source, arguments[i]);
        else if (!add_numba_array(spreader, arguments[i], param))
            return false;
    }
    for (size_t i = 0; spreader->count < kernel->param_count; i++) {
        uint64_t size = kernel->triton ? kernel->triton->scratch_sizes[i] : 0;
        if (!(size ? add_scratch(spreader, size)
                   : add_made(spreader, "null", spreader->step->where)))
            return false;
    }
    return true;
}

// Values that fill Triton's hidden parameters by mistake, such as constexpr ones, must not pass.
// Without metadata, some of those may be the kernel's own, which it happens not to use.
static bool fills_hidden_params(const Kernel *kernel, const Node *list)
{
    size_t given = node_child_count(list);
    size_t visible = kernel_visible_params(kernel);
    if (given != kernel->param_count && (kernel->triton || !kernel->hidden_params ||
                                         given < visible || given > kernel->param_count))
        return false;
    size_t index = 0;
    for (const Node *node = list->children; node; node = node->next, index++) {
        bool is_null = node->kind == NODE_NAME && string_equals(node->name, "null");
        if (index >= visible && !is_null &&
            (kernel->triton ? kernel->triton->scratch_sizes[index - visible] == 0
                            : node->kind == NODE_INTEGER))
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
    if (given == 1 && list->children && list->children->kind == NODE_LIST)
        error_append(error, "\nthe values go between commas, with no brackets around them");
    if (kernel->producer == PRODUCER_NUMBA && wanted < kernel->param_count)
        error_append(error,
                     "\nfor each array, one buffer stands for Numba's 5 + 2*ndim parameters");
    if (kernel->producer != PRODUCER_TRITON)
        return false;
    error_append(error,
                 "\nTriton drops the arguments that it specialises: each tl.constexpr, each None, "
                 "and each integer that was 1 when it compiled; leave those out");
    if (!kernel->triton && given < wanted)
        error_append(error,
                     "\nit also adds up to two scratch pointers at the end: keep its metadata "
                     "beside the PTX, as a .json file of the same name, or pass a buffer for each");
    else if (kernel->hidden_params)
        error_append(
            error,
            "\nthe last %zu in this signature point at its scratch memory, and are passed for you",
            kernel->hidden_params);
    return false;
}

// The name of each argument, or NULL for one without. NULL where none has a name.
static const char **argument_names(Arena *arena, const Kernel *kernel)
{
    const char **names = ARENA_ARRAY(arena, const char *, kernel_argument_count(kernel) + 1);
    bool has_any = false;
    for (size_t i = 0, at = 0; at < kernel_visible_params(kernel);
         i++, at = kernel_next_argument(kernel, at))
        has_any |= (names[i] = kernel->params[at].source_name) != NULL;
    return has_any ? names : NULL;
}

static bool list_names(const Spreader *spreader, const char *const *names)
{
    error_append(spreader->error, "\nthe parameters of %s are", spreader->kernel->source_name);
    for (size_t i = 0; i < kernel_argument_count(spreader->kernel); i++)
        error_append(spreader->error, "%s %s%s", i ? "," : "", names[i] ? "." : "",
                     names[i] ? names[i] : "(no name)");
    return false;
}

static bool refuse_name(const Spreader *spreader, const char *const *names, const Node *node)
{
    const Kernel *kernel = spreader->kernel;
    Location where = source_location(spreader->source, node->start);
    if (!names)
        return INVALID(spreader->error, where,
                       "nothing at hand names the parameters of %s; give the values in order\n"
                       "names come from a .cu module, from PTX built with -G, from Triton's .ttir "
                       "file, or from the source that PTX built with -lineinfo points at, while "
                       "the kernel is still on the same line there",
                       kernel->source_name);
    Suggestion suggestion = {.typed = node->name};
    for (size_t i = 0; i < kernel_argument_count(kernel); i++)
        suggestion_offer(&suggestion, names[i] ? names[i] : "");
    error_set(spreader->error, STATUS_INVALID, where, "%s has no parameter '%s'",
              kernel->source_name, node->name);
    if (!suggestion_append(&suggestion, spreader->error) && kernel->producer == PRODUCER_TRITON)
        error_append(spreader->error,
                     "; leave out what Triton compiled in, such as a tl.constexpr");
    return list_names(spreader, names);
}

// Puts the values in the kernel's order. As in Python, those without a name come first.
static bool order_named(const Spreader *spreader, const Node *list, const Node **arguments)
{
    Arena *arena = &spreader->plan->arena;
    size_t count = kernel_argument_count(spreader->kernel);
    const char **names = argument_names(arena, spreader->kernel);
    Map places = {0};
    for (size_t i = 0; names && i < count; i++) {
        if (names[i])
            map_put(&places, arena, names[i], &arguments[i]);
    }
    bool has_named = false;
    size_t position = 0;
    for (const Node *node = list->children; node; node = node->next, position++) {
        Location where = source_location(spreader->source, node->start);
        bool is_named = node->kind == NODE_NAMED;
        if (!is_named && has_named)
            return INVALID(spreader->error, where,
                           "this value follows one that has a name; write it as .NAME = VALUE too");
        if (!is_named && position >= count)
            return fail_count(spreader->kernel, list, where, spreader->error);
        const Node **place = is_named ? map_get(&places, node->name) : &arguments[position];
        if (!place)
            return refuse_name(spreader, names, node);
        if (*place)
            return INVALID(spreader->error, where, "'%s' has a value already; give it one only",
                           node->name);
        *place = is_named ? node->children : node;
        has_named |= is_named;
    }
    for (size_t i = 0; i < count; i++) {
        if (arguments[i])
            continue;
        if (names[i])
            error_set(spreader->error, STATUS_INVALID, spreader->source->where,
                      "'params' has no value for '%s'; add .%s = VALUE", names[i], names[i]);
        else
            error_set(spreader->error, STATUS_INVALID, spreader->source->where,
                      "parameter %zu has no name; give it and those before it in order", i + 1);
        return list_names(spreader, names);
    }
    return true;
}

const ParamValue *plan_spread_params(Plan *plan, const Step *step, const Source *source,
                                     const Node *list, Error *error)
{
    const Kernel *kernel = step->launch.kernel;
    Spreader spreader = {plan, step, kernel, source, NULL, 0, error};
    spreader.values = ARENA_ARRAY(&plan->arena, ParamValue, kernel->param_count);
    const Node **arguments = ARENA_ARRAY(&plan->arena, const Node *, kernel->param_count);
    size_t count = kernel_argument_count(kernel);
    bool has_names = false;
    for (const Node *node = list->children; node; node = node->next)
        has_names |= node->kind == NODE_NAMED;
    if (has_names) {
        if (!order_named(&spreader, list, arguments))
            return NULL;
    } else if (node_child_count(list) == count || fills_hidden_params(kernel, list)) {
        count = 0;
        for (const Node *node = list->children; node; node = node->next)
            arguments[count++] = node;
    } else {
        fail_count(kernel, list, source->where, error);
        return NULL;
    }
    return spread(&spreader, arguments, count) ? spreader.values : NULL;
}
