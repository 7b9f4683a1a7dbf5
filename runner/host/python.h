// The child's side of a call to Python.
#ifndef PTXRUN_HOST_PYTHON_H
#define PTXRUN_HOST_PYTHON_H

#include <jansson.h>

#include "base/error.h"
#include "value/type.h"

// The interpreter and its arguments, which the offset of the request must follow.
bool python_command(Arena *arena, Strings *words, Error *error);

// What that program turns into a NumPy dtype.
json_t *python_describe_type(const Type *type);
json_t *python_describe_shape(const Shape *shape);

#endif
