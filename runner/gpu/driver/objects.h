// Texture and surface objects, and tensor maps.
#ifndef PTXRUN_GPU_DRIVER_OBJECTS_H
#define PTXRUN_GPU_DRIVER_OBJECTS_H

#include "gpu/driver/state.h"

// Copies what each surface now holds to its buffer.
bool gpu_store_surfaces(Gpu *gpu, Error *error);

// The operations of DeviceOps.
bool gpu_create_object(Device *device, const DeviceObject *object, void *handle, Error *error);
bool gpu_refresh_texture(Device *device, const DeviceObject *object, const void *handle,
                         Error *error);
void gpu_destroy_object(Device *device, const DeviceObject *object, const void *handle);

#endif
