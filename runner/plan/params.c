// Matches a launch's `params` with the kernel's signature. The driver checks none of this.
#include "plan/objects.h"
#include "plan/planner.h"

typedef struct ParamPlanner {
    Plan *plan;
    const Program *program;
    const Kernel *kernel;
    Error *error;
} ParamPlanner;

static bool show_signature(const ParamPlanner *planner)
{
    Text signature = {0};
    kernel_format_signature(planner->kernel, &signature);
    error_append(planner->error, "\n%s", text_string(&signature));
    text_free(&signature);
    return false;
}

// Whether the code surely takes the parameter for an address. Before sm_100, PTX does not say.
static bool is_used_as_address(const ParamPlanner *planner, size_t index)
{
    const PtxUsage *usage = kernel_memory_usage(planner->program, planner->kernel);
    if (!usage)
        return false;
    PtxMemoryUse use = ptx_pointee_use(usage->params[index], 0, &planner->plan->arena);
    for (size_t i = 0; i < use.elements.count; i++) {
        if (!use.elements.items[i]->is_vague && use.elements.items[i]->size)
            return true;
    }
    return false;
}

static bool check_pointer(const ParamPlanner *planner, size_t index, const Contents *contents,
                          const char *what)
{
    const Param *param = &planner->kernel->params[index];
    if (contents->type.element == type_of_scalar(SCALAR_PTR))
        return true;
    bool may_be_pointer = !param->value_type && !param->layout && !contents->states_type &&
                          param->size == sizeof(uint64_t) &&
                          !scalar_info(contents->type.element->leaves[0].scalar)->is_real;
    if (!param->is_pointer && !(may_be_pointer && is_used_as_address(planner, index)))
        return true;
    return INVALID(
        planner->error, contents_location(contents),
        "'%s' is a number, but %s is a pointer; give a buffer, null, or ptr(...) for a raw address",
        node_excerpt(contents->source, contents->node).text, what);
}

// What the C++ signature says and PTX does not.
static bool check_source_type(const Contents *contents, const Param *param, const char *what,
                              Error *error)
{
    const Type *given = contents->type.element;
    const Type *wanted = param->value_type;
    bool is_address = given == type_of_scalar(SCALAR_PTR);
    Excerpt excerpt = node_excerpt(contents->source, contents->node);
    if (!wanted || wanted == type_of_scalar(SCALAR_PTR))
        return true;
    if (is_address)
        return INVALID(error, contents_location(contents),
                       "'%s' is an address, but %s is %s; check the order of the values, or write "
                       "u64(%s)",
                       excerpt.text, what, param->source_type, excerpt.text);
    const ScalarInfo *given_info = scalar_info(given->leaves[0].scalar);
    const ScalarInfo *wanted_info = scalar_info(wanted->leaves[0].scalar);
    if (given_info == wanted_info || !(given_info->is_real || wanted_info->is_real))
        return true;
    return INVALID(error, contents_location(contents),
                   "'%s' is of type %s, but %s is %s; make it %s", excerpt.text, given->name, what,
                   param->source_type, wanted->name);
}

// Whether all that the code does with the parameter, where the sign matters, takes it as signed.
static bool is_used_as_signed(const ParamPlanner *planner, size_t index)
{
    const PtxUsage *usage = kernel_memory_usage(planner->program, planner->kernel);
    uint32_t how = 0;
    for (size_t i = 0; usage && i < usage->params[index]->elements.count; i++)
        how |= usage->params[index]->elements.items[i]->typing.how;
    return (how & (PTX_AS_SIGNED | PTX_AS_UNSIGNED | PTX_AS_BITS | PTX_AS_COPY)) == PTX_AS_SIGNED;
}

// .u32 takes both 3000000000 and -1, but the kernel's int or unsigned would see another number.
static bool check_range(const ParamPlanner *planner, size_t index, const Contents *contents,
                        const char *what)
{
    const Param *param = &planner->kernel->params[index];
    Number number;
    if (!param->type || contents->states_type || !contents->leaves || contents->needs != 0 ||
        contents->leaves[0]->gives != NUMBER_INTEGER ||
        scalar_info(param->type->leaves[0].scalar)->is_real)
        return true;
    if (!evaluate_number(&planner->plan->names.scope.evaluator, contents->leaves[0], &number,
                         planner->error))
        return false;
    const Type *type = param->value_type ? param->value_type : integer_of_size(param->size, true);
    const ScalarInfo *info = scalar_info(type->leaves[0].scalar);
    if (info->is_real || (number.integer >= info->lowest && number.integer <= info->highest) ||
        (!param->value_type && !is_used_as_signed(planner, index)))
        return true;
    return INVALID(planner->error, contents_location(contents),
                   "%s does not fit %s, which is %s; if it is meant to wrap, write %s(%s)",
                   number_format(number).text, what,
                   param->value_type ? param->source_type : "used as a signed integer", info->name,
                   node_excerpt(contents->source, contents->node).text);
}

static Contents *plan_param(const ParamPlanner *planner, size_t index, const Source *source,
                            const Node *node)
{
    Plan *plan = planner->plan;
    Error *error = planner->error;
    const Param *param = &planner->kernel->params[index];
    const char *what =
        arena_printf(&plan->arena, "parameter %zu of %s", index + 1, planner->kernel->source_name);
    // A number for a pointer must be refused as that, whatever PTX declares.
    const Type *type = param->is_pointer ? type_of_scalar(SCALAR_U64)
                       : param->type     ? param->type
                                         : param->value_type;
    Place place = {.type.element = type, .is_declared = true, .setting.is_param = true};
    DeclaredPlace declared = {what, param->declared, param->type, param->size};

    Contents *contents = plan_new_contents(plan);
    if (!contents_declare(&plan->names.scope, source, node, place, contents, error))
        return NULL;
    if (!plan_check_fit(plan, contents, &declared, error) ||
        !check_pointer(planner, index, contents, what) ||
        !check_source_type(contents, param, what, error)) {
        show_signature(planner);
        plan_append_layout(param->is_pointer ? NULL : param->layout, error);
        return NULL;
    }
    if (!contents_compile(&plan->names.scope, contents, error))
        return NULL;
    if (!plan_try_contents(plan, contents, param->size, error)) {
        error_append(error, "\nit is the value for %s, declared %s", what, param->declared);
        return NULL;
    }
    return check_range(planner, index, contents, what) ? contents : NULL;
}

bool plan_params(Plan *plan, const Section *section, Step *step, Error *error)
{
    LaunchStep *launch = &step->launch;
    ParamPlanner planner = {plan, plan->modules.items[launch->module].program, launch->kernel,
                            error};
    const Entry *entry = section_find(section, "params");
    const Source *source = entry_source(
        &plan->arena, entry ? entry : &(Entry){.value = "", .value_where = section->where});
    const Node *list = parse_arguments(&plan->arena, source, error);
    const ParamValue *values = list ? plan_spread_params(plan, step, source, list, error) : NULL;
    if (!values)
        return false;
    launch->params = ARENA_ARRAY(&plan->arena, Contents *, launch->kernel->param_count);
    for (size_t i = 0; i < launch->kernel->param_count; i++) {
        const ParamValue *value = &values[i];
        launch->params[i] =
            plan_is_object_param(plan, &launch->kernel->params[i], value->node)
                ? plan_object_param(plan, launch, i, value->source, value->node, error)
                : plan_param(&planner, i, value->source, value->node);
        if (!launch->params[i])
            return false;
    }
    return plan_check_surfaces(launch, error) && plan_multiples(plan, launch, error);
}
