#include "gpu/driver/jit.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
    LOG_SIZE = 16 << 10,
    SHOWN_LOG_LINES = 12,
    SHOWN_COLUMNS = 200,
    OLDEST_ARCH_OF_CUDA_13 = 75
};

// One attempt at loading, and what the driver said to it.
typedef struct Jit {
    const ProgramFile *files;
    size_t count;
    CUjit_option options[3];
    void *values[3];
    unsigned option_count;

    CUresult result;
    const char *call;
    const ProgramFile *culprit; // NULL where the link as a whole failed
    char log[LOG_SIZE];
} Jit;

static void jit_start(Jit *jit, const ProgramFile *files, size_t count, unsigned maxregs)
{
    *jit = (Jit){
        .files = files,
        .count = count,
        .options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                    CU_JIT_MAX_REGISTERS},
        .values = {jit->log, (void *)(uintptr_t)(LOG_SIZE - 1), (void *)(uintptr_t)maxregs},
        .option_count = maxregs ? 3 : 2,
    };
}

static bool jit_note(Jit *jit, CUresult result, const char *call)
{
    jit->result = result;
    jit->call = call;
    return result == CUDA_SUCCESS;
}

#define JIT_CALL(jit, name, ...) jit_note(jit, driver.name(__VA_ARGS__), #name)

static bool add_and_complete(Jit *jit, CUlinkState link, CUmodule *module)
{
    static const CUjitInputType INPUTS[] = {
        [FILE_PTX] = CU_JIT_INPUT_PTX,
        [FILE_CUBIN] = CU_JIT_INPUT_CUBIN,
        [FILE_FATBIN] = CU_JIT_INPUT_FATBINARY,
    };
    for (const ProgramFile *file = jit->files; file < jit->files + jit->count; file++) {
        jit->culprit = file;
        if (!JIT_CALL(jit, cuLinkAddData, link, INPUTS[file->kind], (void *)file->bytes,
                      file->size + (file->kind == FILE_PTX), path_name(file->path), 0, NULL, NULL))
            return false;
    }
    jit->culprit = NULL;
    void *image = NULL;
    size_t size = 0;
    return JIT_CALL(jit, cuLinkComplete, link, &image, &size) &&
           JIT_CALL(jit, cuModuleLoadDataEx, module, image, 0, NULL, NULL);
}

static bool link_files(Gpu *gpu, Jit *jit, CUmodule *module)
{
    CUlinkState link = NULL;
    if (!JIT_CALL(jit, cuLinkCreate, jit->option_count, jit->options, jit->values, &link))
        return false;
    bool loaded = add_and_complete(jit, link, module);
    RELEASE_CALL(gpu, cuLinkDestroy, link);
    return loaded;
}

// A cubin built with -rdc=true runs only once it is linked, if with nothing else.
static bool is_relocatable(const ProgramFile *file)
{
    Elf64_Ehdr header;
    if (file->kind != FILE_CUBIN || file->size < sizeof header)
        return false;
    memcpy(&header, file->bytes, sizeof header);
    return header.e_type == ET_REL;
}

static bool attempt(Gpu *gpu, Jit *jit, CUmodule *module)
{
    if (jit->count > 1 || is_relocatable(jit->files))
        return link_files(gpu, jit, module);
    jit->culprit = jit->files;
    return JIT_CALL(jit, cuModuleLoadDataEx, module, jit->files->bytes, jit->option_count,
                    jit->options, jit->values);
}

// The plain call takes no options and gives no log, so a failure is left to the other calls.
static bool load_from_disk(const ProgramFile *file, CUmodule *module)
{
    struct stat status;
    return !file->differs_from_disk && !is_relocatable(file) && stat(file->path, &status) == 0 &&
           S_ISREG(status.st_mode) && (size_t)status.st_size == file->size &&
           driver.cuModuleLoad(module, file->path) == CUDA_SUCCESS;
}

// The newest .version that the driver reads, as 90 for 9.0. Its log names it; failing that, each
// release of CUDA has brought the next version, but for 12.6.
static unsigned newest_version(const Jit *jit)
{
    static const char LEAD[] = "current version is '";
    const char *named = strstr(jit->log, LEAD);
    if (named) {
        char *dot = NULL;
        unsigned long major = strtoul(named + strlen(LEAD), &dot, 10);
        if (*dot == '.')
            return (unsigned)(10 * major + strtoul(dot + 1, NULL, 10));
    }
    unsigned major = driver.version / 1000;
    unsigned minor = driver.version % 1000 / 10;
    return 10 * (major - 4) + minor - (major == 12 && minor >= 6);
}

static bool is_too_new(const ProgramFile *file, unsigned newest)
{
    return file->kind == FILE_PTX && file->ptx->version > newest;
}

// Rewrites the number where it stands, so that every line keeps its place.
static void lower_version(Arena *arena, ProgramFile *file, unsigned version)
{
    PtxSpan span = file->ptx->version_span;
    char number[32];
    size_t width = span.end - span.start;
    size_t length = (size_t)snprintf(number, sizeof number, "%u.%u", version / 10, version % 10);
    char *bytes = arena_slice(arena, file->bytes, file->size);
    memset(bytes + span.start, ' ', width);
    memcpy(bytes + span.start, number, MIN_OF(length, width));
    file->bytes = bytes;
}

static const ProgramFile *first_too_new(const ProgramFile *files, size_t count, unsigned newest)
{
    for (const ProgramFile *file = files; file < files + count; file++)
        if (is_too_new(file, newest))
            return file;
    return NULL;
}

static Location version_line(const ProgramFile *file)
{
    return (Location){file->ptx->path, file->ptx->version_line, 0};
}

// Whether code for the file's target can never run on a GPU of this architecture.
static bool misses_target(const ProgramFile *file, unsigned arch)
{
    if (file->kind == FILE_CUBIN)
        return file->arch / 10 != arch / 10 || file->arch > arch;
    if (!file->ptx)
        return false;
    if (string_ends_with(file->ptx->target, "a"))
        return file->ptx->arch != arch;
    if (string_ends_with(file->ptx->target, "f") && file->ptx->arch / 10 != arch / 10)
        return true;
    return file->ptx->arch > arch;
}

static bool explain_target(const Gpu *gpu, const ProgramFile *file, Error *error)
{
    const DeviceInfo *info = &gpu->device.info;
    if (file->kind == FILE_PTX)
        error_set(error, STATUS_UNAVAILABLE, (Location){file->ptx->path, file->ptx->target_line, 0},
                  "this PTX targets %s", file->ptx->target);
    else
        error_set(error, STATUS_UNAVAILABLE, (Location){.file = file->path},
                  "this code was built for sm_%u", file->arch);
    error_append(error, ", and %s (%s) is sm_%u\nbuild it with -arch=sm_%u", info->id, info->name,
                 info->arch, info->arch);
    if (info->arch < OLDEST_ARCH_OF_CUDA_13)
        error_append(error, " and CUDA 12 or older");
    if (file->kind == FILE_PTX)
        error_append(error,
                     ", or change this line to `.target sm_%u` if the code needs nothing "
                     "newer, or try `--device cpu`",
                     info->arch);
    else
        error_append(error, ", or use its PTX, which the driver compiles for any later GPU");
    return false;
}

// The line of the first error in a log such as "ptxas ..., line 12; error   : Unknown symbol".
static unsigned first_error_line(const char *log)
{
    static const char LEAD[] = ", line ";
    for (const char *at = log; (at = strstr(at, LEAD)); at++) {
        char *rest = NULL;
        unsigned long line = strtoul(at + strlen(LEAD), &rest, 10);
        if (!string_starts_with(rest, "; warning"))
            return (unsigned)line;
    }
    return 0;
}

static void append_line(const ProgramFile *file, unsigned line, Error *error)
{
    const char *text = file->bytes;
    for (unsigned number = 1; number < line && text; number++) {
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    if (!text)
        return;
    text += strspn(text, " \t");
    size_t length = strcspn(text, "\r\n");
    error_append(error, "\n%u | %.*s", line, (int)MIN_OF(length, SHOWN_COLUMNS), text);
}

static void append_log(const char *log, Error *error)
{
    for (unsigned shown = 0; *(log += strspn(log, "\n")); shown++) {
        if (shown == SHOWN_LOG_LINES) {
            error_append(error, "\n...");
            return;
        }
        size_t length = strcspn(log, "\n");
        error_append(error, "\n%.*s", (int)length, log);
        log += length;
    }
}

// Adds the offending line and the log. Gives that line's place, or else the file's.
static Location append_evidence(const Jit *jit, Error *error)
{
    const ProgramFile *file = jit->culprit;
    unsigned line = file && file->kind == FILE_PTX ? first_error_line(jit->log) : 0;
    if (line)
        append_line(file, line, error);
    append_log(jit->log, error);
    return file ? (Location){line ? file->ptx->path : file->path, line, 0} : NOWHERE;
}

static bool lies_in_code(const Jit *jit)
{
    return jit->result == CUDA_ERROR_INVALID_PTX || jit->result == CUDA_ERROR_INVALID_IMAGE ||
           jit->result == CUDA_ERROR_INVALID_SOURCE || strstr(jit->log, "error") != NULL;
}

static bool explain_failure(const Gpu *gpu, const Jit *jit, Error *error)
{
    const ProgramFile *file = jit->culprit;
    if (file && file->kind != FILE_PTX && jit->count > 1 && file->arch == gpu->device.info.arch &&
        jit->result == CUDA_ERROR_NO_BINARY_FOR_GPU)
        return INVALID(error, (Location){.file = file->path},
                       "this machine code cannot be linked with other files; build it with "
                       "-rdc=true, or give it a [module NAME] of its own");
    if (file && (misses_target(file, gpu->device.info.arch) ||
                 (jit->result == CUDA_ERROR_NO_BINARY_FOR_GPU && file->kind != FILE_PTX)))
        return explain_target(gpu, file, error);
    if (!lies_in_code(jit) || jit->result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        driver_check(jit->result, jit->call, error);
    else
        error_set(error, STATUS_INVALID, NOWHERE, "the driver cannot %s: %s",
                  !file                    ? "link these files"
                  : file->kind == FILE_PTX ? "compile this PTX"
                                           : "load this file",
                  driver_describe(jit->result).text);
    return error_locate(error, append_evidence(jit, error));
}

static bool explain_version(const Jit *jit, const ProgramFile *file, unsigned newest, Error *error)
{
    unsigned version = file->ptx->version;
    error_set(error, STATUS_UNAVAILABLE, version_line(file),
              "this PTX is .version %u.%u, and the driver (CUDA %s) reads up to %u.%u\n"
              "update the driver, build the PTX with CUDA %s or older, use a .cubin, or try "
              "`--device cpu`\nwith that line lowered it does not load either:",
              version / 10, version % 10, driver_version_text(driver.version).text, newest / 10,
              newest % 10, driver_version_text(driver.version).text);
    append_evidence(jit, error);
    return false;
}

static void note_lowered(const Gpu *gpu, const ProgramFile *file, unsigned newest)
{
    unsigned version = file->ptx->version;
    notes_add(gpu->settings.notes, NOTE_INFO, version_line(file),
              "the driver reads PTX up to .version %u.%u, so this file was loaded with its %u.%u "
              "lowered to that",
              newest / 10, newest % 10, version / 10, version % 10);
}

// A newer compiler stamps its version on PTX that mostly uses nothing new.
static bool retry_lowered(Gpu *gpu, Jit *jit, unsigned maxregs, CUmodule *module, Error *error)
{
    unsigned newest = newest_version(jit);
    const ProgramFile *first = first_too_new(jit->files, jit->count, newest);
    Arena arena = {0};
    ProgramFile *files = arena_copy(&arena, jit->files, jit->count * sizeof *files);
    for (size_t i = 0; i < jit->count; i++)
        if (is_too_new(&files[i], newest))
            lower_version(&arena, &files[i], newest);
    jit_start(jit, files, jit->count, maxregs);

    bool loaded = attempt(gpu, jit, module);
    const ProgramFile *culprit = jit->culprit;
    if (loaded)
        note_lowered(gpu, first, newest);
    else if (culprit && is_too_new(culprit, newest) &&
             !misses_target(culprit, gpu->device.info.arch))
        explain_version(jit, culprit, newest, error);
    else
        explain_failure(gpu, jit, error);
    arena_free(&arena);
    return loaded;
}

bool jit_load(Gpu *gpu, const ProgramFile *files, size_t count, unsigned maxregs, CUmodule *module,
              Error *error)
{
    if (!gpu_enter(gpu, error))
        return false;
    if (count == 1 && !maxregs && load_from_disk(files, module))
        return true;
    Jit jit;
    jit_start(&jit, files, count, maxregs);
    if (attempt(gpu, &jit, module))
        return true;
    if (first_too_new(files, count, newest_version(&jit)))
        return retry_lowered(gpu, &jit, maxregs, module, error);
    return explain_failure(gpu, &jit, error);
}

CUlibrary jit_load_library(const ProgramFile *file, unsigned maxregs)
{
    Jit jit;
    jit_start(&jit, file, 1, maxregs);
    CUlibrary library = NULL;
    return JIT_CALL(&jit, cuLibraryLoadData, &library, file->bytes, jit.options, jit.values,
                    jit.option_count, NULL, NULL, 0)
               ? library
               : NULL;
}
