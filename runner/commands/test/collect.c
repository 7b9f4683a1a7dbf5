// From paths to the cases that --filter, --tag and --shard select.
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "commands/reports.h"
#include "commands/test/state.h"
#include "plan/cases.h"
#include "plan/host.h"

static const double DEFAULT_TIMEOUT = 60;

typedef struct Collector {
    Suite *suite;
    bool *define_is_known; // for each -D
    bool *filter_matches;  // for each --filter
    bool *tag_matches;     // for each --tag
    size_t found;          // before selection
} Collector;

// Against the whole of `text`, or what follows any of its slashes.
static bool matches_tail(const char *glob, const char *text)
{
    for (;; text++) {
        if (fnmatch(glob, text, 0) == 0)
            return true;
        text = strchr(text, '/');
        if (!text)
            return false;
    }
}

// A case's name has brackets, so a glob's brackets are also tried as plain characters.
static char *with_plain_brackets(Arena *arena, const char *glob)
{
    Text plain = {0};
    for (const char *c = glob; *c; c++) {
        if (*c == '[' || *c == ']')
            text_add_char(&plain, '\\');
        text_add_char(&plain, *c);
    }
    return text_finish(&plain, arena);
}

static bool matches_filter(const char *filter, const char *path, const char *name, Arena *scratch)
{
    // Read as a set, the brackets of a pasted name would match other cases too.
    bool has_label = strchr(filter, '[') && strchr(strchr(filter, '['), '=');
    const char *glob = has_label ? with_plain_brackets(scratch, filter) : filter;
    return string_equals(filter, name) || matches_tail(glob, name) || matches_tail(glob, path) ||
           matches_tail(arena_printf(scratch, "%s.ini", glob), path);
}

static bool passes_filters(Collector *collector, const char *path, const char *name, Arena *scratch)
{
    const Strings *filters = &collector->suite->options->filters;
    bool passes = filters->count == 0;
    for (size_t i = 0; i < filters->count; i++) {
        if (matches_filter(filters->items[i], path, name, scratch))
            passes = collector->filter_matches[i] = true;
    }
    return passes;
}

static bool has_wanted_tag(Collector *collector, const TestSettings *test)
{
    const Strings *wanted = &collector->suite->options->tags;
    bool has = wanted->count == 0;
    for (size_t i = 0; i < wanted->count; i++) {
        for (size_t t = 0; t < test->tags.count; t++) {
            if (string_equals(wanted->items[i], test->tags.items[t]))
                has = collector->tag_matches[i] = true;
        }
    }
    return has;
}

static Assignments copy_assignments(Arena *arena, const Assignments *from)
{
    Assignments copy = {0};
    for (size_t i = 0; i < from->count; i++)
        *LIST_ADD(arena, &copy) = (Assignment){arena_string(arena, from->items[i].name),
                                               arena_string(arena, from->items[i].value)};
    return copy;
}

// NULL if it is not selected. The tags of an unreadable spec are unknown, so --tag does not hide
// it.
static SuiteCase *add_case(Collector *collector, const SpecFile *file, const Spec *spec,
                           const Case *found, bool unreadable, Arena *scratch)
{
    Suite *suite = collector->suite;
    const SuiteOptions *options = suite->options;
    const char *label = *found->label ? arena_printf(scratch, "[%s]", found->label) : "";
    const char *name = arena_printf(scratch, "%s%s", file->path, label);
    collector->found++;
    bool is_tagged = has_wanted_tag(collector, &found->test) || unreadable;
    if (!passes_filters(collector, file->path, name, scratch) || !is_tagged)
        return NULL;

    double own_timeout = found->test.timeout > 0 ? found->test.timeout : DEFAULT_TIMEOUT;
    const char *portable_name = name + (file->below - file->path);
    SuiteCase *test = LIST_ADD(&suite->arena, &suite->cases);
    *test = (SuiteCase){
        .path = file->path,
        .spec = spec,
        .name = *label ? arena_string(&suite->arena, name) : file->path,
        .swept = copy_assignments(&suite->arena, &found->swept),
        .defines = copy_assignments(&suite->arena, &found->defines),
        .timeout = options->run.timeout > 0 ? options->run.timeout : own_timeout,
        .unreadable = unreadable,
        .hash = hash_bytes(portable_name, strlen(portable_name)),
    };
    return test;
}

static bool declares_var(const Spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->sections.count; i++) {
        const Section *section = &spec->sections.items[i];
        if ((section->kind == SECTION_VARS || section->kind == SECTION_SWEEP) &&
            section_find(section, name))
            return true;
    }
    return false;
}

// Specs differ in their vars, so a -D goes to those that have it.
static Assignments known_defines(Collector *collector, const Spec *spec, bool readable,
                                 Arena *scratch)
{
    const Assignments *given = &collector->suite->options->run.defines;
    Assignments known = {0};
    for (size_t i = 0; i < given->count; i++) {
        if (!readable || declares_var(spec, given->items[i].name)) {
            collector->define_is_known[i] = true;
            *LIST_ADD(scratch, &known) = given->items[i];
        }
    }
    return known;
}

static void list_files(Suite *suite, const Spec *spec, SuiteCase *test)
{
    RunOptions run = suite->run;
    run.defines = test->defines;
    files_list(spec, &run, &suite->arena, &test->files);
    // The spec's own strings do not last.
    for (FileUse *use = test->files.items; use < test->files.items + test->files.count; use++) {
        use->user = test->name;
        use->where.file = use->where.file ? test->path : NULL;
        use->path = use->role == ROLE_SPEC ? test->path : use->path;
    }
}

static void add_cases(Collector *collector, const SpecFile *file)
{
    Suite *suite = collector->suite;
    Arena scratch = {0};
    Spec spec = {0};
    Cases cases = {0};
    Result refusal = {0};
    bool readable = spec_read(file->path, &spec, &refusal.error);
    Assignments defines = known_defines(collector, &spec, readable, &scratch);
    Spec *kept = ARENA_NEW(&suite->arena, Spec);
    *kept = (Spec){.path = file->path,
                   .text = spec.text ? arena_string(&suite->arena, spec.text) : NULL};
    // Listing the cases of kernels(...) compiles, which a refused [host] should not get as far as.
    // A selection needs them all the same, as it may leave this spec out.
    const SuiteOptions *options = suite->options;
    bool may_expand = readable && (options->list || options->tags.count || options->filters.count ||
                                   plan_check_host_allowed(&spec, &options->run, &refusal.error));
    if (may_expand && cases_expand(&spec, &defines, NULL, &scratch, &cases, &refusal.error)) {
        for (size_t i = 0; i < cases.count; i++) {
            SuiteCase *test = add_case(collector, file, kept, &cases.items[i], false, &scratch);
            if (test && !suite->options->list)
                list_files(suite, &spec, test);
        }
    } else {
        const Case whole = {.defines = defines, .label = ""};
        SuiteCase *test = add_case(collector, file, kept, &whole, true, &scratch);
        refusal.status = refusal.error.status;
        if (test && !suite->options->list)
            test->outcome = outcome_of(suite, test, &refusal);
    }
    spec_free(&spec);
    arena_free(&scratch);
}

static int compare_hashes(const void *a, const void *b)
{
    const SuiteCase *first = *(const SuiteCase *const *)a;
    const SuiteCase *second = *(const SuiteCase *const *)b;
    // The low bits of the hash depend most on the last letters, which is where names differ.
    uint64_t x = __builtin_bswap64(first->hash);
    uint64_t y = __builtin_bswap64(second->hash);
    return x != y ? (x > y) - (x < y) : (first > second) - (first < second);
}

// Equal runs of the cases in the order of their hashes: sizes differ by one at most, slow
// neighbours are scattered, and a new case moves at most one other out of each shard.
static void keep_shard(Suite *suite, Shard shard)
{
    size_t count = suite->cases.count;
    SuiteCase *cases = suite->cases.items;
    SuiteCase **ranked = ARENA_ARRAY(&suite->arena, SuiteCase *, count);
    for (size_t i = 0; i < count; i++)
        ranked[i] = &cases[i];
    qsort((void *)ranked, count, sizeof *ranked, compare_hashes);
    bool *kept = ARENA_ARRAY(&suite->arena, bool, count);
    for (size_t rank = 0; rank < count; rank++)
        kept[ranked[rank] - cases] = rank * shard.count / count == shard.index - 1;
    suite->cases.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept[i])
            cases[suite->cases.count++] = cases[i];
        else
            json_decref(cases[i].outcome.record);
    }
}

// Beside others that do select, a misspelt one would leave cases out of a run that passes.
static bool check_all_select(const char *flag, const Strings *given, const bool *matches,
                             Error *error)
{
    for (size_t i = 0; i < given->count; i++) {
        if (!matches[i])
            return INVALID(error, NOWHERE,
                           "%s '%s' matches no case; check its spelling, or drop it", flag,
                           given->items[i]);
    }
    return true;
}

// Before the shard is cut, since shards may share a folder.
static bool check_files(const Suite *suite, Error *error)
{
    const char *junit = suite->options->list ? NULL : suite->options->junit;
    bool writes = junit != NULL;
    const SuiteCase *end = suite->cases.items + suite->cases.count;
    for (const SuiteCase *test = suite->cases.items; test < end; test++) {
        for (size_t i = 0; i < test->files.count; i++)
            writes |= test->files.items[i].is_written;
    }
    FileLedger ledger = {0};
    bool ok = true;
    for (const SuiteCase *test = suite->cases.items; writes && ok && test < end; test++) {
        for (size_t i = 0; ok && i < test->files.count; i++)
            ok = ledger_add(&ledger, &test->files.items[i], error);
    }
    ok = ok && report_enter(&ledger, "--junit", junit, error);
    ledger_free(&ledger);
    return ok;
}

bool suite_collect(Suite *suite, const SpecFiles *files, Error *error)
{
    const SuiteOptions *options = suite->options;
    const Assignments *defines = &options->run.defines;
    Arena *arena = &suite->arena;
    Collector collector = {.suite = suite,
                           .define_is_known = ARENA_ARRAY(arena, bool, defines->count),
                           .filter_matches = ARENA_ARRAY(arena, bool, options->filters.count),
                           .tag_matches = ARENA_ARRAY(arena, bool, options->tags.count)};
    for (size_t i = 0; i < files->count; i++)
        add_cases(&collector, &files->items[i]);

    for (size_t i = 0; i < defines->count; i++) {
        if (!collector.define_is_known[i])
            return INVALID(error, NOWHERE, "-D %s: no spec has a var '%s'; check its spelling",
                           defines->items[i].name, defines->items[i].name);
    }
    size_t selected = suite->cases.count;
    if (selected == 0)
        return INVALID(error, NOWHERE,
                       "nothing to run: --filter and --tag leave none of the %zu case%s found\n"
                       "--list shows their names; a filter is a glob, as in '*saxpy*'",
                       collector.found, plural(collector.found));
    if (!check_all_select("--filter", &options->filters, collector.filter_matches, error) ||
        !check_all_select("--tag", &options->tags, collector.tag_matches, error) ||
        !check_files(suite, error))
        return false;
    if (options->shard.count)
        keep_shard(suite, options->shard);
    return suite->cases.count > 0 ||
           INVALID(error, NOWHERE,
                   "nothing to run: shard %u/%u gets none of the %zu case%s; use "
                   "fewer shards",
                   options->shard.index, options->shard.count, selected, plural(selected));
}
