// Reading files, and paths.
#ifndef PTXRUN_BASE_FILE_H
#define PTXRUN_BASE_FILE_H

#include "base/error.h"
#include "base/text.h"

// Appends a whole file ("-" is standard input) to `contents`, which the caller frees either way.
// A file above `limit` bytes is refused. `what` names it in messages: "spec", "module".
bool file_read(const char *path, const char *what, size_t limit, Text *contents, Error *error);

// The folder that holds `path`; "." where it names none.
char *path_folder(Arena *arena, const char *path);
// `path` as seen from `folder`. An absolute path stays as it is.
char *path_join(Arena *arena, const char *folder, const char *path);
// The part after the last slash.
const char *path_name(const char *path);
// Whether the name ends in `extension` (".ptx"), in any case.
bool path_has_extension(const char *path, const char *extension);
// For the end of a message on a path that did not open: a likely cure, or "".
const char *path_hint(const char *path);
bool path_is_folder(const char *path);
// The open descriptor that a path such as /dev/stdout or /dev/fd/63 stands for, or -1.
int path_descriptor(const char *path);

#endif
