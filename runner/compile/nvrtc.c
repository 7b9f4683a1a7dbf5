#include "compile/nvrtc.h"

#include <dlfcn.h>
#include <glob.h>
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

static struct {
#define X(name, params) int(*name) params; // NOLINT(bugprone-macro-parentheses)
    NVRTC_CALLS(X)
#undef X
} calls;

static Arena lasting;
static Nvrtc nvrtc;
static const char *why_not;
static pthread_once_t searched = PTHREAD_ONCE_INIT;

static bool bind_call(void *library, const char *name, void *pointer)
{
    void *address = dlsym(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

static bool try_library(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    bool bound = library != NULL;
#define X(call, params) bound = bound && bind_call(library, "nvrtc" #call, (void *)&calls.call);
    NVRTC_CALLS(X)
#undef X
    if (!bound) {
        why_not = arena_string(&lasting, dlerror());
        if (library)
            dlclose(library);
        return false;
    }
    Dl_info info;
    char path[PATH_MAX];
    bool is_placed =
        dladdr(dlsym(library, "nvrtcVersion"), &info) && realpath(info.dli_fname, path);
    nvrtc.path = arena_string(&lasting, is_placed ? path : name);
    calls.Version(&nvrtc.major, &nvrtc.minor);
    return true;
}

// Below `root`, which may be NULL.
static bool try_folders(const char *root, const char *pattern)
{
    glob_t found;
    if (!root || !root[0] ||
        glob(arena_printf(&lasting, "%s/%s/libnvrtc.so.*", root, pattern), 0, NULL, &found) != 0)
        return false;
    bool opened = false;
    for (size_t i = found.gl_pathc; i > 0 && !opened; i--)
        opened = try_library(found.gl_pathv[i - 1]);
    globfree(&found);
    return opened;
}

static bool find_library(void)
{
    static const char PYTHON_PACKAGES[] = "lib/python*/site-packages/nvidia/*/lib";
    const char *chosen = getenv("PTXRUN_NVRTC");
    if (chosen && chosen[0])
        return try_library(chosen);
    return try_folders(getenv("CUDA_HOME"), "lib*") || try_folders(getenv("CUDA_PATH"), "lib*") ||
           try_library("libnvrtc.so") || try_library("libnvrtc.so.13") ||
           try_library("libnvrtc.so.12") || try_folders("/usr/local", "cuda*/lib*") ||
           try_folders("/opt", "cuda/lib*") || try_folders(getenv("CONDA_PREFIX"), "lib") ||
           try_folders(getenv("CONDA_PREFIX"), PYTHON_PACKAGES) ||
           try_folders(getenv("VIRTUAL_ENV"), PYTHON_PACKAGES);
}

// The first of the places, relative to the library's folder, that holds `header`.
static void add_include_folder(const char *const *places, const char *header)
{
    const char *library_folder = path_folder(&lasting, nvrtc.path);
    for (; *places; places++) {
        char folder[PATH_MAX];
        if (!realpath(path_join(&lasting, library_folder, *places), folder) ||
            !file_state(path_join(&lasting, folder, header)).inode)
            continue;
        Words *all = &nvrtc.include_folders;
        if (!all->count || !string_equals(all->items[0], folder))
            *LIST_ADD(&lasting, all) = arena_string(&lasting, folder);
        return;
    }
}

// NVRTC opens this by its bare name, which fails where its folder is not on the library path,
// unless it is open already. If it is missing, NVRTC's own message says so.
static void open_builtins(void)
{
    const char *name =
        arena_printf(&lasting, "libnvrtc-builtins.so.%d.%d", nvrtc.major, nvrtc.minor);
    dlopen(path_join(&lasting, path_folder(&lasting, nvrtc.path), name), RTLD_LAZY | RTLD_LOCAL);
}

static void search(void)
{
    // As laid out by NVIDIA's installer, by pip for CUDA 12, by conda and by Debian.
    static const char *const RUNTIME[] = {"../include", "../../cuda_runtime/include",
                                          "../targets/x86_64-linux/include", "../../include", NULL};
    static const char *const CCCL[] = {"../include/cccl", "../include", "../../cuda_cccl/include",
                                       "../targets/x86_64-linux/include/cccl", NULL};
    static const char *const CRT[] = {"../../cuda_nvcc/include", NULL};
    if (!find_library())
        return;
    open_builtins();
    add_include_folder(RUNTIME, "cuda_fp16.h");
    add_include_folder(CCCL, "cuda/std/cstdint");
    add_include_folder(CRT, "crt/mma.h");
}

const Nvrtc *nvrtc_open(Error *error)
{
    pthread_once(&searched, search);
    if (nvrtc.path)
        return &nvrtc;
    error_set(error, STATUS_UNAVAILABLE, NOWHERE,
              "a .cu file needs NVRTC, the CUDA toolkit's run-time compiler, which was not found\n"
              "%s\n"
              "install the toolkit (no GPU is needed), or set CUDA_HOME to it or PTXRUN_NVRTC to "
              "libnvrtc.so\n"
              "or compile with nvcc -ptx elsewhere, and name the .ptx file",
              why_not);
    return NULL;
}

unsigned nvrtc_nearest_arch(unsigned arch)
{
    int count = 0;
    if (calls.GetNumSupportedArchs(&count) != 0 || count <= 0)
        return arch;
    int *known = memory_alloc((size_t)count, sizeof *known);
    calls.GetSupportedArchs(known);
    unsigned nearest = (unsigned)known[0];
    for (int i = 0; i < count && (unsigned)known[i] <= arch; i++)
        nearest = (unsigned)known[i];
    free(known);
    return nearest;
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
static void compile_once(Arena *arena, const CompileJob *job, Compiled *compiled)
{
    Handle program = NULL;
    compiled->log = "NVRTC could not start";
    if (calls.CreateProgram(&program, job->source, job->path, (int)job->header_names.count,
                            job->header_texts.items, job->header_names.items) != 0)
        return;
    for (size_t i = 0; i < job->templates.count; i++) {
        if (!compiled->instances[i].failure)
            calls.AddNameExpression(program, job->templates.items[i]);
    }
    if (calls.CompileProgram(program, (int)job->options.count, job->options.items) == 0)
        compiled->ptx = fetch(arena, program, calls.GetPTXSize, calls.GetPTX);
    compiled->log = headers_tidy_log(
        arena, fetch(arena, program, calls.GetProgramLogSize, calls.GetProgramLog));
    for (size_t i = 0; compiled->ptx && i < job->templates.count; i++) {
        const char *mangled = NULL;
        if (calls.GetLoweredName(program, job->templates.items[i], &mangled) == 0)
            compiled->instances[i].mangled = arena_string(arena, mangled);
    }
    calls.DestroyProgram(&program);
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

Compiled nvrtc_compile(Arena *arena, const CompileJob *job)
{
    Compiled compiled = {.instances = ARENA_ARRAY(arena, Instance, job->templates.count)};
    compile_once(arena, job, &compiled);
    bool has_complaints = false;
    for (size_t i = 0; !compiled.ptx && i < job->templates.count; i++) {
        compiled.instances[i].failure =
            find_complaint(arena, compiled.log, job->templates.items[i]);
        has_complaints |= compiled.instances[i].failure != NULL;
    }
    if (has_complaints)
        compile_once(arena, job, &compiled);
    return compiled;
}
