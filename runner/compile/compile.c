#include "compile/compile.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compile/cache.h"
#include "compile/diagnosis.h"
#include "compile/headers.h"
#include "compile/nvcc.h"
#include "compile/nvrtc.h"

// That of the CPU device, so that a dry run compiles what a run there will.
enum { DEFAULT_ARCH = 90 };

struct Compiler {
    Arena *arena;
    CompileRecord *record;
    Notes *notes;
    CompileSettings settings;
    CompileOptions options;
    unsigned arch;
    Strings instances; // an expression for each template
    const Nvrtc *nvrtc;
    const Nvcc *nvcc; // NULL unless it is the one that serves
};

// A list of parameters picks one of several templates of the same name.
static const char *instance_expression(Arena *arena, const char *name)
{
    size_t length = strlen(name);
    for (size_t depth = 0; string_ends_with(name, ")") && length-- > 0;) {
        depth += name[length] == ')';
        if (name[length] == '(' && --depth == 0)
            return arena_printf(arena, "(void (*)%s)%.*s", name + length, (int)length, name);
    }
    return name;
}

Compiler *compiler_create(Arena *arena, const CompileSettings *settings, CompileRecord *record,
                          Notes *notes, Error *error)
{
    Compiler *compiler = ARENA_NEW(arena, Compiler);
    *compiler = (Compiler){arena, record, notes, .settings = *settings};
    CompileOptions *options = &compiler->options;
    if (!compile_options_parse(arena, settings->options, settings->folder, options, error))
        return NULL;
    compiler->arch = options->arch    ? (unsigned)strtoul(options->arch, NULL, 10)
                     : settings->arch ? settings->arch
                                      : DEFAULT_ARCH;
    record->instances = ARENA_ARRAY(arena, Instance, settings->templates.count);
    for (size_t i = 0; i < settings->templates.count; i++)
        *LIST_ADD(arena, &compiler->instances) =
            instance_expression(arena, settings->templates.items[i]);
    return compiler;
}

static void add_all(Arena *arena, const char *prefix, const Strings *words, Strings *arguments)
{
    for (size_t i = 0; i < words->count; i++)
        *LIST_ADD(arena, arguments) = arena_printf(arena, "%s%s", prefix, words->items[i]);
}

static const char *arch_argument(const Compiler *compiler, Arena *arena, const Archs *archs)
{
    return compiler->options.arch
               ? arena_printf(arena, "-arch=compute_%s", compiler->options.arch)
               : arena_printf(arena, "-arch=compute_%u", archs_nearest(archs, compiler->arch));
}

// Those that both compilers take. `describes` asks for debugging information.
static Strings common_arguments(const Compiler *compiler, Arena *arena, const Archs *archs,
                                bool describes)
{
    Strings arguments = {0};
    *LIST_ADD(arena, &arguments) = arch_argument(compiler, arena, archs);
    if (describes || !compiler->options.sets_debug_info)
        *LIST_ADD(arena, &arguments) = describes ? "-G" : "-lineinfo";
    if (compiler->settings.is_linked && !compiler->options.sets_relocatable)
        *LIST_ADD(arena, &arguments) = "-rdc=true";
    return arguments;
}

// The macros are defined in the text, because as options they would also apply to NVRTC's built-in
// header, which -DT=float breaks. They are defined again at the end, so that the compiler speaks up
// even where the source used #undef before giving one a value of its own.
static char *wrap_source(Arena *arena, const CompileOptions *options, const char *path,
                         const char *source)
{
    Text text = {0};
    text_add(&text, "#include <" IMPLICIT_HEADER ">\n");
    compile_options_write_macros(options, &text);
    for (size_t i = 0; i < options->first_includes.count; i++)
        text_printf(&text, "#include \"%s\"\n", options->first_includes.items[i]);
    text_add(&text, "#line 1 \"");
    for (const char *at = path; *at; at++)
        text_printf(&text, strchr("\"\\\n", *at) ? "\\%03o" : "%c", *at);
    text_printf(&text, "\"\n%s\n", source);
    if (options->macros.count) {
        text_add_char(&text, '\n');
        compile_options_write_macros(options, &text);
    }
    return text_finish(&text, arena);
}

// The working directory counts, because line information holds whole paths.
static char *nvrtc_key(Arena *arena, const Nvrtc *nvrtc, const NvrtcJob *job, const Text *headers)
{
    char folder[PATH_MAX];
    Text key = {0};
    text_printf(&key, "%s\n%s\n%s\n", nvrtc->name, getcwd(folder, sizeof folder) ? folder : "",
                job->path);
    cache_key_add_file(&key, nvrtc->path);
    cache_key_add_words(&key, &job->options);
    cache_key_add_words(&key, &job->instances);
    cache_key_add_digest(&key, job->source);
    for (size_t i = 0; i < job->header_texts.count; i++)
        cache_key_add_digest(&key, job->header_texts.items[i]);
    text_add(&key, text_string(headers));
    return text_finish(&key, arena);
}

static Compilation run_nvrtc(Compiler *compiler, Arena *arena, const SourceFile *source,
                             bool describes)
{
    const Nvrtc *nvrtc = compiler->nvrtc;
    CompileOptions *options = &compiler->options;
    HeaderSearch search = {.arena = compiler->arena,
                           .options = options,
                           .toolkit_folders = &nvrtc->include_folders,
                           .stamps = compiler->record->inputs};
    headers_search(&search, source->path, source->text);
    NvrtcJob job = {.path = source->path,
                    .source = wrap_source(arena, options, source->path, source->text),
                    .options = common_arguments(compiler, arena, &nvrtc->archs, describes),
                    .instances = compiler->instances};
    *LIST_ADD(arena, &job.options) = "--device-int128";
    if (nvrtc->has_own_cache)
        *LIST_ADD(arena, &job.options) = "--no-cache";
    add_all(arena, "--include-path=", &options->include_folders, &job.options);
    add_all(arena, "--include-path=", &nvrtc->include_folders, &job.options);
    add_all(arena, "", &options->early_macros, &job.options);
    add_all(arena, "", &options->for_nvrtc, &job.options);
    headers_list_stand_ins(arena, &search.namesakes, &job.header_names, &job.header_texts);

    Compilation result = {.shelf = "nvrtc",
                          .key = nvrtc_key(arena, nvrtc, &job, &search.fingerprint),
                          .how = "taken from the cache",
                          .has_hidden_inputs = search.is_partial};
    text_free(&search.fingerprint);
    if (!search.is_partial &&
        compile_cache_get(arena, result.shelf, result.key, &result.compiled)) {
        result.key = NULL;
        return result;
    }
    result.compiled = nvrtc_compile(nvrtc, arena, &job);
    result.how = "compiled";
    if (result.compiled.output)
        compilation_store(arena, &result, search.stamps);
    return result;
}

static bool run_nvcc(Compiler *compiler, Arena *arena, const SourceFile *source, bool describes,
                     Compilation *result, Error *error)
{
    ToolJob job = {.tool = &compiler->nvcc->tool,
                   .path = source->path,
                   .source = source->text,
                   .extension = ".cu",
                   .options = &compiler->options,
                   .arguments =
                       common_arguments(compiler, arena, &compiler->nvcc->archs, describes),
                   .deadline = compiler->settings.deadline,
                   .inputs = compiler->record->inputs,
                   .input_arena = compiler->arena};
    *LIST_ADD(arena, &job.arguments) = "-ptx";
    *LIST_ADD(arena, &job.arguments) = "-Wno-deprecated-gpu-targets";
    add_all(arena, "", &compiler->options.for_nvcc, &job.arguments);
    return nvcc_compile(arena, job, &compiler->instances, result, error);
}

static bool is_used_by_others(const CompileOptions *options, const Macro *macro)
{
    for (size_t i = 0; i < options->macros.count; i++) {
        if (strstr(strchr(options->macros.items[i].definition, ' '), macro->name))
            return true;
    }
    return false;
}

static void list_unused_macros(const Compiler *compiler)
{
    for (size_t i = 0; i < compiler->options.macros.count; i++) {
        const Macro *macro = &compiler->options.macros.items[i];
        bool is_used = macro->is_mentioned || is_used_by_others(&compiler->options, macro);
        for (size_t j = 0; j < compiler->instances.count; j++)
            is_used |= strstr(compiler->instances.items[j], macro->name) != NULL;
        if (!is_used && !compiler->record->has_hidden_inputs)
            *LIST_ADD(compiler->arena, &compiler->record->unused_macros) = macro->name;
    }
}

// The sources of a program, and what each compiler has made of them.
typedef struct Batch {
    Compiler *compiler;
    Arena arena;
    const SourceFile *sources;
    size_t count;
    Compilation *by_nvrtc; // each is NULL unless that compiler has run
    Compilation *by_nvcc;
} Batch;

// The index of the first source that did not compile, or `count`.
static size_t first_failure(const Batch *batch, const Compilation *results)
{
    size_t index = 0;
    while (index < batch->count && results[index].compiled.output)
        index++;
    return index;
}

// A template's arguments may name a type of the host's library, which only nvcc knows.
static bool has_all_instances(const Batch *batch, const Compilation *results)
{
    for (size_t i = 0; i < batch->compiler->instances.count; i++) {
        bool is_made = false;
        for (size_t k = 0; k < batch->count; k++)
            is_made |= results[k].compiled.instances.items[i].mangled != NULL;
        if (!is_made)
            return false;
    }
    return true;
}

static void keep_instances(Compiler *compiler, const char *path, const Compiled *compiled)
{
    Arena *arena = compiler->arena;
    for (size_t i = 0; i < compiler->instances.count; i++) {
        Instance *kept = &compiler->record->instances[i];
        const Instance *made = &compiled->instances.items[i];
        if (made->mangled)
            *kept = (Instance){arena_string(arena, made->mangled), NULL};
        else if (made->failure && !kept->mangled)
            kept->failure = arena_printf(arena, "%s\n  %s: %s", kept->failure ? kept->failure : "",
                                         path, made->failure);
    }
}

static bool accept_results(Batch *batch, const Compilation *results, Error *error)
{
    Compiler *compiler = batch->compiler;
    const Nvcc *nvcc = compiler->nvcc;
    const char *name = compiler->record->compiler = nvcc ? nvcc->tool.name : compiler->nvrtc->name;
    const char *arch =
        arch_argument(compiler, &batch->arena, nvcc ? &nvcc->archs : &compiler->nvrtc->archs);
    // That a spec which leaves the choice open gets nvcc is news, since it then needs nvcc.
    bool is_news = nvcc && compiler->settings.compiler == COMPILER_AUTO;
    for (size_t i = 0; i < batch->count; i++) {
        const char *path = batch->sources[i].path;
        const Compiled *compiled = &results[i].compiled;
        if (!log_check_macros(&batch->arena, &compiler->options, compiled->log, error))
            return false;
        notes_add(compiler->notes, is_news ? NOTE_INFO : NOTE_DETAIL, (Location){path, 0, 0},
                  "%s, %s: %s", name, arch, results[i].how);
        if (compiled->log[0] && !compiler->options.hides_warnings) {
            error_set(error, STATUS_PASS, NOWHERE, "compiling '%s':", path);
            log_append(compiled->log, error);
            notes_add(compiler->notes, NOTE_WARNING, NOWHERE, "%s", error->message);
        }
        compiler->record->missed_cache |= string_starts_with(results[i].how, "compiled");
        compiler->record->has_hidden_inputs |= results[i].has_hidden_inputs;
        keep_instances(compiler, path, compiled);
        text_add(batch->sources[i].ptx, compiled->output);
    }
    list_unused_macros(compiler);
    return true;
}

static bool refuse(Batch *batch, const char *name, const Compilation *results, Error *error)
{
    size_t failed = first_failure(batch, results);
    const char *log = results[failed].compiled.log;
    if (!log_check_macros(&batch->arena, &batch->compiler->options, log, error))
        return false;
    error_set(error, STATUS_INVALID, NOWHERE, "cannot compile '%s' with %s",
              batch->sources[failed].path, name);
    log_append(log, error);
    const Nvrtc *nvrtc = results == batch->by_nvrtc ? batch->compiler->nvrtc : NULL;
    if (!log_shows_missing_header(log) || (nvrtc && log_shows_host_code(&batch->arena, log)))
        return false;
    if (nvrtc && !nvrtc->include_folders.count)
        error_append(error, "\nthe toolkit's headers were not found beside %s", nvrtc->path);
    error_append(error, "\nname a header's folder with -I in `options`");
    return false;
}

// `no_nvcc` tells why nvcc cannot take over; NULL where the spec has ruled it out.
static bool settle_for_nvrtc(Batch *batch, const Error *no_nvcc, Error *error)
{
    batch->compiler->nvcc = NULL;
    size_t failed = first_failure(batch, batch->by_nvrtc);
    if (failed == batch->count)
        return accept_results(batch, batch->by_nvrtc, error);
    refuse(batch, batch->compiler->nvrtc->name, batch->by_nvrtc, error);
    if (!log_shows_host_code(&batch->arena, batch->by_nvrtc[failed].compiled.log))
        return false;
    error_append(error, "\nNVRTC takes device code only, so this source needs nvcc");
    if (no_nvcc) {
        error->status = no_nvcc->status;
        error_append(error, ", but %s", no_nvcc->message);
    } else {
        error_append(error, "; remove `compiler = nvrtc`");
    }
    return false;
}

// The fault may be nvcc's own, for want of a host compiler.
static bool explain_nvcc_failure(Batch *batch, Error *error)
{
    size_t failed = first_failure(batch, batch->by_nvcc);
    const char *log = batch->by_nvcc[failed].compiled.log;
    const char *name = batch->compiler->nvcc->tool.name;
    if (!strstr(log, "host compiler") && !strstr(log, "host_config.h"))
        return refuse(batch, name, batch->by_nvcc, error);
    Error *broken = ARENA_NEW(&batch->arena, Error);
    error_set(broken, STATUS_UNAVAILABLE, NOWHERE,
              "%s has no host compiler that it can use; install g++, or set NVCC_CCBIN to a "
              "version that it supports",
              name);
    log_append(log, broken);
    if (batch->by_nvrtc)
        return settle_for_nvrtc(batch, broken, error);
    *error = *broken;
    return false;
}

static bool try_nvcc(Batch *batch, Error *error)
{
    Compiler *compiler = batch->compiler;
    batch->by_nvcc = ARENA_ARRAY(&batch->arena, Compilation, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        if (!run_nvcc(compiler, &batch->arena, &batch->sources[i], false, &batch->by_nvcc[i],
                      error))
            return false;
        if (batch->by_nvcc[i].compiled.output)
            continue;
        return batch->by_nvrtc && first_failure(batch, batch->by_nvrtc) == batch->count
                   ? settle_for_nvrtc(batch, NULL, error)
                   : explain_nvcc_failure(batch, error);
    }
    // NVRTC's refusals are kept now that they are known to be no accident, to save the next try.
    for (size_t i = 0; batch->by_nvrtc && i < batch->count; i++) {
        if (!batch->by_nvrtc[i].compiled.output)
            compilation_store(&batch->arena, &batch->by_nvrtc[i], compiler->record->inputs);
    }
    return accept_results(batch, batch->by_nvcc, error);
}

static bool compile_batch(Batch *batch, Error *error)
{
    Compiler *compiler = batch->compiler;
    CompilerChoice choice = compiler->settings.compiler;
    compiler->nvrtc = choice == COMPILER_NVCC ? NULL : nvrtc_open(compiler->arch, error);
    if (compiler->nvrtc) {
        batch->by_nvrtc = ARENA_ARRAY(&batch->arena, Compilation, batch->count);
        for (size_t i = 0; i < batch->count; i++)
            batch->by_nvrtc[i] = run_nvrtc(compiler, &batch->arena, &batch->sources[i], false);
        if (choice == COMPILER_NVRTC || (first_failure(batch, batch->by_nvrtc) == batch->count &&
                                         has_all_instances(batch, batch->by_nvrtc)))
            return settle_for_nvrtc(batch, NULL, error);
    }
    if (choice == COMPILER_NVRTC)
        return false;

    Error *no_nvcc = choice == COMPILER_NVCC ? error : ARENA_NEW(&batch->arena, Error);
    compiler->nvcc = nvcc_open(compiler->arch, no_nvcc);
    if (compiler->nvcc)
        return try_nvcc(batch, error);
    return compiler->nvrtc && settle_for_nvrtc(batch, no_nvcc, error);
}

bool compiler_run(Compiler *compiler, const SourceFile *sources, size_t count, Error *error)
{
    Batch batch = {.compiler = compiler, .sources = sources, .count = count};
    bool ok = compile_batch(&batch, error);
    arena_free(&batch.arena);
    return ok;
}

const char *compiler_describe(Compiler *compiler, Arena *arena, const char *path,
                              const char *source)
{
    SourceFile file = {path, source, NULL};
    if (!compiler->nvcc)
        return run_nvrtc(compiler, arena, &file, true).compiled.output;
    // The program may have been kept from an earlier run, whose time is up.
    Deadline *deadline = &compiler->settings.deadline;
    if (deadline_passed(*deadline))
        *deadline = deadline_after(deadline->seconds);
    Compilation result = {0};
    return run_nvcc(compiler, arena, &file, true, &result, ARENA_NEW(arena, Error))
               ? result.compiled.output
               : NULL;
}
