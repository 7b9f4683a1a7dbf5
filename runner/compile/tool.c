#include "compile/tool.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"
#include "compile/cache.h"
#include "compile/headers.h"
#include "compile/subprocess.h"

enum { LARGEST_OUTPUT = 1 << 30, SECONDS_TO_ANSWER = 30 };

const char *tool_ask(Arena *arena, const char *path, const char *argument, Error *error)
{
    Subprocess question = {.deadline = deadline_after(SECONDS_TO_ANSWER),
                           .doing = arena_printf(arena, "starting %s", path)};
    *LIST_ADD(arena, &question.words) = path;
    *LIST_ADD(arena, &question.words) = argument;
    Text output = {0};
    int status = 0;
    bool has_run = subprocess_run(&question, &output, &status, error);
    const char *answer = text_finish(&output, arena);
    if (has_run && status != 0) {
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "`%s %s` fails", path, argument);
        log_append(answer, error);
    }
    return has_run && status == 0 ? answer : NULL;
}

bool tool_open(Arena *arena, const char *path, Tool *tool, Error *error)
{
    static const char *const VARIABLES[] = {
        "CPATH",      "C_INCLUDE_PATH",     "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",
        "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};
    const char *version = tool_ask(arena, path, "--version", error);
    if (!version)
        return false;
    Text identity = {0};
    cache_key_add_digest(&identity, version);
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const char *value = getenv(VARIABLES[i]);
        if (value)
            text_printf(&identity, "%s=%s\n", VARIABLES[i], value);
    }
    const char *release = strstr(version, ", release ");
    release = release ? release + strlen(", release ") : NULL;
    *tool = (Tool){path,
                   release ? arena_printf(arena, "nvcc %.*s", (int)strcspn(release, ",\n"), release)
                           : path_name(path),
                   .identity = text_finish(&identity, arena)};
    *LIST_ADD(arena, &tool->files) = path;
    return true;
}

void log_append(const char *log, Error *error)
{
    size_t length = strlen(log);
    while (length && log[length - 1] == '\n')
        length--;
    if (length)
        error_append(error, "\n%.*s", (int)MIN_OF(length, ERROR_MESSAGE_SIZE / 3), log);
}

// Links are left in it, since a header is looked for beside the link, not beside its target.
static const char *whole_path(Arena *arena, const char *path)
{
    char folder[PATH_MAX];
    return getcwd(folder, sizeof folder) ? path_join(arena, folder, path) : path;
}

static void write_include(Arena *arena, const char *path, Text *out)
{
    text_printf(out, strchr(path, '"') ? "#include <%s>\n" : "#include \"%s\"\n",
                whole_path(arena, path));
}

// The macros are defined again at the end, so that the compiler speaks up even where the source
// used #undef before giving one a value of its own.
static char *write_wrapper(Arena *arena, const ToolJob *job)
{
    const CompileOptions *options = job->options;
    Text text = {0};
    compile_options_write_macros(options, &text);
    for (size_t i = 0; i < options->first_includes.count; i++) {
        const char *name = options->first_includes.items[i];
        const char *beside = path_join(arena, path_folder(arena, job->path), name);
        if (file_state(beside).inode)
            write_include(arena, beside, &text);
        else
            text_printf(&text, "#include <%s>\n", name);
    }
    write_include(arena, job->path, &text);
    compile_options_write_macros(options, &text);
    text_add(&text, job->epilogue);
    return text_finish(&text, arena);
}

static void note_headers(const ToolJob *job, const Compiled *compiled)
{
    for (size_t i = 0; i < compiled->headers.count; i++)
        stamps_add(job->inputs, job->input_arena, compiled->headers.items[i]);
    headers_note_mentions(job->options, &compiled->headers);
}

bool tool_recall(Arena *arena, const ToolJob *job, const char *shelf, Compilation *compilation)
{
    HeaderSearch search = {.arena = job->input_arena,
                           .options = job->options,
                           .toolkit_folders = &(Strings){0},
                           .stamps = job->inputs};
    headers_search(&search, job->path, job->source);
    Text key = {0};
    text_printf(&key, "%s%s %s\n", job->tool->identity, job->extension, job->path);
    for (size_t i = 0; i < job->tool->files.count; i++) {
        cache_key_add_file(&key, job->tool->files.items[i]);
        stamps_add(job->inputs, job->input_arena, job->tool->files.items[i]);
    }
    cache_key_add_words(&key, &job->arguments);
    cache_key_add_words(&key, &job->options->early_macros);
    cache_key_add_words(&key, &job->options->include_folders);
    cache_key_add_digest(&key, whole_path(arena, "."));
    cache_key_add_digest(&key, write_wrapper(arena, job));
    cache_key_add_digest(&key, job->source);
    cache_key_add_digest(&key, text_string(&search.fingerprint));
    text_free(&search.fingerprint);
    *compilation = (Compilation){.shelf = shelf,
                                 .key = text_finish(&key, arena),
                                 .how = "taken from the cache",
                                 .has_hidden_inputs = search.is_partial,
                                 .claim = -1};
    if (search.is_partial)
        return false;
    Compiled *compiled = &compilation->compiled;
    if (!compile_cache_get(arena, shelf, compilation->key, compiled)) {
        compilation->claim = compile_cache_claim(shelf, compilation->key, job->deadline);
        if (!compile_cache_get(arena, shelf, compilation->key, compiled))
            return false;
        tool_release(compilation);
    }
    note_headers(job, compiled);
    return true;
}

void tool_release(Compilation *compilation)
{
    if (compilation->claim >= 0)
        close(compilation->claim);
    compilation->claim = -1;
}

void compilation_store(Arena *arena, Compilation *compilation, const Stamps *inputs)
{
    Error error;
    if (compilation->has_hidden_inputs)
        compilation->how = "compiled, and not cached: a macro names a header";
    else if (!compilation->key || !stamps_are_current(inputs))
        compilation->how = "compiled, and not cached: a file has changed meanwhile";
    else if (!compile_cache_put(compilation->shelf, compilation->key, &compilation->compiled,
                                &error))
        compilation->how = arena_printf(arena, "compiled, and not cached: %s", error.message);
}

// The files of one run.
typedef struct Scratch {
    const char *folder;
    const char *wrapper;
    const char *output;
    const char *rule; // for make: the headers that were read
} Scratch;

// A folder whose name means something to a shell, or to nvcc, is reached through a link.
static const char *include_argument(Arena *arena, const Scratch *scratch, const char *folder,
                                    size_t index)
{
    folder = whole_path(arena, folder);
    if (word_is_plain(folder, "/.+- "))
        return arena_printf(arena, "-I%s", folder);
    const char *link = arena_printf(arena, "%s/include%zu", scratch->folder, index);
    (void)!symlink(folder, link); // without it, the compiler misses a header and says so
    return arena_printf(arena, "-I%s", link);
}

static Strings command_line(Arena *arena, const ToolJob *job, const Scratch *scratch)
{
    const CompileOptions *options = job->options;
    const char *const files[] = {job->tool->path, scratch->wrapper, "-o", scratch->output, "-MD",
                                 "-MF",           scratch->rule};
    Strings words = {0};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        *LIST_ADD(arena, &words) = files[i];
    for (size_t i = 0; i < options->early_macros.count; i++)
        *LIST_ADD(arena, &words) = options->early_macros.items[i];
    for (size_t i = 0; i < options->include_folders.count; i++)
        *LIST_ADD(arena, &words) =
            include_argument(arena, scratch, options->include_folders.items[i], i);
    for (size_t i = 0; i < job->arguments.count; i++)
        *LIST_ADD(arena, &words) = job->arguments.items[i];
    return words;
}

// Reads one name of a rule for make, in which a space is "\ " and a dollar "$$".
static const char *read_rule_word(const char *at, Text *word)
{
    while (*at && (strchr(" \t\n", *at) || string_starts_with(at, "\\\n")))
        at++;
    for (; *at && !strchr(" \t\n", *at); at++) {
        at += string_starts_with(at, "\\ ") || string_starts_with(at, "\\#") ||
              string_starts_with(at, "$$");
        text_add_char(word, *at);
    }
    return at;
}

// Returns false unless all of them are known, and none has changed since `start`.
static bool list_headers(Arena *arena, const Scratch *scratch, struct timespec start,
                         Strings *headers)
{
    uint64_t started = (uint64_t)start.tv_sec * 1000000000 + (uint64_t)start.tv_nsec;
    Error ignored;
    Text rule = {0};
    const char *at = file_read(scratch->rule, "rule", LARGEST_OUTPUT, &rule, &ignored)
                         ? strstr(text_string(&rule), ": ")
                         : NULL;
    bool is_settled = at != NULL;
    Map listed = {0};
    for (at = at ? at + 1 : ""; *at;) {
        Text word = {0};
        at = read_rule_word(at, &word);
        char *path = text_finish(&word, arena);
        // What lies behind a link in the scratch folder is the user's, and so in the key already.
        // nvcc also lists the names in #line, which need not be files.
        if (!path[0] || string_starts_with(path, scratch->folder) || !file_state(path).inode ||
            map_get(&listed, path))
            continue;
        map_put(&listed, arena, path, path);
        *LIST_ADD(arena, headers) = path;
        is_settled = is_settled && file_state(path).changed <= started;
    }
    text_free(&rule);
    return is_settled;
}

static char *replace_all(Arena *arena, const char *text, const char *old, const char *new)
{
    Text out = {0};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        text_append(&out, text, (size_t)(found - text));
        text_add(&out, new);
    }
    text_add(&out, text);
    return text_finish(&out, arena);
}

// With paths as the user wrote them.
static const char *tidy_log(Arena *arena, const ToolJob *job, const Scratch *scratch,
                            const char *log)
{
    log = replace_all(arena, log, scratch->wrapper, job->path);
    log = replace_all(arena, log, "In file included from " OPTIONS_FILE ":1:\n", "");
    if (job->path[0] != '/')
        log = replace_all(arena, log, whole_path(arena, job->path), job->path);
    return headers_tidy_log(arena, log);
}

static bool run_in(Arena *arena, const ToolJob *job, const Scratch *scratch,
                   Compilation *compilation, Error *error)
{
    const char *wrapper = write_wrapper(arena, job);
    if (!outfile_save(NULL, scratch->wrapper, wrapper, strlen(wrapper), error))
        return false;
    Subprocess compiler = {
        .words = command_line(arena, job, scratch),
        .variable = arena_printf(arena, "TMPDIR=%s", scratch->folder),
        .deadline = job->deadline,
        .doing = arena_printf(arena, "compiling '%s' with %s", job->path, job->tool->name)};
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    Text log = {0};
    Text output = {0};
    int status = 0;
    bool ok = subprocess_run(&compiler, &log, &status, error) &&
              (status != 0 ||
               file_read(scratch->output, "compiler's output", LARGEST_OUTPUT, &output, error));
    if (ok && WIFSIGNALED(status))
        ok = UNAVAILABLE(error, NOWHERE, "%s was ended by a signal while compiling '%s': %s",
                         job->tool->name, job->path, strsignal(WTERMSIG(status)));
    Compiled *compiled = &compilation->compiled;
    *compiled = (Compiled){.log = tidy_log(arena, job, scratch, text_string(&log))};
    compilation->how = "compiled";
    if (ok && status == 0) {
        compiled->output = arena_copy(arena, text_string(&output), output.length + 1);
        compiled->size = output.length;
        if (!list_headers(arena, scratch, start, &compiled->headers))
            compilation->key = NULL;
        note_headers(job, compiled);
    }
    text_free(&log);
    text_free(&output);
    return ok;
}

bool tool_compile(Arena *arena, const ToolJob *job, Compilation *compilation, Error *error)
{
    Scratch scratch = {.folder = scratch_folder_create(arena, error)};
    if (!scratch.folder)
        return false;
    // nvcc puts this name into those of a file's private symbols, which must differ between files.
    scratch.wrapper =
        arena_printf(arena, "%s/source_%08" PRIx32 "%s", scratch.folder,
                     (uint32_t)hash_bytes(job->path, strlen(job->path)), job->extension);
    scratch.output = path_join(arena, scratch.folder, "output");
    scratch.rule = path_join(arena, scratch.folder, "headers");
    bool ok = run_in(arena, job, &scratch, compilation, error);
    scratch_folder_remove(scratch.folder);
    return ok;
}
