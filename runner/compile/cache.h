// Compilations kept under XDG_CACHE_HOME. An entry is one file, replaced whole, that holds its own
// key: processes share the folder without locks, and a damaged entry is only a miss.
#ifndef PTXRUN_COMPILE_CACHE_H
#define PTXRUN_COMPILE_CACHE_H

#include "compile/nvrtc.h"

bool compile_cache_get(Arena *arena, const char *key, size_t instance_count, Compiled *compiled);
bool compile_cache_put(const char *key, size_t instance_count, const Compiled *compiled,
                       Error *error);

#endif
