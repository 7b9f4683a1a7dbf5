// What a line of [vars], [types] or [buffers] defines. Each fills in its Name.
#ifndef PTXRUN_RUN_DEFINITIONS_H
#define PTXRUN_RUN_DEFINITIONS_H

#include "run/names.h"

bool define_var(Names *names, Name *name, Error *error);
bool define_type(Names *names, Name *name, Error *error);
bool define_buffer(Names *names, Name *name, Error *error);

#endif
