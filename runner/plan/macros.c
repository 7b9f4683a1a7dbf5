// A -D that no source mentions does nothing. Build flags are often pasted whole, so that alone is
// only worth a warning. But a misspelt or a swept one would pass for a test of code that never ran.
#include <string.h>

#include "plan/planner.h"

// Whether `options`, as written, gives the macro a value that has a var in it.
static bool takes_var(const char *options, const char *name, Arena *arena)
{
    const char *assignment = arena_printf(arena, "%s=", name);
    for (const char *at = options; (at = strstr(at, assignment)); at++) {
        bool starts_name = at > options && (at[-1] == 'D' || at[-1] == ' ');
        if (starts_name && memmem(at, strcspn(at, " "), "${", strlen("${")))
            return true;
    }
    return false;
}

bool plan_check_macros(Plan *plan, const PlannedModule *module, Error *error)
{
    const Program *program = module->program;
    const Entry *options = section_find(module->section, "options");
    // Of several sources that a var chooses between, only some may need the macro.
    bool has_one_source = !strstr(section_find(module->section, "file")->value, "${");
    for (size_t i = 0; options && i < program->unused_macros.count; i++) {
        const char *name = program->unused_macros.items[i];
        const char *meant = program_find_misspelt_macro(program, name, &plan->arena);
        if (meant && !strstr(options->value, arena_printf(&plan->arena, "-D%s=", meant)))
            return INVALID(error, options->value_where,
                           "no source mentions %s, so -D%s does nothing; write -D%s, or remove it",
                           name, name, meant);
        if (has_one_source && takes_var(options->value, name, &plan->arena))
            return INVALID(error, options->value_where,
                           "no source mentions %s, so every value of -D%s gives the same code; "
                           "correct its name, or remove it",
                           name, name);
        notes_add(plan->settings.notes, NOTE_WARNING, options->value_where,
                  "no source mentions %s, so -D%s does nothing", name, name);
    }
    return true;
}
