// Reads the script, and gives every call of the table a body that does nothing else.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

long standin_setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

void standin_trace(const char *format, ...)
{
    const char *path = getenv("STANDIN_TRACE");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
    fclose(file);
}

CUresult standin_enter(const char *call)
{
    standin_trace("%s", call);
    const char *failure = getenv("STANDIN_FAIL");
    size_t length = strlen(call);
    if (!failure || strncmp(failure, call, length) != 0 || failure[length] != '=')
        return CUDA_SUCCESS;
    return (CUresult)strtol(failure + length + 1, NULL, 10);
}

// Weak, so that driver.c can replace those that have work to do.
#define X(name, suffix, since, parameters)                                                         \
    __attribute__((weak)) CUresult name(void) __asm__(#name suffix);                               \
    CUresult name(void)                                                                            \
    {                                                                                              \
        return standin_enter(#name);                                                               \
    }
DRIVER_CALLS(X)
#undef X
