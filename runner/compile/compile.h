// CUDA C++ in, PTX out, through a cache on disk. It needs no device, and threads may compile at the
// same time, each with a Compiler of its own.
//
// NVRTC is tried first, as it is several times faster. It takes device code only, so what it
// refuses goes to nvcc. All sources of a program go to the same one: they disagree on whether
// int64_t is `long` or `long long`, and so on the names that are to be linked.
#ifndef PTXRUN_COMPILE_COMPILE_H
#define PTXRUN_COMPILE_COMPILE_H

#include "base/clock.h"
#include "base/map.h"
#include "base/notes.h"
#include "base/text.h"
#include "compile/compiled.h"
#include "compile/options.h"
#include "compile/source.h"
#include "compile/stamp.h"

// What the sources of one program share.
typedef struct CompileSettings {
    const char *options; // as for nvcc
    const char *folder;  // what paths in `options` are relative to
    CompilerChoice compiler;
    unsigned arch;     // 90 for sm_90; 0 for the default. An -arch in `options` overrides it.
    bool is_linked;    // there are several files
    Strings templates; // the instances to make, each once: "gemm<float>", "f<2>(int *)"
    Deadline deadline;
} CompileSettings;

// What compiling has learned, beside the PTX. The caller sets `inputs`, and zeroes the rest.
typedef struct CompileRecord {
    Stamps *inputs;         // gains each header, and each place where one was looked for
    bool has_hidden_inputs; // so `inputs` cannot tell whether the PTX is current
    bool missed_cache;      // some source was compiled, rather than found there
    // One for each template. A failure has a line for each source, each after a line break.
    Instance *instances;
    const char *compiler;  // which ran: "nvcc 13.0"
    Strings unused_macros; // those given with -D that no source mentions
} CompileRecord;

typedef struct SourceFile {
    const char *path;
    const char *text;
    Text *ptx; // gains the result
} SourceFile;

typedef struct Compiler Compiler;

// The compiler and the record's contents live in `arena`.
Compiler *compiler_create(Arena *arena, const CompileSettings *settings, CompileRecord *record,
                          Notes *notes, Error *error);
// Compiles all the sources of the program. It is called once.
bool compiler_run(Compiler *compiler, const SourceFile *sources, size_t count, Error *error);
// The source's PTX with debugging information, for its declarations. NULL where that fails.
const char *compiler_describe(Compiler *compiler, Arena *arena, const char *path,
                              const char *source);

#endif
