#include "run/objects.h"

#include <stdlib.h>
#include <string.h>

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
        DeviceObject *object = &made->objects[i];
        *object = planned->object;
        object->buffer = &storage->regions[planned->buffer->array.index];
        if (!storage->device->ops->create_object(storage->device, object, handle, error)) {
            object->buffer = NULL;
            return error_locate(error, planned->section->where);
        }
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
