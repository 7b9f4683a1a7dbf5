// The function of a [host] step, made ready to be called.
//
// C and C++ are compiled into a shared library, by way of a file that includes the user's and takes
// the function's address. So the function may be static, or a template, or stand beside `main`. Its
// signature comes from the library's debugging information.
#ifndef PTXRUN_HOST_FUNCTION_H
#define PTXRUN_HOST_FUNCTION_H

#include "base/clock.h"
#include "base/notes.h"
#include "base/text.h"
#include "compile/declarations.h"

// The library's variable that holds the function's address.
#define HOST_ADDRESS_SYMBOL "ptxrun_address"

typedef struct HostSource {
    const char *path;
    const char *name;    // as in the source: "f", "ns::f<float>", "f(float *, int)"
    const char *options; // as those of a [module]
    const char *folder;  // what paths in `options` are relative to
    Deadline deadline;
} HostSource;

typedef struct HostFunction {
    const char *path;
    const char *name;
    uint64_t identity; // differs between functions, and between builds from other sources
    bool is_python;    // if so, the rest is empty
    Strings headers;   // the files that it includes
    const char *library;
    size_t library_size;
    Declaration declaration;
} HostFunction;

// Nothing of the user's is run or imported yet. The function's parts lie in `arena`.
bool host_function_open(Arena *arena, const HostSource *source, Notes *notes,
                        HostFunction *function, Error *error);

#endif
