#include "cpu/ops/texture/handles.h"

#include <stdlib.h>

typedef struct CopiedTexture {
    DeviceObject object;
    Region array;
} CopiedTexture;

bool handle_refresh(Memory *memory, const DeviceObject *object, uint64_t handle, Error *error)
{
    return memory_copy(memory, memory_object(memory, handle)->buffer->address,
                       object->buffer->address, array_bytes(&object->buffer->type), error);
}

bool handle_create(Memory *memory, const DeviceObject *object, uint64_t *handle, Error *error)
{
    if (!object_is_array_texture(object)) {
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
    if (handle_refresh(memory, object, *handle, error))
        return true;
    handle_destroy(memory, *handle);
    return false;
}

void handle_destroy(Memory *memory, uint64_t handle)
{
    const DeviceObject *object = memory_object(memory, handle);
    memory_remove_object(memory, handle);
    if (object && object_is_array_texture(object)) {
        memory_release(memory, object->buffer);
        free((CopiedTexture *)object);
    }
}
