// A file of any size that several threads read at any offset.
#ifndef PTXRUN_DATA_INFILE_H
#define PTXRUN_DATA_INFILE_H

#include <stdint.h>

#include "base/error.h"

typedef struct InFile {
    const char *name; // for messages
    int descriptor;
    uint64_t size;
    const char *mapping;
} InFile;

// "-" is standard input. A pipe is first copied to a temporary file, and refused if it goes on
// beyond `pipe_limit` bytes. `path` must outlive the file, which the caller closes either way.
bool infile_open(const char *path, uint64_t pipe_limit, InFile *file, Error *error);
// Makes a file whose `name` is set an empty temporary one, for `infile_append` to fill.
bool infile_open_temporary(InFile *file, Error *error);
bool infile_append(InFile *file, const char *bytes, size_t size, Error *error);
bool infile_read(const InFile *file, uint64_t offset, void *bytes, size_t size, Error *error);
// Sets `mapping`, for reads that are too scattered for a system call each.
bool infile_map(InFile *file, Error *error);
void infile_close(InFile *file);

#endif
