// Plans [module] sections.
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "plan/planner.h"

enum { MOST_REGISTERS = 255 };

// So that "a.ptx b.ptx" is two files, and "my kernels/a.ptx" one.
static bool ends_module_path(const char *item, size_t length)
{
    static const char *const EXTENSIONS[] = {".ptx", ".cubin", ".fatbin", ".cu", ".cuh"};
    for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++) {
        size_t size = strlen(EXTENSIONS[i]);
        if (length > size && strncasecmp(item + length - size, EXTENSIONS[i], size) == 0)
            return true;
    }
    return false;
}

bool plan_module_paths(Keys keys, Strings *paths)
{
    return key_texts(keys, "file", ends_module_path, paths);
}

bool plan_find_module(Plan *plan, const char *name, Location where, size_t *index, Error *error)
{
    for (*index = 0; *index < plan->modules.count; ++*index) {
        const char *own = plan->modules.items[*index].name;
        if (name ? own && string_equals(own, name) : !own || plan->modules.count == 1)
            return true;
    }
    if (plan->modules.count == 0)
        return INVALID(error, where, "this spec has no [module]; add one, with file = KERNEL.ptx");
    if (name)
        error_set(error, STATUS_INVALID, where, "there is no [module %s]; the spec has", name);
    else
        error_set(error, STATUS_INVALID, where, "say which module is meant; the spec has");
    for (size_t i = 0; i < plan->modules.count; i++) {
        const char *own = plan->modules.items[i].name;
        error_append(error, "%s [module%s%s]", i ? "," : "", own ? " " : "", own ? own : "");
    }
    return false;
}

// A template in a .cu file has only the instances that are asked for.
static bool collect_kernel_names(Plan *plan, Strings *wanted, Error *error)
{
    for (size_t i = 0; i < plan->spec->sections.count; i++) {
        const Section *section = &plan->spec->sections.items[i];
        if (section->kind != SECTION_LAUNCH)
            continue;
        Keys keys = plan_keys(plan, section, error);
        const char *module = NULL;
        const char *kernel = NULL;
        size_t index = 0;
        if (!key_text(keys, "module", &module) || !key_text(keys, "kernel", &kernel) ||
            !plan_find_module(plan, module, section->where, &index, error))
            return false;
        if (kernel)
            *LIST_ADD(&plan->arena, &wanted[index]) = kernel;
    }
    return true;
}

// The limits belong to the device, so the largest that any module asks for holds.
static bool raise_limit(Keys keys, const char *key, uint64_t *limit)
{
    uint64_t bytes = 0;
    if (!key_count(keys, key, &bytes))
        return false;
    *limit = MAX_OF(*limit, bytes);
    return true;
}

static bool read_request(Plan *plan, Keys keys, ProgramRequest *request)
{
    Strings paths = {0};
    uint64_t maxregs = 0;
    size_t compiler = COMPILER_AUTO;
    if (!plan_module_paths(keys, &paths) || !key_text(keys, "options", &request->options) ||
        !key_count(keys, "maxregs", &maxregs) ||
        !key_word(keys, "compiler", COMPILER_CHOICES, COMPILER_CHOICE_COUNT, &compiler))
        return false;
    if (maxregs > MOST_REGISTERS)
        return INVALID(keys.error, section_find(keys.section, "maxregs")->value_where,
                       "a thread has at most %d registers; lower maxregs", MOST_REGISTERS);
    if (paths.count == 0)
        return INVALID(keys.error, keys.section->where,
                       "'file' names no file; write file = KERNEL.ptx");
    for (size_t i = 0; i < paths.count; i++)
        paths.items[i] = path_join(&plan->arena, plan->spec->folder, paths.items[i]);
    request->paths = paths.items;
    request->path_count = paths.count;
    request->compiler = (CompilerChoice)compiler;
    request->maxregs = (unsigned)maxregs;
    return raise_limit(keys, "heap", &plan->settings.heap) &&
           raise_limit(keys, "stack", &plan->settings.stack) &&
           raise_limit(keys, "printf", &plan->settings.printf_size);
}

static bool open_module(Plan *plan, PlannedModule *module, const Strings *kernels,
                        TargetQuery target, Error *error)
{
    ProgramRequest request = {.folder = plan->spec->folder,
                              .kernels = kernels->items,
                              .kernel_count = kernels->count,
                              .deadline = plan->settings.deadline,
                              .ask_target = target.ask,
                              .context = target.context};
    if (!read_request(plan, plan_keys(plan, module->section, error), &request))
        return false;
    module->program = program_open(&request, plan->options->programs, plan->settings.notes, error);
    if (!module->program)
        return error_locate(error, module->where);
    module->symbols = ARENA_ARRAY(&plan->arena, Variable *, module->program->symbols.count);
    return true;
}

bool plan_modules(Plan *plan, TargetQuery target, Error *error)
{
    for (size_t i = 0; i < plan->spec->sections.count; i++) {
        const Section *section = &plan->spec->sections.items[i];
        if (section->kind != SECTION_MODULE)
            continue;
        PlannedModule *module = LIST_ADD(&plan->arena, &plan->modules);
        module->section = section;
        module->where = section_find(section, "file")->value_where;
        if (section->name &&
            !(module->name = read_name(&plan->names, section->name, section->where, error)))
            return false;
    }
    Strings *kernels = ARENA_ARRAY(&plan->arena, Strings, plan->modules.count);
    if (!collect_kernel_names(plan, kernels, error))
        return false;
    for (size_t i = 0; i < plan->modules.count; i++) {
        if (!open_module(plan, &plan->modules.items[i], &kernels[i], target, error))
            return false;
    }
    plan->names.scope.find_symbol = plan_find_symbol;
    return true;
}
