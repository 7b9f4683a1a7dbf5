// libcuda and CUPTI, as found from inside the program.
#ifndef PTXRUN_INJECT_LIBRARIES_H
#define PTXRUN_INJECT_LIBRARIES_H

#include "base/text.h"
#include "inject/abi.h"
#include "inject/calls.h"

typedef struct CudaCalls {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot take them
#define X(name, suffix, since, parameters) CUresult(*name) parameters;
    INJECT_CALLS(X)
#undef X
} CudaCalls;

extern CudaCalls cuda;

typedef void (*CuptiCallback)(void *context, CUpti_CallbackDomain domain, uint32_t call,
                              const void *data);

// Each appends the cause and the cure to `why_not` if it fails.
bool cuda_bind(Text *why_not);
bool cupti_subscribe(CuptiCallback callback, Text *why_not);

void cupti_watch(uint32_t call, bool is_watched);

#endif
