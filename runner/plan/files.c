#include "plan/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"
#include "plan/host.h"
#include "plan/planner.h"

// A longer [repeat] is followed as one of unknown count is.
enum { MOST_LISTED_ROUNDS = 100000 };

typedef struct Lister {
    const Spec *spec;
    const RunOptions *options;
    Arena *arena; // of the uses
    FileUses *uses;
    Arena scratch;
    Names names;
    Error error; // never reported
    unsigned depth;
    const Section *repeats[MAX_NESTING]; // those that are open
    Name *variables[MAX_NESTING];
    uint64_t counters[MAX_NESTING];
} Lister;

// A path that may change from round to round.
typedef struct PathPattern {
    const Template *path;
    const char *folder;
    FileRole role;
    Location where;
} PathPattern;

static Keys keys_of(Lister *lister, const Section *section)
{
    return (Keys){&lister->names, section, &lister->error};
}

static void add_use(Lister *lister, FileRole role, const char *path, Location where)
{
    bool updates = lister->options->update_roots.count > 0;
    *LIST_ADD(lister->arena, lister->uses) = (FileUse){
        .role = role,
        .is_written = role == ROLE_OUTPUT || role == ROLE_SAVE || (role == ROLE_GOLDEN && updates),
        .path = path,
        .where = where};
}

static bool uses_counter(const Template *path, unsigned depth)
{
    for (size_t i = 0; i < path->count; i++) {
        if (path->items[i].has_counter && path->items[i].counter == depth)
            return true;
    }
    return false;
}

// Adds the path for each round of the [repeat]s from `depth` inwards. Tells whether any exists.
static bool add_rounds(Lister *lister, const PathPattern *pattern, unsigned depth)
{
    if (depth == lister->depth) {
        const char *path = template_render(pattern->path, lister->counters, &lister->scratch);
        if (string_equals(path, "-"))
            return false;
        path = arena_string(lister->arena, path_join(&lister->scratch, pattern->folder, path));
        add_use(lister, pattern->role, path, pattern->where);
        return access(path, F_OK) == 0;
    }
    if (!uses_counter(pattern->path, depth))
        return add_rounds(lister, pattern, depth + 1);

    uint64_t count = 0;
    bool is_known = key_count(keys_of(lister, lister->repeats[depth]), "count", &count) &&
                    count + lister->uses->count <= MOST_LISTED_ROUNDS;
    bool any_exists = false;
    for (uint64_t round = 0; !is_known || round < count; round++) {
        lister->counters[depth] = round;
        bool exists = add_rounds(lister, pattern, depth + 1);
        any_exists |= exists;
        if (!is_known && !exists)
            break;
    }
    return any_exists;
}

static void list_calls(Lister *lister, Compiler *compiler, const Node *node, bool is_expected)
{
    FileCall call;
    if (!node_is_file_call(node)) {
        for (const Node *child = node->children; child; child = child->next)
            list_calls(lister, compiler, child, is_expected);
    } else if (compile_file_call(compiler, node, &call)) {
        FileRole role = call.is_golden ? ROLE_GOLDEN : is_expected ? ROLE_REFERENCE : ROLE_INPUT;
        PathPattern pattern = {&call.path, lister->spec->folder, role,
                               source_location(compiler->source, node->start)};
        add_rounds(lister, &pattern, 0);
    }
}

static void list_value(Lister *lister, const Section *section, const Entry *entry)
{
    // A file call needs a bracket, and most long values have none.
    if (!strchr(entry->value, '('))
        return;
    const Source *source = entry_source(&lister->scratch, entry);
    Compiler compiler = compiler_start(&lister->names.scope, source, (Setting){0}, &lister->error);
    const Node *values = parse_values(&lister->scratch, source, &lister->error);
    if (values)
        list_calls(lister, &compiler, values,
                   section->kind == SECTION_EXPECT || section->kind == SECTION_EXPECT_STDOUT);
}

static void list_modules(Lister *lister, const Section *section, const Entry *entry)
{
    Strings paths = {0};
    plan_module_paths(keys_of(lister, section), &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = path_join(&lister->scratch, lister->spec->folder, paths.items[i]);
        add_use(lister, ROLE_MODULE, arena_string(lister->arena, path), entry->value_where);
    }
}

// The key `file` of a step.
static void list_step_file(Lister *lister, const Section *section, const Entry *entry)
{
    bool is_output = section->kind == SECTION_OUTPUT;
    const char *out_dir = lister->options->out_dir ? lister->options->out_dir : ".";
    Template path = {0};
    PathPattern pattern = {&path, is_output ? out_dir : lister->spec->folder,
                           is_output ? ROLE_OUTPUT : ROLE_INPUT, entry->value_where};
    if (!(is_output && lister->options->skip_outputs) &&
        template_compile(&lister->names.scope,
                         span_of_source(entry_source(&lister->scratch, entry)), &path,
                         &lister->error))
        add_rounds(lister, &pattern, 0);
}

static void open_repeat(Lister *lister, const Section *section)
{
    Name *variable = section->name ? names_add(&lister->names, NAME_COUNTER, section->name,
                                               section->where, &lister->error)
                                   : NULL;
    if (variable) {
        variable->stage = STAGE_DONE;
        variable->binding = (Binding){.kind = BINDING_COUNTER, .counter = lister->depth};
    }
    lister->repeats[lister->depth] = section;
    lister->variables[lister->depth++] = variable;
}

static void list_sections(Lister *lister)
{
    for (size_t s = 0; s < lister->spec->sections.count && lister->depth < MAX_NESTING; s++) {
        const Section *section = &lister->spec->sections.items[s];
        if (section->kind == SECTION_REPEAT)
            open_repeat(lister, section);
        if (section->kind == SECTION_END && lister->variables[--lister->depth])
            lister->variables[lister->depth]->binding = (Binding){0};
        if (section->kind == SECTION_VARS || section->kind == SECTION_SWEEP ||
            section->kind == SECTION_TYPES)
            continue;
        bool has_fixed_keys = section->kind != SECTION_BUFFERS &&
                              section->kind != SECTION_CONSTANTS && section->kind != SECTION_SET;
        for (size_t e = 0; e < section->entries.count; e++) {
            const Entry *entry = &section->entries.items[e];
            if (!has_fixed_keys || !string_equals(entry->key, "file"))
                list_value(lister, section, entry);
            else if (section->kind == SECTION_MODULE)
                list_modules(lister, section, entry);
            else
                list_step_file(lister, section, entry);
        }
    }
}

const char *save_path(Arena *arena, const char *value, const char **format)
{
    const char *colon = strrchr(value, ':');
    *format = colon && is_plain_name(colon + 1) ? colon + 1 : NULL;
    return *format ? arena_slice(arena, value, (size_t)(colon - value)) : value;
}

void files_list(const Spec *spec, const RunOptions *options, Arena *arena, FileUses *uses)
{
    Lister lister = {.spec = spec, .options = options, .arena = arena, .uses = uses};
    if (!spec->from_stdin)
        add_use(&lister, ROLE_SPEC, spec->path, NOWHERE);
    if (names_open(&lister.names, spec, &options->defines, &lister.scratch, &lister.error)) {
        lister.names.scope.stdin_taken = true; // it is left for the run
        list_sections(&lister);
    }
    for (size_t i = 0; i < options->saves.count; i++) {
        const char *format = NULL;
        add_use(&lister, ROLE_SAVE, save_path(arena, options->saves.items[i].value, &format),
                NOWHERE);
    }
    names_close(&lister.names);
    arena_free(&lister.scratch);
}

static void add_sources(Plan *plan, const Strings *paths, Location where, FileUses *uses)
{
    for (size_t i = 0; i < paths->count; i++)
        *LIST_ADD(&plan->arena, uses) =
            (FileUse){.role = ROLE_SOURCE, .path = paths->items[i], .where = where};
}

void files_list_indirect(Plan *plan, FileUses *uses)
{
    bool writes = false;
    for (size_t i = 0; i < uses->count; i++)
        writes |= uses->items[i].is_written;
    if (!writes) // a source may have thousands of headers
        return;
    for (size_t i = 0; i < plan->modules.count; i++) {
        Strings paths = {0};
        program_list_inputs(plan->modules.items[i].program, &plan->arena, &paths);
        add_sources(plan, &paths, plan->modules.items[i].where, uses);
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind == SECTION_HOST)
            add_sources(plan, &step->host->function.headers, step->where, uses);
    }
    char *redirected = plan->spec->from_stdin || plan->names.scope.stdin_taken
                           ? realpath("/dev/stdin", NULL)
                           : NULL;
    if (redirected)
        *LIST_ADD(&plan->arena, uses) =
            (FileUse){.role = plan->spec->from_stdin ? ROLE_SPEC : ROLE_INPUT,
                      .path = arena_string(&plan->arena, redirected)};
    free(redirected);
}
