// --dry-run: evaluates what needs no device, and describes the plan.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "device/limits.h"
#include "plan/host.h"
#include "plan/objects.h"
#include "plan/planner.h"
#include "plan/watches.h"

// Enough for any ordinary spec, and still quick for a buffer of gigabytes.
static const uint64_t MOST_TRIED = 1 << 24;

typedef struct Rehearsal {
    Plan *plan;
    PlanListing *listing;
    Arena *arena;
    Error *error;
} Rehearsal;

static PlannedItem *add_item(Rehearsal *rehearsal, const char *kind, const char *name, Text *detail,
                             unsigned line)
{
    PlannedItem *item = LIST_ADD(rehearsal->arena, rehearsal->listing);
    item->kind = kind;
    item->name = arena_string(rehearsal->arena, name ? name : "");
    item->detail = text_finish(detail, rehearsal->arena);
    item->line = line;
    return item;
}

static void add_formula(Text *text, const char *before, const Expr *expr)
{
    if (expr)
        text_printf(text, "%s%s", before, node_excerpt(expr->source, expr->node).text);
}

static void add_contents(Text *text, const Contents *contents)
{
    array_format_type(&contents->type, text);
    text_printf(text, ": %s (%s)",
                contents->body ? node_excerpt(contents->source, contents->body).text : "0",
                byte_size(array_bytes(&contents->type)).text);
}

static bool try_contents(Rehearsal *rehearsal, const Contents *contents)
{
    uint64_t most = contents->is_costly ? LANE_COUNT : MOST_TRIED;
    return plan_try_contents(rehearsal->plan, contents, most, rehearsal->error);
}

static void describe_declarations(Rehearsal *rehearsal)
{
    const Plan *plan = rehearsal->plan;
    Text text = {0};
    for (size_t m = 0; m < plan->modules.count; m++) {
        const PlannedModule *module = &plan->modules.items[m];
        for (size_t i = 0; i < module->program->files.count; i++)
            text_printf(&text, "%s%s", i ? ", " : "", module->program->files.items[i].path);
        add_item(rehearsal, "module", module->name, &text, module->where.line);
    }
    for (size_t i = 0; i < plan->names.all.count; i++) {
        const Name *name = plan->names.all.items[i];
        if (name->kind != NAME_VAR || !(name->entry || name->override))
            continue;
        text_add(&text, binding_text(rehearsal->arena, &name->binding));
        add_item(rehearsal, "var", name->name, &text, name->entry ? name->entry->where.line : 0);
    }
    for (size_t i = 0; i < plan->fills.count; i++) {
        const Variable *variable = plan->fills.items[i];
        add_contents(&text, &variable->contents);
        add_item(rehearsal, variable->symbol ? "constant" : "buffer", variable->array.name, &text,
                 variable->entry->where.line);
    }
}

static void describe_objects(Rehearsal *rehearsal)
{
    const Names *names = &rehearsal->plan->names;
    for (size_t i = 0; i < names->all.count; i++) {
        const PlannedObject *planned = names->all.items[i]->object;
        if (!planned)
            continue;
        const Section *section = planned->section;
        Text text = {0};
        text_printf(&text, "of %s", planned->buffer->array.name);
        add_item(rehearsal, section_kind_name(section->kind), section->name, &text,
                 section->where.line);
    }
}

static bool describe_params(Rehearsal *rehearsal, const LaunchStep *launch, PlannedItem *item)
{
    Arena *arena = rehearsal->arena;
    for (size_t i = 0; i < launch->kernel->param_count; i++) {
        const Param *param = &launch->kernel->params[i];
        const Contents *contents = launch->params[i];
        bool is_known = needs_only_index(contents->needs) &&
                        (contents->kind != CONTENTS_FILE || contents->file);
        unsigned char *bytes = is_known ? arena_alloc(arena, 1, param->size) : NULL;
        Span all = {.count = shape_count(&contents->type.shape)};
        if (bytes &&
            !contents_produce(contents, contents->file, &rehearsal->plan->names.scope.evaluator,
                              all, bytes, rehearsal->error))
            return false;
        *LIST_ADD(arena, &item->params) =
            (PlannedParam){arena_string(arena, param->declared),
                           arena_string(arena, node_excerpt(contents->source, contents->node).text),
                           (uint32_t)param->offset, (uint32_t)param->size, bytes};
    }
    return true;
}

static bool describe_launch(Rehearsal *rehearsal, const Step *step, Text *text)
{
    Launch launch;
    kernel_format_signature(step->launch.kernel, text);
    add_formula(text, ", when ", step->launch.when);
    if (launch_needs(&step->launch) != 0 || step->launch.when) {
        text_add(text, ", sized during the run");
        return true;
    }
    if (!launch_measure(step, &rehearsal->plan->names.scope.evaluator, &launch, rehearsal->error))
        return false;
    text_printf(text, ", grid %s, block %s, shared %" PRIu32, dim3_format(launch.grid).text,
                dim3_format(launch.block).text, launch.shared);
    if (launch.cluster.x)
        text_printf(text, ", cluster %s", dim3_format(launch.cluster).text);
    return true;
}

// Tries `equals` on the elements that `where` selects, as far as neither needs a device.
static bool try_selected(Rehearsal *rehearsal, const Step *step)
{
    const ExpectStep *expect = &step->expect;
    const Contents *equals = expect->equals;
    if (!needs_only_index(expect->where->needs) || expect->where->is_costly)
        return true;
    bool tries_equals = equals && equals->kind == CONTENTS_FORMULA && !equals->is_costly &&
                        needs_only_index(equals->needs);
    Evaluator *evaluator = &rehearsal->plan->names.scope.evaluator;
    uint64_t count = shape_count(&expect->type.shape);
    uint8_t selected[LANE_COUNT];
    void *scratch = memory_alloc(MIN_OF(count, LANE_COUNT), expect->type.element->size);
    bool selects_any = count > MOST_TRIED;
    bool ok = true;
    for (uint64_t first = 0; ok && first < MIN_OF(count, MOST_TRIED); first += LANE_COUNT) {
        Span span = {&expect->type.shape, first, MIN_OF(count - first, LANE_COUNT), NULL};
        ok = evaluate_condition(evaluator, expect->where, span, selected, rehearsal->error);
        selects_any = selects_any || memchr(selected, 1, span.count);
        span.selected = selected;
        if (ok && tries_equals)
            ok = contents_produce(equals, NULL, evaluator, span, scratch, rehearsal->error);
    }
    free(scratch);
    return ok && check_selection(step, selects_any, rehearsal->error);
}

static bool describe_expect(Rehearsal *rehearsal, const Step *step, Text *text)
{
    const ExpectStep *expect = &step->expect;
    if (expect->equals)
        text_printf(text, "equals %s",
                    node_excerpt(expect->equals->source, expect->equals->node).text);
    add_formula(text, "holds ", expect->holds);
    add_formula(text, " where ", expect->where);
    if (expect->where)
        return try_selected(rehearsal, step);
    return !expect->equals || try_contents(rehearsal, expect->equals);
}

static void describe_output(Rehearsal *rehearsal, const OutputStep *output, Text *text)
{
    for (size_t i = 0; i < output->table.column_count; i++)
        text_printf(text, "%s%s", i ? ", " : "", output->table.columns[i].name);
    text_printf(text, " to %s",
                output->path.count ? template_render(&output->path, NULL, rehearsal->arena)
                                   : "standard output");
}

// Gives the step's name through `name`, and the rest in `text`.
static bool describe_step(Rehearsal *rehearsal, const Step *step, const char **name, Text *text)
{
    switch (step->kind) {
    case SECTION_LAUNCH:
        *name = step->launch.label;
        return describe_launch(rehearsal, step, text);
    case SECTION_SET:
        *name = step->set.target->array.name;
        add_contents(text, step->set.contents);
        return try_contents(rehearsal, step->set.contents);
    case SECTION_HOST:
        *name = step->host->function.name;
        text_printf(text, "in %s", step->host->function.path);
        return true;
    case SECTION_REPEAT:
        *name = step->repeat.variable;
        add_formula(text, "count ", step->repeat.count);
        return true;
    case SECTION_EXPECT:
        *name = step->expect.subject->array.name;
        return describe_expect(rehearsal, step, text);
    case SECTION_EXPECT_STDOUT:
        text_add(text, step->printed.contains ? "contains" : "equals");
        return true;
    case SECTION_EXPECT_COUNTS:
        add_formula(text, "holds ", step->counts->holds);
        return true;
    case SECTION_EXPECT_ERROR:
        text_add(text, step->fault.any_kind ? "any fault" : fault_kind_name(step->fault.kind));
        return true;
    default:
        describe_output(rehearsal, &step->output, text);
        return true;
    }
}

static bool rehearse_step(Rehearsal *rehearsal, const Step *step)
{
    const char *name = NULL;
    Text text = {0};
    bool ok = describe_step(rehearsal, step, &name, &text);
    PlannedItem *item =
        add_item(rehearsal, section_kind_name(step->kind), name, &text, step->where.line);
    item->depth = step->depth;
    return ok && (step->kind != SECTION_LAUNCH || describe_params(rehearsal, &step->launch, item));
}

bool plan_rehearse(Plan *plan, Arena *arena, PlanListing *listing, Error *error)
{
    Rehearsal rehearsal = {plan, listing, arena, error};
    for (size_t i = 0; i < plan->fills.count; i++) {
        if (!try_contents(&rehearsal, &plan->fills.items[i]->contents))
            return false;
    }
    describe_declarations(&rehearsal);
    describe_objects(&rehearsal);
    for (size_t i = 0; i < plan->steps.count; i++) {
        if (!rehearse_step(&rehearsal, &plan->steps.items[i]))
            return false;
    }
    return true;
}
