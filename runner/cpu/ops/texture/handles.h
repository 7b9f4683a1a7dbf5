// Texture and surface objects on the CPU device.
#ifndef PTXRUN_CPU_OPS_TEXTURE_HANDLES_H
#define PTXRUN_CPU_OPS_TEXTURE_HANDLES_H

#include "cpu/machine/memory.h"
#include "device/object.h"

// A texture that is not in linear memory gets a copy of its buffer, as a CUDA array is one: a
// kernel may write the buffer while it samples the texture.
bool handle_create(Memory *memory, const DeviceObject *object, uint64_t *handle, Error *error);
// Takes that copy again.
bool handle_refresh(Memory *memory, const DeviceObject *object, uint64_t handle, Error *error);
void handle_destroy(Memory *memory, uint64_t handle);

#endif
