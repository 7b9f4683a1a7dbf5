#include "compile/compile.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compile/cache.h"
#include "compile/headers.h"

// That of the CPU device, so that a dry run compiles what a run there will.
enum { DEFAULT_ARCH = 90 };

// The name under which the lines added to a source appear in the compiler's messages.
#define ADDED_LINES "options"

struct Compiler {
    Arena *arena;
    CompileRecord *record;
    Notes *notes;
    const Nvrtc *nvrtc;
    CompileOptions options;
    Words arguments;
    Words templates;
};

static void add_folders(Arena *arena, const Words *folders, Words *arguments)
{
    for (size_t i = 0; i < folders->count; i++)
        *LIST_ADD(arena, arguments) = arena_printf(arena, "--include-path=%s", folders->items[i]);
}

static void choose_arguments(Compiler *compiler, bool is_linked, unsigned arch)
{
    Arena *arena = compiler->arena;
    const CompileOptions *options = &compiler->options;
    Words *arguments = &compiler->arguments;
    *LIST_ADD(arena, arguments) =
        options->arch ? arena_printf(arena, "-arch=compute_%s", options->arch)
                      : arena_printf(arena, "-arch=compute_%u",
                                     nvrtc_nearest_arch(arch ? arch : DEFAULT_ARCH));
    *LIST_ADD(arena, arguments) = "--device-int128";
    if (!options->sets_debug_info)
        *LIST_ADD(arena, arguments) = "-lineinfo";
    if (is_linked && !options->sets_relocatable)
        *LIST_ADD(arena, arguments) = "-rdc=true";
    add_folders(arena, &options->include_folders, arguments);
    add_folders(arena, &compiler->nvrtc->include_folders, arguments);
    for (size_t i = 0; i < options->others.count; i++)
        *LIST_ADD(arena, arguments) = options->others.items[i];
}

Compiler *compiler_create(Arena *arena, const CompileSettings *settings, CompileRecord *record,
                          Notes *notes, Error *error)
{
    Compiler *compiler = ARENA_NEW(arena, Compiler);
    *compiler = (Compiler){arena, record, notes, .templates = settings->templates};
    record->instances = ARENA_ARRAY(arena, Instance, settings->templates.count);
    if (!compile_options_parse(arena, settings->options, settings->folder, &compiler->options,
                               error) ||
        !(compiler->nvrtc = nvrtc_open(error)))
        return NULL;
    choose_arguments(compiler, settings->is_linked, settings->arch);
    return compiler;
}

static void add_macros(const CompileOptions *options, Text *out)
{
    text_add(out, "#line 1 \"" ADDED_LINES "\"\n");
    for (size_t i = 0; i < options->macros.count; i++)
        text_printf(out, "#define %s\n", options->macros.items[i].definition);
}

// The macros are defined in the text, because as options they would also apply to NVRTC's built-in
// header, which -DT=float breaks. They are defined again at the end, so that the compiler speaks up
// even where the source used #undef before giving one a value of its own.
static char *wrap_source(Arena *arena, const CompileOptions *options, const char *path,
                         const char *source)
{
    Text text = {0};
    text_add(&text, "#include <" IMPLICIT_HEADER ">\n");
    add_macros(options, &text);
    for (size_t i = 0; i < options->first_includes.count; i++)
        text_printf(&text, "#include \"%s\"\n", options->first_includes.items[i]);
    text_add(&text, "#line 1 \"");
    for (const char *at = path; *at; at++)
        text_printf(&text, strchr("\"\\\n", *at) ? "\\%03o" : "%c", *at);
    text_printf(&text, "\"\n%s\n", source);
    if (options->macros.count) {
        text_add_char(&text, '\n');
        add_macros(options, &text);
    }
    return text_finish(&text, arena);
}

static void add_words(const Words *words, Text *key)
{
    for (size_t i = 0; i < words->count; i++)
        text_printf(key, "%zu:%s ", strlen(words->items[i]), words->items[i]);
    text_add_char(key, '\n');
}

static void add_digest(const char *text, Text *key)
{
    text_printf(key, "%zu %016" PRIx64 "\n", strlen(text), hash_bytes(text, strlen(text)));
}

// The working directory counts, because line information holds whole paths.
static char *make_key(Arena *arena, const Nvrtc *nvrtc, const CompileJob *job, const Text *headers)
{
    char folder[PATH_MAX];
    FileState library = file_state(nvrtc->path);
    Text key = {0};
    text_printf(&key, "NVRTC %d.%d %s %" PRIu64 " %" PRIu64 "\n%s\n%s\n", nvrtc->major,
                nvrtc->minor, nvrtc->path, library.size, library.modified,
                getcwd(folder, sizeof folder) ? folder : "", job->path);
    add_words(&job->options, &key);
    add_words(&job->templates, &key);
    add_digest(job->source, &key);
    for (size_t i = 0; i < job->header_texts.count; i++)
        add_digest(job->header_texts.items[i], &key);
    text_add(&key, text_string(headers));
    return text_finish(&key, arena);
}

// The place in the source that a line of the log points at: "kernel.cu(3): warning ..." or, for
// one of the added lines, "... (declared at line 3 of kernel.cu)".
static Location place_in_log(Arena *arena, const char *log, const char *at)
{
    static const char DECLARED[] = "(declared at line ";
    const char *start = at;
    while (start > log && start[-1] != '\n')
        start--;
    char *line = arena_slice(arena, start, strcspn(start, "\n"));
    char *declared = strstr(line, DECLARED);
    char *file = declared ? strstr(declared, " of ") : NULL;
    if (string_starts_with(line, ADDED_LINES "(") && file) {
        line[strlen(line) - 1] = '\0';
        return (Location){file + strlen(" of "),
                          (unsigned)strtoul(declared + strlen(DECLARED), NULL, 10), 0};
    }
    char *end = strstr(line, "): ");
    char *number = end ? memrchr(line, '(', (size_t)(end - line)) : NULL;
    if (!number)
        return NOWHERE;
    *number = '\0';
    return (Location){line, (unsigned)strtoul(number + 1, NULL, 10), 0};
}

static bool check_macros(Arena *arena, const CompileOptions *options, const char *log, Error *error)
{
    for (size_t i = 0; i < options->macros.count; i++) {
        const char *name = options->macros.items[i].name;
        const char *found = strstr(log, arena_printf(arena, "redefinition of macro \"%s\"", name));
        if (found)
            return INVALID(
                error, place_in_log(arena, log, found),
                "the source redefines %s, so -D%s in `options` would do nothing; put its "
                "#define between #ifndef %s and #endif",
                name, name, name);
    }
    return true;
}

static int trimmed_length(const char *log)
{
    size_t length = strlen(log);
    while (length && log[length - 1] == '\n')
        length--;
    return (int)MIN_OF(length, ERROR_MESSAGE_SIZE / 2);
}

static bool fail_compilation(const Compiler *compiler, const char *path, const char *log,
                             Error *error)
{
    error_set(error, STATUS_INVALID, NOWHERE, "cannot compile '%s'\n%.*s", path,
              trimmed_length(log), log);
    bool lacks_header = strstr(log, "open source file") != NULL;
    if (strstr(log, "host function") || strstr(log, "host variable"))
        error_append(error,
                     "\nNVRTC compiles device code only: put host code, such as main, between "
                     "#ifndef __CUDACC_RTC__ and #endif");
    else if (lacks_header && !compiler->nvrtc->include_folders.count)
        error_append(error,
                     "\nthe toolkit's headers were not found beside %s; name their folder "
                     "with -I in `options`",
                     compiler->nvrtc->path);
    else if (lacks_header)
        error_append(error,
                     "\nname a header's folder with -I in `options`; the host's C++ library is "
                     "not available, so use <cuda/std/...>, or include it only #ifndef "
                     "__CUDACC_RTC__");
    return false;
}

static Compiled compile_or_recall(Compiler *compiler, Arena *arena, const char *path,
                                  const char *source)
{
    CompileRecord *record = compiler->record;
    HeaderSearch search = {.arena = compiler->arena,
                           .options = &compiler->options,
                           .toolkit_folders = &compiler->nvrtc->include_folders,
                           .stamps = record->inputs};
    headers_search(&search, path, source);
    CompileJob job = {.path = path,
                      .source = wrap_source(arena, &compiler->options, path, source),
                      .options = compiler->arguments,
                      .templates = compiler->templates};
    headers_list_stand_ins(arena, &search.namesakes, &job.header_names, &job.header_texts);
    const char *key = make_key(arena, compiler->nvrtc, &job, &search.fingerprint);
    text_free(&search.fingerprint);
    record->has_hidden_inputs |= search.is_partial;

    Compiled compiled;
    const char *how = "taken from the cache";
    if (search.is_partial || !compile_cache_get(arena, key, job.templates.count, &compiled)) {
        compiled = nvrtc_compile(arena, &job);
        Error *trouble = ARENA_NEW(arena, Error);
        how = search.is_partial ? "compiled, and not cached: a macro names a header" : "compiled";
        // A file that changed meanwhile may not be what the key describes.
        if (compiled.ptx && !search.is_partial && stamps_are_current(record->inputs) &&
            !compile_cache_put(key, job.templates.count, &compiled, trouble))
            how = arena_printf(arena, "compiled, and not cached: %s", trouble->message);
    }
    notes_add(compiler->notes, NOTE_DETAIL, (Location){path, 0, 0}, "NVRTC %d.%d, %s: %s",
              compiler->nvrtc->major, compiler->nvrtc->minor, job.options.items[0], how);
    return compiled;
}

static void keep_instances(Compiler *compiler, const char *path, const Compiled *compiled)
{
    Arena *arena = compiler->arena;
    for (size_t i = 0; i < compiler->templates.count; i++) {
        Instance *kept = &compiler->record->instances[i];
        const Instance *made = &compiled->instances[i];
        if (made->mangled)
            *kept = (Instance){arena_string(arena, made->mangled), NULL};
        else if (made->failure && !kept->mangled)
            kept->failure = arena_printf(arena, "%s\n  %s: %s", kept->failure ? kept->failure : "",
                                         path, made->failure);
    }
}

static bool compile_source(Compiler *compiler, Arena *arena, const char *path, const char *source,
                           Text *ptx, Error *error)
{
    Compiled compiled = compile_or_recall(compiler, arena, path, source);
    if (!check_macros(arena, &compiler->options, compiled.log, error))
        return false;
    if (!compiled.ptx)
        return fail_compilation(compiler, path, compiled.log, error);
    if (!compiled.ptx[0])
        return INVALID(error, NOWHERE, "NVRTC made no PTX of '%s'; leave -dlto out of `options`",
                       path);
    if (compiled.log[0] && !compiler->options.hides_warnings)
        notes_add(compiler->notes, NOTE_WARNING, NOWHERE, "compiling '%s':\n%.*s", path,
                  trimmed_length(compiled.log), compiled.log);
    keep_instances(compiler, path, &compiled);
    text_add(ptx, compiled.ptx);
    return true;
}

bool compiler_run(Compiler *compiler, const char *path, const char *source, Text *ptx, Error *error)
{
    Arena arena = {0};
    bool compiled = compile_source(compiler, &arena, path, source, ptx, error);
    arena_free(&arena);
    return compiled;
}

const char *compiler_describe(Compiler *compiler, Arena *arena, const char *path,
                              const char *source)
{
    Compiler debug = *compiler;
    debug.notes = NULL;
    debug.arguments.capacity = debug.arguments.count;
    *LIST_ADD(arena, &debug.arguments) = "-G";
    return compile_or_recall(&debug, arena, path, source).ptx;
}

static bool is_used_by_others(const CompileOptions *options, const Macro *macro)
{
    for (size_t i = 0; i < options->macros.count; i++) {
        if (strstr(strchr(options->macros.items[i].definition, ' '), macro->name))
            return true;
    }
    return false;
}

void compiler_finish(const Compiler *compiler)
{
    for (size_t i = 0; i < compiler->options.macros.count; i++) {
        const Macro *macro = &compiler->options.macros.items[i];
        bool is_used = macro->is_mentioned || is_used_by_others(&compiler->options, macro);
        for (size_t j = 0; j < compiler->templates.count; j++)
            is_used |= strstr(compiler->templates.items[j], macro->name) != NULL;
        if (!is_used && !compiler->record->has_hidden_inputs)
            notes_add(compiler->notes, NOTE_WARNING, NOWHERE,
                      "no source mentions %s, so -D%s in `options` does nothing; is it misspelt?",
                      macro->name, macro->name);
    }
}
