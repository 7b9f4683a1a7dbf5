// Writing a file whole or not at all, and only where it is allowed.
#ifndef PTXRUN_BASE_OUTFILE_H
#define PTXRUN_BASE_OUTFILE_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

typedef struct OutFile OutFile;

// Starts a file that takes the place of `path` on commit; until then the old one is untouched.
// "-" is standard output. With a `root`, `path` is relative to it and may not leave it, by ".."
// or through a link (STATUS_INVALID); NULL is for a path that the user typed as an argument.
// Missing folders are made. A failed write is STATUS_UNAVAILABLE.
OutFile *outfile_open(const char *root, const char *path, Error *error);

// Appends to `memory`, for output that is kept rather than written.
OutFile *outfile_open_memory(Text *memory);

// The same refusal for a path that leaves `root`, without creating anything.
bool outfile_check_path(const char *root, const char *path, Error *error);

// The refusal that opening `path` would meet for want of permission or of a folder, without
// creating anything.
bool outfile_check_writable(const char *path, Error *error);

// A text that is the same for all paths and links to one file, whether it exists yet or not. NULL
// for a stream such as a pipe or /dev/null, which writing does not replace.
const char *outfile_identity(Arena *arena, const char *path);

bool outfile_write(OutFile *file, const void *bytes, size_t size, Error *error);

// False for pipes and terminals, which cannot take outfile_write_at.
bool outfile_can_seek(const OutFile *file);
// Thread-safe.
bool outfile_write_at(OutFile *file, uint64_t offset, const void *bytes, size_t size, Error *error);

// Each of these frees `file`. Discarding NULL does nothing.
bool outfile_commit(OutFile *file, Error *error);
void outfile_discard(OutFile *file);

// Open, write and commit in one.
bool outfile_save(const char *root, const char *path, const void *bytes, size_t size, Error *error);

#endif
