// The search is conservative, as a garbage collector for C is: any aligned 8 bytes whose value lies
// in a live allocation are taken for a pointer. Its roots are the kernels' parameters, the
// variables that they use, and the two ends of a graph's copies. Each allocation that is found is
// copied and searched in turn.
//
// Where there is PTX, what the code does with the bytes narrows this down: parameters that are
// never loaded are no roots, and memory that is only ever read as floats or in small pieces is not
// searched. The same facts give the buffers their types.
//
// A number that is mistaken for a pointer costs space, and at worst changes the replay's result,
// which the replay then shows.
#include "commands/capture/search.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH_SIZE = 1 << 18, TENSOR_MAP_ALIGNMENT = 64, LAST_PLAIN_DATA_TYPE = 9, SWIZZLE_128 = 3 };

typedef struct PointerSearch {
    Dump *dump;
    Peer *peer;
    BlobStore *store;
    uint64_t max_size;
    uint64_t size;
    Error *error;
} PointerSearch;

// What is known of a pointer, from the place where it was found.
typedef struct Lead {
    const char *name;
    const PtxMemoryUse *use; // NULL where anything may be done through it
    const Type *pointee;
    bool is_by_name; // it is no pointer, but a variable that the code names
} Lead;

static Area *add_area(PointerSearch *search, Area area)
{
    search->size += area.size;
    if (search->size > search->max_size)
        error_set(search->error, STATUS_UNAVAILABLE, NOWHERE,
                  "it can reach %s of memory or more, and the limit is %s; raise --max-size%s",
                  byte_size(search->size).text, byte_size(search->max_size).text,
                  area_may_be_pool(&area) ? ", or turn off the program's memory pool" : "");
    else if (search->dump->areas.count == MOST_AREAS)
        error_set(search->error, STATUS_UNAVAILABLE, NOWHERE,
                  "it can reach more than %d allocations, which is the limit", MOST_AREAS);
    else
        return dump_add_area(search->dump, area);
    return NULL;
}

static Area *find_holder(const PointerSearch *search, uint64_t address)
{
    Area *area = dump_locate(search->dump, address);
    return area && area_holds(area, address) ? area : NULL;
}

// Adds the allocations that hold any of the addresses.
static bool discover(PointerSearch *search, const uint64_t *addresses, size_t count,
                     const char *name)
{
    const Text *answer =
        peer_ask(search->peer, REQUEST_ALLOCATIONS, addresses, count * sizeof *addresses);
    for (size_t at = 0; at + sizeof(Allocation) <= answer->length; at += sizeof(Allocation)) {
        Allocation found;
        memcpy(&found, answer->bytes + at, sizeof found);
        const Area *known = find_holder(search, found.address);
        if ((!known || known->size < found.size) &&
            !add_area(search, (Area){.kind = AREA_ALLOCATION,
                                     .memory = found.kind,
                                     .address = found.address,
                                     .size = found.size,
                                     .wanted_name = name}))
            return false;
    }
    return true;
}

static bool is_real(const Type *type)
{
    return scalar_info(type->leaves[0].scalar)->is_real;
}

static bool may_move_pointers(const PtxMemoryUse *use)
{
    for (size_t i = 0; use && i < use->elements.count; i++) {
        const PtxElementUse *element = use->elements.items[i];
        // Compilers copy a struct in vectors of 32-bit words, whatever its fields are.
        bool is_wide = element->size * MAX_OF(element->lanes, 1) >= POINTER_SIZE;
        if (element->target || element->size == 0 ||
            (is_wide && !is_real(ptx_element_type(element))))
            return true;
    }
    return !use || use->escapes;
}

// Any byte is a valid u8, which cannot be said of a bool, and the rarer types gain nothing.
static void note_type(Area *area, const Type *type)
{
    Scalar scalar = type_is_uniform(type) ? type->leaves[0].scalar : SCALAR_U8;
    type = type_of_scalar(scalar == SCALAR_BOOL || scalar > SCALAR_PTR ? SCALAR_U8 : scalar);
    area->has_mixed_types |= area->element && area->element != type;
    area->element = area->has_mixed_types ? NULL : type;
}

static void follow(Area *area, uint64_t address, Lead lead)
{
    area->is_entered_midway |= address != area->address && area_holds(area, address);
    area->is_pointed_at |= !lead.is_by_name;
    area->use = area->use ? area->use : lead.use;
    area->may_hold_pointers |=
        may_move_pointers(lead.use) &&
        !(lead.pointee && type_is_uniform(lead.pointee) && is_real(lead.pointee));
    if (lead.pointee)
        note_type(area, lead.pointee);
    for (size_t i = 0; !lead.pointee && lead.use && i < lead.use->elements.count; i++) {
        const PtxElementUse *element = lead.use->elements.items[i];
        if (element->size && !element->is_vague)
            note_type(area, ptx_element_type(element));
    }
}

static const PtxMemoryUse *use_through(PointerSearch *search, const PtxMemoryUse *holder,
                                       uint64_t offset)
{
    Arena *arena = &search->dump->arena;
    if (!holder)
        return NULL;
    PtxMemoryUse use = ptx_pointee_use(holder, offset, arena);
    return arena_copy(arena, &use, sizeof use);
}

bool memory_use_reaches(const PtxMemoryUse *use, uint64_t offset, uint64_t size)
{
    for (size_t i = 0; use && i < use->elements.count; i++) {
        if (ptx_element_reaches(use->elements.items[i], offset, size))
            return true;
    }
    return false;
}

static bool is_loaded(const PtxMemoryUse *holder, uint64_t offset)
{
    return !holder || holder->escapes || memory_use_reaches(holder, offset, POINTER_SIZE);
}

// In f(a, a + n, b) with b right behind a, the first of the two equal values may be the end of a.
static const Area *find_ended(const DumpStep *step, uint64_t address)
{
    const Area *ended = NULL;
    for (size_t i = 0; i < step->links.count; i++) {
        const ParamLink *link = &step->links.items[i];
        if (memcmp(step->params + link->offset, &address, sizeof address) == 0)
            return NULL;
        if (link->area->address + link->area->size == address)
            ended = link->area;
    }
    return ended;
}

// One past the end of an array is a pointer too, and may be the start of the next allocation. It
// belongs to the first where that is known already and nothing is accessed through it.
static bool link_pointer(PointerSearch *search, DumpStep *step, size_t offset, Lead lead)
{
    uint64_t address = 0;
    memcpy(&address, step->params + offset, sizeof address);
    if (address == 0)
        return true;
    bool is_accessed = !lead.use || lead.use->is_read || lead.use->is_written;
    Area *area = is_accessed ? NULL : find_holder(search, address - 1);
    for (uint64_t probe = address; !area && address - probe <= 1; probe--) {
        if (!find_holder(search, probe) && !discover(search, &probe, 1, lead.name))
            return false;
        area = find_holder(search, probe);
    }
    if (!area)
        return true;
    follow(area, address, lead);
    // The name of its first tensor would mislead.
    if (area->is_entered_midway && area_may_be_pool(area))
        area->wanted_name = "pool";
    const Area *ended = find_ended(step, address);
    *LIST_ADD(&search->dump->arena, &step->links) =
        (ParamLink){offset, area, ended == area ? NULL : ended, NULL};
    return true;
}

static bool is_plain(const TensorMapRecord *map)
{
    for (size_t axis = 0; axis < map->rank; axis++) {
        if (map->steps[axis] != 1)
            return false;
    }
    return !map->interleave && map->data_type <= LAST_PLAIN_DATA_TYPE &&
           map->swizzle <= SWIZZLE_128;
}

static bool find_tensor_map(PointerSearch *search, const unsigned char *bytes, TensorMapRecord *map)
{
    return peer_ask_for(search->peer, REQUEST_TENSOR_MAP, bytes, TENSOR_MAP_BYTES, map,
                        sizeof *map);
}

// A tensor map starts with its tensor's address. One that a [tensormap] cannot stand for is kept
// as it is, with that address replaced like any other.
static bool link_param(PointerSearch *search, DumpStep *step, size_t index, const PtxUsage *usage)
{
    Arena *arena = &search->dump->arena;
    const Param *param = &step->kernel->params[index];
    const PtxMemoryUse *holder = usage ? usage->params[index] : NULL;
    const char *name =
        param->source_name ? param->source_name : arena_printf(arena, "arg%zu", index + 1);
    bool is_single = param->size == POINTER_SIZE;
    bool is_number = (param->value_type && param->value_type != type_of_scalar(SCALAR_PTR) &&
                      (is_real(param->value_type) || !is_single)) ||
                     (param->type && is_real(param->type));
    if (is_number || param->size % POINTER_SIZE != 0)
        return true;
    for (size_t at = 0; at < param->size; at += POINTER_SIZE) {
        size_t offset = param->offset + at;
        TensorMapRecord map;
        bool is_map = at % TENSOR_MAP_ALIGNMENT == 0 && param->size - at >= TENSOR_MAP_BYTES &&
                      find_tensor_map(search, step->params + offset, &map);
        Lead lead = {.name = name,
                     .use = is_map ? NULL : use_through(search, holder, at),
                     .pointee = is_single ? param->pointee : NULL};
        size_t known = step->links.count;
        if ((is_map || is_single || is_loaded(holder, at)) &&
            !link_pointer(search, step, offset, lead))
            return false;
        if (!is_map || step->links.count == known)
            continue;
        if (param->size == TENSOR_MAP_BYTES && is_plain(&map))
            step->links.items[known].map = arena_copy(arena, &map, sizeof map);
        else
            search->dump->has_opaque_tensor_map = true;
        at += TENSOR_MAP_BYTES - POINTER_SIZE;
    }
    return true;
}

static const PtxUsage *usage_of(const PointerSearch *search, const DumpStep *step)
{
    const Program *program = search->dump->modules.items[step->module]->program;
    const PtxUsage *usage = kernel_memory_usage(program, step->kernel);
    return usage && usage->is_complete ? usage : NULL;
}

static bool link_params(PointerSearch *search, DumpStep *step)
{
    const PtxUsage *usage = usage_of(search, step);
    for (size_t i = 0; i < kernel_visible_params(step->kernel); i++) {
        if (!link_param(search, step, i, usage))
            return false;
    }
    return true;
}

// An initialiser that holds the address of a function is better than anything that could be copied.
static bool has_code_addresses(const Symbol *symbol)
{
    const PtxInitializer *initializer = symbol->initializer;
    for (size_t i = 0; initializer && i < initializer->relocations.count; i++) {
        if (initializer->relocations.items[i].function)
            return true;
    }
    return false;
}

static bool add_symbol(PointerSearch *search, uint32_t index, const Symbol *symbol)
{
    const DumpStep *step = &search->dump->steps[index];
    ByteRange range;
    if (symbol->is_internal || symbol->size == 0 || has_code_addresses(symbol) ||
        !peer_find_variable(search->peer, index, symbol->name, &range))
        return true;
    Area *area = find_holder(search, range.address);
    area = area ? area
                : add_area(search, (Area){.kind = AREA_SYMBOL,
                                          .address = range.address,
                                          .size = symbol->size,
                                          .wanted_name = symbol->source_name,
                                          .symbol = symbol,
                                          .module = step->module});
    const PtxUsage *usage = usage_of(search, step);
    if (area)
        follow(area, area->address,
               (Lead){.use = usage ? ptx_variable_use(usage, symbol->variable) : NULL,
                      .pointee = symbol->type,
                      .is_by_name = true});
    return area != NULL;
}

// Nothing tells which variables machine code uses, so it gets all of its module's.
static bool add_symbols(PointerSearch *search, uint32_t index)
{
    const DumpStep *step = &search->dump->steps[index];
    const Program *program = search->dump->modules.items[step->module]->program;
    const KernelReach *reach = kernel_reach(program, step->kernel);
    bool has_ptx = step->kernel->function != NULL;
    for (size_t i = 0; i < (has_ptx ? reach->symbols.count : program->symbols.count); i++) {
        if (!add_symbol(search, index,
                        has_ptx ? reach->symbols.items[i].symbol : &program->symbols.items[i]))
            return false;
    }
    return true;
}

static bool add_transfer_end(PointerSearch *search, ByteRange range, const char *name,
                             bool is_source)
{
    if (!find_holder(search, range.address) && !discover(search, &range.address, 1, name))
        return false;
    Area *area = find_holder(search, range.address);
    area = area ? area
                : add_area(search, (Area){.kind = AREA_PAGEABLE,
                                          .memory = MEMORY_HOST,
                                          .address = range.address,
                                          .size = range.size,
                                          .wanted_name = name});
    if (!area)
        return false;
    area->is_pointed_at = true;
    area->may_hold_pointers |= is_source;
    return range.size <= area->address + area->size - range.address ||
           UNAVAILABLE(search->error, NOWHERE, "one of its copies goes past an allocation's end");
}

static bool add_transfer(PointerSearch *search, const StepRecord *record)
{
    const Transfer *transfer = &record->transfer;
    ByteRange to = {transfer->to, transfer_span(transfer, transfer->to_pitch)};
    ByteRange from = {transfer->from, transfer_span(transfer, transfer->from_pitch)};
    if (transfer->width == 0)
        return true;
    if (record->kind == STEP_MEMSET)
        return add_transfer_end(search, to, "filled", false);
    return add_transfer_end(search, from, "source", true) &&
           add_transfer_end(search, to, "copy", false);
}

// The driver gives the addresses of memory that a graph has freed to its later allocations.
static bool add_graph_memory(PointerSearch *search, const Transfer *transfer)
{
    Area *earlier = find_holder(search, transfer->to);
    if (!earlier)
        return add_area(search, (Area){.kind = AREA_GRAPH_MEMORY,
                                       .address = transfer->to,
                                       .size = transfer->width,
                                       .wanted_name = "scratch"}) != NULL;
    earlier->size = MAX_OF(earlier->size, transfer->to + transfer->width - earlier->address);
    return true;
}

// Variables and a graph's own memory come first, since the driver cannot tell a pointer to them.
static bool add_roots(PointerSearch *search)
{
    Dump *dump = search->dump;
    bool ok = true;
    for (uint32_t i = 0; ok && i < dump->offer.step_count; i++) {
        const StepRecord *record = &dump->steps[i].offered.record;
        if (record->kind == STEP_KERNEL)
            ok = add_symbols(search, i);
        else if (record->kind == STEP_ALLOCATE)
            ok = add_graph_memory(search, &record->transfer);
    }
    for (uint32_t i = 0; ok && i < dump->offer.step_count; i++)
        ok = !dump->steps[i].kernel || link_params(search, &dump->steps[i]);
    for (uint32_t i = 0; ok && i < dump->offer.step_count; i++) {
        const StepRecord *record = &dump->steps[i].offered.record;
        if (record->kind == STEP_MEMSET || record->kind == STEP_MEMCPY)
            ok = add_transfer(search, record);
    }
    return ok;
}

static bool search_words(PointerSearch *search, Area *holder, const uint64_t *words)
{
    const char *name = arena_printf(
        &search->dump->arena, "%s_target",
        string_ends_with(holder->wanted_name, "_target") ? "further" : holder->wanted_name);
    size_t count = holder->size / POINTER_SIZE;
    uint64_t *unknown = memory_alloc(MIN_OF(count, BATCH_SIZE) + 1, sizeof *unknown);
    bool ok = true;
    for (size_t first = 0; ok && first < count; first += BATCH_SIZE) {
        size_t unknown_count = 0;
        for (size_t i = first; i < MIN_OF(count, first + BATCH_SIZE); i++) {
            if (may_be_address(words[i]) && !find_holder(search, words[i]))
                unknown[unknown_count++] = words[i];
        }
        ok = !unknown_count || discover(search, unknown, unknown_count, name);
    }
    free(unknown);

    // The first pointer to each area speaks for all of them.
    bool *is_followed = memory_alloc(search->dump->areas.count, sizeof *is_followed);
    for (size_t i = 0; ok && i < count; i++) {
        Area *area = word_target(search->dump, words[i]);
        holder->holds_pointers |= area != NULL;
        if (!area || is_followed[area->index])
            continue;
        is_followed[area->index] = true;
        const PtxMemoryUse *use =
            holder->is_entered_midway ? NULL : use_through(search, holder->use, i * POINTER_SIZE);
        follow(area, words[i], (Lead){.use = use && use->elements.count ? use : NULL});
    }
    free(is_followed);
    return ok;
}

static bool is_as_loaded(const Symbol *symbol, const unsigned char *bytes)
{
    const PtxInitializer *initializer = symbol->initializer;
    if (initializer)
        return initializer->size == symbol->size &&
               memcmp(initializer->bytes, bytes, symbol->size) == 0;
    return !bytes[0] && memcmp(bytes, bytes + 1, symbol->size - 1) == 0;
}

static bool copy_area(PointerSearch *search, Area *area)
{
    unsigned char *bytes = malloc(area->size);
    ByteRange range = {area->address, area->size};
    if (!bytes)
        error_set(search->error, STATUS_UNAVAILABLE, NOWHERE, "there is no room to copy %s",
                  byte_size(area->size).text);
    else if (!peer_read(search->peer, range, area->kind == AREA_PAGEABLE, bytes))
        error_set(search->error, STATUS_UNAVAILABLE, NOWHERE,
                  "the driver refused to copy %s of its memory", byte_size(area->size).text);
    else
        area->before = store_put(search->store, bytes, area->size, search->error);
    area->is_as_loaded = area->before && area->symbol && is_as_loaded(area->symbol, bytes);
    free(bytes);
    return area->before != NULL;
}

static bool search_area(PointerSearch *search, Area *area)
{
    area->was_searched = true;
    unsigned char *bytes = blob_read(area->before, search->error);
    bool ok = bytes && search_words(search, area, (const uint64_t *)(const void *)bytes);
    free(bytes);
    return ok;
}

bool search_memory(Dump *dump, Peer *peer, BlobStore *store, uint64_t max_size, Error *error)
{
    PointerSearch search = {dump, peer, store, max_size, 0, error};
    if (!add_roots(&search))
        return false;
    // A later pointer may show that an area which was passed over holds pointers after all.
    for (bool has_searched = true; has_searched;) {
        has_searched = false;
        for (size_t i = 0; i < dump->areas.count; i++) {
            Area *area = dump->areas.items[i];
            if (area->kind == AREA_GRAPH_MEMORY)
                continue;
            bool needs_search = area->may_hold_pointers && !area->was_searched;
            if ((!area->before && !copy_area(&search, area)) ||
                (needs_search && !search_area(&search, area)))
                return false;
            has_searched |= needs_search;
        }
    }
    return true;
}
