#include "compile/nvrtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "compile/headers.h"

typedef struct NvrtcProgram *Handle;

// Each returns 0 on success.
#define NVRTC_CALLS(X)                                                                             \
    X(Version, (int *major, int *minor))                                                           \
    X(GetNumSupportedArchs, (int *count))                                                          \
    X(GetSupportedArchs, (int *archs))                                                             \
    X(CreateProgram, (Handle * program, const char *source, const char *name, int header_count,    \
                      const char *const *headers, const char *const *header_names))                \
    X(DestroyProgram, (Handle * program))                                                          \
    X(AddNameExpression, (Handle program, const char *expression))                                 \
    X(CompileProgram, (Handle program, int count, const char *const *options))                     \
    X(GetProgramLogSize, (Handle program, size_t * size))                                          \
    X(GetProgramLog, (Handle program, char *log))                                                  \
    X(GetPTXSize, (Handle program, size_t * size))                                                 \
    X(GetPTX, (Handle program, char *ptx))                                                         \
    X(GetLoweredName, (Handle program, const char *expression, const char **mangled))

typedef struct NvrtcCalls {
#define X(name, params) int(*name) params; // NOLINT(bugprone-macro-parentheses)
    NVRTC_CALLS(X)
#undef X
} NvrtcCalls;

// A library that may be NVRTC. Each is opened only once those before it could not serve.
typedef struct NvrtcCandidate {
    const char *name;
    bool is_tried;
    const char *why_not; // NULL for one that works
    Nvrtc nvrtc;
} NvrtcCandidate;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena lasting;
static LIST(NvrtcCandidate) candidates;

static void list_candidates(void)
{
    static const char PYTHON_PACKAGES[] = "lib/python*/site-packages/nvidia/*/lib/libnvrtc.so.*";
    static const char *const ON_LIBRARY_PATH[] = {"libnvrtc.so", "libnvrtc.so.13",
                                                  "libnvrtc.so.12"};
    Strings names = {0};
    const char *chosen = getenv("PTXRUN_NVRTC");
    if (chosen && chosen[0]) {
        *LIST_ADD(&lasting, &names) = chosen;
    } else {
        toolkit_glob(&lasting, getenv("CUDA_HOME"), "lib*/libnvrtc.so.*", &names);
        toolkit_glob(&lasting, getenv("CUDA_PATH"), "lib*/libnvrtc.so.*", &names);
        for (size_t i = 0; i < COUNT_OF(ON_LIBRARY_PATH); i++)
            *LIST_ADD(&lasting, &names) = ON_LIBRARY_PATH[i];
        toolkit_glob(&lasting, "/usr/local", "cuda*/lib*/libnvrtc.so.*", &names);
        toolkit_glob(&lasting, "/opt", "cuda/lib*/libnvrtc.so.*", &names);
        toolkit_glob(&lasting, getenv("CONDA_PREFIX"), "lib/libnvrtc.so.*", &names);
        toolkit_glob(&lasting, getenv("CONDA_PREFIX"), PYTHON_PACKAGES, &names);
        toolkit_glob(&lasting, getenv("VIRTUAL_ENV"), PYTHON_PACKAGES, &names);
    }
    for (size_t i = 0; i < names.count; i++)
        LIST_ADD(&lasting, &candidates)->name = names.items[i];
}

static bool bind_call(void *library, const char *name, void *pointer)
{
    void *address = dlsym(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

// The first of the places, relative to the library's folder, that holds `header`.
static void add_include_folder(Nvrtc *nvrtc, const char *const *places, const char *header)
{
    const char *library_folder = path_folder(&lasting, nvrtc->path);
    for (; *places; places++) {
        char folder[PATH_MAX];
        if (!realpath(path_join(&lasting, library_folder, *places), folder) ||
            !file_state(path_join(&lasting, folder, header)).inode)
            continue;
        Strings *all = &nvrtc->include_folders;
        if (!all->count || !string_equals(all->items[0], folder))
            *LIST_ADD(&lasting, all) = arena_string(&lasting, folder);
        return;
    }
}

static void find_headers(Nvrtc *nvrtc)
{
    // As laid out by NVIDIA's installer, by pip for CUDA 12, by conda and by Debian.
    static const char *const RUNTIME[] = {"../include", "../../cuda_runtime/include",
                                          "../targets/x86_64-linux/include", "../../include", NULL};
    static const char *const CCCL[] = {"../include/cccl", "../include", "../../cuda_cccl/include",
                                       "../targets/x86_64-linux/include/cccl", NULL};
    static const char *const CRT[] = {"../../cuda_nvcc/include", NULL};
    add_include_folder(nvrtc, RUNTIME, "cuda_fp16.h");
    add_include_folder(nvrtc, CCCL, "cuda/std/cstdint");
    add_include_folder(nvrtc, CRT, "crt/mma.h");
}

// Returns false for the toolkit's stub, which is for linking against: its every call fails.
static bool ask_about(Nvrtc *nvrtc)
{
    int major = 0;
    int minor = 0;
    int count = 0;
    if (strstr(nvrtc->path, "/stubs/") || nvrtc->calls->Version(&major, &minor) != 0 ||
        nvrtc->calls->GetNumSupportedArchs(&count) != 0 || count <= 0)
        return false;
    int *known = ARENA_ARRAY(&lasting, int, (size_t)count);
    nvrtc->calls->GetSupportedArchs(known);
    for (int i = 0; i < count; i++)
        *LIST_ADD(&lasting, &nvrtc->archs) = (unsigned)known[i];
    nvrtc->name = arena_printf(&lasting, "NVRTC %d.%d", major, minor);
    nvrtc->has_own_cache = major > 12 || (major == 12 && minor >= 9);
    // NVRTC opens this by its bare name, which fails where its folder is not on the library path,
    // unless it is open already. If it is missing, NVRTC's own message says so.
    const char *builtins = arena_printf(&lasting, "%s/libnvrtc-builtins.so.%d.%d",
                                        path_folder(&lasting, nvrtc->path), major, minor);
    dlopen(builtins, RTLD_LAZY | RTLD_LOCAL);
    return true;
}

// Gives the reason why it does not work, or NULL.
static const char *try_library(const char *name, Nvrtc *nvrtc)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return arena_string(&lasting, dlerror());
    NvrtcCalls *calls = nvrtc->calls = ARENA_NEW(&lasting, NvrtcCalls);
    bool bound = true;
#define X(call, params) bound = bound && bind_call(library, "nvrtc" #call, (void *)&calls->call);
    NVRTC_CALLS(X)
#undef X
    const char *why_not = bound ? NULL : arena_string(&lasting, dlerror());
    Dl_info info;
    char path[PATH_MAX];
    bool is_placed =
        bound && dladdr(dlsym(library, "nvrtcVersion"), &info) && realpath(info.dli_fname, path);
    nvrtc->path = arena_string(&lasting, is_placed ? path : name);
    if (bound && !ask_about(nvrtc))
        why_not = arena_printf(&lasting, "%s is only a stub, for linking against", nvrtc->path);
    // Closed, since the real library has the same soname as its stub.
    if (why_not)
        dlclose(library);
    else
        find_headers(nvrtc);
    return why_not;
}

static const Nvrtc *choose(unsigned arch, Error *error)
{
    if (candidates.count == 0)
        list_candidates();
    const Nvrtc *too_new = NULL;
    for (size_t i = 0; i < candidates.count; i++) {
        NvrtcCandidate *candidate = &candidates.items[i];
        if (!candidate->is_tried)
            candidate->why_not = try_library(candidate->name, &candidate->nvrtc);
        candidate->is_tried = true;
        if (candidate->why_not)
            continue;
        if (archs_nearest(&candidate->nvrtc.archs, arch))
            return &candidate->nvrtc;
        too_new = &candidate->nvrtc;
    }
    if (too_new) {
        archs_refuse(too_new->name, arch, error);
        error_append(error, ", or `pip install nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12` in "
                            "the active virtual environment");
        return NULL;
    }
    error_set(error, STATUS_UNAVAILABLE, NOWHERE,
              "a .cu file needs NVRTC or nvcc, and NVRTC was not found\n%s\n"
              "install the CUDA toolkit (no GPU is needed), or set CUDA_HOME to it or PTXRUN_NVRTC "
              "to libnvrtc.so\n"
              "or compile with nvcc -ptx elsewhere, and name the .ptx file",
              candidates.items[0].why_not);
    return NULL;
}

const Nvrtc *nvrtc_open(unsigned arch, Error *error)
{
    pthread_mutex_lock(&lock);
    const Nvrtc *nvrtc = choose(arch, error);
    pthread_mutex_unlock(&lock);
    return nvrtc;
}

static char *fetch(Arena *arena, Handle program, int (*get_size)(Handle, size_t *),
                   int (*get)(Handle, char *))
{
    size_t size = 0;
    if (get_size(program, &size) != 0)
        size = 0;
    char *text = arena_alloc(arena, 1, size + 1);
    if (size)
        get(program, text);
    return text;
}

// Asks for the templates that have not failed yet.
static void compile_once(const NvrtcCalls *calls, Arena *arena, const NvrtcJob *job,
                         Compiled *compiled)
{
    Handle program = NULL;
    compiled->log = "NVRTC could not start";
    if (calls->CreateProgram(&program, job->source, job->path, (int)job->header_names.count,
                             job->header_texts.items, job->header_names.items) != 0)
        return;
    for (size_t i = 0; i < job->instances.count; i++) {
        if (!compiled->instances.items[i].failure)
            calls->AddNameExpression(program, job->instances.items[i]);
    }
    if (calls->CompileProgram(program, (int)job->options.count, job->options.items) == 0)
        compiled->output = fetch(arena, program, calls->GetPTXSize, calls->GetPTX);
    compiled->size = compiled->output ? strlen(compiled->output) : 0;
    compiled->log = headers_tidy_log(
        arena, fetch(arena, program, calls->GetProgramLogSize, calls->GetProgramLog));
    for (size_t i = 0; compiled->output && i < job->instances.count; i++) {
        const char *mangled = NULL;
        if (calls->GetLoweredName(program, job->instances.items[i], &mangled) == 0)
            compiled->instances.items[i].mangled = arena_string(arena, mangled);
    }
    calls->DestroyProgram(&program);
}

// The log's first complaint about a name expression, which it shows as a line of its own making.
static const char *find_complaint(Arena *arena, const char *log, const char *expression)
{
    const char *echo =
        strstr(log, arena_printf(arena, "\n  #pragma nv_mangled_name %s\n", expression));
    if (!echo)
        return NULL;
    const char *start = echo;
    while (start > log && start[-1] != '\n')
        start--;
    const char *line = arena_slice(arena, start, (size_t)(echo - start));
    const char *cause = strstr(line, "error: ");
    return cause ? cause + strlen("error: ") : line;
}

Compiled nvrtc_compile(const Nvrtc *nvrtc, Arena *arena, const NvrtcJob *job)
{
    Compiled compiled = {0};
    for (size_t i = 0; i < job->instances.count; i++)
        *LIST_ADD(arena, &compiled.instances) = (Instance){0};
    compile_once(nvrtc->calls, arena, job, &compiled);
    bool has_complaints = false;
    for (size_t i = 0; !compiled.output && i < job->instances.count; i++) {
        compiled.instances.items[i].failure =
            find_complaint(arena, compiled.log, job->instances.items[i]);
        has_complaints |= compiled.instances.items[i].failure != NULL;
    }
    if (has_complaints)
        compile_once(nvrtc->calls, arena, job, &compiled);
    return compiled;
}
