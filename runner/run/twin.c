#include "run/twin.h"

#include <string.h>

static bool copy_to_twin(Session *session, const Array *array, Error *error)
{
    Device *device = session->storage.device;
    uint64_t size = array_bytes(&array->type);
    return size == 0 || device->ops->copy(device, session->twin.addresses[array->index],
                                          session->storage.addresses[array->index], size, error);
}

// An array is copied, unless it may hold an address: that must be worked out anew for the twin.
static bool fill_twin(Session *session, Error *error)
{
    const Plan *plan = &session->plan;
    bool *has_addresses = ARENA_ARRAY(&session->storage.arena, bool, plan->names.variables.count);
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        const Symbol *symbol = plan->names.variables.items[i]->symbol;
        has_addresses[i] =
            plan->names.variables.items[i]->object ||
            (symbol && symbol->initializer && symbol->initializer->relocations.count);
    }
    for (size_t i = 0; i < plan->fills.count; i++) {
        const Variable *variable = plan->fills.items[i];
        const Contents *contents = &variable->contents;
        bool is_anew = contents->needs & NEEDS_ADDRESS;
        for (size_t k = 0; k < contents->reads.count; k++)
            is_anew |= has_addresses[contents->reads.items[k]->index];
        has_addresses[variable->array.index] = is_anew;
        if (is_anew ? !storage_write(&session->twin, variable, contents, error)
                    : !copy_to_twin(session, &variable->array, error))
            return error_locate(error, variable->where);
    }
    return true;
}

bool twin_open_storage(Session *session, Device *device, Error *error)
{
    const Plan *plan = &session->plan;
    const CheckedOps *checked = plan->settings.check ? device->checked_ops : NULL;
    bool needs_twin = false;
    for (size_t i = 0; checked && i < plan->modules.count; i++)
        needs_twin |= checked->changes_code(plan->modules.items[i].program);
    session->storage.is_checked = checked && !needs_twin;
    if (!storage_open(&session->storage, plan, device, error))
        return false;
    if (!needs_twin)
        return true;

    session->twin = (Storage){.is_checked = true, .original = &session->storage};
    if (storage_open(&session->twin, plan, device, error))
        return fill_twin(session, error);
    error_append(error,
                 "\non a GPU, checking takes a second copy of each module and buffer; run a "
                 "smaller size, or turn it off with --no-check or `check = false` in [test]");
    return false;
}

void twin_close(Session *session)
{
    storage_close(&session->twin);
    session->twin = (Storage){0};
}

Storage *twin_of(Session *session)
{
    if (!session->twin.original)
        return NULL;
    memcpy(session->twin.counters, session->storage.counters, sizeof session->twin.counters);
    return &session->twin;
}

// A kernel may have stored addresses anywhere by now, so whatever reads memory is worked out anew.
bool twin_follow_write(Session *session, const Variable *target, const Contents *contents,
                       Error *error)
{
    Storage *twin = twin_of(session);
    if (!twin)
        return true;
    return contents && contents->needs & NEEDS_DEVICE
               ? storage_write(twin, target, contents, error)
               : copy_to_twin(session, &target->array, error);
}

void twin_take_over(Session *session)
{
    Storage *storage = &session->storage;
    Storage *twin = &session->twin;
    Storage first = *storage;
    storage->is_checked = true;
    storage->programs = twin->programs;
    storage->addresses = twin->addresses;
    storage->regions = twin->regions;
    storage->objects = twin->objects;
    twin->is_checked = false;
    twin->programs = first.programs;
    twin->regions = first.regions;
    twin->objects = first.objects;
    twin_close(session);
}
