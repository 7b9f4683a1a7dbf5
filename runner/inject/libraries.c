#include "inject/libraries.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { CUPTI_ERROR_MULTIPLE_SUBSCRIBERS = 39 };

CudaCalls cuda;

static struct {
    int (*subscribe)(void **subscriber, CuptiCallback callback, void *context);
    int (*enable)(uint32_t enable, void *subscriber, CUpti_CallbackDomain domain, uint32_t call);
    void *subscriber;
} cupti;

typedef struct CuptiSearch {
    CuptiCallback callback;
    int refusal; // from the last library that opened
} CuptiSearch;

static bool bind_call(void *library, const char *name, void *pointer)
{
    void *address = library ? dlsym(library, name) : NULL;
    memcpy(pointer, (const void *)&address, sizeof address);
    return address != NULL;
}

bool cuda_bind(Text *why_not)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    bool bound = true;
#define X(name, suffix, since, parameters)                                                         \
    bound &= bind_call(library, #name suffix, (void *)&cuda.name);
    INJECT_CALLS(X)
#undef X
    if (!bound)
        text_add(why_not, "capture needs the driver of CUDA 12.5 or later; update the driver");
    return bound;
}

// A CUPTI that is newer than the driver opens, and then refuses to subscribe.
static bool try_cupti(CuptiSearch *search, const char *name, int flags)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | flags);
    if (!bind_call(library, "cuptiSubscribe", (void *)&cupti.subscribe) ||
        !bind_call(library, "cuptiEnableCallback", (void *)&cupti.enable))
        return false;
    search->refusal = cupti.subscribe(&cupti.subscriber, search->callback, NULL);
    return search->refusal == 0;
}

static bool try_names(CuptiSearch *search, int flags)
{
    return try_cupti(search, "libcupti.so.13", flags) ||
           try_cupti(search, "libcupti.so.12", flags) || try_cupti(search, "libcupti.so", flags);
}

// Below `root`, which may be NULL: as laid out by NVIDIA's installer, by conda and by pip.
static bool try_below(CuptiSearch *search, const char *root)
{
    if (!root || !root[0])
        return false;
    Text pattern = {0};
    text_printf(&pattern,
                "%s/{lib*,extras/CUPTI/lib*,lib/python*/*-packages/nvidia/*/lib}/libcupti.so.*",
                root);
    glob_t found = {0};
    bool subscribed = false;
    glob(pattern.bytes, GLOB_BRACE | GLOB_TILDE, NULL, &found);
    for (size_t i = found.gl_pathc; i > 0 && !subscribed; i--)
        subscribed = try_cupti(search, found.gl_pathv[i - 1], 0);
    globfree(&found);
    text_free(&pattern);
    return subscribed;
}

// ENV for ENV/bin/python, whether or not that environment is active.
static bool try_own_prefix(CuptiSearch *search)
{
    const char *program = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    const char *slash = program ? strrchr(program, '/') : NULL;
    Text prefix = {0};
    if (slash)
        text_printf(&prefix, "%.*s/..", (int)(slash - program), program);
    bool subscribed = try_below(search, prefix.bytes);
    text_free(&prefix);
    return subscribed;
}

// The program's own comes first, since a process can have only one.
static bool search_cupti(CuptiSearch *search)
{
    return try_names(search, RTLD_NOLOAD) || try_own_prefix(search) ||
           try_below(search, getenv("CUDA_HOME")) || try_below(search, getenv("CUDA_PATH")) ||
           try_names(search, 0) || try_below(search, "{/usr/local/cuda*,/opt/cuda}") ||
           try_below(search, getenv("CONDA_PREFIX")) || try_below(search, getenv("VIRTUAL_ENV")) ||
           try_below(search, "{~/.local,/usr/local}");
}

bool cupti_subscribe(CuptiCallback callback, Text *why_not)
{
    CuptiSearch search = {.callback = callback};
    const char *chosen = getenv("PTXRUN_CUPTI");
    bool is_chosen = chosen && chosen[0];
    if (is_chosen ? try_cupti(&search, chosen, 0) : search_cupti(&search))
        return true;
    if (search.refusal == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS)
        text_add(why_not, "a profiler is using CUPTI in this program; run it without one");
    else if (search.refusal)
        text_printf(why_not,
                    "CUPTI refused to start, with error %d; set PTXRUN_CUPTI to a libcupti.so "
                    "that is no newer than the driver",
                    search.refusal);
    else if (is_chosen)
        text_printf(why_not, "PTXRUN_CUPTI is '%s', which does not open as CUPTI; correct it",
                    chosen);
    else
        text_add(why_not, "capture needs CUPTI, which was not found; install the CUDA toolkit or "
                          "`pip install nvidia-cuda-cupti`, or set PTXRUN_CUPTI to libcupti.so");
    return false;
}

void cupti_watch(uint32_t call, bool is_watched)
{
    cupti.enable(is_watched, cupti.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, call);
}
