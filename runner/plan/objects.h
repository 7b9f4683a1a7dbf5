// [texture], [surface] and [tensormap]: from their sections to a launch's parameters.
//
// An object that stands by itself in `params` is made for that launch. One that a formula mentions,
// to put it in a struct, a buffer or a symbol, is stored: it is made once for the whole run, and
// its handle lies in a Variable of its own, which the formula reads as it would a buffer.
#ifndef PTXRUN_PLAN_OBJECTS_H
#define PTXRUN_PLAN_OBJECTS_H

#include "device/object.h"
#include "plan/plan.h"

typedef struct PlannedObject {
    const Section *section;
    const Variable *buffer;
    DeviceObject object; // over a region that has no address
} PlannedObject;

// Gives the sections their names, before any buffer or constant can mention one.
bool plan_name_objects(Plan *plan, Error *error);
// Reads the sections. The buffers must have their types.
bool plan_objects(Plan *plan, Error *error);

// Binds the name to the Variable that holds the object's handle.
bool plan_store_object(Names *names, Name *name, Error *error);
// CUtensorMap or cudaTextureObject_t; NULL for any other name.
const Type *plan_find_object_type(Names *names, const char *name);

// Whether this value of `params` is an object's name, which stands for its handle.
bool plan_is_object_param(const Plan *plan, const Param *param, const Node *node);
// Enters it as the launch's parameter `index`, and gives contents that hold its place.
Contents *plan_object_param(Plan *plan, LaunchStep *launch, size_t index, const Source *source,
                            const Node *node, Error *error);
// Once all parameters are planned: refuses two ways to write one buffer, as one would be lost.
bool plan_check_surfaces(const LaunchStep *launch, Error *error);

#endif
