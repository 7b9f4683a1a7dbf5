// Compilers that are programs: nvcc, and the host's C and C++ compilers.
//
// Such a compiler is given a small file in a scratch folder, which defines the macros of `options`,
// includes the user's source, and ends in the caller's own lines. So the source stays unedited, and
// none of a spec's text reaches the command line, which nvcc hands on through a shell.
//
// A result is cached under a key of the compiler, its arguments, that file and the user's headers
// as compile/headers.h finds them. The entry also lists every header that the compiler says it
// read, the system's too, and is a miss once any of them differs.
#ifndef PTXRUN_COMPILE_TOOL_H
#define PTXRUN_COMPILE_TOOL_H

#include "base/clock.h"
#include "compile/compiled.h"
#include "compile/options.h"
#include "compile/stamp.h"

typedef struct Tool {
    const char *path;
    const char *name;     // "nvcc 13.0"
    const char *identity; // its version, and the variables that steer it
    Strings files;        // the programs and data that it consists of
} Tool;

// Asks the program at `path` for its version. Fails where it does not answer.
bool tool_open(Arena *arena, const char *path, Tool *tool, Error *error);
// What the program prints when given that one argument; NULL where it fails.
const char *tool_ask(Arena *arena, const char *path, const char *argument, Error *error);

typedef struct ToolJob {
    const Tool *tool;
    const char *path;
    const char *source;    // its text
    const char *extension; // which tells the compiler the language: ".cu"
    CompileOptions *options;
    Strings arguments;
    const char *epilogue;
    Deadline deadline;
    Stamps *inputs; // gains the headers, in `input_arena`
    Arena *input_arena;
} ToolJob;

// A result, and its place in the cache.
typedef struct Compilation {
    Compiled compiled;
    const char *shelf;
    const char *key; // NULL where it must not be cached
    const char *how; // "taken from the cache"
    bool has_hidden_inputs;
    int claim; // see compile_cache_claim
} Compilation;

// Looks in the cache, and tells whether the result is there. After a miss, others who need the same
// result wait until `tool_release`.
bool tool_recall(Arena *arena, const ToolJob *job, const char *shelf, Compilation *compilation);
// Follows a miss, and may be repeated with another epilogue. An error in the source is a result,
// not a failure.
bool tool_compile(Arena *arena, const ToolJob *job, Compilation *compilation, Error *error);

void tool_release(Compilation *compilation);

// Stores it, if its inputs are still what the key describes.
void compilation_store(Arena *arena, Compilation *compilation, const Stamps *inputs);

// Adds the first lines of a compiler's log to a message.
void log_append(const char *log, Error *error);

#endif
