// CUDA C++ in, PTX out, through NVRTC and a cache on disk. It needs no device, and threads may
// compile at the same time, each with a Compiler of its own.
#ifndef PTXRUN_COMPILE_COMPILE_H
#define PTXRUN_COMPILE_COMPILE_H

#include "base/clock.h"
#include "base/map.h"
#include "base/notes.h"
#include "base/text.h"
#include "compile/options.h"
#include "compile/source.h"
#include "compile/stamp.h"

// What the sources of one program share.
typedef struct CompileSettings {
    const char *options; // as for nvcc
    const char *folder;  // what paths in `options` are relative to
    CompilerChoice compiler;
    unsigned arch;   // 90 for sm_90; 0 for the default. An -arch in `options` overrides it.
    bool is_linked;  // there are several files
    Words templates; // the instances to make, each once: "gemm<float>"
    Deadline deadline;
} CompileSettings;

// What became of a template's instance: one of the two.
typedef struct Instance {
    const char *mangled;
    const char *failure; // a line for each source, each after a line break
} Instance;

// What compiling has learned, beside the PTX. The caller sets `inputs`, and zeroes the rest.
typedef struct CompileRecord {
    Stamps *inputs;         // gains each header, and each place where one was looked for
    bool has_hidden_inputs; // so `inputs` cannot tell whether the PTX is current
    Instance *instances;    // one for each template
} CompileRecord;

typedef struct Compiler Compiler;

// The compiler and the record's contents live in `arena`.
Compiler *compiler_create(Arena *arena, const CompileSettings *settings, CompileRecord *record,
                          Notes *notes, Error *error);
// Appends the PTX of `source`, which is the text of the file at `path`.
bool compiler_run(Compiler *compiler, const char *path, const char *source, Text *ptx,
                  Error *error);
// The source's PTX with debugging information, for its declarations. NULL where that fails.
const char *compiler_describe(Compiler *compiler, Arena *arena, const char *path,
                              const char *source);
// Warns of each -D that none of the sources has mentioned.
void compiler_finish(const Compiler *compiler);

#endif
