#include "cpu/ops/texture/handles.h"

#include <stdlib.h>

typedef struct CopiedTexture {
    DeviceObject object;
    Region array;
} CopiedTexture;

static bool is_copied(const DeviceObject *object)
{
    return object->kind == OBJECT_TEXTURE && !object->texture.in_linear_memory;
}

bool handle_create(Memory *memory, const DeviceObject *object, uint64_t *handle, Error *error)
{
    if (!is_copied(object)) {
        *handle = memory_add_object(memory, object);
        return true;
    }
    CopiedTexture *copy = memory_alloc(1, sizeof *copy);
    *copy = (CopiedTexture){*object, *object->buffer};
    copy->object.buffer = &copy->array;
    if (!memory_allocate(memory, PTX_GLOBAL, &copy->array, error)) {
        free(copy);
        return false;
    }
    *handle = memory_add_object(memory, &copy->object);
    if (memory_copy(memory, copy->array.address, object->buffer->address,
                    array_bytes(&copy->array.type), error))
        return true;
    handle_destroy(memory, *handle);
    return false;
}

void handle_destroy(Memory *memory, uint64_t handle)
{
    const DeviceObject *object = memory_object(memory, handle);
    memory_remove_object(memory, handle);
    if (object && is_copied(object)) {
        memory_release(memory, object->buffer);
        free((CopiedTexture *)object);
    }
}
