// The functions that a kernel can reach. Callees come before their callers, so that lanes inside a
// call run before those that wait behind it.
#include "cpu/decode/statement.h"

typedef struct CalleeVisit {
    ReachedFunction *callee;
    size_t next_use;
} CalleeVisit;

typedef struct CalleeSearch {
    Decoder *decoder;
    LIST(CalleeVisit) path;
    LIST(const ReachedFunction *) finished;
    // A pointer may have come from any kernel, so an indirect call can reach each of these.
    LIST(ReachedFunction) pointed_at;
    size_t next_pointed_at;
    bool has_listed_pointers;
} CalleeSearch;

static bool link_callee(const Decoder *decoder, const ProgramFile *file,
                        const PtxFunction *declared, ReachedFunction *callee)
{
    const PtxFunction *function = program_link_function(decoder->image->program, &file, declared);
    if (!function || !function->has_body || function->is_entry)
        return false;
    *callee = (ReachedFunction){file, function, .address = function_address(file, function)};
    return true;
}

static ReachedFunction *known_callee(const Decoder *decoder, uint64_t address)
{
    return map_get_slice(&decoder->callees, (const char *)&address, sizeof address);
}

const ReachedFunction *callee_of(const Decoder *decoder, const PtxFunction *function)
{
    ReachedFunction linked;
    return link_callee(decoder, decoder->current->file, function, &linked)
               ? known_callee(decoder, linked.address)
               : NULL;
}

static void visit(CalleeSearch *search, const ReachedFunction *found)
{
    Decoder *decoder = search->decoder;
    Arena *arena = &decoder->draft.arena;
    if (known_callee(decoder, found->address))
        return;
    ReachedFunction *callee = arena_copy(arena, found, sizeof *found);
    map_put_slice(&decoder->callees, arena, (const char *)&callee->address, sizeof callee->address,
                  callee);
    *LIST_ADD(arena, &search->path) = (CalleeVisit){.callee = callee};
}

static void note_pointer(CalleeSearch *search, const ProgramFile *file, const PtxFunction *function)
{
    ReachedFunction callee;
    if (function && link_callee(search->decoder, file, function, &callee))
        *LIST_ADD(&search->decoder->draft.arena, &search->pointed_at) = callee;
}

static void list_pointers(CalleeSearch *search, const ProgramFile *file)
{
    const PtxModule *module = file->ptx;
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *user = module->functions.items[i];
        for (size_t k = 0; k < user->uses.count; k++) {
            if (user->uses.items[k].how & PTX_USE_ADDRESS)
                note_pointer(search, file, user->uses.items[k].function);
        }
    }
    for (size_t i = 0; i < module->variables.count; i++) {
        const PtxInitializer *initializer = module->variables.items[i]->initializer;
        for (size_t k = 0; initializer && k < initializer->relocations.count; k++)
            note_pointer(search, file, initializer->relocations.items[k].function);
    }
}

// Returns false once there is none left to visit.
static bool visit_pointed_at(CalleeSearch *search)
{
    const Program *program = search->decoder->image->program;
    for (size_t i = 0; !search->has_listed_pointers && i < program->files.count; i++) {
        if (program->files.items[i].ptx)
            list_pointers(search, &program->files.items[i]);
    }
    search->has_listed_pointers = true;
    if (search->next_pointed_at == search->pointed_at.count)
        return false;
    visit(search, &search->pointed_at.items[search->next_pointed_at++]);
    return true;
}

static void advance(CalleeSearch *search)
{
    CalleeVisit *top = &search->path.items[search->path.count - 1];
    const PtxFunction *function = top->callee->function;
    if (top->next_use < function->uses.count) {
        const PtxUse *use = &function->uses.items[top->next_use++];
        ReachedFunction callee;
        if (use->function && use->how & PTX_USE_CALL &&
            link_callee(search->decoder, top->callee->file, use->function, &callee))
            visit(search, &callee);
    } else if (!function->calls_indirectly || !visit_pointed_at(search)) {
        top->callee->index = (uint32_t)search->finished.count;
        *LIST_ADD(&search->decoder->draft.arena, &search->finished) = top->callee;
        search->path.count--;
    }
}

const ReachedFunction *const *find_callees(Decoder *decoder)
{
    const Kernel *kernel = decoder->kernel;
    CalleeSearch search = {.decoder = decoder};
    visit(&search, &(ReachedFunction){kernel->file, kernel->function,
                                      .address = function_address(kernel->file, kernel->function)});
    while (search.path.count > 0)
        advance(&search);

    Code *code = decoder->draft.code;
    for (size_t i = 0; i < search.finished.count; i++)
        *LIST_ADD(&code->arena, &code->functions) =
            (Function){.address = search.finished.items[i]->address, .frame_alignment = 1};
    for (size_t i = 0; i + 1 < code->functions.count; i++) {
        Function *function = &code->functions.items[i];
        map_put_slice(&code->functions_by_address, &code->arena, (const char *)&function->address,
                      sizeof function->address, function);
    }
    return search.finished.items;
}
