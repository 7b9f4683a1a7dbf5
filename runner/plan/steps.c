// Turns the spec's steps into a flat list, in which a [repeat] knows where it ends.
#include "plan/planner.h"
#include "plan/watches.h"

typedef struct OpenRepeat {
    size_t step;
    Name *counter; // NULL where it has no variable
} OpenRepeat;

typedef struct StepPlanner {
    Plan *plan;
    Error *error;
    OpenRepeat open[MAX_NESTING];
    unsigned depth;
    bool has_launch;
    const Section *left_out; // the latest [launch], if its `when` is false
} StepPlanner;

static Step *add_step(StepPlanner *planner, SectionKind kind, Location where)
{
    Step *step = LIST_ADD(&planner->plan->arena, &planner->plan->steps);
    step->kind = kind;
    step->where = where;
    step->depth = planner->depth;
    step->enclosing = planner->depth ? planner->open[planner->depth - 1].step : 0;
    return step;
}

// One step for each line, so that each sees what those above it wrote.
static bool plan_set(StepPlanner *planner, const Section *section)
{
    Plan *plan = planner->plan;
    for (size_t i = 0; i < section->entries.count; i++) {
        const Entry *entry = &section->entries.items[i];
        const char *name = read_name(&plan->names, entry->key, entry->where, planner->error);
        Variable *target =
            name ? plan_find_variable(plan, name, entry->where, planner->error) : NULL;
        if (!target)
            return false;
        Place place = {.setting.fills = target->array.name};
        Contents *contents = plan_value_for(plan, target, entry, place, planner->error);
        if (!contents || !plan_try_contents(plan, contents, 1, planner->error))
            return false;
        target->is_rewritten = true;
        add_step(planner, SECTION_SET, entry->where)->set = (SetStep){target, contents};
    }
    return true;
}

static bool open_repeat(StepPlanner *planner, const Section *section)
{
    Plan *plan = planner->plan;
    if (planner->depth == MAX_NESTING)
        return INVALID(planner->error, section->where, "[repeat] nests at most %d deep; merge some",
                       MAX_NESTING);
    OpenRepeat open = {.step = plan->steps.count};
    RepeatStep *repeat = &add_step(planner, SECTION_REPEAT, section->where)->repeat;
    Keys keys = plan_keys(plan, section, planner->error);
    uint64_t count = 0;
    if (!key_formula(keys, "count", NUMBER_INTEGER, &repeat->count) ||
        (repeat->count->needs == 0 && !key_count(keys, "count", &count)))
        return false;
    if (section->name) {
        repeat->variable = section->name;
        open.counter =
            names_add(&plan->names, NAME_COUNTER, section->name, section->where, planner->error);
        if (!open.counter)
            return false;
        open.counter->stage = STAGE_DONE;
        open.counter->binding = (Binding){.kind = BINDING_COUNTER, .counter = planner->depth};
    }
    planner->open[planner->depth++] = open;
    return true;
}

static void close_repeat(StepPlanner *planner)
{
    const OpenRepeat *open = &planner->open[--planner->depth];
    planner->plan->steps.items[open->step].repeat.end = planner->plan->steps.count;
    if (open->counter)
        open->counter->binding = (Binding){0};
}

static bool plan_section(StepPlanner *planner, const Section *section)
{
    static bool (*const SINGLE_STEPS[SECTION_KIND_COUNT])(Plan *, const Section *, Step *,
                                                          Error *) = {
        [SECTION_LAUNCH] = plan_launch,
        [SECTION_HOST] = plan_host,
        [SECTION_EXPECT] = plan_expect,
        [SECTION_EXPECT_STDOUT] = plan_expect_stdout,
        [SECTION_EXPECT_ERROR] = plan_expect_error,
        [SECTION_EXPECT_COUNTS] = plan_expect_counts,
        [SECTION_OUTPUT] = plan_output,
    };
    if (section->kind == SECTION_SET)
        return plan_set(planner, section);
    if (section->kind == SECTION_REPEAT)
        return open_repeat(planner, section);
    if (section->kind == SECTION_END)
        close_repeat(planner);
    if (section->kind == SECTION_LAUNCH) {
        bool is_left_out = false;
        if (!launch_is_left_out(plan_keys(planner->plan, section, planner->error), &is_left_out))
            return false;
        planner->left_out = is_left_out ? section : NULL;
        planner->has_launch |= !is_left_out;
    }
    // An [expect-error] or [expect-counts] goes with its launch.
    if (planner->left_out &&
        (section->kind == SECTION_LAUNCH || section->kind == SECTION_EXPECT_ERROR ||
         section->kind == SECTION_EXPECT_COUNTS))
        return true;
    Plan *plan = planner->plan;
    if (section->kind == SECTION_EXPECT_ERROR && plan->steps.items[plan->latest_launch].launch.when)
        return INVALID(
            planner->error, section->where,
            "[expect-error] needs a launch that surely runs; let its `when` use only vars");
    return !SINGLE_STEPS[section->kind] ||
           SINGLE_STEPS[section->kind](planner->plan, section,
                                       add_step(planner, section->kind, section->where),
                                       planner->error);
}

bool plan_steps(Plan *plan, Error *error)
{
    StepPlanner planner = {.plan = plan, .error = error};
    for (size_t i = 0; i < plan->spec->sections.count; i++) {
        const Section *section = &plan->spec->sections.items[i];
        if (!plan_section(&planner, section))
            return error_locate(error, section->where);
    }
    if (!planner.has_launch && planner.left_out)
        return INVALID(error, section_find(planner.left_out, "when")->value_where,
                       "`when` is false for every [launch], so this would run nothing; leave such "
                       "a combination out with `where` in [sweep]");
    // Without a launch there is still a use in writing buffers out.
    const RunOptions *options = plan->options;
    return planner.has_launch || options->prints.count > 0 || options->saves.count > 0 ||
           INVALID(error, NOWHERE, "this spec has no [launch], so it would run nothing; add one");
}
