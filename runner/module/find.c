// Kernels and symbols by the names that users write.
#include <fnmatch.h>
#include <string.h>

#include "module/memo.h"
#include "module/names.h"

// Names are never cut, as one must be pasted whole. So a list of long ones ends early.
enum { MOST_LISTED = 20, MOST_LISTED_BYTES = ERROR_MESSAGE_SIZE * 3 / 4 };

// A kernel or a symbol.
typedef struct Candidate {
    const char *name;
    const char *source_name;
    const char *signature;
    bool is_hidden;
} Candidate;

typedef LIST(const Candidate *) Matches;

// Each map leads from a spelling to its Matches. The first map that has a name decides.
typedef struct NameIndex {
    Arena *arena;
    const char *what; // "kernel" or "symbol"
    LIST(Candidate) all;
    Matches shown; // those that are not hidden
    Map mangled;
    bool has_source_names; // the next two are filled only when a name is not a mangled one
    Map whole;
    Map partial; // without some namespaces, or the template arguments; see loose_spelling
} NameIndex;

// int64_t is `long` to nvcc and `long long` to NVRTC, and an enum argument "(Op)1" may be "1".
static char *loose_spelling(Arena *arena, const char *name)
{
    Text text = {0};
    for (const char *at = name; *at; at++) {
        at += string_starts_with(at, "long long") ? strlen("long ") : 0;
        at += at > name && strchr("<,", at[-1]) ? name_cast_length(at) : 0;
        text_add_char(&text, *at);
    }
    return text_finish(&text, arena);
}

static void add_match(NameIndex *index, Map *map, const char *key, size_t length,
                      const Candidate *candidate)
{
    Matches *matches = map_get_slice(map, key, length);
    if (!matches)
        map_put_slice(map, index->arena, key, length, matches = ARENA_NEW(index->arena, Matches));
    if (!matches->count || matches->items[matches->count - 1] != candidate)
        *LIST_ADD(index->arena, matches) = candidate;
}

static void add_spellings(NameIndex *index, const Candidate *candidate, const char *spelling)
{
    const char *whole = name_normalize(index->arena, spelling);
    add_match(index, &index->whole, whole, strlen(whole), candidate);
    if (candidate->is_hidden)
        return;
    const char *loose = loose_spelling(index->arena, whole);
    size_t length = strlen(loose);
    size_t bare = name_length_without_arguments(loose);
    for (size_t start = 0; start < bare; start += name_scope_length(loose + start)) {
        add_match(index, &index->partial, loose + start, length - start, candidate);
        add_match(index, &index->partial, loose + start, bare - start, candidate);
        if (!name_scope_length(loose + start))
            break;
    }
}

static NameIndex *finish_index(NameIndex *index)
{
    for (size_t i = 0; i < index->all.count; i++) {
        const Candidate *candidate = &index->all.items[i];
        add_match(index, &index->mangled, candidate->name, strlen(candidate->name), candidate);
        if (!candidate->is_hidden)
            *LIST_ADD(index->arena, &index->shown) = candidate;
    }
    return index;
}

static NameIndex *kernel_index(const Program *program)
{
    Arena *arena = &program->store->arena;
    if (program->memo->kernel_names)
        return program->memo->kernel_names;
    NameIndex *index = program->memo->kernel_names =
        arena_copy(arena, &(NameIndex){.arena = arena, .what = "kernel"}, sizeof *index);
    for (size_t i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = &program->kernels.items[i];
        *LIST_ADD(arena, &index->all) =
            (Candidate){kernel->name, kernel->source_name, kernel->signature, false};
    }
    return finish_index(index);
}

static NameIndex *symbol_index(const Program *program)
{
    Arena *arena = &program->store->arena;
    if (program->memo->symbol_names)
        return program->memo->symbol_names;
    NameIndex *index = program->memo->symbol_names =
        arena_copy(arena, &(NameIndex){.arena = arena, .what = "symbol"}, sizeof *index);
    for (size_t i = 0; i < program->symbols.count; i++) {
        const Symbol *symbol = &program->symbols.items[i];
        *LIST_ADD(arena, &index->all) = (Candidate){symbol->name, symbol->source_name,
                                                    symbol->source_name, symbol->is_internal};
    }
    return finish_index(index);
}

// NULL where nothing has that name.
static const Matches *search(NameIndex *index, const char *name)
{
    const Matches *matches = map_get(&index->mangled, name);
    if (matches)
        return matches;
    for (size_t i = 0; !index->has_source_names && i < index->all.count; i++) {
        const Candidate *candidate = &index->all.items[i];
        add_spellings(index, candidate, candidate->source_name);
        if (!string_equals(candidate->signature, candidate->source_name))
            add_spellings(index, candidate, candidate->signature);
    }
    index->has_source_names = true;

    Arena scratch = {0};
    char *wanted = name_normalize(&scratch, name);
    wanted += string_starts_with(wanted, "::") ? 2 : 0;
    if (string_ends_with(wanted, "(void)"))
        memcpy(wanted + strlen(wanted) - strlen("void)"), ")", sizeof ")");
    matches = map_get(&index->whole, wanted);
    if (!matches)
        matches = map_get(&index->partial, loose_spelling(&scratch, wanted));
    arena_free(&scratch);
    return matches;
}

static size_t position_of(const NameIndex *index, const Candidate *candidate)
{
    return (size_t)(candidate - index->all.items);
}

// Where two would read the same, by mangled name.
static void append_list(const Matches *list, Error *error)
{
    size_t alike = 0;
    for (size_t i = 0; i < list->count; i++)
        alike += string_equals(list->items[i]->signature, list->items[0]->signature);
    size_t listed = 0;
    for (size_t bytes = 0; listed < MIN_OF(list->count, MOST_LISTED); listed++) {
        const char *name = alike > 1 ? list->items[listed]->name : list->items[listed]->signature;
        if ((bytes += strlen(name)) > MOST_LISTED_BYTES)
            break;
        error_append(error, "\n  %s", name);
    }
    if (listed < list->count)
        error_append(error, "\n  and %zu more, which `ptxrun inspect -v` lists",
                     list->count - listed);
}

static void refuse_ambiguous(const NameIndex *index, const char *name, const Matches *matches,
                             Error *error)
{
    error_set(error, STATUS_INVALID, NOWHERE,
              "'%s' could be %zu %ss; name one of them in full:", name, matches->count,
              index->what);
    append_list(matches, error);
}

static void refuse_unknown(const NameIndex *index, const char *name, Error *error)
{
    error_set(error, STATUS_INVALID, NOWHERE, "the module has no %s '%s'", index->what, name);
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < index->shown.count; i++)
        suggestion_offer(&suggestion, index->shown.items[i]->source_name);
    suggestion_append(&suggestion, error);
    if (index->shown.count)
        error_append(error, "\nits %s%s:", index->what, index->shown.count == 1 ? " is" : "s are");
    else
        error_append(error, ", nor any other");
    append_list(&index->shown, error);
}

// Whether an instance has the arguments that were typed, given that compiled code holds an
// enumerator as a number. Sets `*is_sure` unless that number could not be looked up.
static bool has_arguments(const Program *program, const Kernel *instance, const char *typed,
                          Arena *arena, bool *is_sure)
{
    Strings wanted = name_arguments(arena, name_normalize(arena, typed));
    Strings own = name_arguments(arena, name_normalize(arena, instance->source_name));
    *is_sure = true;
    for (size_t i = 0; wanted.count == own.count && i < own.count; i++) {
        const char *argument = wanted.items[i];
        size_t cast = name_cast_length(own.items[i]);
        if (string_equals(argument, own.items[i]) || string_equals(argument, own.items[i] + cast))
            continue;
        if (!cast || !name_is_enumerator(argument))
            return false;
        long long value = 0;
        if (!kernel_find_enumerator(program, instance,
                                    arena_slice(arena, own.items[i] + 1, cast - 2), argument,
                                    &value))
            *is_sure = false;
        else if (!string_equals(arena_printf(arena, "%lld", value), own.items[i] + cast))
            return false;
    }
    return wanted.count == own.count;
}

// For a template that has other instances. The likeness of spelling would pick any one of them.
static void refuse_instance(const Program *program, const char *name, const Matches *instances,
                            Error *error)
{
    Arena arena = {0};
    Matches fitting = {0};
    bool is_sure = false;
    for (size_t i = 0; i < instances->count; i++) {
        size_t position = position_of(kernel_index(program), instances->items[i]);
        bool is_known = false;
        if (has_arguments(program, &program->kernels.items[position], name, &arena, &is_known)) {
            *LIST_ADD(&arena, &fitting) = instances->items[i];
            is_sure = is_known;
        }
    }
    error_set(error, STATUS_INVALID, NOWHERE, "the module has no kernel '%s'", name);
    if (fitting.count == 1 && is_sure) {
        error_append(error, "; did you mean '%s'?\ncompiled code holds an enumerator as its number",
                     fitting.items[0]->source_name);
    } else if (fitting.count) {
        error_append(error, "; compiled code holds an enumerator as its number, so take the one of "
                            "these that has its value:");
        append_list(&fitting, error);
    } else {
        error_append(error, "\nthe instances of that template are:");
        append_list(instances, error);
    }
    arena_free(&arena);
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

// For a template of the source that has no instance, where a list of other kernels would not help.
// Tells whether `name` is one.
static bool refuse_template(const Program *program, const char *name, Error *error)
{
    Arena arena = {0};
    size_t length = name_length_without_arguments(name);
    const char *heading = program_find_template(
        program, name_without_scopes(arena_slice(&arena, name, length)), &arena);
    const Instance *instance = map_get(&program->store->instances, name);
    if (heading && instance && instance->failure)
        error_set(error, STATUS_INVALID, NOWHERE,
                  "the compiler could not instantiate '%s':%s\nwrite it as code at the end of the "
                  "file would, with every namespace and enumerator; the source has\n  %s",
                  name, instance->failure, heading);
    else if (heading)
        error_set(error, STATUS_INVALID, NOWHERE,
                  "'%s' is a template; name it with its arguments, as in \"%.*s<...>\"\n  %s", name,
                  (int)length, name, heading);
    arena_free(&arena);
    return heading != NULL;
}

static void refuse_kernel(const Program *program, const char *name, const Matches *matches,
                          Error *error)
{
    NameIndex *index = kernel_index(program);
    if (!name && matches->count) {
        error_set(error, STATUS_INVALID, NOWHERE,
                  "the module has %zu kernels; name one of them:", matches->count);
        append_list(matches, error);
        return;
    }
    if (name && matches) {
        refuse_ambiguous(index, name, matches, error);
        return;
    }
    Arena arena = {0};
    const Matches *instances =
        name ? search(index, arena_slice(&arena, name, name_length_without_arguments(name))) : NULL;
    arena_free(&arena);
    if (!name)
        error_set(error, STATUS_INVALID, NOWHERE, "the module has no kernel");
    else if (instances)
        refuse_instance(program, name, instances, error);
    else if (refuse_template(program, name, error))
        return;
    else
        refuse_unknown(index, name, error);
    append_kernel_hint(program, name, error);
}

const Kernel *program_find_kernel(const Program *program, const char *name, Error *error)
{
    NameIndex *index = kernel_index(program);
    const Instance *instance = name ? map_get(&program->store->instances, name) : NULL;
    const Matches *matches =
        name ? search(index, instance && instance->mangled ? instance->mangled : name)
             : &index->shown;
    if (!matches || matches->count != 1) {
        refuse_kernel(program, name, matches, error);
        return NULL;
    }
    const Kernel *kernel = &program->kernels.items[position_of(index, matches->items[0])];
    kernel_read_source(program, kernel);
    return kernel;
}

const char *program_kernel_name(const Program *program, const Kernel *kernel)
{
    NameIndex *index = kernel_index(program);
    const char *names[] = {kernel->source_name, kernel->signature};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const Matches *matches = search(index, names[i]);
        if (matches && matches->count == 1 &&
            position_of(index, matches->items[0]) == kernel->index)
            return names[i];
    }
    return kernel->name;
}

bool program_match_kernels(const Program *program, const char *pattern, Arena *arena,
                           Strings *names, Error *error)
{
    for (size_t i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = &program->kernels.items[i];
        const char *name = kernel->source_name;
        while (fnmatch(pattern, name, 0) != 0 && name_scope_length(name))
            name += name_scope_length(name);
        if (fnmatch(pattern, name, 0) == 0)
            *LIST_ADD(arena, names) = arena_string(arena, program_kernel_name(program, kernel));
    }
    if (names->count)
        return true;
    error_set(error, STATUS_INVALID, NOWHERE, "no kernel of the module matches '%s'%s", pattern,
              program->kernels.count ? "; its kernels are:" : "");
    append_list(&kernel_index(program)->shown, error);
    append_kernel_hint(program, NULL, error);
    return false;
}

// A name that one symbol has in its source, which needs no index.
static const Symbol *find_exactly(const Program *program, const char *name)
{
    const Symbol *symbol = map_get(&program->store->symbols_by_name, name);
    return symbol && !symbol->twin ? symbol : NULL;
}

const Symbol *program_find_symbol(const Program *program, const char *name, Error *error)
{
    const Symbol *symbol = find_exactly(program, name);
    if (symbol)
        return symbol;
    NameIndex *index = symbol_index(program);
    const Matches *matches = search(index, name);
    if (!matches) {
        refuse_unknown(index, name, error);
        return NULL;
    }
    symbol = &program->symbols.items[position_of(index, matches->items[0])];
    if (matches->count == 1)
        return symbol;
    if (symbol->twin)
        store_fail_twins(symbol->twin, error);
    else
        refuse_ambiguous(index, name, matches, error);
    return NULL;
}

bool program_has_symbol(const Program *program, const char *name)
{
    return find_exactly(program, name) || search(symbol_index(program), name);
}
