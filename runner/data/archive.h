// Files that hold several arrays by name: NumPy's .npz, and .safetensors.
// In both functions `name` may be NULL if there is only one array. Their errors do not name the
// file.
#ifndef PTXRUN_DATA_ARCHIVE_H
#define PTXRUN_DATA_ARCHIVE_H

#include "data/infile.h"
#include "data/npy.h"

// Puts the .npy file of that name in the place of `file`, as a temporary file of at most `limit`
// bytes.
bool npz_extract(InFile *file, const char *name, uint64_t limit, Error *error);

typedef struct StoredTensor {
    NpyHeader header;
    uint64_t data_start;
    // Of an F4 tensor, which the header describes as flat bytes; else rank 0.
    Shape packed_shape;
} StoredTensor;

bool safetensors_find(const InFile *file, const char *name, StoredTensor *tensor, Error *error);

#endif
