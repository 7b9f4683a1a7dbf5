// [texture], [surface] and [tensormap]: from their sections to a launch's parameters.
#ifndef PTXRUN_RUN_OBJECTS_H
#define PTXRUN_RUN_OBJECTS_H

#include "device/object.h"
#include "run/storage.h"

typedef struct PlannedObject {
    const Section *section;
    const Variable *buffer;
    DeviceObject object; // over a region that has no address
} PlannedObject;

// Reads the sections. The buffers must have their types.
bool plan_objects(Plan *plan, Error *error);

// The object that a value of `params` names; NULL where it is any other value.
const PlannedObject *plan_find_object(const Plan *plan, const Node *node);
// Enters it as the launch's parameter `index`, and gives contents that hold its place.
Contents *plan_object_param(Plan *plan, LaunchStep *launch, size_t index, const Source *source,
                            const Node *node, Error *error);
// Once all parameters are planned: refuses two ways to write one buffer, as one would be lost.
bool plan_check_surfaces(const LaunchStep *launch, Error *error);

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
