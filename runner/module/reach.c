// What a kernel can get to, through calls and through the addresses in initialisers.
#include "module/store.h"

typedef struct Stop {
    const ProgramFile *file;
    const PtxFunction *function; // one of these two
    const PtxVariable *variable;
} Stop;

typedef struct CallGraphWalk {
    ProgramStore *store;
    KernelReach *reach;
    Arena arena;
    LIST(Stop) stops;
    Map places; // from a symbol's address to its place in the list, a size_t
    bool calls_indirectly;
} CallGraphWalk;

static void note_runtime_call(KernelReach *reach, const char *name)
{
    reach->uses_printf |= string_equals(name, "vprintf");
    reach->uses_malloc |= string_equals(name, "malloc") || string_equals(name, "free") ||
                          string_equals(name, "__cuda_syscall_aligned_malloc");
    reach->uses_assert |= string_equals(name, "__assertfail");
}

static bool is_first_visit(const CallGraphWalk *walk, uint32_t *mark)
{
    bool is_first = *mark != walk->store->walks;
    *mark = walk->store->walks;
    return is_first;
}

static void meet_function(CallGraphWalk *walk, const ProgramFile *file, const PtxFunction *declared)
{
    const PtxFunction *function = program_link_function(&walk->store->program, &file, declared);
    if (!function)
        note_runtime_call(walk->reach, declared->name);
    else if (is_first_visit(walk, &walk->store->units[file->index].function_marks[function->index]))
        *LIST_ADD(&walk->arena, &walk->stops) = (Stop){file, function, NULL};
}

static void note_symbol(CallGraphWalk *walk, const Symbol *symbol, unsigned how)
{
    const char *key = (const char *)&symbol->index;
    size_t *place = map_get_slice(&walk->places, key, sizeof symbol->index);
    if (!place) {
        place = arena_copy(&walk->arena, &walk->reach->symbols.count, sizeof *place);
        map_put_slice(&walk->places, &walk->arena, key, sizeof symbol->index, place);
        LIST_ADD(&walk->store->arena, &walk->reach->symbols)->symbol = symbol;
    }
    walk->reach->symbols.items[*place].how |= how;
}

static void meet_variable(CallGraphWalk *walk, const ProgramFile *file, const PtxVariable *declared,
                          unsigned how)
{
    KernelReach *reach = walk->reach;
    const PtxVariable *variable = program_link_variable(&walk->store->program, &file, declared);
    if (!variable) {
        reach->uses_dynamic_shared |= declared->space == PTX_SHARED;
        return;
    }
    const Unit *unit = &walk->store->units[file->index];
    const Symbol *symbol = unit->symbols[variable->index];
    // Nothing can be done with a constant's address but read through it.
    if (symbol)
        note_symbol(walk, symbol, symbol->space == PTX_CONST ? how | PTX_USE_READ : how);
    if (!is_first_visit(walk, &unit->variable_marks[variable->index]))
        return;
    if (variable->space == PTX_SHARED)
        reach->static_shared = align_up(reach->static_shared, variable->alignment) + variable->size;
    if (variable->initializer)
        *LIST_ADD(&walk->arena, &walk->stops) = (Stop){file, NULL, variable};
}

static void visit_function(CallGraphWalk *walk, const ProgramFile *file,
                           const PtxFunction *function)
{
    walk->reach->code_size += function->span.end - function->span.start;
    walk->reach->static_shared += function->shared_size;
    walk->reach->uses_dynamic_shared |= function->declares_dynamic_shared;
    walk->calls_indirectly |= function->calls_indirectly;
    for (size_t i = 0; i < function->uses.count; i++) {
        const PtxUse *use = &function->uses.items[i];
        if (use->function)
            meet_function(walk, file, use->function);
        else
            meet_variable(walk, file, use->variable, use->how);
    }
}

static void visit_initializer(CallGraphWalk *walk, const ProgramFile *file,
                              const PtxInitializer *initializer)
{
    for (size_t i = 0; i < initializer->relocations.count; i++) {
        const PtxRelocation *relocation = &initializer->relocations.items[i];
        if (relocation->function)
            meet_function(walk, file, relocation->function);
        else
            meet_variable(walk, file, relocation->variable, PTX_USE_ADDRESS);
    }
}

// For code that cannot be followed: whatever any file declares may be called.
static void assume_runtime_calls(const ProgramStore *store, KernelReach *reach)
{
    static const char *const NAMES[] = {"vprintf", "malloc", "free", "__assertfail"};
    for (size_t i = 0; i < store->program.files.count; i++) {
        for (size_t j = 0; j < COUNT_OF(NAMES); j++) {
            if (ptx_find_function(&store->units[i].interface, NAMES[j]))
                note_runtime_call(reach, NAMES[j]);
        }
    }
}

static void start_walk(ProgramStore *store)
{
    if (store->walks++ > 0)
        return;
    for (size_t i = 0; i < store->program.files.count; i++) {
        Unit *unit = &store->units[i];
        unit->function_marks =
            ARENA_ARRAY(&store->arena, uint32_t, unit->interface.functions.count);
        unit->variable_marks =
            ARENA_ARRAY(&store->arena, uint32_t, unit->interface.variables.count);
    }
}

const KernelReach *kernel_reach(const Program *program, const Kernel *kernel)
{
    ProgramStore *store = program->store;
    if (store->reaches[kernel->index])
        return store->reaches[kernel->index];
    CallGraphWalk walk = {.store = store, .reach = ARENA_NEW(&store->arena, KernelReach)};
    start_walk(store);
    const PtxModule *home = &store->units[kernel->file->index].interface;
    meet_function(&walk, kernel->file, ptx_find_function(home, kernel->name));
    for (size_t i = 0; i < walk.stops.count; i++) {
        Stop stop = walk.stops.items[i];
        if (stop.function)
            visit_function(&walk, stop.file, stop.function);
        else
            visit_initializer(&walk, stop.file, stop.variable->initializer);
    }
    if (walk.calls_indirectly)
        assume_runtime_calls(store, walk.reach);
    arena_free(&walk.arena);
    store->reaches[kernel->index] = walk.reach;
    return walk.reach;
}
