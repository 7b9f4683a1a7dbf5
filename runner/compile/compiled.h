// What one run of a compiler gives, whichever compiler it is.
#ifndef PTXRUN_COMPILE_COMPILED_H
#define PTXRUN_COMPILE_COMPILED_H

#include "base/text.h"

// What became of a template's instance: one of the two.
typedef struct Instance {
    const char *mangled;
    const char *failure;
} Instance;

// Its parts lie in the caller's arena.
typedef struct Compiled {
    const char *output; // PTX or a shared library, with a terminator; NULL after a failure
    size_t size;
    const char *log;
    LIST(Instance) instances; // one for each template that was asked for
    Strings headers;          // all that were read, where the compiler tells
} Compiled;

#endif
