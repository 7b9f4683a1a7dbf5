// Kernels and symbols by the names that users write.
#include <string.h>

#include "module/names.h"
#include "module/store.h"

enum { MOST_LISTED = 20, LONGEST_LISTED = 300 };

// How well a name fits; only the best fits count.
typedef enum Fit {
    FIT_NONE,
    FIT_PARTLY, // without its namespaces or its template arguments, or with the other `long`
    FIT_SOURCE,
    FIT_MANGLED,
} Fit;

// A kernel or a symbol.
typedef struct Candidate {
    const char *name;
    const char *source_name;
    const char *signature;
    bool is_hidden;
    Fit fit;
} Candidate;

typedef struct Lookup {
    Arena arena;
    const char *typed;
    LIST(Candidate) all;
    Fit best;
    size_t matches; // with the best fit
    size_t first;   // of those
} Lookup;

// Whether `name` is `wanted` within any namespaces.
static bool ends_in_name(const char *name, const char *wanted)
{
    if (!string_ends_with(name, wanted))
        return false;
    size_t start = strlen(name) - strlen(wanted);
    return start == 0 || name[start - 1] == ':';
}

// int64_t is `long` to nvcc and `long long` to NVRTC.
static char *with_single_longs(Arena *arena, const char *name)
{
    static const char TWO[] = "long long";
    Text text = {0};
    for (const char *at = name; *at; at++) {
        at += string_starts_with(at, TWO) ? strlen("long ") : 0;
        text_add_char(&text, *at);
    }
    return text_finish(&text, arena);
}

static Fit source_fit(const Candidate *candidate, const char *wanted)
{
    Arena arena = {0};
    char *name = name_normalize(&arena, strchr(wanted, '(') && string_ends_with(wanted, ")")
                                            ? candidate->signature
                                            : candidate->source_name);
    bool is_same = string_equals(name, wanted);
    name = with_single_longs(&arena, name);
    wanted = with_single_longs(&arena, wanted);
    bool is_part = ends_in_name(name, wanted);
    name[name_length_without_arguments(name)] = '\0';
    is_part |= ends_in_name(name, wanted);
    arena_free(&arena);
    if (is_same)
        return FIT_SOURCE;
    return is_part && !candidate->is_hidden ? FIT_PARTLY : FIT_NONE;
}

static void rank(Lookup *lookup, size_t index, Fit fit)
{
    lookup->all.items[index].fit = fit;
    if (fit > lookup->best) {
        lookup->best = fit;
        lookup->matches = 0;
        lookup->first = index;
    }
    lookup->matches += fit != FIT_NONE && fit == lookup->best;
}

static void search(Lookup *lookup, const char *name)
{
    for (size_t i = 0; i < lookup->all.count; i++)
        rank(lookup, i, string_equals(lookup->all.items[i].name, name) ? FIT_MANGLED : FIT_NONE);
    if (lookup->matches)
        return;
    char *wanted = name_normalize(&lookup->arena, name);
    wanted += string_starts_with(wanted, "::") ? 2 : 0;
    if (string_ends_with(wanted, "(void)"))
        memcpy(wanted + strlen(wanted) - strlen("void)"), ")", sizeof ")");
    for (size_t i = 0; *wanted && i < lookup->all.count; i++)
        rank(lookup, i, source_fit(&lookup->all.items[i], wanted));
}

static bool is_listed(const Lookup *lookup, const Candidate *candidate)
{
    return lookup->matches ? candidate->fit == lookup->best : !candidate->is_hidden;
}

// The matches if there are any, else all. Where two would read the same, by mangled name.
static void append_list(const Lookup *lookup, Error *error)
{
    const Candidate *all = lookup->all.items;
    size_t listed = 0;
    size_t alike = 0;
    for (size_t i = 0; lookup->matches && i < lookup->all.count; i++)
        alike += string_equals(all[i].signature, all[lookup->first].signature);
    for (size_t i = 0; i < lookup->all.count; i++) {
        const Candidate *candidate = &all[i];
        const char *name = alike > 1 ? candidate->name : candidate->signature;
        if (is_listed(lookup, candidate) && listed++ < MOST_LISTED)
            error_append(error, "\n  %.*s%s", LONGEST_LISTED, name,
                         strlen(name) > LONGEST_LISTED ? "..." : "");
    }
    if (listed > MOST_LISTED)
        error_append(error, "\n  and %zu more, which `ptxrun inspect` lists", listed - MOST_LISTED);
}

static void explain_failure(const Lookup *lookup, const char *what, Error *error)
{
    if (lookup->matches) {
        error_set(error, STATUS_INVALID, NOWHERE,
                  "'%s' could be %zu %ss; name one of them in full:", lookup->typed,
                  lookup->matches, what);
        append_list(lookup, error);
        return;
    }
    error_set(error, STATUS_INVALID, NOWHERE, "the module has no %s '%s'", what, lookup->typed);
    Suggestion suggestion = {.typed = lookup->typed};
    size_t shown = 0;
    for (size_t i = 0; i < lookup->all.count; i++) {
        if (!lookup->all.items[i].is_hidden) {
            suggestion_offer(&suggestion, lookup->all.items[i].source_name);
            shown++;
        }
    }
    suggestion_append(&suggestion, error);
    if (shown)
        error_append(error, "\nits %s%s:", what, shown == 1 ? " is" : "s are");
    else
        error_append(error, ", nor any other");
    append_list(lookup, error);
}

static Lookup kernel_lookup(const Program *program, const char *name)
{
    Lookup lookup = {.typed = name};
    for (size_t i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = &program->kernels.items[i];
        *LIST_ADD(&lookup.arena, &lookup.all) =
            (Candidate){kernel->name, kernel->source_name, kernel->signature, false, FIT_NONE};
    }
    return lookup;
}

static void append_kernel_hint(const Program *program, const char *name, Error *error)
{
    const Instance *instance = name ? map_get(&program->store->instances, name) : NULL;
    bool is_compiled = false;
    for (size_t i = 0; i < program->files.count; i++)
        is_compiled |= program->files.items[i].is_compiled;
    if (instance && instance->failure)
        error_append(error, "\nthe compiler could not instantiate it:%s", instance->failure);
    else if (is_compiled && !program->kernels.count)
        error_append(error,
                     "\na template becomes a kernel only once it is named with its arguments, "
                     "as in kernel = \"f<float>\"");
    else if (!is_compiled && name && strchr(name, '<'))
        error_append(error,
                     "\ncompiled code holds only the instances of a template that its source "
                     "asked for; with `file = NAME.cu`, ptxrun makes those that the spec names");
}

static const Kernel *find_only_kernel(const Program *program, const Lookup *lookup, Error *error)
{
    if (program->kernels.count == 1)
        return &program->kernels.items[0];
    if (program->kernels.count == 0) {
        error_set(error, STATUS_INVALID, NOWHERE, "the module has no kernel");
        append_kernel_hint(program, NULL, error);
    } else {
        error_set(error, STATUS_INVALID, NOWHERE,
                  "the module has %zu kernels; name one of them:", program->kernels.count);
        append_list(lookup, error);
    }
    return NULL;
}

const Kernel *program_find_kernel(const Program *program, const char *name, Error *error)
{
    Lookup lookup = kernel_lookup(program, name);
    const Kernel *kernel = NULL;
    if (name) {
        const Instance *instance = map_get(&program->store->instances, name);
        search(&lookup, instance && instance->mangled ? instance->mangled : name);
    }
    if (!name) {
        kernel = find_only_kernel(program, &lookup, error);
    } else if (lookup.matches == 1) {
        kernel = &program->kernels.items[lookup.first];
    } else {
        explain_failure(&lookup, "kernel", error);
        if (!lookup.matches)
            append_kernel_hint(program, name, error);
    }
    arena_free(&lookup.arena);
    return kernel;
}

static Lookup search_symbols(const Program *program, const char *name)
{
    Lookup lookup = {.typed = name};
    for (size_t i = 0; i < program->symbols.count; i++) {
        const Symbol *symbol = &program->symbols.items[i];
        *LIST_ADD(&lookup.arena, &lookup.all) = (Candidate){
            symbol->name, symbol->source_name, symbol->source_name, symbol->is_internal, FIT_NONE};
    }
    search(&lookup, name);
    return lookup;
}

// The usual case, which must not take a search: a spec may name thousands.
static const Symbol *find_exactly(const Program *program, const char *name)
{
    const Symbol *symbol = map_get(&program->store->symbols_by_name, name);
    return symbol && !symbol->twin ? symbol : NULL;
}

const Symbol *program_find_symbol(const Program *program, const char *name, Error *error)
{
    if (find_exactly(program, name))
        return find_exactly(program, name);
    Lookup lookup = search_symbols(program, name);
    const Symbol *symbol = lookup.matches ? &program->symbols.items[lookup.first] : NULL;
    if (symbol && lookup.matches > 1 && symbol->twin)
        store_fail_twins(symbol->twin, error);
    else if (lookup.matches != 1)
        explain_failure(&lookup, "symbol", error);
    arena_free(&lookup.arena);
    return lookup.matches == 1 ? symbol : NULL;
}

bool program_has_symbol(const Program *program, const char *name)
{
    if (find_exactly(program, name))
        return true;
    Lookup lookup = search_symbols(program, name);
    arena_free(&lookup.arena);
    return lookup.matches > 0;
}
