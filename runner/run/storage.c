#include "run/storage.h"

#include <string.h>

#include "run/objects.h"
#include "run/pass.h"

typedef struct Fill {
    const Contents *contents;
    DataFile *file;
    uint64_t address;
    int undef_byte;
} Fill;

bool storage_open_file(const Storage *storage, const Contents *contents, DataFile **file,
                       Error *error)
{
    *file = contents->file;
    if (contents->kind != CONTENTS_FILE || *file)
        return true;
    *file = contents_open(contents, storage->counters, error);
    return *file != NULL;
}

void storage_close_file(const Contents *contents, DataFile *file)
{
    if (file && file != contents->file)
        datafile_close(file);
}

bool storage_produce(const Storage *storage, const Contents *contents, Evaluator *evaluator,
                     void *out, Error *error)
{
    Span all = {.count = shape_count(&contents->type.shape)};
    DataFile *file = NULL;
    bool ok = storage_open_file(storage, contents, &file, error) &&
              contents_produce(contents, file, evaluator, all, out, error);
    storage_close_file(contents, file);
    return ok;
}

static bool fill_chunk(void *context, const Chunk *chunk, Error *error)
{
    const Fill *fill = context;
    size_t size = fill->contents->type.element->size;
    Device *device = chunk->reader->storage->device;
    void *bytes = reader_scratch(chunk->reader, 0, chunk->span.count * size, error);
    if (!bytes)
        return false;
    if (fill->contents->kind == CONTENTS_UNDEF)
        memset(bytes, fill->undef_byte, chunk->span.count * size);
    else if (!contents_produce(fill->contents, fill->file, &chunk->reader->evaluator, chunk->span,
                               bytes, error))
        return false;
    return elements_write(device, fill->contents->type.element, fill->address,
                          chunk->span.first * size, chunk->span.count * size, bytes, error);
}

// Neighbouring arrays get bytes that lie far apart, whichever type they are read as.
static int varied_undef_byte(const Array *array)
{
    return 0x48 + (int)(array->index * 7 % 0x30);
}

static bool fill_at(Storage *storage, const Array *array, const Contents *contents,
                    uint64_t address, Error *error)
{
    Device *device = storage->device;
    uint64_t bytes = array_bytes(&contents->type);
    if (bytes == 0)
        return true;
    if (contents->kind == CONTENTS_ZERO ||
        (contents->kind == CONTENTS_UNDEF && !storage->varies_undef))
        return device->ops->clear(device, address, bytes, contents->kind == CONTENTS_UNDEF, error);

    Fill fill = {.contents = contents, .address = address, .undef_byte = varied_undef_byte(array)};
    Pass pass = {.verb = "filling",
                 .name = array->name,
                 .shape = &contents->type.shape,
                 .element_size = contents->type.element->size,
                 .is_costly = contents->is_costly,
                 .task = fill_chunk,
                 .context = &fill};
    bool ok =
        storage_open_file(storage, contents, &fill.file, error) && pass_run(storage, &pass, error);
    storage_close_file(contents, fill.file);
    return ok;
}

static bool allocate(Storage *storage, Region *region, const char *name, ArrayType type,
                     Error *error)
{
    *region = (Region){.name = name, .type = type};
    if (storage->device->ops->allocate(storage->device, region, error))
        return true;
    region->address = 0;
    return false;
}

void storage_release(Storage *storage, Region *region)
{
    if (region->address)
        storage->device->ops->release(storage->device, region);
    region->address = 0;
}

bool storage_snapshot(Storage *storage, const Array *array, Region *copy, Error *error)
{
    return (copy->address ||
            allocate(storage, copy, arena_printf(&storage->arena, "a copy of %s", array->name),
                     array->type, error)) &&
           storage->device->ops->copy(storage->device, copy->address,
                                      storage->addresses[array->index], array_bytes(&array->type),
                                      error);
}

static bool reads_array(const Contents *contents, const Array *array)
{
    for (size_t i = 0; i < contents->reads.count; i++) {
        if (contents->reads.items[i] == array)
            return true;
    }
    return false;
}

bool storage_write(Storage *storage, const Variable *target, const Contents *contents, Error *error)
{
    const Array *array = &target->array;
    uint64_t address = storage->addresses[array->index];
    if (!reads_array(contents, array))
        return fill_at(storage, array, contents, address, error);

    // x = x[n - 1 - i] must see all of x as it was, so the new contents go elsewhere first.
    Region staging;
    Device *device = storage->device;
    bool ok =
        allocate(storage, &staging, array->name, contents->type, error) &&
        fill_at(storage, array, contents, staging.address, error) &&
        device->ops->copy(device, address, staging.address, array_bytes(&contents->type), error);
    storage_release(storage, &staging);
    return ok;
}

static LoadedProgram *load_checked(Storage *storage, size_t module, Error *error)
{
    const Plan *plan = storage->plan;
    Arena arena = {0};
    LIST(const Kernel *) kernels = {0};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind == SECTION_LAUNCH && step->launch.module == module)
            *LIST_ADD(&arena, &kernels) = step->launch.kernel;
    }
    LoadedProgram *loaded = storage->device->checked_ops->load(
        storage->device, plan->modules.items[module].program,
        (KernelList){kernels.items, kernels.count},
        storage->original ? storage->original->programs[module] : NULL, error);
    arena_free(&arena);
    return loaded;
}

static bool load_modules(Storage *storage, Error *error)
{
    Device *device = storage->device;
    for (size_t i = 0; i < storage->plan->modules.count; i++) {
        const PlannedModule *module = &storage->plan->modules.items[i];
        storage->programs[i] = storage->is_checked
                                   ? load_checked(storage, i, error)
                                   : device->ops->load(device, module->program, error);
        if (!storage->programs[i])
            return error_locate(error, module->where);
    }
    return true;
}

static bool place_variable(Storage *storage, const Variable *variable, Error *error)
{
    Device *device = storage->device;
    const Array *array = &variable->array;
    uint64_t *address = &storage->addresses[array->index];
    if (variable->symbol) {
        if (!device->ops->find_symbol(device, storage->programs[variable->module], variable->symbol,
                                      address, error))
            return false;
    } else {
        Region *region = &storage->regions[array->index];
        *region = (Region){.name = array->name, .type = array->type};
        if (!(storage->is_checked ? device->checked_ops->allocate
                                  : device->ops->allocate)(device, region, error)) {
            region->address = 0;
            return false;
        }
        *address = region->address;
    }
    return !array->needs_old || storage->original ||
           allocate(storage, &storage->old_regions[array->index],
                    arena_printf(&storage->arena, "old(%s)", array->name), array->type, error);
}

static bool fill_variables(Storage *storage, Error *error)
{
    const Plan *plan = storage->plan;
    for (size_t i = 0; i < plan->fills.count; i++) {
        const Variable *variable = plan->fills.items[i];
        if (!storage_write(storage, variable, &variable->contents, error))
            return error_locate(error, variable->where);
    }
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        const Region *old = &storage->old_regions[i];
        if (old->address &&
            !storage->device->ops->copy(storage->device, old->address, storage->addresses[i],
                                        array_bytes(&old->type), error))
            return false;
    }
    return true;
}

bool storage_open(Storage *storage, const Plan *plan, Device *device, Error *error)
{
    size_t count = plan->names.variables.count;
    storage->device = device;
    storage->plan = plan;
    Arena *arena = storage->original ? &storage->original->arena : &storage->arena;
    storage->programs = ARENA_ARRAY(arena, LoadedProgram *, plan->modules.count);
    storage->addresses = ARENA_ARRAY(arena, uint64_t, count);
    storage->regions = ARENA_ARRAY(arena, Region, count);
    storage->old_regions =
        storage->original ? storage->original->old_regions : ARENA_ARRAY(arena, Region, count);
    if (!load_modules(storage, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Variable *variable = plan->names.variables.items[i];
        if (!place_variable(storage, variable, error))
            return error_locate(error, variable->where);
    }
    return objects_store(storage, arena, error) &&
           (storage->original || fill_variables(storage, error));
}

void storage_close(Storage *storage)
{
    const Plan *plan = storage->plan;
    Device *device = storage->device;
    objects_release(storage);
    for (size_t i = plan ? plan->names.variables.count : 0; i-- > 0;) {
        if (!storage->original)
            storage_release(storage, &storage->old_regions[i]);
        if (storage->regions[i].address)
            (storage->is_checked ? device->checked_ops->release
                                 : device->ops->release)(device, &storage->regions[i]);
    }
    for (size_t i = 0; plan && i < plan->modules.count; i++) {
        if (storage->programs[i])
            (storage->is_checked ? device->checked_ops->unload
                                 : device->ops->unload)(device, storage->programs[i]);
    }
    arena_free(&storage->arena);
}
