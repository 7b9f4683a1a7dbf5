// The textures, surfaces and tensor maps of one launch, on the device.
#ifndef PTXRUN_RUN_OBJECTS_H
#define PTXRUN_RUN_OBJECTS_H

#include "plan/objects.h"
#include "run/storage.h"

// The objects of one launch, on the device. Zeroed, it holds none.
typedef struct LaunchObjects {
    DeviceObject *objects; // as LaunchStep.objects; a NULL buffer for those that were not made
} LaunchObjects;

// Makes them, and writes their handles among `params`. `objects_destroy` follows either way.
bool objects_create(const Storage *storage, const LaunchStep *launch, unsigned char *params,
                    LaunchObjects *made, Error *error);
void objects_destroy(const Storage *storage, const LaunchStep *launch, const unsigned char *params,
                     LaunchObjects *made);

#endif
