#include "plan/cases.h"

#include <stdlib.h>
#include <string.h>

#include "formula/syntax/lexer.h"
#include "plan/planner.h"

enum { MOST_CASES = 1000000, MOST_SECONDS = 10, HIGHEST_ARCH = 9999 };

// One line of a sweep.
typedef struct Axis {
    const char *name;
    Location where;
    const char *list; // as written
    Strings values;
    bool is_pinned;   // by -D
    bool has_default; // in [vars]
} Axis;

typedef struct Sweep {
    const Spec *spec;
    const Section *section; // NULL without a [sweep]
    const Assignments *defines;
    Arena *arena;
    Error *error;
    LIST(Axis *) axes;
    Map axes_by_name;
} Sweep;

static const Section *find_section(const Spec *spec, SectionKind kind)
{
    for (size_t i = 0; i < spec->sections.count; i++) {
        if (spec->sections.items[i].kind == kind)
            return &spec->sections.items[i];
    }
    return NULL;
}

static bool ends_word(const char *item, size_t length)
{
    (void)item, (void)length;
    return true;
}

static bool read_arch(Keys keys, TestSettings *test)
{
    const Entry *entry = section_find(keys.section, "arch");
    if (!entry)
        return true;
    char *suffix = NULL;
    uint64_t value = strtoull(entry->value, &suffix, 10);
    test->arch_is_exact = suffix > entry->value && string_equals(suffix, "a");
    if (!(test->arch_is_exact || key_count(keys, "arch", &value)) || value < 10 ||
        value > HIGHEST_ARCH)
        return INVALID(keys.error, entry->value_where,
                       "arch is a compute capability without its point; write arch = 90 for sm_90");
    test->arch = (unsigned)value;
    return true;
}

bool plan_test_settings(Names *names, const Spec *spec, TestSettings *test, Error *error)
{
    static const char *const DEVICES[] = {
        [DEVICE_ANY] = "any", [DEVICE_CPU] = "cpu", [DEVICE_GPU] = "gpu"};
    Keys keys = {names, find_section(spec, SECTION_TEST), error};
    *test = (TestSettings){.check = true};
    if (!keys.section)
        return true;
    size_t device = DEVICE_ANY;
    test->where = keys.section->where;
    bool ok =
        key_amount(keys, "timeout", &test->timeout) &&
        key_texts(keys, "tags", ends_word, &test->tags) && key_flag(keys, "check", &test->check) &&
        key_word(keys, "device", DEVICES, COUNT_OF(DEVICES), &device) && read_arch(keys, test);
    test->device = (DeviceNeed)device;
    const Entry *timeout = section_find(keys.section, "timeout");
    if (ok && timeout && test->timeout == 0)
        return INVALID(error, timeout->value_where, "a timeout must be above 0 seconds");
    return ok;
}

// No time limit is known yet, so a formula that would run for ever gets one of its own.
static bool open_names(const Sweep *sweep, const Assignments *defines, Arena *arena, Names *names)
{
    bool ok = names_open(names, sweep->spec, defines, arena, sweep->error);
    names->scope.evaluator.environment.deadline = deadline_after(MOST_SECONDS);
    return ok;
}

static Strings copy_strings(Arena *arena, const Strings *strings)
{
    Strings copy = {0};
    for (size_t i = 0; i < strings->count; i++)
        *LIST_ADD(arena, &copy) = arena_string(arena, strings->items[i]);
    return copy;
}

static Axis *find_axis(const Sweep *sweep, const char *name)
{
    return map_get(&sweep->axes_by_name, name);
}

static bool check_distinct(Sweep *sweep, const Axis *axis, Arena *scratch)
{
    Map seen = {0};
    for (size_t i = 0; i < axis->values.count; i++) {
        const char *value = axis->values.items[i];
        if (map_get(&seen, value))
            return INVALID(sweep->error, axis->where, "%s takes the value %s twice; drop one",
                           axis->name, value);
        map_put(&seen, scratch, value, &seen);
    }
    return true;
}

// A later list for the same var replaces the earlier one.
static bool add_axis(Sweep *sweep, Names *names, const char *name, Source source, Location where)
{
    Name *var = names_find_var(names, name, where, sweep->error);
    Strings values = {0};
    if (!var || !names_read_sweep(names, var, &source, &values, sweep->error))
        return error_locate(sweep->error, where);
    Axis *axis = find_axis(sweep, name);
    if (!axis) {
        axis = *LIST_ADD(sweep->arena, &sweep->axes) = ARENA_NEW(sweep->arena, Axis);
        map_put(&sweep->axes_by_name, sweep->arena, name, axis);
    }
    *axis = (Axis){name, where, source.text, .is_pinned = var->override != NULL,
                   .has_default = !var->is_swept_only};
    if (axis->is_pinned)
        *LIST_ADD(sweep->arena, &axis->values) = binding_text(sweep->arena, &var->binding);
    for (size_t i = 0; !axis->is_pinned && i < values.count; i++)
        *LIST_ADD(sweep->arena, &axis->values) = values.items[i];
    return check_distinct(sweep, axis, names->scope.arena);
}

static bool read_axes(Sweep *sweep, Names *names, const Assignments *lists)
{
    for (size_t i = 0; sweep->section && i < sweep->section->entries.count; i++) {
        const Entry *entry = &sweep->section->entries.items[i];
        if (!string_equals(entry->key, "where") &&
            !add_axis(sweep, names, entry->key, (Source){entry->value, entry->value_where},
                      entry->where))
            return false;
    }
    for (size_t i = 0; lists && i < lists->count; i++) {
        const Assignment *list = &lists->items[i];
        if (!add_axis(sweep, names, list->name, (Source){.text = list->value},
                      (Location){.file = sweep->spec->path})) {
            error_prepend(sweep->error, "--sweep %s=%s: ", list->name, list->value);
            return false;
        }
    }
    return true;
}

// The names that the spec's text reaches, directly or through vars.
typedef struct Usage {
    Names *names;
    Map seen;
    LIST(const Name *) pending;
} Usage;

static void use_name(Usage *usage, const char *text, size_t length)
{
    Name *name = map_get_slice(&usage->names->values, text, length);
    if (!name || name->kind != NAME_VAR || map_get(&usage->seen, name->name))
        return;
    map_put(&usage->seen, usage->names->scope.arena, name->name, name);
    *LIST_ADD(usage->names->scope.arena, &usage->pending) = name;
}

// In text only ${name} counts; in a formula every name does, and rand() stands for seed.
static void use_names_in(Usage *usage, const char *text, bool is_text)
{
    char quote = 0;
    for (const char *at = text; *at;) {
        size_t length = name_length(at);
        bool is_substituted = at - text >= 2 && at[-2] == '$' && at[-1] == '{';
        if (length && (is_substituted || (!is_text && !quote)))
            use_name(usage, at, length);
        if (length && string_starts_with(at, "rand") &&
            at[length + strspn(at + length, " ")] == '(')
            use_name(usage, "seed", strlen("seed"));
        if (*at == '"' || *at == '\'')
            quote = (char)(!quote ? *at : quote == *at ? 0 : quote);
        at += MAX_OF(length, 1);
    }
}

static bool is_text(const Section *section, const Entry *entry)
{
    const char *key = entry->key;
    if (section->kind == SECTION_EXPECT_STDOUT)
        return !string_starts_with(entry->value, "file(") &&
               !string_starts_with(entry->value, "golden(");
    if (section->kind == SECTION_TEST)
        return string_equals(key, "tags") || string_equals(key, "device");
    if (section->kind == SECTION_LAUNCH)
        return string_equals(key, "kernel") || string_equals(key, "module");
    return (section->kind == SECTION_MODULE || section->kind == SECTION_OUTPUT) &&
           (string_equals(key, "file") || string_equals(key, "options"));
}

static void use_section(Usage *usage, const Section *section)
{
    if (section->kind == SECTION_VARS || section->kind == SECTION_SWEEP)
        return;
    use_names_in(usage, section->name ? section->name : "", true);
    for (size_t i = 0; i < section->entries.count; i++) {
        const Entry *entry = &section->entries.items[i];
        use_names_in(usage, entry->key, true);
        use_names_in(usage, entry->value, is_text(section, entry));
    }
}

static void use_definitions(Usage *usage, Sweep *sweep)
{
    for (size_t i = 0; i < usage->pending.count; i++) {
        const Name *name = usage->pending.items[i];
        if (name->override)
            use_names_in(usage, name->override, false);
        if (name->entry && !find_axis(sweep, name->name))
            use_names_in(usage, name->entry->value, false);
    }
}

// A list is worked out once, so it would not follow another swept var.
static bool check_axes_independent(Sweep *sweep, Names *names)
{
    for (size_t i = 0; i < sweep->axes.count; i++) {
        const Axis *axis = sweep->axes.items[i];
        const Name *var = map_get(&names->values, axis->name);
        Usage usage = {.names = names};
        use_names_in(&usage, axis->is_pinned ? "" : axis->list, var->binding.text != NULL);
        use_definitions(&usage, sweep);
        for (size_t k = 0; k < usage.pending.count; k++) {
            const Axis *other = find_axis(sweep, usage.pending.items[k]->name);
            if (other && other != axis && !other->is_pinned)
                return INVALID(sweep->error, axis->where,
                               "the list for %s uses %s, which is swept too; sweep a factor "
                               "instead, and work %s out in [vars]",
                               axis->name, other->name, axis->name);
        }
    }
    return true;
}

// Sweeping an unused var would run the same case many times, and pass for coverage.
static bool check_axes_used(Sweep *sweep, Names *names)
{
    Usage usage = {.names = names};
    for (size_t i = 0; sweep->axes.count > 0 && i < sweep->spec->sections.count; i++)
        use_section(&usage, &sweep->spec->sections.items[i]);
    use_definitions(&usage, sweep);
    for (size_t i = 0; i < sweep->axes.count; i++) {
        const Axis *axis = sweep->axes.items[i];
        if (!map_get(&usage.seen, axis->name))
            return INVALID(
                sweep->error, axis->where,
                "nothing uses '%s', so sweeping it would repeat the same run; use it in a "
                "formula, or as ${%s} in text",
                axis->name, axis->name);
    }
    return true;
}

static Case make_case(const Sweep *sweep, uint64_t number, uint64_t total)
{
    Case made = {0};
    Text label = {0};
    for (size_t i = 0; i < sweep->defines->count; i++)
        *LIST_ADD(sweep->arena, &made.defines) = sweep->defines->items[i];
    for (size_t i = 0; i < sweep->axes.count; i++) {
        const Axis *axis = sweep->axes.items[i];
        total /= axis->values.count;
        Assignment swept = {axis->name, axis->values.items[number / total % axis->values.count]};
        *LIST_ADD(sweep->arena, &made.swept) = swept;
        if (!axis->is_pinned)
            *LIST_ADD(sweep->arena, &made.defines) = swept;
        text_printf(&label, "%s%s=%s", i ? "," : "", swept.name, swept.value);
    }
    made.label = text_finish(&label, sweep->arena);
    return made;
}

static bool is_kept(const Sweep *sweep, Names *names, bool *kept)
{
    Keys keys = {names, sweep->section, sweep->error};
    const Expr *where = NULL;
    Number truth = {.integer = 1};
    if (sweep->section && !key_condition(keys, "where", NULL, &where))
        return false;
    if (where) {
        Compiler compiler =
            compiler_start(&names->scope, where->source, (Setting){0}, sweep->error);
        if (!compile_constant(&compiler, where, &truth))
            return false;
    }
    *kept = truth.integer != 0;
    return true;
}

static bool add_case(const Sweep *sweep, Case made, Cases *cases)
{
    Arena scratch = {0};
    Names names;
    bool kept = false;
    bool ok = open_names(sweep, &made.defines, &scratch, &names) && is_kept(sweep, &names, &kept) &&
              (!kept || plan_test_settings(&names, sweep->spec, &made.test, sweep->error));
    if (ok && kept) {
        made.test.tags = copy_strings(sweep->arena, &made.test.tags);
        *LIST_ADD(sweep->arena, cases) = made;
    }
    names_close(&names);
    arena_free(&scratch);
    return ok;
}

// Stops once it has added `most`.
static bool add_cases(const Sweep *sweep, size_t most, Cases *cases)
{
    uint64_t total = 1;
    for (size_t i = 0; i < sweep->axes.count; i++) {
        total *= sweep->axes.items[i]->values.count;
        if (total > MOST_CASES)
            return INVALID(
                sweep->error,
                sweep->section ? sweep->section->where : (Location){.file = sweep->spec->path},
                "this sweep has more than %d combinations; shorten its lists", MOST_CASES);
    }
    for (uint64_t number = 0; number < total && cases->count < most; number++) {
        if (!add_case(sweep, make_case(sweep, number, total), cases))
            return false;
    }
    return true;
}

static bool refuse_all_ruled_out(const Sweep *sweep)
{
    Error *error = sweep->error;
    Location where = section_find(sweep->section, "where")->value_where;
    if (sweep->defines->count == 0)
        return INVALID(error, where, "'where' keeps no combination of this sweep; loosen it");
    error_set(error, STATUS_INVALID, where, "'where' rules out every combination with");
    for (size_t i = 0; i < sweep->defines->count; i++)
        error_append(error, " -D %s=%s", sweep->defines->items[i].name,
                     sweep->defines->items[i].value);
    error_append(error, "; choose other values, or loosen it");
    return false;
}

bool cases_expand(const Spec *spec, const Assignments *defines, const Assignments *sweeps,
                  Arena *arena, Cases *cases, Error *error)
{
    static const Assignments NONE = {0};
    Sweep sweep = {.spec = spec,
                   .section = find_section(spec, SECTION_SWEEP),
                   .defines = defines ? defines : &NONE,
                   .arena = arena,
                   .error = error};
    Names names;
    bool ok = open_names(&sweep, sweep.defines, arena, &names) &&
              read_axes(&sweep, &names, sweeps) && check_axes_independent(&sweep, &names) &&
              check_axes_used(&sweep, &names);
    names_close(&names);
    if (ok && add_cases(&sweep, SIZE_MAX, cases) &&
        (cases->count > 0 || refuse_all_ruled_out(&sweep)))
        return true;
    if (error->status == STATUS_TIMEOUT)
        error_set(error, STATUS_INVALID, (Location){spec->path, error->line, error->column},
                  "this takes more than %d s, but [sweep] and [test] need it before any case "
                  "runs; write its value out",
                  MOST_SECONDS);
    return false;
}

bool cases_choose_plain(const Spec *spec, const Assignments *defines, Arena *arena, Case *chosen,
                        Error *error)
{
    Sweep sweep = {spec, find_section(spec, SECTION_SWEEP), defines, .arena = arena,
                   .error = error};
    if (!sweep.section || !section_find(sweep.section, "where"))
        return true;
    Names names;
    bool kept = false;
    bool ok = open_names(&sweep, defines, arena, &names) && is_kept(&sweep, &names, &kept) &&
              (kept || read_axes(&sweep, &names, NULL));
    names_close(&names);
    if (!ok || kept)
        return ok;

    // The values in [vars] were written for a plain run, so they give way last.
    Sweep narrow = sweep;
    memset(&narrow.axes, 0, sizeof narrow.axes);
    for (size_t i = 0; i < sweep.axes.count; i++) {
        if (!sweep.axes.items[i]->has_default)
            *LIST_ADD(arena, &narrow.axes) = sweep.axes.items[i];
    }
    Cases first = {0};
    if (!add_cases(&narrow, 1, &first) || !add_cases(&sweep, 1, &first))
        return false;
    if (first.count == 0)
        return refuse_all_ruled_out(&sweep);
    *chosen = first.items[0];
    return true;
}

double cases_plain_timeout(const Spec *spec, const Assignments *defines)
{
    const Section *section = find_section(spec, SECTION_TEST);
    if (!section || !section_find(section, "timeout"))
        return 0;
    Arena arena = {0};
    Error ignored;
    Names names;
    TestSettings test = {0};
    bool ok = open_names(&(Sweep){.spec = spec, .error = &ignored}, defines, &arena, &names) &&
              plan_test_settings(&names, spec, &test, &ignored);
    names_close(&names);
    arena_free(&arena);
    return ok ? test.timeout : 0;
}
