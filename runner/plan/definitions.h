// What a line of [vars], [types] or [buffers] defines. Each fills in its Name.
#ifndef PTXRUN_PLAN_DEFINITIONS_H
#define PTXRUN_PLAN_DEFINITIONS_H

#include "plan/names.h"

bool define_var(Names *names, Name *name, Error *error);
bool define_type(Names *names, Name *name, Error *error);
bool define_buffer(Names *names, Name *name, Error *error);

#endif
