#include "worker/timing/snapshot.h"

static bool save(Snapshot *snapshot, const char *name, uint64_t address, uint64_t size,
                 Error *error)
{
    if (size == 0)
        return true;
    Device *device = snapshot->storage->device;
    SavedRegion *saved = ARENA_NEW(&snapshot->arena, SavedRegion);
    *saved = (SavedRegion){address,
                           {.name = arena_printf(&snapshot->arena, "a copy of %s", name),
                            .type = {type_of_scalar(SCALAR_U8), {1, {size}}}}};
    if (!device->ops->allocate(device, &saved->copy, error))
        return false;
    *LIST_ADD(&snapshot->arena, &snapshot->saved) = saved;
    return device->ops->copy(device, saved->copy.address, address, size, error);
}

static void release_from(Snapshot *snapshot, size_t first)
{
    while (snapshot->saved.count > first) {
        Device *device = snapshot->storage->device;
        device->ops->release(device, &snapshot->saved.items[--snapshot->saved.count]->copy);
    }
}

// A kernel can change any __device__ variable, and a [set] a constant too.
static bool save_symbols(Snapshot *snapshot, size_t module, SnapshotKind kind, Error *error)
{
    Storage *storage = snapshot->storage;
    const PlannedModule *planned = &storage->plan->modules.items[module];
    for (size_t i = 0; i < planned->program->symbols.count; i++) {
        const Symbol *symbol = &planned->program->symbols.items[i];
        const Variable *named = planned->symbols[i];
        if (symbol->is_internal || (kind == SNAPSHOT_NAMED && !named) ||
            (symbol->space != PTX_GLOBAL && !(named && named->is_rewritten)))
            continue;
        // The driver cannot find a variable that is local to a function, or that it has dropped.
        uint64_t address = 0;
        Error unfound;
        if (storage->device->ops->find_symbol(storage->device, storage->programs[module], symbol,
                                              &address, &unfound) &&
            !save(snapshot, symbol->source_name, address, symbol->size, error))
            return false;
    }
    return true;
}

static bool save_buffers(Snapshot *snapshot, Error *error)
{
    const Storage *storage = snapshot->storage;
    for (size_t i = 0; i < storage->plan->names.variables.count; i++) {
        const Region *region = &storage->regions[i];
        if (region->address &&
            !save(snapshot, region->name, region->address, array_bytes(&region->type), error))
            return false;
    }
    return true;
}

bool snapshot_take(Snapshot *snapshot, Storage *storage, SnapshotKind kind, Error *error)
{
    snapshot->storage = storage;
    for (size_t module = 0; module < storage->plan->modules.count; module++) {
        if (!save_symbols(snapshot, module, kind, error))
            return false;
    }
    size_t symbols = snapshot->saved.count;
    snapshot->refills = kind == SNAPSHOT_NAMED;
    if (snapshot->refills || save_buffers(snapshot, error))
        return true;
    release_from(snapshot, symbols);
    snapshot->refills = kind == SNAPSHOT_FITTING && error->status == STATUS_UNAVAILABLE;
    return snapshot->refills;
}

bool snapshot_restore(const Snapshot *snapshot, Error *error)
{
    Storage *storage = snapshot->storage;
    for (size_t i = 0; i < snapshot->saved.count; i++) {
        const SavedRegion *saved = snapshot->saved.items[i];
        if (!storage->device->ops->copy(storage->device, saved->original, saved->copy.address,
                                        array_bytes(&saved->copy.type), error))
            return false;
    }
    for (size_t i = 0; snapshot->refills && i < storage->plan->fills.count; i++) {
        const Variable *variable = storage->plan->fills.items[i];
        if (!storage_write(storage, variable, &variable->contents, error))
            return false;
    }
    return true;
}

void snapshot_free(Snapshot *snapshot)
{
    release_from(snapshot, 0);
    arena_free(&snapshot->arena);
}
