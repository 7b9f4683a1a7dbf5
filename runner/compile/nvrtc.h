// NVRTC, opened at run time: the library, its toolkit's headers, and one compilation.
#ifndef PTXRUN_COMPILE_NVRTC_H
#define PTXRUN_COMPILE_NVRTC_H

#include "compile/compile.h"

typedef struct Nvrtc {
    const char *path;
    int major;
    int minor;
    Words include_folders; // none where the toolkit's headers were not found
} Nvrtc;

// Opened once, for the life of the process. STATUS_UNAVAILABLE where there is none.
const Nvrtc *nvrtc_open(Error *error);
// The newest architecture that it knows up to `arch`; failing that, the oldest.
unsigned nvrtc_nearest_arch(unsigned arch);

// Everything that goes into a compilation, apart from the headers on disk.
typedef struct CompileJob {
    const char *path;
    const char *source;
    Words options;
    Words templates;    // "gemm<float>"
    Words header_names; // of headers that are given as text, and found before any on disk
    Words header_texts;
} CompileJob;

// The strings lie in the caller's arena.
typedef struct Compiled {
    const char *ptx; // NULL after a failure
    const char *log;
    Instance *instances; // one for each template
} Compiled;

// A template that the source lacks is no failure of the whole: another file may have it.
Compiled nvrtc_compile(Arena *arena, const CompileJob *job);

#endif
