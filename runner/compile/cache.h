// Compilations kept under XDG_CACHE_HOME. An entry is one file, replaced whole: a line of JSON and
// then the compiler's output. It holds its own key, and digests of the output and of each header.
// So processes share the folder without locks, and a damaged or outdated entry is only a miss.
#ifndef PTXRUN_COMPILE_CACHE_H
#define PTXRUN_COMPILE_CACHE_H

#include "base/error.h"
#include "compile/compiled.h"

// `shelf` is the subfolder: "nvrtc".
bool compile_cache_get(Arena *arena, const char *shelf, const char *key, Compiled *compiled);
bool compile_cache_put(const char *shelf, const char *key, const Compiled *compiled, Error *error);

// Parts of a key.
void cache_key_add_words(Text *key, const Strings *words);
void cache_key_add_digest(Text *key, const char *text);
// For a program or a library, which is too large to read: its real path, size and time.
void cache_key_add_file(Text *key, const char *path);

#endif
