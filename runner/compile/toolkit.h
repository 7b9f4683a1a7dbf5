// What finding NVRTC and finding nvcc have in common.
#ifndef PTXRUN_COMPILE_TOOLKIT_H
#define PTXRUN_COMPILE_TOOLKIT_H

#include "base/error.h"
#include "base/text.h"

// Adds the paths that match `pattern` below `root`, which may be NULL; later versions come first.
void toolkit_glob(Arena *arena, const char *root, const char *pattern, Strings *paths);

// Those that a compiler can generate code for: 90 for sm_90.
typedef LIST(unsigned) Archs;

// The newest of them up to `arch`; 0 where all are newer.
unsigned archs_nearest(const Archs *archs, unsigned arch);
// For that case.
void archs_refuse(const char *compiler, unsigned arch, Error *error);

#endif
