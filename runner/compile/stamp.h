// Remembers files as they were, to tell cheaply whether any has changed since.
#ifndef PTXRUN_COMPILE_STAMP_H
#define PTXRUN_COMPILE_STAMP_H

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

// All zero for a file that is absent.
typedef struct FileState {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    uint64_t modified; // nanoseconds
    uint64_t changed;
} FileState;

typedef struct Stamp {
    const char *path;
    FileState state;
    // It was taken in the same tick of the file system's clock as the file was changed in, so a
    // further change may have left the same state.
    bool is_doubtful;
} Stamp;

typedef LIST(Stamp) Stamps;

FileState file_state(const char *path);

// Call it before reading the file. Tells whether there is one.
bool stamps_add(Stamps *stamps, Arena *arena, const char *path);
bool stamps_are_current(const Stamps *stamps);

#endif
