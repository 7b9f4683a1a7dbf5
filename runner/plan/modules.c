// Plans [module] sections.
#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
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

static bool find_module(const PlannedModules *modules, const char *name, Location where,
                        size_t *index, Error *error)
{
    for (*index = 0; *index < modules->count; ++*index) {
        const char *own = modules->items[*index].name;
        if (name ? own && string_equals(own, name) : !own || modules->count == 1)
            return true;
    }
    if (modules->count == 0)
        return INVALID(error, where, "this spec has no [module]; add one, with file = KERNEL.ptx");
    if (name)
        error_set(error, STATUS_INVALID, where, "there is no [module %s]; the spec has", name);
    else
        error_set(error, STATUS_INVALID, where, "say which module is meant; the spec has");
    for (size_t i = 0; i < modules->count; i++) {
        const char *own = modules->items[i].name;
        error_append(error, "%s [module%s%s]", i ? "," : "", own ? " " : "", own ? own : "");
    }
    return false;
}

bool plan_find_module(Plan *plan, const char *name, Location where, size_t *index, Error *error)
{
    return find_module(&plan->modules, name, where, index, error);
}

static bool list_modules(Names *names, PlannedModules *modules, Error *error)
{
    for (size_t i = 0; i < names->spec->sections.count; i++) {
        const Section *section = &names->spec->sections.items[i];
        if (section->kind != SECTION_MODULE)
            continue;
        PlannedModule *module = LIST_ADD(names->scope.arena, modules);
        module->section = section;
        module->where = section_find(section, "file")->value_where;
        if (section->name &&
            !(module->name = read_name(names, section->name, section->where, error)))
            return false;
    }
    return true;
}

// A template in a .cu file has only the instances that are asked for.
static bool collect_kernel_names(Names *names, const PlannedModules *modules, Strings *wanted,
                                 Error *error)
{
    for (size_t i = 0; i < names->spec->sections.count; i++) {
        Keys keys = {names, &names->spec->sections.items[i], error};
        bool is_left_out = keys.section->kind != SECTION_LAUNCH;
        if (!is_left_out && !launch_is_left_out(keys, &is_left_out))
            return false;
        if (is_left_out)
            continue;
        const char *module = NULL;
        const char *kernel = NULL;
        size_t index = 0;
        if (!key_text(keys, "module", &module) || !key_text(keys, "kernel", &kernel) ||
            !find_module(modules, module, keys.section->where, &index, error))
            return false;
        if (kernel)
            *LIST_ADD(names->scope.arena, &wanted[index]) = kernel;
    }
    return true;
}

// So that "a.cu:1 a.cu:2" is two lines.
static bool ends_source_line(const char *item, size_t length)
{
    size_t digits = 0;
    while (digits < length && isdigit((unsigned char)item[length - 1 - digits]))
        digits++;
    return digits > 0 && digits < length && item[length - 1 - digits] == ':';
}

// Like the limits, these hold for the whole device.
static bool accept_races(Plan *plan, Keys keys)
{
    Strings lines = {0};
    if (!key_texts(keys, "accept_races", ends_source_line, &lines))
        return false;
    DeviceSettings *settings = &plan->settings;
    Location *all =
        ARENA_ARRAY(&plan->arena, Location, settings->accepted_race_count + lines.count);
    for (size_t i = 0; i < settings->accepted_race_count; i++)
        all[i] = settings->accepted_races[i];
    settings->accepted_races = all;
    for (size_t i = 0; i < lines.count; i++) {
        const char *text = lines.items[i], *colon = strrchr(text, ':');
        unsigned long line =
            ends_source_line(text, strlen(text)) ? strtoul(colon + 1, NULL, 10) : 0;
        if (line == 0 || line > UINT32_MAX || colon == text)
            return INVALID(keys.error, section_find(keys.section, "accept_races")->value_where,
                           "'%s' is not a source line; write FILE:LINE as the race's report does, "
                           "such as kernel.cu:14",
                           text);
        all[settings->accepted_race_count++] = (Location){
            arena_printf(&plan->arena, "%.*s", (int)(colon - text), text), (unsigned)line, 0};
    }
    return true;
}

static bool read_request(Keys keys, ProgramRequest *request)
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
        paths.items[i] =
            path_join(keys.names->scope.arena, keys.names->spec->folder, paths.items[i]);
    request->folder = keys.names->spec->folder;
    request->paths = paths.items;
    request->path_count = paths.count;
    request->compiler = (CompilerChoice)compiler;
    request->maxregs = (unsigned)maxregs;
    return true;
}

// What each [module] asks for, with nothing opened or compiled.
static bool read_modules(Names *names, PlannedModules *modules, Error *error)
{
    if (!list_modules(names, modules, error))
        return false;
    Strings *kernels = ARENA_ARRAY(names->scope.arena, Strings, modules->count);
    if (!collect_kernel_names(names, modules, kernels, error))
        return false;
    for (size_t i = 0; i < modules->count; i++) {
        PlannedModule *module = &modules->items[i];
        module->request.kernels = kernels[i].items;
        module->request.kernel_count = kernels[i].count;
        if (!read_request((Keys){names, module->section, error}, &module->request))
            return false;
    }
    return true;
}

bool plan_match_kernels(Names *names, const char *pattern, const char *module, Strings *kernels,
                        Error *error)
{
    PlannedModules modules = {0};
    size_t index = 0;
    ProgramRequest request = {0};
    if (!list_modules(names, &modules, error) ||
        !find_module(&modules, module, NOWHERE, &index, error))
        return false;
    assert(index < modules.count && modules.items);
    if (!read_request((Keys){names, modules.items[index].section, error}, &request))
        return false;
    const Program *program = program_open(&request, NULL, NULL, error);
    bool ok =
        program && program_match_kernels(program, pattern, names->scope.arena, kernels, error);
    program_release(program);
    return ok;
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

bool plan_modules(Plan *plan, TargetQuery target, Error *error)
{
    if (!read_modules(&plan->names, &plan->modules, error))
        return false;
    for (size_t i = 0; i < plan->modules.count; i++) {
        PlannedModule *module = &plan->modules.items[i];
        Keys keys = plan_keys(plan, module->section, error);
        if (!accept_races(plan, keys) || !raise_limit(keys, "heap", &plan->settings.heap) ||
            !raise_limit(keys, "stack", &plan->settings.stack) ||
            !raise_limit(keys, "printf", &plan->settings.printf_size))
            return false;
        module->request.deadline = plan->settings.deadline;
        module->request.ask_target = target.ask;
        module->request.context = target.context;
        module->program =
            program_open(&module->request, plan->options->programs, plan->settings.notes, error);
        if (!module->program)
            return error_locate(error, module->where);
        if (!plan_check_macros(plan, module, error))
            return false;
        module->symbols = ARENA_ARRAY(&plan->arena, Variable *, module->program->symbols.count);
    }
    plan->names.scope.find_symbol = plan_find_symbol;
    return true;
}
