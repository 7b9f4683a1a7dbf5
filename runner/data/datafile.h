// Arrays read from .npy, .npz, .safetensors, raw and CSV files.
#ifndef PTXRUN_DATA_DATAFILE_H
#define PTXRUN_DATA_DATAFILE_H

#include "value/type.h"

typedef struct DataRequest {
    const char *path;    // "-" is standard input
    const char *format;  // "npy", "bin", "csv", ...; NULL goes by the extension
    const Type *element; // NULL takes the file's own, which raw and CSV files lack
    const Shape *shape;  // NULL takes the file's own; else the count must agree
    bool reinterpret;    // bits(...): the bytes as they are, not converted
    Arena *type_arena;   // for the file's own type; with NULL that ends when the file is closed
    const char *name;    // of the array in an archive; may be NULL
} DataRequest;

typedef struct DataFile DataFile;

// Whether the extension is that of a format that holds arrays by name.
bool datafile_is_archive(const char *path);

// Checks type and count. Large binary files are not loaded, only opened.
DataFile *datafile_open(const DataRequest *request, Error *error);
const ArrayType *datafile_type(const DataFile *file);
// Thread-safe. Fails where an element would lose more than float rounding.
bool datafile_read(DataFile *file, uint64_t first, size_t count, void *elements, Error *error);
void datafile_close(DataFile *file);

#endif
