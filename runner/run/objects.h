// The textures, surfaces and tensor maps of a run, on the device. See plan/objects.h.
#ifndef PTXRUN_RUN_OBJECTS_H
#define PTXRUN_RUN_OBJECTS_H

#include "plan/objects.h"
#include "run/storage.h"

// Makes the stored objects, and writes each handle to its variable. `objects_release` follows
// either way.
bool objects_store(Storage *storage, Arena *arena, Error *error);
void objects_release(Storage *storage);

// The objects of one launch, on the device. Zeroed, it holds none.
typedef struct LaunchObjects {
    DeviceObject *objects; // as LaunchStep.objects; a NULL buffer for those that were not made
} LaunchObjects;

// Makes them, and writes their handles among `params`. Also brings the stored textures up to date.
// `objects_destroy` follows either way.
bool objects_create(const Storage *storage, const LaunchStep *launch, unsigned char *params,
                    LaunchObjects *made, Error *error);
void objects_destroy(const Storage *storage, const LaunchStep *launch, const unsigned char *params,
                     LaunchObjects *made);

#endif
