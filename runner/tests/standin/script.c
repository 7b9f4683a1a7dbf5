// Reads the script, and gives every call of the table a body that does nothing else.
#include <pthread.h>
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

static const char *trace_path;
static const char *failure;

// A benchmark makes thousands of calls, and each needs these two.
__attribute__((constructor)) static void read_script(void)
{
    trace_path = getenv("STANDIN_TRACE");
    failure = getenv("STANDIN_FAIL");
}

static FILE *trace;

// Whole lines are appended, so that several processes can share the file.
static void open_trace(void)
{
    trace = trace_path ? fopen(trace_path, "ae") : NULL;
    if (trace)
        setlinebuf(trace);
}

void standin_trace(const char *format, ...)
{
    static pthread_once_t opened = PTHREAD_ONCE_INIT;
    pthread_once(&opened, open_trace);
    if (!trace)
        return;
    va_list arguments;
    va_start(arguments, format);
    flockfile(trace);
    vfprintf(trace, format, arguments);
    fputc('\n', trace);
    funlockfile(trace);
    va_end(arguments);
}

CUresult standin_enter(const char *call)
{
    standin_trace("%s", call);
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
