#include "plan/watches.h"

#include <inttypes.h>
#include <string.h>

#include "device/watch.h"
#include "plan/planner.h"

// The spec's names, and the counts.
typedef struct CountScope {
    Scope scope; // first, so that its callbacks can find the rest
    Scope *outer;
    CountsStep *step;
} CountScope;

static bool find_name(Scope *scope, const char *name, Binding *binding, Error *error)
{
    const CountScope *counts = (const CountScope *)scope;
    if (!counts->outer->find(counts->outer, name, binding, error))
        return false;
    for (Count count = 0; count < COUNT_KINDS; count++) {
        if (!string_equals(name, count_name(count)))
            continue;
        if (binding->kind != BINDING_NONE)
            return INVALID(error, NOWHERE,
                           "'%s' is both a count and a name of this spec; rename the spec's", name);
        counts->step->reads[count] = true;
        *binding = (Binding){BINDING_COUNTER, .counter = FIRST_COUNT_SLOT + count};
    }
    return true;
}

static bool find_symbol(Scope *scope, const char *name, Binding *binding, Error *error)
{
    Scope *outer = ((CountScope *)scope)->outer;
    return outer->find_symbol(outer, name, binding, error);
}

static bool find_type(Scope *scope, const char *name, const Type **type, Error *error)
{
    Scope *outer = ((CountScope *)scope)->outer;
    return outer->find_type(outer, name, type, error);
}

static void offer_names(Scope *scope, Suggestion *suggestion)
{
    Scope *outer = ((CountScope *)scope)->outer;
    outer->offer_names(outer, suggestion);
    for (Count count = 0; count < COUNT_KINDS; count++)
        suggestion_offer(suggestion, count_name(count));
}

static void offer_types(Scope *scope, Suggestion *suggestion)
{
    Scope *outer = ((CountScope *)scope)->outer;
    outer->offer_types(outer, suggestion);
}

static bool compile_holds(Plan *plan, const Entry *entry, CountsStep *step, Error *error)
{
    Scope *outer = &plan->names.scope;
    CountScope counts = {{find_name, find_symbol, find_type, offer_names, offer_types, outer->arena,
                          outer->type_arena, outer->notes, outer->folder,
                          .evaluator.environment = outer->evaluator.environment},
                         outer,
                         step};
    Compiler compiler =
        compiler_start(&counts.scope, entry_source(outer->arena, entry), (Setting){0}, error);
    const Node *node = parse_value(outer->arena, compiler.source, error);
    step->holds = node ? compile_condition(&compiler, node) : NULL;
    evaluator_free(&counts.scope.evaluator);
    if (!step->holds)
        return false;
    if (step->holds->needs & NEEDS_DEVICE)
        return REFUSE(&compiler, node, "this condition can use counts and vars, but no buffer");
    if (!memchr(step->reads, true, sizeof step->reads))
        return REFUSE(&compiler, node,
                      "this condition names no count, so it checks nothing; write one such as "
                      "`shared_load_bank_conflicts == 0`");
    bool is_sum = node->kind == NODE_BINARY && node->op >= OP_ADD && node->op <= OP_DIVIDE;
    return (node->kind != NODE_NAME && !is_sum) ||
           REFUSE(&compiler, node,
                  "this is a number, and would hold whenever it is not 0; compare it with a limit");
}

bool plan_expect_counts(Plan *plan, const Section *section, Step *step, Error *error)
{
    CountsStep *counts = step->counts = ARENA_NEW(&plan->arena, CountsStep);
    counts->launch = plan->latest_launch;
    const Step *launch = &plan->steps.items[counts->launch];
    if (launch->depth != step->depth || launch->enclosing != step->enclosing)
        return INVALID(
            error, section->where,
            "[expect-counts] and the launch on line %u must be inside the same [repeat]; "
            "move it just below that launch",
            launch->where.line);
    return compile_holds(plan, section_find(section, "holds"), counts, error);
}

static bool check_label(const Plan *plan, const char *label, Error *error)
{
    Suggestion suggestion = {.typed = label};
    const char *example = "LABEL";
    for (size_t i = 0; label && i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind != SECTION_LAUNCH)
            continue;
        if (string_equals(step->launch.label, label))
            return true;
        suggestion_offer(&suggestion, example = step->launch.label);
    }
    if (!label)
        return true;
    error_set(error, STATUS_INVALID, NOWHERE, "no launch is called '%.200s'", label);
    if (!suggestion_append(&suggestion, error))
        error_append(error, "; a launch goes by its label, or else its kernel's name, such as %s",
                     example);
    return false;
}

// One index is a flat one, whatever the rank.
static bool find_element(const TraceSelector *selector, PlannedTrace *trace, Error *error)
{
    const Array *array = &trace->array->array;
    if (!array->type.element)
        return INVALID(error, NOWHERE,
                       "'%s' has no known type; give it a value of a stated type in [constants]",
                       array->name);
    const Shape flat = {1, {shape_count(&array->type.shape)}};
    const Shape *shape = selector->rank == 1 ? &flat : &array->type.shape;
    bool fits = selector->rank == shape->rank || (selector->rank == 0 && flat.extents[0] == 1);
    for (unsigned axis = 0; fits && axis < selector->rank; axis++) {
        fits = selector->indices[axis] < shape->extents[axis];
        trace->index = trace->index * shape->extents[axis] + selector->indices[axis];
    }
    if (fits)
        return true;
    Text text = {0};
    array_format_type(&array->type, &text);
    error_set(error, STATUS_INVALID, NOWHERE, "%s is %s; name one of its elements, counting from 0",
              array->name, text_string(&text));
    text_free(&text);
    return false;
}

static bool resolve_trace(Plan *plan, const char *text, PlannedTrace *trace, Error *error)
{
    TraceSelector selector;
    if (!selector_parse_trace(&plan->arena, text, &selector, error))
        return false;
    trace->thread = selector.thread;
    if (!selector.array)
        return check_label(plan, selector.thread.label, error);
    trace->array = plan_find_variable(plan, selector.array, NOWHERE, error);
    return trace->array && find_element(&selector, trace, error);
}

bool plan_trace(Plan *plan, Error *error)
{
    if (!plan->options->trace)
        return true;
    plan->trace = ARENA_NEW(&plan->arena, PlannedTrace);
    if (resolve_trace(plan, plan->options->trace, plan->trace, error))
        return true;
    error_prepend(error, "--trace: ");
    return false;
}

typedef struct SharedSearch {
    Arena arena;
    const char *name;
    bool is_found;
    Map seen;
    Text others; // their names
} SharedSearch;

static void consider(SharedSearch *search, PtxVariable *const *variables, size_t count)
{
    enum { MOST_LISTED = 12 };
    for (size_t i = 0; i < count; i++) {
        if (variables[i]->space != PTX_SHARED)
            continue;
        search->is_found |= shared_variable_is_called(&search->arena, variables[i], search->name);
        char *name =
            arena_string(&search->arena,
                         fault_variable_region(&search->arena, variables[i], 0, PTX_NO_TYPE).name);
        if (map_get(&search->seen, name) || search->seen.count == MOST_LISTED)
            continue;
        map_put(&search->seen, &search->arena, name, name);
        text_printf(&search->others, "%s%s", search->others.length ? ", " : "", name);
    }
}

static void search_module(SharedSearch *search, const PtxModule *module)
{
    consider(search, module->variables.items, module->variables.count);
    for (size_t i = 0; !search->is_found && i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        PtxBody body = {0};
        if ((function->shared_size > 0 || function->declares_dynamic_shared) &&
            ptx_body_parse(module, function, &body, NULL))
            consider(search, body.variables.items, body.variables.count);
        ptx_body_free(&body);
    }
}

// Otherwise adds the names of the arrays that there are to `error`.
static bool has_shared_array(const Plan *plan, const char *name, Error *error)
{
    SharedSearch search = {.name = name};
    for (size_t i = 0; i < plan->modules.count; i++) {
        const Program *program = plan->modules.items[i].program;
        for (size_t k = 0; k < program->files.count; k++) {
            if (program->files.items[k].ptx)
                search_module(&search, program->files.items[k].ptx);
        }
    }
    if (!search.is_found && search.others.length > 0)
        error_append(error, "\nin shared memory there is: %s", text_string(&search.others));
    text_free(&search.others);
    arena_free(&search.arena);
    return search.is_found;
}

bool plan_shared_print(Plan *plan, const char *text, Error *error)
{
    SharedSelector *selector = ARENA_NEW(&plan->arena, SharedSelector);
    if (!selector_parse_shared(&plan->arena, text, selector, error))
        return false;
    if (!string_equals(selector->name, text))
        error_set(error, STATUS_INVALID, NOWHERE,
                  "'%.200s' is no __shared__ array, and only those take a block or a type",
                  selector->name);
    if (!has_shared_array(plan, selector->name, error) ||
        !check_label(plan, selector->where.label, error))
        return false;
    Step *step = LIST_ADD(&plan->arena, &plan->closing_steps);
    Column column = {text, type_of_scalar(SCALAR_U8)};
    step->kind = SECTION_OUTPUT;
    step->output.shared = selector;
    step->output.table = (Table){.format = TABLE_LINES,
                                 .columns = arena_copy(&plan->arena, &column, sizeof column),
                                 .column_count = 1};
    return true;
}
