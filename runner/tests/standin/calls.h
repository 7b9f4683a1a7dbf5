// What a file needs to give calls of the driver a body.
#ifndef PTXRUN_TESTS_STANDIN_CALLS_H
#define PTXRUN_TESTS_STANDIN_CALLS_H

#include "tests/standin/standin.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot take them
#define X(name, suffix, since, parameters) CUresult name parameters __asm__(#name suffix);
DRIVER_CALLS(X)
#undef X

#define ENTER()                                                                                    \
    do {                                                                                           \
        CUresult scripted = standin_enter(__func__);                                               \
        if (scripted != CUDA_SUCCESS)                                                              \
            return scripted;                                                                       \
    } while (0)

#endif
