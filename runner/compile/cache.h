// Compilations kept under XDG_CACHE_HOME. An entry is one file, replaced whole: a line of JSON and
// then the compiler's output. It holds its own key, and digests of the output and of each header.
// So processes can share the folder, and a damaged or outdated entry is only a miss.
#ifndef PTXRUN_COMPILE_CACHE_H
#define PTXRUN_COMPILE_CACHE_H

#include "base/clock.h"
#include "compile/compiled.h"

// `shelf` is the subfolder: "nvrtc".
bool compile_cache_get(Arena *arena, const char *shelf, const char *key, Compiled *compiled);
bool compile_cache_put(const char *shelf, const char *key, const Compiled *compiled, Error *error);

// Waits while another process or thread is making that entry, at most until the deadline. Gives a
// descriptor to close once it is made, or -1. This only saves work: nothing relies on it.
int compile_cache_claim(const char *shelf, const char *key, Deadline deadline);

// The file for a key; NULL where the user has no home.
const char *cache_entry_path(Arena *arena, const char *shelf, const char *key);
// Removes the files of a shelf that have not been used for 30 days.
void cache_remove_unused(const char *folder);

// Parts of a key.
void cache_key_add_words(Text *key, const Strings *words);
void cache_key_add_digest(Text *key, const char *text);
// For a program or a library, which is too large to read: its real path, size and time.
void cache_key_add_file(Text *key, const char *path);

#endif
