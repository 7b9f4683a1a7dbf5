#include "run/launch_id.h"

#include <inttypes.h>

enum { RUN_BITS = 40 };

LaunchNumbering launch_numbering_start(const Plan *plan, Arena *arena)
{
    LaunchNumbering numbering = {ARENA_ARRAY(arena, uint64_t *, plan->steps.count)};
    Map by_label = {0};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind != SECTION_LAUNCH)
            continue;
        if (!map_get(&by_label, step->launch.label))
            map_put(&by_label, arena, step->launch.label, ARENA_NEW(arena, uint64_t));
        numbering.runs[i] = map_get(&by_label, step->launch.label);
    }
    return numbering;
}

LaunchId launch_numbering_next(LaunchNumbering *numbering, size_t step)
{
    return (uint64_t)step << RUN_BITS | ++*numbering->runs[step];
}

const Step *launch_id_step(const Plan *plan, LaunchId id)
{
    return &plan->steps.items[id >> RUN_BITS];
}

uint64_t launch_id_run(LaunchId id)
{
    return id % (UINT64_C(1) << RUN_BITS);
}

bool launch_id_is_selected(const Plan *plan, LaunchId id, const ThreadSelector *selector)
{
    return !selector->label ||
           (string_equals(selector->label, launch_id_step(plan, id)->launch.label) &&
            (selector->run == 0 || selector->run == launch_id_run(id)));
}

void launch_id_format(const Plan *plan, LaunchId id, Text *out)
{
    const Step *step = launch_id_step(plan, id);
    text_add(out, step->launch.label);
    if (step->depth > 0 || launch_id_run(id) > 1)
        text_printf(out, "#%" PRIu64, launch_id_run(id));
}
