// The header of NumPy's .npy format, versions 1 to 3.
#ifndef PTXRUN_DATA_NPY_H
#define PTXRUN_DATA_NPY_H

#include "value/type.h"

// Where an item of the file keeps one of its scalars.
typedef struct NpyPlace {
    size_t offset;
    bool big_endian;
} NpyPlace;

// A dtype.
typedef struct NpyItem {
    size_t size;
    // The nearest type of ours, whose layout may differ; NULL for bytes without a meaning.
    const Type *type;
    const NpyPlace *places; // one for each leaf of `type`
    bool has_names;
} NpyItem;

typedef struct NpyHeader {
    NpyItem item;
    Shape shape; // whose bytes cannot overflow
    bool fortran_order;
} NpyHeader;

enum { NPY_PREFIX_SIZE = 12 };

bool npy_has_magic(const char *bytes, size_t size);
// From the first NPY_PREFIX_SIZE bytes: where the header's text starts, and where the data does.
bool npy_parse_prefix(const char *prefix, size_t *text_start, size_t *data_start, Error *error);
bool npy_parse_header(Arena *arena, const char *text, size_t size, NpyHeader *header, Error *error);

// All that comes before the data. A vector is a trailing axis, a struct a structured dtype. The
// type holds none of bf16 and fp8, which NumPy lacks.
void npy_format_header(const ArrayType *array, Text *out);

#endif
