// Element types (scalars, CUDA's vectors, structs) and the shapes of arrays.
#ifndef PTXRUN_VALUE_TYPE_H
#define PTXRUN_VALUE_TYPE_H

#include "base/suggest.h"
#include "base/text.h"
#include "value/scalar.h"

enum { MAX_RANK = 8 };

// Row-major. Rank 0 is a single element.
typedef struct Shape {
    unsigned rank;
    uint64_t extents[MAX_RANK];
} Shape;

typedef struct Type Type;

typedef struct Field {
    const char *name;
    const Type *type;
    Shape shape; // rank 0 unless the field is an array
    size_t offset;
    size_t alignment; // from alignas; 0 where it is that of the type
} Field;

// One scalar inside an element.
typedef struct Leaf {
    const char *path; // "", ".x", ".pos[2]"
    Scalar scalar;
    size_t offset;
} Leaf;

// Each type exists once, whatever it is called, so types compare by address.
struct Type {
    const char *name; // "f32" also for float
    size_t size;
    size_t alignment;
    const Field *fields; // none for a scalar; x, y, z, w for a vector
    size_t field_count;
    const Leaf *leaves; // in memory order; padding belongs to none
    size_t leaf_count;
};

typedef struct ArrayType {
    const Type *element;
    Shape shape;
} ArrayType;

const Type *type_of_scalar(Scalar scalar);
// A scalar, a C spelling ("unsigned long long" has single spaces) or a vector; else NULL.
const Type *type_find_builtin(const char *name);
void type_offer_builtins(Suggestion *suggestion);

// Lays the fields out as nvcc does, filling in their offsets. `fields` must outlive the type.
const Type *type_make_struct(Arena *arena, const char *name, Field *fields, size_t count,
                             Error *error);

static inline bool type_is_scalar(const Type *type)
{
    return type->field_count == 0;
}

// Whether two elements share a byte on a device (packed.h). No struct holds such a type.
static inline bool type_is_packed(const Type *type)
{
    return type->leaves[0].scalar == SCALAR_E2M1 && type_is_scalar(type);
}

// Whether an element is just a row of scalars of one type, as a vector is.
bool type_is_uniform(const Type *type);

// "2.5" or "{1, 2}" or "{[0, 0, 1], 5, 0x0}": the element as a spec would write it.
void type_format_element(const Type *type, const void *element, Text *out);

// Whoever makes a shape sees to it that these cannot overflow.
uint64_t shape_count(const Shape *shape);
// On a device, and on the host. They differ for a packed type.
uint64_t array_bytes(const ArrayType *array);
uint64_t array_host_bytes(const ArrayType *array);

// "[4, 4]", or nothing at rank 0.
void shape_format(const Shape *shape, Text *out);
// "f32[4, 4]", or "f32" at rank 0.
void array_format_type(const ArrayType *array, Text *out);
// "[2, 3]" for a flat index, which may lie outside the array; "" for index 0 at rank 0.
void shape_format_index(const Shape *shape, int64_t index, Text *out);

#endif
