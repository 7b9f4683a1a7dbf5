// Finds what a kernel reads before anything has set it. The driver gives such a variable zeros,
// and says nothing.
#include "plan/planner.h"

// For each module, whether each symbol has a value by now, or has been warned of.
typedef bool **SetSymbols;

// PTX declares a pointer as a plain 64-bit integer.
static bool may_be_pointer(const Symbol *symbol)
{
    return symbol->size == sizeof(uint64_t) && symbol->type == type_of_scalar(SCALAR_U64);
}

static void warn_of_use(const Plan *plan, const Step *step, const SymbolUse *use)
{
    const Symbol *symbol = use->symbol;
    const char *name = symbol->source_name;
    const char *kernel = step->launch.kernel->source_name;
    if (symbol->space == PTX_CONST && symbol->twin)
        notes_add(plan->settings.notes, NOTE_WARNING, step->where,
                  "%s reads its file's own copy of the constant '%s', which is 0; to share one "
                  "between files, compile them with -rdc=true",
                  kernel, name);
    else if (symbol->space == PTX_CONST)
        notes_add(plan->settings.notes, NOTE_WARNING, step->where,
                  "%s reads the constant '%s', which has no initialiser and is never set before "
                  "this launch, so it is 0; set it in [constants]",
                  kernel, name);
    else if (may_be_pointer(symbol) && use->how == PTX_USE_READ)
        notes_add(plan->settings.notes, NOTE_WARNING, step->where,
                  "%s reads '%s', which is never set before this launch, so as a pointer it is "
                  "null; set it in [constants], as in %s = &BUFFER",
                  kernel, name, name);
}

static void follow_launch(const Plan *plan, const Step *step, bool *is_set)
{
    const PlannedModule *module = &plan->modules.items[step->launch.module];
    const KernelReach *reach = kernel_reach(module->program, step->launch.kernel);
    for (size_t i = 0; i < reach->symbols.count; i++) {
        const SymbolUse *use = &reach->symbols.items[i];
        const Symbol *symbol = use->symbol;
        const Variable *variable = module->symbols[symbol->index];
        if (!is_set[symbol->index] && !symbol->has_initializer && !symbol->is_internal &&
            !(variable && variable->entry))
            warn_of_use(plan, step, use);
        is_set[symbol->index] = true;
    }
}

void plan_warn_of_unset(Plan *plan)
{
    SetSymbols is_set = ARENA_ARRAY(&plan->arena, bool *, plan->modules.count);
    for (size_t i = 0; i < plan->modules.count; i++)
        is_set[i] = ARENA_ARRAY(&plan->arena, bool, plan->modules.items[i].program->symbols.count);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind == SECTION_LAUNCH)
            follow_launch(plan, step, is_set[step->launch.module]);
        else if (step->kind == SECTION_SET && step->set.target->symbol)
            is_set[step->set.target->module][step->set.target->symbol->index] = true;
    }
}
