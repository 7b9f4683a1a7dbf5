#include "commands/capture/dump.h"

#include <stdlib.h>
#include <string.h>

#include "commands/capture/search.h"

// How many of the areas start at or below the address.
static size_t count_up_to(const Areas *sorted, uint64_t address)
{
    size_t low = 0;
    for (size_t high = sorted->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (sorted->items[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Area *find_touching(const Areas *sorted, uint64_t address)
{
    size_t count = count_up_to(sorted, address);
    Area *area = count ? sorted->items[count - 1] : NULL;
    return area && address - area->address <= area->size ? area : NULL;
}

Area *dump_locate(const Dump *dump, uint64_t address)
{
    Area *symbol = find_touching(&dump->symbols, address);
    Area *allocation = find_touching(&dump->allocations, address);
    return symbol && (area_holds(symbol, address) || !allocation) ? symbol : allocation;
}

Area *dump_add_area(Dump *dump, Area area)
{
    Arena *arena = &dump->arena;
    area.index = dump->areas.count;
    Area *added = arena_copy(arena, &area, sizeof area);
    *LIST_ADD(arena, &dump->areas) = added;
    Areas *sorted = area.kind == AREA_SYMBOL ? &dump->symbols : &dump->allocations;
    size_t place = count_up_to(sorted, area.address);
    *LIST_ADD(arena, sorted) = NULL;
    for (size_t i = sorted->count - 1; i > place; i--)
        sorted->items[i] = sorted->items[i - 1];
    sorted->items[place] = added;
    return added;
}

// A module that the program has loaded twice has its variables twice, so images are told apart by
// their serial.
static size_t find_module(Dump *dump, uint32_t step, const CapturedCode *code)
{
    for (const DumpStep *earlier = dump->steps; earlier < dump->steps + step; earlier++) {
        if (earlier->kernel &&
            earlier->offered.record.image == dump->steps[step].offered.record.image)
            return earlier->module;
    }
    *LIST_ADD(&dump->arena, &dump->modules) = code;
    return dump->modules.count - 1;
}

bool kernel_has_opcode(const Kernel *kernel, const char *const *opcodes)
{
    if (!kernel->function)
        return false;
    const char *start = kernel->file->ptx->text + kernel->function->body.start;
    const char *end = kernel->file->ptx->text + kernel->function->body.end;
    for (; *opcodes; opcodes++) {
        for (const char *at = start;
             (at = memmem(at + 1, (size_t)(end - at - 1), *opcodes, strlen(*opcodes)));) {
            if (strchr(" \t\n{;", at[-1]))
                return true;
        }
    }
    return false;
}

static bool lay_out_params(Arena *arena, DumpStep *step, Error *error)
{
    const Kernel *kernel = step->kernel;
    size_t given = step->offered.record.params_size;
    size_t taken = 0;
    step->params = arena_alloc(arena, kernel->param_size + 1, 1);
    for (const Param *param = kernel->params; param < kernel->params + kernel->param_count;
         param++) {
        if (taken + param->size <= given)
            memcpy(step->params + param->offset, step->offered.params + taken, param->size);
        taken += param->size;
    }
    return taken == given ||
           UNAVAILABLE(error, NOWHERE,
                       "the driver gave it %zu bytes of parameters, but its code takes %zu", given,
                       taken);
}

static bool find_kernel(Dump *dump, uint32_t index, const CapturedCode *code, Error *error)
{
    static const char *const TEXTURE_OPCODES[] = {"tex.",  "tld4.",  "suld.",
                                                  "sust.", "sured.", NULL};
    DumpStep *step = &dump->steps[index];
    step->module = find_module(dump, index, code);
    step->kernel = program_find_kernel(code->program, step->offered.name, error);
    if (!step->kernel)
        return false;
    if (kernel_has_opcode(step->kernel, TEXTURE_OPCODES))
        return UNAVAILABLE(error, NOWHERE,
                           "it uses a texture or a surface; write its spec by hand, with [texture] "
                           "or [surface]");
    return lay_out_params(&dump->arena, step, error);
}

bool dump_take(Dump *dump, const OfferedLaunch *launch, Peer *peer, CodeCache *code,
               uint64_t max_size, Error *error)
{
    Arena *arena = &dump->arena;
    dump->offer = launch->offer;
    dump->outcome.ending = ENDING_STILL_RUNNING;
    dump->steps = ARENA_ARRAY(arena, DumpStep, launch->offer.step_count);
    for (uint32_t i = 0; i < launch->offer.step_count; i++) {
        const OfferedStep *offered = &launch->steps[i];
        const StepRecord *record = &offered->record;
        dump->steps[i].offered =
            (OfferedStep){*record, arena_string(arena, offered->name),
                          arena_copy(arena, offered->params, (size_t)record->params_size + 1)};
        if (record->kind == STEP_UNKNOWN)
            return UNAVAILABLE(error, NOWHERE, "it has %s, which a spec cannot express",
                               offered->name);
        if (record->kind != STEP_KERNEL)
            continue;
        const CapturedCode *own = code_open(code, peer, launch, i, error);
        if (!own || !find_kernel(dump, i, own, error))
            return false;
    }
    return search_memory(dump, peer, code->store, max_size, error);
}

static bool has_pointer(const Dump *dump, const unsigned char *bytes, uint64_t size)
{
    for (uint64_t at = 0; at + POINTER_SIZE <= size; at += POINTER_SIZE) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, sizeof word);
        if (word_target(dump, word))
            return true;
    }
    return false;
}

bool dump_finish(Dump *dump, Peer *peer, BlobStore *store, Error *error)
{
    for (size_t i = 0; i < dump->areas.count; i++) {
        Area *area = dump->areas.items[i];
        // A graph may have freed its memory again. The driver then no longer knows the address.
        if (area->kind == AREA_GRAPH_MEMORY &&
            !peer_ask(peer, REQUEST_ALLOCATIONS, &area->address, sizeof area->address)->length)
            continue;
        unsigned char *bytes = malloc(area->size);
        ByteRange range = {area->address, area->size};
        if (bytes && peer_read(peer, range, area->kind == AREA_PAGEABLE, bytes))
            area->after = store_put(store, bytes, area->size, error);
        else
            error_set(error, STATUS_UNAVAILABLE, NOWHERE, "its memory could not be read after it");
        if (bytes && area_has_changed(area) && area->may_hold_pointers)
            area->holds_pointers |= has_pointer(dump, bytes, area->size);
        free(bytes);
        if (!area->after)
            return false;
    }
    return true;
}
