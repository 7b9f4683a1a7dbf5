#include "run/objects.h"

#include <stdlib.h>
#include <string.h>

typedef struct StoredObject {
    DeviceObject object;
    unsigned char handle[TENSOR_MAP_SIZE];
} StoredObject;

typedef struct StoredObjects {
    LIST(StoredObject *) list;
} StoredObjects;

static bool create(const Storage *storage, const PlannedObject *planned, DeviceObject *object,
                   void *handle, Error *error)
{
    *object = planned->object;
    object->buffer = &storage->regions[planned->buffer->array.index];
    if (storage->device->ops->create_object(storage->device, object, handle, error))
        return true;
    object->buffer = NULL;
    return error_locate(error, planned->section->where);
}

bool objects_store(Storage *storage, Arena *arena, Error *error)
{
    const Names *names = &storage->plan->names;
    storage->objects = ARENA_NEW(arena, StoredObjects);
    for (size_t i = 0; i < names->variables.count; i++) {
        const PlannedObject *planned = names->variables.items[i]->object;
        if (!planned)
            continue;
        StoredObject *stored = ARENA_NEW(arena, StoredObject);
        if (!create(storage, planned, &stored->object, stored->handle, error))
            return false;
        *LIST_ADD(arena, &storage->objects->list) = stored;
        if (!storage->device->ops->write(storage->device, storage->addresses[i], stored->handle,
                                         object_handle_size(planned->object.kind), error))
            return false;
    }
    return true;
}

void objects_release(Storage *storage)
{
    for (size_t i = 0; storage->objects && i < storage->objects->list.count; i++) {
        const StoredObject *stored = storage->objects->list.items[i];
        storage->device->ops->destroy_object(storage->device, &stored->object, stored->handle);
    }
    storage->objects = NULL;
}

static bool refresh_textures(const Storage *storage, Error *error)
{
    for (size_t i = 0; i < storage->objects->list.count; i++) {
        const StoredObject *stored = storage->objects->list.items[i];
        if (object_is_array_texture(&stored->object) &&
            !storage->device->ops->refresh_texture(storage->device, &stored->object, stored->handle,
                                                   error))
            return false;
    }
    return true;
}

static size_t offset_of(const LaunchStep *launch, const ObjectParam *use)
{
    return launch->kernel->params[use->param].offset;
}

// An object that is passed twice is made once, so that both parameters see the same memory.
static const ObjectParam *first_use(const LaunchStep *launch, const ObjectParam *use)
{
    const ObjectParam *first = launch->objects.items;
    while (first->planned != use->planned)
        first++;
    return first;
}

bool objects_create(const Storage *storage, const LaunchStep *launch, unsigned char *params,
                    LaunchObjects *made, Error *error)
{
    if (!refresh_textures(storage, error))
        return false;
    if (launch->objects.count == 0)
        return true;
    made->objects = memory_alloc(launch->objects.count, sizeof *made->objects);
    for (size_t i = 0; i < launch->objects.count; i++) {
        const ObjectParam *use = &launch->objects.items[i];
        const PlannedObject *planned = use->planned;
        const ObjectParam *first = first_use(launch, use);
        unsigned char *handle = params + offset_of(launch, use);
        if (first != use) {
            memcpy(handle, params + offset_of(launch, first),
                   object_handle_size(planned->object.kind));
            continue;
        }
        if (!create(storage, planned, &made->objects[i], handle, error))
            return false;
    }
    return true;
}

void objects_destroy(const Storage *storage, const LaunchStep *launch, const unsigned char *params,
                     LaunchObjects *made)
{
    for (size_t i = 0; made->objects && i < launch->objects.count; i++) {
        if (made->objects[i].buffer)
            storage->device->ops->destroy_object(storage->device, &made->objects[i],
                                                 params +
                                                     offset_of(launch, &launch->objects.items[i]));
    }
    free(made->objects);
}
