#include <stdlib.h>

#include "plan/host.h"
#include "plan/objects.h"
#include "plan/planner.h"

enum { TRIAL_BYTES = 64 << 10 };

Contents *plan_new_contents(Plan *plan)
{
    Contents *contents = ARENA_NEW(&plan->arena, Contents);
    *LIST_ADD(&plan->arena, &plan->owned) = contents;
    return contents;
}

bool plan_try_contents(Plan *plan, const Contents *contents, uint64_t most, Error *error)
{
    bool can_fail = contents->kind == CONTENTS_FORMULA || contents->file;
    if (!can_fail || !needs_only_index(contents->needs))
        return true;
    size_t size = contents->type.element->size;
    uint64_t count = MIN_OF(shape_count(&contents->type.shape), most);
    size_t step = MIN_OF(count, MAX_OF(TRIAL_BYTES / size, 1));
    void *scratch = memory_alloc(step, size);
    bool ok = true;
    for (uint64_t first = 0; ok && first < count; first += step) {
        Span span = {.first = first, .count = MIN_OF(step, count - first)};
        ok = contents_produce(contents, contents->file, &plan->names.scope.evaluator, span, scratch,
                              error);
    }
    free(scratch);
    return ok;
}

static bool resolve_names(Plan *plan, NameKind kind, Error *error)
{
    Names *names = &plan->names;
    for (size_t i = 0; i < names->all.count; i++) {
        if (names->all.items[i]->kind == kind && !names_resolve(names, names->all.items[i], error))
            return false;
    }
    return true;
}

// Puts `variable` after those that its first contents read.
static bool order_fill(Plan *plan, Variable *variable, unsigned depth, Error *error)
{
    if (variable->ordered == STAGE_DONE || !variable->entry)
        return true;
    if (variable->ordered == STAGE_UNDER_WAY)
        return INVALID(error, variable->where,
                       "'%s' is filled from its own contents, which do not exist yet; break the "
                       "circle, or rewrite it in a [set]",
                       variable->array.name);
    if (depth > MAX_NESTING)
        return INVALID(error, variable->where,
                       "buffers are filled from later ones more than %d deep; put each above those "
                       "that read it",
                       MAX_NESTING);
    variable->ordered = STAGE_UNDER_WAY;
    const ArrayList *reads = &variable->contents.reads;
    for (size_t i = 0; i < reads->count; i++) {
        if (!order_fill(plan, plan->names.variables.items[reads->items[i]->index], depth + 1,
                        error))
            return false;
    }
    variable->ordered = STAGE_DONE;
    *LIST_ADD(&plan->arena, &plan->fills) = variable;
    return true;
}

static bool plan_fills(Plan *plan, Error *error)
{
    // Compiling may come upon further symbols, which lengthens the list.
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        Variable *variable = plan->names.variables.items[i];
        if (variable->entry && !(contents_compile(&plan->names.scope, &variable->contents, error) &&
                                 plan_try_contents(plan, &variable->contents, 1, error)))
            return false;
    }
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        if (!order_fill(plan, plan->names.variables.items[i], 0, error))
            return false;
    }
    return true;
}

static void start_clock(Plan *plan, double start)
{
    const RunOptions *options = plan->options;
    double seconds = options->timeout > 0     ? options->timeout
                     : plan->test.timeout > 0 ? plan->test.timeout
                                              : options->default_timeout;
    plan->settings.deadline = (Deadline){start, seconds};
    plan->names.scope.evaluator.environment.deadline = plan->settings.deadline;
}

static bool plan_settings(Plan *plan, Arena *type_arena, Notes *notes, Error *error)
{
    double start = clock_now();
    start_clock(plan, start);
    plan->names.scope.type_arena = type_arena;
    plan->names.scope.notes = notes;
    plan->settings.notes = notes;
    if (!plan_test_settings(&plan->names, plan->spec, &plan->test, error))
        return false;
    start_clock(plan, start);
    plan->settings.check = plan->options->check || (plan->test.check && !plan->options->no_check);
    plan->settings.strict = plan->options->strict;
    return true;
}

bool plan_build(Plan *plan, const Spec *spec, const RunOptions *options, TargetQuery target,
                Arena *type_arena, Notes *notes, Error *error)
{
    plan->spec = spec;
    plan->options = options;
    bool ok = plan_check_host_allowed(spec, options, error) &&
              names_open(&plan->names, spec, &options->defines, &plan->arena, error) &&
              plan_settings(plan, type_arena, notes, error) &&
              resolve_names(plan, NAME_VAR, error) && resolve_names(plan, NAME_TYPE, error) &&
              plan_modules(plan, target, error) && plan_name_objects(plan, error) &&
              plan_constants(plan, error) && resolve_names(plan, NAME_BUFFER, error) &&
              plan_objects(plan, error) && plan_fills(plan, error) && plan_steps(plan, error) &&
              plan_closing_steps(plan, error);
    return (ok && plan_audit(plan, error)) || error_locate(error, (Location){.file = spec->path});
}

void plan_free(Plan *plan)
{
    for (size_t i = 0; i < plan->owned.count; i++)
        contents_close(plan->owned.items[i]);
    for (size_t i = 0; i < plan->modules.count; i++)
        program_release(plan->modules.items[i].program);
    names_close(&plan->names);
    arena_free(&plan->arena);
}
