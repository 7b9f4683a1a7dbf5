// Plans a [launch]: its kernel and its geometry.
#include <inttypes.h>

#include "device/limits.h"
#include "plan/planner.h"

// [x, y], {x, y} or dim3(x, y).
static bool groups_axes(const Node *node)
{
    return node->kind == NODE_LIST || node->kind == NODE_BRACES ||
           (node->kind == NODE_CALL && string_equals(node->name, "dim3"));
}

static bool read_extent(Keys keys, const char *key, Extent *extent)
{
    extent->entry = section_find(keys.section, key);
    if (!extent->entry)
        return true;
    Scope *scope = &keys.names->scope;
    Compiler compiler =
        compiler_start(scope, entry_source(scope->arena, extent->entry), (Setting){0}, keys.error);
    const Node *list = parse_values(scope->arena, compiler.source, keys.error);
    if (!list)
        return false;
    const Node *first = list->children;
    if (first && !first->next && groups_axes(first))
        list = first;
    if (!list->children || node_child_count(list) > COUNT_OF(extent->axes))
        return REFUSE(&compiler, list, "%s takes 1 to 3 values: x, y, z", key);
    size_t axis = 0;
    for (const Node *node = list->children; node; node = node->next) {
        extent->axes[axis] = compile_as(&compiler, node, NUMBER_INTEGER);
        if (!extent->axes[axis++])
            return false;
    }
    return true;
}

static bool read_geometry(Keys keys, LaunchStep *launch)
{
    launch->grid_counts_threads = section_find(keys.section, "threads") != NULL;
    return read_extent(keys, launch->grid_counts_threads ? "threads" : "grid", &launch->grid) &&
           read_extent(keys, "block", &launch->block) &&
           read_extent(keys, "cluster", &launch->cluster) &&
           key_formula(keys, "shared", NUMBER_INTEGER, &launch->shared) &&
           key_flag(keys, "cooperative", &launch->cooperative) &&
           key_formula(keys, "bytes", NUMBER_REAL, &launch->bytes) &&
           key_formula(keys, "flops", NUMBER_REAL, &launch->flops);
}

static void take_defaults(LaunchStep *launch)
{
    const uint32_t *required = launch->kernel->bounds.reqntid;
    const TritonMetadata *triton = launch->kernel->triton;
    launch->default_block = (Dim3){required[0], required[1], required[2]};
    launch->default_shared = launch->kernel->inferred_shared;
    if (!triton)
        return;
    if (required[0] == 0)
        launch->default_block = (Dim3){triton->block, 1, 1};
    launch->default_shared = triton->shared;
    launch->default_cluster = (Dim3){triton->cluster[0], triton->cluster[1], triton->cluster[2]};
    launch->cooperative = triton->cooperative;
}

static bool check_required_keys(const Step *step, const Program *program, Error *error)
{
    const LaunchStep *launch = &step->launch;
    const Kernel *kernel = launch->kernel;
    if (!launch->block.entry && launch->default_block.x == 0)
        return INVALID(error, step->where,
                       "[launch] needs 'block', as %s does not fix its block size; add one such as "
                       "block = 256",
                       kernel->source_name);
    if (launch->shared || kernel->triton || kernel->inferred_shared ||
        !kernel_reach(program, kernel)->uses_dynamic_shared)
        return true;
    error_set(error, STATUS_INVALID, step->where,
              "%s uses dynamic shared memory (extern __shared__), but [launch] gives it none; add "
              "shared = BYTES",
              kernel->source_name);
    if (kernel->producer == PRODUCER_TRITON)
        error_append(error, "\nTriton gives that size as metadata.shared; or keep its metadata "
                            "beside the PTX, as a .json file of the same name");
    return false;
}

static bool find_kernel(Plan *plan, Keys keys, LaunchStep *launch)
{
    const Section *section = keys.section;
    const char *module = NULL;
    const char *name = NULL;
    if (!key_text(keys, "module", &module) || !key_text(keys, "kernel", &name) ||
        !plan_find_module(plan, module, section->where, &launch->module, keys.error))
        return false;
    launch->kernel =
        program_find_kernel(plan->modules.items[launch->module].program, name, keys.error);
    if (!launch->kernel)
        return error_locate(keys.error,
                            name ? section_find(section, "kernel")->value_where : section->where);
    launch->label = section->name
                        ? read_name(&plan->names, section->name, section->where, keys.error)
                        : launch->kernel->source_name;
    return launch->label != NULL;
}

// Whether each name in a formula is a var, and so known before any module is read.
static bool uses_only_vars(const Names *names, const Node *node)
{
    const Name *name = node->kind == NODE_NAME ? map_get(&names->values, node->name) : NULL;
    if (node->kind == NODE_NAME && !(name ? name->kind == NAME_VAR : name_is_reserved(node->name)))
        return false;
    for (const Node *child = node->children; child; child = child->next) {
        if (!uses_only_vars(names, child))
            return false;
    }
    return true;
}

// Sets `*when` only where the run has to decide.
static bool read_condition(Keys keys, const Expr **when, bool *is_false)
{
    const Expr *condition = NULL;
    Number value = {.integer = 1};
    if (!key_condition(keys, "when", NULL, &condition) ||
        (condition && !condition->needs &&
         !evaluate_number(&keys.names->scope.evaluator, condition, &value, keys.error)))
        return false;
    *when = condition && condition->needs ? condition : NULL;
    *is_false = value.integer == 0;
    return true;
}

bool launch_is_left_out(Keys keys, bool *is_left_out)
{
    Scope *scope = &keys.names->scope;
    const Entry *entry = section_find(keys.section, "when");
    *is_left_out = false;
    if (!entry)
        return true;
    const Node *node = parse_value(scope->arena, entry_source(scope->arena, entry), keys.error);
    bool has_modules = scope->find_symbol == plan_find_symbol;
    const Expr *when = NULL;
    return node && ((!has_modules && !uses_only_vars(keys.names, node)) ||
                    read_condition(keys, &when, is_left_out));
}

bool plan_launch(Plan *plan, const Section *section, Step *step, Error *error)
{
    LaunchStep *launch = &step->launch;
    Keys keys = plan_keys(plan, section, error);
    plan->latest_launch = (size_t)(step - plan->steps.items);
    bool is_false = false;
    if (!read_condition(keys, &launch->when, &is_false) || !find_kernel(plan, keys, launch))
        return false;
    take_defaults(launch);
    if (!read_geometry(keys, launch) || !plan_params(plan, section, step, error) ||
        !check_required_keys(step, plan->modules.items[launch->module].program, error))
        return false;
    Launch measured;
    CompiledKernel known = {
        .static_shared = kernel_reach(plan->modules.items[launch->module].program, launch->kernel)
                             ->static_shared};
    return launch_needs(launch) != 0 || launch->when ||
           (launch_measure(step, &plan->names.scope.evaluator, &measured, error) &&
            limits_check(&WIDEST_LIMITS, &measured, &known, error));
}

unsigned launch_needs(const LaunchStep *step)
{
    const Extent *extents[] = {&step->grid, &step->block, &step->cluster};
    unsigned needs = step->shared ? step->shared->needs : 0;
    for (size_t e = 0; e < COUNT_OF(extents); e++) {
        for (size_t axis = 0; axis < 3 && extents[e]->axes[axis]; axis++)
            needs |= extents[e]->axes[axis]->needs;
    }
    return needs;
}

// Each axis is divided by that of `unit`, rounding up.
static bool measure_extent(const Extent *extent, Dim3 unit, Evaluator *evaluator, Dim3 *size,
                           Error *error)
{
    if (!extent->entry)
        return true;
    const uint32_t units[] = {unit.x, unit.y, unit.z};
    uint32_t axes[] = {1, 1, 1};
    for (size_t axis = 0; axis < 3 && extent->axes[axis]; axis++) {
        const Expr *expr = extent->axes[axis];
        Number number;
        if (!evaluate_number(evaluator, expr, &number, error))
            return false;
        Integer value = (number.integer + units[axis] - 1) / units[axis];
        if (number.integer < 1 || value > UINT32_MAX)
            return INVALID(error, expr_location(expr), "%s is %s along %c, %s", extent->entry->key,
                           number_format(number).text, "xyz"[axis],
                           number.integer < 1 ? "but must be at least 1; cdiv(a, b) rounds up"
                                              : "far above what any device allows; lower it");
        axes[axis] = (uint32_t)value;
    }
    *size = (Dim3){axes[0], axes[1], axes[2]};
    return true;
}

static bool measure_shared(const Expr *expr, Evaluator *evaluator, uint32_t *bytes, Error *error)
{
    Number number;
    if (!evaluate_number(evaluator, expr, &number, error))
        return false;
    *bytes = (uint32_t)number.integer;
    return number.integer == *bytes ||
           INVALID(error, expr_location(expr),
                   "shared is %s, but must be from 0 to %" PRIu32 " bytes",
                   number_format(number).text, WIDEST_LIMITS.shared);
}

bool launch_measure(const Step *step, Evaluator *evaluator, Launch *launch, Error *error)
{
    static const Dim3 ONE = {1, 1, 1};
    const LaunchStep *planned = &step->launch;
    *launch = (Launch){.kernel = planned->kernel,
                       .block = planned->default_block,
                       .cluster = planned->default_cluster,
                       .shared = planned->default_shared,
                       .cooperative = planned->cooperative,
                       .where = step->where};
    return measure_extent(&planned->block, ONE, evaluator, &launch->block, error) &&
           measure_extent(&planned->grid, planned->grid_counts_threads ? launch->block : ONE,
                          evaluator, &launch->grid, error) &&
           measure_extent(&planned->cluster, ONE, evaluator, &launch->cluster, error) &&
           (!planned->shared || measure_shared(planned->shared, evaluator, &launch->shared, error));
}
