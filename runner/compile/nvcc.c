#include "compile/nvcc.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "compile/subprocess.h"

// An instance is made by taking its address, in a variable whose initialiser then shows the mangled
// name in the PTX.
#define INSTANCE_VARIABLE "ptxrun_instance_"

// Each is asked about only once those before it could not serve.
typedef struct NvccCandidate {
    const char *path;
    bool works;
    Nvcc nvcc;
} NvccCandidate;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena lasting;
static LIST(NvccCandidate) candidates;

static void list_candidates(void)
{
    static const char PYTHON_PACKAGES[] = "lib/python*/site-packages/nvidia/*/bin/nvcc";
    Strings paths = {0};
    const char *chosen = getenv("PTXRUN_NVCC");
    if (chosen && chosen[0]) {
        *LIST_ADD(&lasting, &paths) = chosen;
    } else {
        toolkit_glob(&lasting, getenv("CUDA_HOME"), "bin/nvcc", &paths);
        toolkit_glob(&lasting, getenv("CUDA_PATH"), "bin/nvcc", &paths);
        *LIST_ADD(&lasting, &paths) = "nvcc";
        toolkit_glob(&lasting, "/usr/local", "cuda*/bin/nvcc", &paths);
        toolkit_glob(&lasting, "/opt", "cuda/bin/nvcc", &paths);
        toolkit_glob(&lasting, getenv("CONDA_PREFIX"), PYTHON_PACKAGES, &paths);
        toolkit_glob(&lasting, getenv("VIRTUAL_ENV"), PYTHON_PACKAGES, &paths);
    }
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = program_in_path(&lasting, paths.items[i]);
        if (path)
            LIST_ADD(&lasting, &candidates)->path = path;
    }
}

// nvcc only drives others, which can be replaced without it: the device compiler and the host's.
static void add_helper_files(Tool *tool)
{
    static const char *const BESIDE[] = {"nvcc.profile", "../nvvm/bin/cicc",
                                         "../nvvm/libdevice/libdevice.10.bc"};
    char real[PATH_MAX];
    const char *folder = path_folder(&lasting, realpath(tool->path, real) ? real : tool->path);
    const char *chosen = getenv("NVCC_CCBIN");
    const char *host = program_in_path(&lasting, chosen && chosen[0] ? chosen : "gcc");
    for (size_t i = 0; i < COUNT_OF(BESIDE); i++)
        *LIST_ADD(&lasting, &tool->files) = path_join(&lasting, folder, BESIDE[i]);
    if (host)
        *LIST_ADD(&lasting, &tool->files) = host;
}

static bool ask_about(const char *path, Nvcc *nvcc, Error *error)
{
    static const char PREFIX[] = "compute_";
    const char *list = tool_open(&lasting, path, &nvcc->tool, error)
                           ? tool_ask(&lasting, path, "--list-gpu-arch", error)
                           : NULL;
    if (!list)
        return false;
    for (const char *at = list; (at = strstr(at, PREFIX)); at++)
        *LIST_ADD(&lasting, &nvcc->archs) = (unsigned)strtoul(at + strlen(PREFIX), NULL, 10);
    add_helper_files(&nvcc->tool);
    return true;
}

static const Nvcc *choose(unsigned arch, Error *error)
{
    if (candidates.count == 0)
        list_candidates();
    error_set(error, STATUS_UNAVAILABLE, NOWHERE,
              "nvcc was not found\n"
              "install the CUDA toolkit and g++ (no GPU is needed), as with `conda install -c "
              "conda-forge cuda-nvcc`; then put nvcc on PATH, or set CUDA_HOME or PTXRUN_NVCC\n"
              "or compile with nvcc -ptx elsewhere, and name the .ptx file");
    for (size_t i = 0; i < candidates.count; i++) {
        NvccCandidate *candidate = &candidates.items[i];
        candidate->works = candidate->works || ask_about(candidate->path, &candidate->nvcc, error);
        if (candidate->works && archs_nearest(&candidate->nvcc.archs, arch))
            return &candidate->nvcc;
        if (candidate->works)
            archs_refuse(candidate->nvcc.tool.name, arch, error);
    }
    return NULL;
}

const Nvcc *nvcc_open(unsigned arch, Error *error)
{
    pthread_mutex_lock(&lock);
    const Nvcc *nvcc = choose(arch, error);
    pthread_mutex_unlock(&lock);
    return nvcc;
}

// Each line is a file of its own to the compiler, so that its complaints can be told apart.
static const char *write_epilogue(Arena *arena, const Strings *expressions, const Instance *known)
{
    Text text = {0};
    for (size_t i = 0; i < expressions->count; i++) {
        if (!known[i].failure)
            text_printf(&text,
                        "#line 1 \"kernel %zu of the spec\"\n"
                        "__device__ void *" INSTANCE_VARIABLE "%zu = (void *)%s;\n",
                        i + 1, i, expressions->items[i]);
    }
    return text_finish(&text, arena);
}

static bool note_complaints(Arena *arena, const char *log, Instance *instances, size_t count)
{
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        const char *line =
            strstr(log, arena_printf(arena, "kernel %zu of the spec(1): error", i + 1));
        const char *cause = line ? strstr(strstr(line, "error"), ": ") : NULL;
        if (cause)
            instances[i].failure = arena_slice(arena, cause + 2, strcspn(cause + 2, "\n"));
        has_any |= cause != NULL;
    }
    return has_any;
}

// Reads each "... ptxrun_instance_0 = MANGLED;", and takes it out of the PTX. Debugging information
// has the variable's address, which becomes 0.
static void take_instances(Arena *arena, Compiled *compiled, Instance *instances, size_t count)
{
    char *ptx = arena_string(arena, compiled->output);
    for (char *at = ptx; (at = strstr(at, " " INSTANCE_VARIABLE)); at++) {
        char *end = NULL;
        size_t index = strtoul(at + strlen(" " INSTANCE_VARIABLE), &end, 10);
        if (index >= count)
            continue;
        if (!string_starts_with(end, " = ")) {
            memset(at, ' ', (size_t)(end - at));
            at[1] = '0';
            continue;
        }
        const char *name = end + strlen(" = ");
        instances[index].mangled = arena_slice(arena, name, strcspn(name, ";\n"));
        while (at > ptx && at[-1] != '\n')
            at--;
        memset(at, ' ', strcspn(at, "\n"));
    }
    compiled->output = ptx;
}

static bool compile_and_store(Arena *arena, ToolJob *job, const Strings *instances, Instance *made,
                              Compilation *compilation, Error *error)
{
    Compiled *compiled = &compilation->compiled;
    if (!tool_compile(arena, job, compilation, error))
        return false;
    if (!compiled->output && note_complaints(arena, compiled->log, made, instances->count)) {
        job->epilogue = write_epilogue(arena, instances, made);
        if (!tool_compile(arena, job, compilation, error))
            return false;
    }
    if (!compiled->output)
        return true;
    take_instances(arena, compiled, made, instances->count);
    compiled->instances.items = made;
    compiled->instances.count = instances->count;
    compilation_store(arena, compilation, job->inputs);
    return true;
}

bool nvcc_compile(Arena *arena, ToolJob job, const Strings *instances, Compilation *compilation,
                  Error *error)
{
    Instance *made = ARENA_ARRAY(arena, Instance, instances->count);
    job.epilogue = write_epilogue(arena, instances, made);
    bool ok = tool_recall(arena, &job, "nvcc", compilation) ||
              compile_and_store(arena, &job, instances, made, compilation, error);
    tool_release(compilation);
    return ok;
}
