#include "host/function.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/digest.h"
#include "base/file.h"
#include "compile/diagnosis.h"
#include "compile/nvcc.h"
#include "compile/subprocess.h"

#define POINTER_VARIABLE "ptxrun_function"
// What a compiler's messages call the lines that name the function.
#define EPILOGUE_FILE "function of the spec"

enum { LARGEST_SOURCE = 256 << 20, DEFAULT_ARCH = 90 };

typedef enum Language { LANGUAGE_C, LANGUAGE_CPP, LANGUAGE_CUDA, LANGUAGE_PYTHON } Language;

static const struct {
    const char *extensions[6]; // the first is the usual one
    const char *variable;      // that names its compiler
    const char *compiler;
    const char *package;
} LANGUAGES[] = {
    [LANGUAGE_C] = {{".c"}, "CC", "cc", "gcc"},
    [LANGUAGE_CPP] = {{".cpp", ".cc", ".cxx", ".h", ".hpp"}, "CXX", "c++", "g++"},
    [LANGUAGE_CUDA] = {.extensions = {".cu", ".cuh"}},
    [LANGUAGE_PYTHON] = {.extensions = {".py"}},
};

// Only what the function reaches is kept, so the rest of a program need not link. Contraction is
// off so that a reference gives the same bits on every processor.
static const char *const COMPILE_FLAGS[] = {"-fPIC",
                                            "-gdwarf-4",
                                            "-gz=none",
                                            "-ffp-contract=off",
                                            "-fvisibility=hidden",
                                            "-ffunction-sections",
                                            "-fdata-sections"};
static const char *const LINK_FLAGS[] = {"--gc-sections", "--no-undefined", "-Bsymbolic"};

static bool find_language(const char *path, Language *language, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(LANGUAGES); i++) {
        for (const char *const *extension = LANGUAGES[i].extensions; *extension; extension++) {
            *language = (Language)i;
            if (path_has_extension(path, *extension))
                return true;
        }
    }
    return INVALID(error, NOWHERE, "[host] takes a .c, .cpp, .cu or .py file, not '%s'", path);
}

// For C or C++. It is remembered for the life of the process.
static const Tool *open_host_compiler(Language language, Error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Arena lasting;
    static Tool tools[LANGUAGE_CPP + 1];
    pthread_mutex_lock(&lock);
    Tool *tool = &tools[language];
    if (!tool->path) {
        const char *name = getenv(LANGUAGES[language].variable);
        // "ccache gcc" and "gcc -m64" are for make, and no program's name.
        name = name && name[0] && !strchr(name, ' ') ? name : LANGUAGES[language].compiler;
        const char *path = program_in_path(&lasting, name);
        if (path)
            tool_open(&lasting, path, tool, error);
        else
            error_set(error, STATUS_UNAVAILABLE, NOWHERE,
                      "this [host] needs the compiler '%s', which was not found; install %s, or "
                      "set %s to another",
                      name, LANGUAGES[language].package, LANGUAGES[language].variable);
    }
    tool = tool->path ? tool : NULL;
    pthread_mutex_unlock(&lock);
    return tool;
}

// Of "ns::f<int>(int)": where the list of parameters starts, or its end.
static size_t length_without_params(const char *name)
{
    size_t length = 0;
    for (long depth = 0; name[length] && (name[length] != '(' || depth > 0); length++)
        depth += (name[length] == '<') - (name[length] == '>');
    return length;
}

// Of the same: "f".
static const char *bare_name(Arena *arena, const char *name)
{
    const char *start = name;
    for (const char *at = name; *at && !strchr("<(", *at); at++)
        start = *at == ':' ? at + 1 : start;
    return arena_slice(arena, start, strcspn(start, " <("));
}

static const char *write_epilogue(Arena *arena, Language language, const char *name)
{
    int length = (int)length_without_params(name);
    const char *address = arena_printf(arena, "&%.*s", length, name);
    Text text = {0};
    text_add(&text, "#line 1 \"" EPILOGUE_FILE "\"\n");
    // In C, an inline function has no address until it is declared extern.
    if (language == LANGUAGE_C)
        text_printf(&text, "extern __typeof__(%.*s) %.*s;\n", length, name, length, name);
    else if (name[length]) {
        text_printf(&text,
                    "template <class Result> constexpr auto ptxrun_pick(Result (*overload)%s) -> "
                    "decltype(overload) { return overload; }\n",
                    name + length);
        address = arena_printf(arena, "ptxrun_pick(%s)", address);
    }
    text_printf(&text,
                "__attribute__((used)) %s " POINTER_VARIABLE " = %s;\n"
                "__attribute__((visibility(\"default\"))) void *" HOST_ADDRESS_SYMBOL
                " = (void *)%s;\n",
                language == LANGUAGE_C ? "__auto_type" : "auto", address,
                language == LANGUAGE_C ? address : POINTER_VARIABLE);
    return text_finish(&text, arena);
}

static bool choose_compiler(Arena *arena, Language language, ToolJob *job, Error *error)
{
    const CompileOptions *options = job->options;
    Strings *arguments = &job->arguments;
    bool is_cuda = language == LANGUAGE_CUDA;
    if (is_cuda) {
        unsigned arch = options->arch ? (unsigned)strtoul(options->arch, NULL, 10) : DEFAULT_ARCH;
        const Nvcc *nvcc = nvcc_open(arch, error);
        if (!nvcc) {
            error_prepend(error, "a [host] function in a CUDA file needs nvcc, but ");
            return false;
        }
        job->tool = &nvcc->tool;
        *LIST_ADD(arena, arguments) =
            options->arch
                ? arena_printf(arena, "-arch=compute_%s", options->arch)
                : arena_printf(arena, "-arch=compute_%u", archs_nearest(&nvcc->archs, arch));
        if (!options->sets_relocatable)
            *LIST_ADD(arena, arguments) = "--no-device-link";
        for (size_t i = 0; i < options->for_nvcc.count; i++)
            *LIST_ADD(arena, arguments) = options->for_nvcc.items[i];
    } else {
        job->tool = open_host_compiler(language, error);
        if (options->standard &&
            (language == LANGUAGE_CPP) == (strchr(options->standard, '+') != NULL))
            *LIST_ADD(arena, arguments) = arena_printf(arena, "-std=%s", options->standard);
    }
    for (size_t i = 0; i < COUNT_OF(COMPILE_FLAGS); i++)
        *LIST_ADD(arena, arguments) =
            arena_printf(arena, "%s%s", is_cuda ? "-Xcompiler=" : "", COMPILE_FLAGS[i]);
    for (size_t i = 0; i < COUNT_OF(LINK_FLAGS); i++)
        *LIST_ADD(arena, arguments) =
            arena_printf(arena, "%s%s", is_cuda ? "-Xlinker=" : "-Wl,", LINK_FLAGS[i]);
    *LIST_ADD(arena, arguments) = "-O2";
    *LIST_ADD(arena, arguments) = "-shared";
    *LIST_ADD(arena, arguments) = "-lm";
    return job->tool != NULL;
}

static bool refuse_source(const HostSource *source, const ToolJob *job, const char *log,
                          Error *error)
{
    const char *first_error = strstr(log, "error");
    const char *epilogue = strstr(log, EPILOGUE_FILE);
    bool is_the_name = epilogue && first_error && epilogue < first_error;
    if (is_the_name)
        error_set(error, STATUS_INVALID, NOWHERE, "'%s' names no single function of '%s'",
                  source->name, source->path);
    else
        error_set(error, STATUS_INVALID, NOWHERE, "cannot compile '%s' with %s", source->path,
                  job->tool->name);
    log_append(log, error);
    if (is_the_name)
        error_append(error,
                     "\ncheck its spelling; name a template with its arguments, as in "
                     "\"f<float>\", and an overload with its parameters, as in \"f(int *)\"");
    else if (strstr(log, "undefined reference") || strstr(log, "undefined symbol"))
        error_append(error, "\nonly this one file is compiled; for several, name a file that "
                            "#includes them all");
    else if (log_shows_missing_header(log))
        error_append(error, "\nname a header's folder with -I in `options`");
    return false;
}

static bool build_library(Arena *arena, Arena *scratch, const HostSource *source, Language language,
                          const char *text, Notes *notes, HostFunction *function, Error *error)
{
    CompileOptions options = {0};
    Stamps inputs = {0};
    ToolJob job = {.path = source->path,
                   .source = text,
                   .extension = LANGUAGES[language].extensions[0],
                   .options = &options,
                   .epilogue = write_epilogue(scratch, language, source->name),
                   .deadline = source->deadline,
                   .inputs = &inputs,
                   .input_arena = scratch};
    Compilation built;
    const Compiled *compiled = &built.compiled;
    if (!compile_options_parse(scratch, source->options, source->folder, &options, error) ||
        !choose_compiler(scratch, language, &job, error))
        return false;
    bool is_cached = tool_recall(scratch, &job, "host", &built);
    function->identity = digest_bytes(built.key, strlen(built.key));
    bool has_run = is_cached || tool_compile(scratch, &job, &built, error);
    if (has_run && !is_cached && compiled->output)
        compilation_store(scratch, &built, &inputs);
    tool_release(&built);
    if (!has_run || !log_check_macros(scratch, &options, compiled->log, error))
        return false;
    if (!compiled->output)
        return refuse_source(source, &job, compiled->log, error);
    notes_add(notes, NOTE_DETAIL, (Location){source->path, 0, 0}, "%s, for the host: %s",
              job.tool->name, built.how);
    for (size_t i = 0; i < inputs.count; i++) {
        if (inputs.items[i].state.inode)
            *LIST_ADD(arena, &function->headers) = arena_string(arena, inputs.items[i].path);
    }
    function->library = arena_copy(arena, compiled->output, compiled->size);
    function->library_size = compiled->size;
    return declarations_read_function(arena, compiled->output, compiled->size, POINTER_VARIABLE,
                                      bare_name(arena, source->name), &function->declaration) ||
           INVALID(error, NOWHERE,
                   "'%s' is no plain function in '%s'; name one that is neither a variable, a "
                   "lambda nor a method",
                   source->name, source->path);
}

bool host_function_open(Arena *arena, const HostSource *source, Notes *notes,
                        HostFunction *function, Error *error)
{
    Language language = LANGUAGE_C;
    Arena scratch = {0};
    Text text = {0};
    *function = (HostFunction){.path = source->path, .name = source->name};
    bool ok = find_language(source->path, &language, error) &&
              file_read(source->path, "source", LARGEST_SOURCE, &text, error);
    function->is_python = language == LANGUAGE_PYTHON;
    if (ok && function->is_python)
        function->identity = digest_bytes(text.bytes, text.length);
    else if (ok)
        ok = build_library(arena, &scratch, source, language, text_string(&text), notes, function,
                           error);
    text_free(&text);
    arena_free(&scratch);
    return ok;
}
