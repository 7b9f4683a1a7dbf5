// NVRTC, opened at run time: the library, its toolkit's headers, and one compilation.
#ifndef PTXRUN_COMPILE_NVRTC_H
#define PTXRUN_COMPILE_NVRTC_H

#include "compile/compiled.h"
#include "compile/toolkit.h"

typedef struct Nvrtc {
    const char *path;
    const char *name; // "NVRTC 13.0"
    Archs archs;
    Strings include_folders; // none where the toolkit's headers were not found
    bool has_own_cache;      // which starts the driver, unless it is turned off
    struct NvrtcCalls *calls;
} Nvrtc;

// The first one found that can compile for `arch`, else STATUS_UNAVAILABLE. It stays open for the
// life of the process. Thread-safe.
const Nvrtc *nvrtc_open(unsigned arch, Error *error);

// Everything that goes into a compilation, apart from the headers on disk.
typedef struct NvrtcJob {
    const char *path;
    const char *source;
    Strings options;
    Strings instances;    // an expression for each: "gemm<float>"
    Strings header_names; // of headers that are given as text, and found before any on disk
    Strings header_texts;
} NvrtcJob;

// A template that the source lacks is no failure of the whole: another file may have it.
Compiled nvrtc_compile(const Nvrtc *nvrtc, Arena *arena, const NvrtcJob *job);

#endif
