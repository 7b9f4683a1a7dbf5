// [texture], [surface] and [tensormap]: from their sections to a launch's parameters.
#ifndef PTXRUN_PLAN_OBJECTS_H
#define PTXRUN_PLAN_OBJECTS_H

#include "device/object.h"
#include "plan/plan.h"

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

#endif
