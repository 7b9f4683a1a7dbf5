// Conversions that nobody asked for, which may lose nothing but float rounding.
#ifndef PTXRUN_VALUE_CONVERT_H
#define PTXRUN_VALUE_CONVERT_H

#include "value/type.h"

// Scalars `stride` bytes apart.
typedef struct Strided {
    Scalar scalar;
    void *bytes;
    size_t stride;
} Strided;

// Returns `count`, or the index of the first scalar that does not fit its new type.
size_t convert_scalars(Strided from, Strided to, size_t count);

// Appends why a number does not fit: "does not fit u8, which holds 0 to 255".
void convert_explain(Scalar to, bool is_whole, Error *error);

// Pairs the columns of a file with the scalars of `element`, a name for each: `order[c]` is the
// leaf for column c. It goes by name where all names are the type's, else by position, and refuses
// where the two disagree.
bool convert_match_names(const char *const *names, const Type *element, size_t *order,
                         Error *error);

#endif
