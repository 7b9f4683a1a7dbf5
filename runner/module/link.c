// Which definition each name means, and the mistakes of linking that the driver lets pass.
#include <string.h>

#include "module/names.h"
#include "module/store.h"

enum { MOST_LISTED = 8 };

typedef struct LinkedDefinition {
    const ProgramFile *file;
    const PtxFunction *function; // one of these two
    const PtxVariable *variable;
    PtxLinkage linkage;
    Location where;
} LinkedDefinition;

static const PtxModule *interface_of(const ProgramStore *store, const ProgramFile *file)
{
    return &store->units[file->index].interface;
}

static bool is_defined(const PtxFunction *function)
{
    return function->has_body || function->alias_of;
}

static bool prevails(const LinkedDefinition *candidate, const LinkedDefinition *known)
{
    if (candidate->linkage == PTX_COMMON && known->linkage == PTX_COMMON)
        return candidate->variable && known->variable &&
               candidate->variable->size > known->variable->size;
    return candidate->linkage == PTX_VISIBLE;
}

static bool define(ProgramStore *store, const char *name, LinkedDefinition definition, Error *error)
{
    if (definition.linkage == PTX_PRIVATE)
        return true;
    const LinkedDefinition *known = map_get(&store->definitions, name);
    if (known && known->linkage == PTX_VISIBLE && definition.linkage == PTX_VISIBLE)
        return INVALID(error, definition.where,
                       "'%s' is defined both here and in %s; the files of one [module] are linked, "
                       "so keep one definition, or give each file a [module NAME] of its own",
                       name_demangle(&store->arena, name).signature, known->file->path);
    if (!known || prevails(&definition, known))
        map_put(&store->definitions, &store->arena, name,
                arena_copy(&store->arena, &definition, sizeof definition));
    return true;
}

static bool define_all(ProgramStore *store, const ProgramFile *file, Error *error)
{
    const PtxModule *module = interface_of(store, file);
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        LinkedDefinition definition = {file, function, NULL, function->linkage,
                                       (Location){module->path, function->line, 0}};
        if (is_defined(function) && !define(store, function->name, definition, error))
            return false;
    }
    for (size_t i = 0; i < module->variables.count; i++) {
        const PtxVariable *variable = module->variables.items[i];
        LinkedDefinition definition = {file, NULL, variable, variable->linkage,
                                       (Location){module->path, variable->line, 0}};
        if (variable->linkage != PTX_EXTERN && !define(store, variable->name, definition, error))
            return false;
    }
    return true;
}

const PtxFunction *program_link_function(const Program *program, const ProgramFile **file,
                                         const PtxFunction *function)
{
    if (function->linkage != PTX_PRIVATE || !is_defined(function)) {
        const LinkedDefinition *definition = map_get(&program->store->definitions, function->name);
        if (!definition || !definition->function)
            return NULL;
        *file = definition->file;
        function = definition->function;
    }
    return function->alias_of ? function->alias_of : function;
}

const PtxVariable *program_link_variable(const Program *program, const ProgramFile **file,
                                         const PtxVariable *variable)
{
    if (variable->owner != PTX_OF_MODULE)
        return variable->linkage == PTX_EXTERN ? NULL : variable;
    if (variable->linkage == PTX_PRIVATE)
        return variable;
    const LinkedDefinition *definition = map_get(&program->store->definitions, variable->name);
    if (!definition || !definition->variable)
        return NULL;
    *file = definition->file;
    return definition->variable;
}

static bool is_supplied_by_driver(const char *name)
{
    static const char *const NAMES[] = {"vprintf", "vfprintf", "malloc", "free", "__assertfail"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (string_equals(name, NAMES[i]))
            return true;
    }
    return string_starts_with(name, "__cuda_") || string_starts_with(name, "cnp");
}

typedef struct LinkSearch {
    ProgramStore *store;
    const ProgramFile *file;
    Map seen;
} LinkSearch;

// For one of the two.
static void check_use(LinkSearch *search, const PtxFunction *function, const PtxVariable *variable)
{
    ProgramStore *store = search->store;
    const ProgramFile *file = search->file;
    if (function ? program_link_function(&store->program, &file, function) ||
                       is_supplied_by_driver(function->name)
                 : program_link_variable(&store->program, &file, variable) ||
                       variable->space == PTX_SHARED)
        return;
    const char *name = function ? function->name : variable->name;
    if (map_get(&search->seen, name))
        return;
    map_put(&search->seen, &store->arena, name, search);
    Location where = {interface_of(store, file)->path, function ? function->line : variable->line,
                      0};
    *LIST_ADD(&store->arena, &store->program.unresolved) =
        (Unresolved){name, name_demangle(&store->arena, name).signature, function != NULL, where};
}

static void find_unresolved(LinkSearch *search)
{
    const PtxModule *module = interface_of(search->store, search->file);
    // Machine code declares only what it uses.
    bool uses_all = !search->file->ptx;
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        if (uses_all)
            check_use(search, function, NULL);
        for (size_t j = 0; j < function->uses.count; j++)
            check_use(search, function->uses.items[j].function, function->uses.items[j].variable);
    }
    for (size_t i = 0; i < module->variables.count; i++) {
        const PtxInitializer *initializer = module->variables.items[i]->initializer;
        if (uses_all)
            check_use(search, NULL, module->variables.items[i]);
        for (size_t j = 0; initializer && j < initializer->relocations.count; j++) {
            const PtxRelocation *relocation = &initializer->relocations.items[j];
            check_use(search, relocation->function, relocation->variable);
        }
    }
}

static bool check_declarations(ProgramStore *store, const ProgramFile *file, Error *error)
{
    const PtxModule *module = interface_of(store, file);
    for (size_t i = 0; file->ptx && i < module->variables.count; i++) {
        const PtxVariable *declared = module->variables.items[i];
        const ProgramFile *home = file;
        const PtxVariable *defined = program_link_variable(&store->program, &home, declared);
        if (!defined || declared->linkage != PTX_EXTERN ||
            (defined->space == declared->space &&
             (declared->is_unsized || defined->size == declared->size)))
            continue;
        return INVALID(
            error, ((Location){module->path, declared->line, 0}),
            "'%s' is declared here as .%s %s, but %s defines it as .%s %s",
            name_demangle(&store->arena, declared->name).name, ptx_space_name(declared->space),
            store_declared_type(&store->arena, file, declared), home->path,
            ptx_space_name(defined->space), store_declared_type(&store->arena, home, defined));
    }
    return true;
}

bool store_link(ProgramStore *store, Error *error)
{
    const Program *program = &store->program;
    for (size_t i = 0; i < program->files.count; i++) {
        if (!define_all(store, &program->files.items[i], error))
            return false;
    }
    LinkSearch search = {.store = store};
    for (size_t i = 0; i < program->files.count; i++) {
        search.file = &program->files.items[i];
        find_unresolved(&search);
        if (!check_declarations(store, search.file, error))
            return false;
    }
    return true;
}

static const ProgramFile *find_private_definition(const ProgramStore *store, const char *name)
{
    for (size_t i = 0; i < store->program.files.count; i++) {
        const PtxFunction *function = ptx_find_function(&store->units[i].interface, name);
        const PtxVariable *variable = ptx_find_variable(&store->units[i].interface, name);
        if ((function && is_defined(function)) || (variable && variable->linkage != PTX_EXTERN))
            return &store->program.files.items[i];
    }
    return NULL;
}

static void append_cure(const ProgramStore *store, const Unresolved *missing, Error *error)
{
    const ProgramFile *keeper = find_private_definition(store, missing->name);
    if (keeper)
        error_append(error,
                     "\n%s defines it, but keeps it private: compile that file with -rdc=true too, "
                     "and without `static`",
                     keeper->path);
    else if (string_starts_with(missing->name, "__nv_"))
        error_append(
            error, "\nthe __nv_* functions are libdevice's, which was not linked in: give "
                   "clang --cuda-path and leave out -nocudalib, or add\n"
                   "  -Xclang -mlink-builtin-bitcode -Xclang CUDA/nvvm/libdevice/libdevice.10.bc");
    else if (string_equals(missing->name, "__cxa_pure_virtual"))
        error_append(error,
                     "\nclang refers to it for an abstract class; add to the source\n"
                     "  extern \"C\" __device__ void __cxa_pure_virtual() { __builtin_trap(); }");
    else if (missing->is_function && (string_starts_with(missing->name, "cuda") ||
                                      string_starts_with(missing->name, "__cuda")))
        error_append(error, "\nit belongs to the CUDA device runtime (dynamic parallelism), which "
                            "ptxrun does not link");
    else
        error_append(error, "\nadd the file that defines it, compiled with -rdc=true, to `file` in "
                            "[module]");
}

static bool fail_unresolved(const ProgramStore *store, Error *error)
{
    const Unresolved *all = store->program.unresolved.items;
    size_t count = store->program.unresolved.count;
    error_set(error, STATUS_INVALID, all[0].where, "unresolved extern %s '%s': no file defines it",
              all[0].is_function ? "function" : "variable", all[0].source_name);
    append_cure(store, &all[0], error);
    for (size_t i = 1; i < MIN_OF(count, MOST_LISTED); i++)
        error_append(error, "%s%s", i == 1 ? "\nalso unresolved: " : ", ", all[i].source_name);
    if (count > MOST_LISTED)
        error_append(error, " and %zu more", count - MOST_LISTED);
    return false;
}

bool store_fail_twins(const Symbol *symbol, Error *error)
{
    return INVALID(
        error, NOWHERE,
        "'%s' has two private copies, one in %s and one in %s, so a value given to one "
        "never reaches the other\n"
        "the files were compiled without -rdc=true, which makes every __constant__ and "
        "__device__ variable private to its file, even an extern one\n"
        "define it once, not static, declare it extern elsewhere, and compile every file "
        "with -rdc=true",
        symbol->source_name, symbol->twin->file->path, symbol->file->path);
}

// For each symbol, how the functions of all files mention it.
static unsigned *collect_uses(const ProgramStore *store, Arena *arena)
{
    unsigned *how = ARENA_ARRAY(arena, unsigned, store->program.symbols.count);
    for (size_t i = 0; i < store->program.files.count; i++) {
        const Unit *unit = &store->units[i];
        for (size_t j = 0; j < unit->interface.functions.count; j++) {
            const PtxFunction *function = unit->interface.functions.items[j];
            for (size_t k = 0; k < function->uses.count; k++) {
                const PtxUse *use = &function->uses.items[k];
                if (use->variable && unit->symbols[use->variable->index])
                    how[unit->symbols[use->variable->index]->index] |= use->how;
            }
        }
    }
    return how;
}

// A copy that is read and can only be zero, while its twin does get a value.
static bool is_orphan(const Symbol *symbol, const unsigned *uses)
{
    if (!symbol->twin || symbol->has_initializer || symbol->is_internal)
        return false;
    unsigned how = uses[symbol->index];
    bool only_read = symbol->space == PTX_CONST ? how != 0 : how == PTX_USE_READ;
    return only_read &&
           (symbol->twin->has_initializer || uses[symbol->twin->index] & PTX_USE_WRITE);
}

bool store_check_links(const ProgramStore *store, Error *error)
{
    if (store->program.unresolved.count)
        return fail_unresolved(store, error);
    Arena arena = {0};
    const unsigned *uses = collect_uses(store, &arena);
    bool sound = true;
    for (size_t i = 0; sound && i < store->program.symbols.count; i++) {
        const Symbol *symbol = &store->program.symbols.items[i];
        sound = !is_orphan(symbol, uses) || store_fail_twins(symbol, error);
    }
    arena_free(&arena);
    return sound;
}
