#include "compile/options.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "base/file.h"

typedef enum OptionRole {
    ROLE_UNKNOWN,
    ROLE_DEFINE,
    ROLE_UNDEFINE,
    ROLE_FOLDER,
    ROLE_INCLUDE,
    ROLE_ARCH,
    ROLE_STANDARD,
    ROLE_RELOCATABLE,
    ROLE_DEBUG_INFO,
    ROLE_NO_WARNINGS,
    ROLE_RELAXED_CONSTEXPR,
    ROLE_ASSEMBLER,
    ROLE_IGNORED,
    ROLE_FOR_BOTH,
    ROLE_FOR_NVRTC,
    ROLE_FOR_NVCC,
} OptionRole;

// Any other option is refused. None of these can make a compiler start a program or write a file.
static const struct {
    const char *names[4];
    OptionRole role;
    bool takes_value;
} KNOWN[] = {
    {{"-D", "--define-macro"}, ROLE_DEFINE, true},
    {{"-U", "--undefine-macro"}, ROLE_UNDEFINE, true},
    {{"-I", "--include-path", "-isystem", "--system-include"}, ROLE_FOLDER, true},
    {{"-include", "--pre-include"}, ROLE_INCLUDE, true},
    {{"-arch", "--gpu-architecture"}, ROLE_ARCH, true},
    {{"-std", "--std"}, ROLE_STANDARD, true},
    {{"-rdc", "--relocatable-device-code"}, ROLE_RELOCATABLE, true},
    {{"-dc", "--device-c", "-dw", "--device-w"}, ROLE_RELOCATABLE, false},
    {{"-G", "--device-debug", "-lineinfo", "--generate-line-info"}, ROLE_DEBUG_INFO, false},
    // Warnings are hidden here, not by the compiler, since one of them tells of a redefined macro.
    {{"-w", "--disable-warnings"}, ROLE_NO_WARNINGS, false},
    {{"--expt-relaxed-constexpr", "-expt-relaxed-constexpr"}, ROLE_RELAXED_CONSTEXPR, false},
    {{"-Xptxas", "--ptxas-options"}, ROLE_ASSEMBLER, true},

    // For host code, or for what is done anyway.
    {{"-O0", "-O1", "-O2", "-O3"}, ROLE_IGNORED, false},
    {{"-g", "-ptx", "--ptx", "-m64"}, ROLE_IGNORED, false},
    {{"--device-int128", "-device-int128", "--no-cache", "-no-cache"}, ROLE_IGNORED, false},
    {{"-Wno-deprecated-gpu-targets", "--Wno-deprecated-gpu-targets"}, ROLE_IGNORED, false},
    {{"-Xcompiler", "--compiler-options"}, ROLE_IGNORED, true},

    {{"-use_fast_math", "--use_fast_math", "-restrict", "--restrict"}, ROLE_FOR_BOTH, false},
    {{"-extra-device-vectorization", "--extra-device-vectorization"}, ROLE_FOR_BOTH, false},
    {{"-ewp", "--extensible-whole-program", "-Wreorder", "--Wreorder"}, ROLE_FOR_BOTH, false},
    {{"-err-no", "--display-error-number"}, ROLE_FOR_BOTH, false},
    {{"-no-err-no", "--no-display-error-number"}, ROLE_FOR_BOTH, false},
    {{"-maxrregcount", "--maxrregcount", "-dopt", "--dopt"}, ROLE_FOR_BOTH, true},
    {{"-ftz", "--ftz", "-fmad", "--fmad"}, ROLE_FOR_BOTH, true},
    {{"-prec-div", "--prec-div", "-prec-sqrt", "--prec-sqrt"}, ROLE_FOR_BOTH, true},
    {{"-diag-suppress", "--diag-suppress", "-diag-warn", "--diag-warn"}, ROLE_FOR_BOTH, true},
    {{"-diag-error", "--diag-error", "-Werror"}, ROLE_FOR_BOTH, true},
    {{"-Ofc", "--Ofast-compile", "-jtd", "--jump-table-density"}, ROLE_FOR_BOTH, true},
    {{"-opt-info", "--optimization-info"}, ROLE_FOR_BOTH, true},
    {{"-brief-diag", "--brief-diagnostics"}, ROLE_FOR_BOTH, true},
    {{"-frandom-seed", "--frandom-seed", "-split-compile", "--split-compile"}, ROLE_FOR_BOTH, true},
    {{"-device-stack-protector", "--device-stack-protector"}, ROLE_FOR_BOTH, true},

    {{"-default-device", "--device-as-default-execution-space"}, ROLE_FOR_NVRTC, false},
    {{"-minimal", "--minimal", "-device-float128", "--device-float128"}, ROLE_FOR_NVRTC, false},
    {{"-no-source-include", "--no-source-include"}, ROLE_FOR_NVRTC, false},
    {{"-builtin-move-forward", "--builtin-move-forward"}, ROLE_FOR_NVRTC, true},
    {{"-builtin-initializer-list", "--builtin-initializer-list"}, ROLE_FOR_NVRTC, true},
    {{"-modify-stack-limit", "--modify-stack-limit", "--warning-as-error"}, ROLE_FOR_NVRTC, true},

    {{"-extended-lambda", "--extended-lambda"}, ROLE_FOR_NVCC, false},
    {{"-expt-extended-lambda", "--expt-extended-lambda"}, ROLE_FOR_NVCC, false},
    {{"-Wno-deprecated-declarations", "--Wno-deprecated-declarations"}, ROLE_FOR_NVCC, false},
    {{"-allow-unsupported-compiler", "--allow-unsupported-compiler"}, ROLE_FOR_NVCC, false},
};

typedef struct Option {
    OptionRole role;
    const char *name;
    const char *value; // NULL where it takes none, or the next word
    bool takes_value;
} Option;

bool word_is_plain(const char *word, const char *punctuation)
{
    while (is_word_char(*word) || (*word && strchr(punctuation, *word)))
        word++;
    return !*word;
}

static bool split_words(Arena *arena, const char *at, Strings *words, Error *error)
{
    static const char SPACE[] = " \t\r\n";
    for (at += strspn(at, SPACE); *at; at += strspn(at, SPACE)) {
        Text word = {0};
        char quote = '\0';
        for (; *at && (quote || !strchr(SPACE, *at)); at++) {
            if (*at == quote)
                quote = '\0';
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                text_append(&word, *at == '\\' && at[1] && quote != '\'' ? ++at : at, 1);
        }
        *LIST_ADD(arena, words) = text_finish(&word, arena);
        if (quote)
            return INVALID(error, NOWHERE, "a %c in `options` is never closed", quote);
    }
    return true;
}

static Option identify(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
        for (size_t j = 0; j < COUNT_OF(KNOWN[i].names) && KNOWN[i].names[j]; j++) {
            Option option = {KNOWN[i].role, KNOWN[i].names[j], NULL, KNOWN[i].takes_value};
            if (!string_starts_with(word, option.name))
                continue;
            const char *rest = word + strlen(option.name);
            if (*rest && option.takes_value && (*rest == '=' || strlen(option.name) == 2))
                option.value = rest + (*rest == '=');
            if (!*rest || option.value)
                return option;
        }
    }
    return (Option){ROLE_UNKNOWN, word, NULL, false};
}

static void remove_macro(CompileOptions *options, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < options->macros.count; i++) {
        if (!string_equals(options->macros.items[i].name, name))
            options->macros.items[kept++] = options->macros.items[i];
    }
    options->macros.count = kept;
}

static bool add_macro(Arena *arena, CompileOptions *options, const char *text, Error *error)
{
    size_t length = 0;
    while (is_word_char(text[length]))
        length++;
    if (length == 0 || isdigit((unsigned char)text[0]) || !strchr("=(", text[length]) ||
        strchr(text, '\n') || string_ends_with(text, "\\"))
        return INVALID(error, NOWHERE, "'-D%s' in `options` is not NAME or NAME=VALUE", text);
    char *name = arena_slice(arena, text, length);
    // Such macros steer the headers that a compiler reads before the source.
    bool is_early = string_equals(name, "NDEBUG") || string_starts_with(name, "__");
    if (is_early && !word_is_plain(text, "=.+-"))
        return INVALID(error, NOWHERE, "-D%s in `options` takes only a word or a number", name);
    if (is_early || (name[0] == '_' && word_is_plain(text, "=.+-")))
        *LIST_ADD(arena, &options->early_macros) = arena_printf(arena, "-D%s", text);
    if (is_early)
        return true;
    for (size_t i = 0; i < options->macros.count; i++) {
        if (string_equals(options->macros.items[i].name, name))
            return INVALID(error, NOWHERE, "`options` defines %s twice; keep one", name);
    }
    int head = (int)strcspn(text, "=");
    const char *value = text[head] ? text + head + 1 : "1";
    *LIST_ADD(arena, &options->macros) =
        (Macro){name, arena_printf(arena, "%.*s %s", head, text, value), false};
    return true;
}

static bool set_arch(CompileOptions *options, const char *value, Error *error)
{
    bool is_numbered = string_starts_with(value, "sm_") || string_starts_with(value, "compute_");
    options->arch = is_numbered ? strchr(value, '_') + 1 : NULL;
    return (is_numbered && word_is_plain(value, "")) || string_equals(value, "native") ||
           INVALID(error, NOWHERE, "-arch in `options` takes a name such as sm_90, not '%s'",
                   value);
}

static bool refuse_option(const char *name, const char *value, Error *error)
{
    error_set(error, STATUS_INVALID, NOWHERE,
              "'%.200s%s%.200s' is not allowed in `options`, which takes only what cannot make a "
              "compiler start a program or write a file",
              name, value ? " " : "", value ? value : "");
    if (string_starts_with(name, "-gencode") || string_starts_with(name, "--generate-code"))
        error_append(error, "\nremove it: a source is compiled for the device, or for -arch=sm_NN");
    else if (string_starts_with(name, "-ccbin") || string_starts_with(name, "--compiler-bindir"))
        error_append(error, "\nset NVCC_CCBIN in the environment to choose nvcc's host compiler");
    else if (string_starts_with(name, "-l") || string_starts_with(name, "-L"))
        error_append(error, "\nremove it: no library is linked");
    else
        error_append(error,
                     "\nremove it, or compile with nvcc -ptx yourself and name the .ptx file");
    return false;
}

// The driver assembles the PTX, so these have no effect; but an option that would write a file is
// refused rather than passed over.
static bool check_assembler_options(Arena *arena, Option option, Error *error)
{
    static const char *const HARMLESS[] = {
        "-v",    "--verbose", "-O",         "--opt-level",    "-dlcm",         "--def-load-cache",
        "-dscm", "-warn-",    "--warn-on-", "--maxrregcount", "-maxrregcount", "--def-store-cache"};
    char *rest = arena_string(arena, option.value);
    for (const char *word = strsep(&rest, ", "); word; word = strsep(&rest, ", ")) {
        bool is_harmless = !*word;
        for (size_t i = 0; i < COUNT_OF(HARMLESS); i++)
            is_harmless |= string_starts_with(word, HARMLESS[i]);
        if (!is_harmless)
            return refuse_option(option.name, option.value, error);
    }
    return true;
}

// nvcc hands its arguments on through a shell, so a value must mean nothing to one.
static bool pass_on(Arena *arena, Option option, CompileOptions *options, Error *error)
{
    if (option.value && (!is_word_char(option.value[0]) || !word_is_plain(option.value, "+-,")))
        return INVALID(error, NOWHERE, "%s in `options` takes a word or a number, not '%.200s'",
                       option.name, option.value);
    const char *word =
        option.value ? arena_printf(arena, "%s=%s", option.name, option.value) : option.name;
    if (option.role != ROLE_FOR_NVCC)
        *LIST_ADD(arena, &options->for_nvrtc) = word;
    if (option.role != ROLE_FOR_NVRTC)
        *LIST_ADD(arena, &options->for_nvcc) = word;
    return true;
}

static bool apply(Arena *arena, Option option, const char *folder, CompileOptions *options,
                  Error *error)
{
    assert(option.value || (option.role != ROLE_DEFINE && option.role != ROLE_UNDEFINE &&
                            option.role != ROLE_ARCH));
    switch (option.role) {
    case ROLE_UNKNOWN:
        return refuse_option(option.name, NULL, error);
    case ROLE_DEFINE:
        return add_macro(arena, options, option.value, error);
    case ROLE_UNDEFINE:
        remove_macro(options, option.value);
        *LIST_ADD(arena, &options->early_macros) = arena_printf(arena, "-U%s", option.value);
        return (option.value[0] && word_is_plain(option.value, "")) ||
               INVALID(error, NOWHERE, "-U in `options` takes the name of a macro");
    case ROLE_ARCH:
        return set_arch(options, option.value, error);
    case ROLE_FOLDER:
        *LIST_ADD(arena, &options->include_folders) = path_join(arena, folder, option.value);
        return true;
    case ROLE_INCLUDE:
        *LIST_ADD(arena, &options->first_includes) = option.value;
        return true;
    case ROLE_NO_WARNINGS:
        options->hides_warnings = true;
        return true;
    case ROLE_ASSEMBLER:
        return check_assembler_options(arena, option, error);
    case ROLE_IGNORED:
        return true;
    case ROLE_RELAXED_CONSTEXPR:
        // NVRTC refuses a constexpr function without __device__ unless that is the default for all.
        *LIST_ADD(arena, &options->for_nvrtc) = "-default-device";
        option.role = ROLE_FOR_NVCC;
        break;
    case ROLE_RELOCATABLE:
        // To nvcc, -dc and -dw also say what kind of file to write.
        options->sets_relocatable = true;
        if (!option.value)
            option.value = strchr(option.name, 'w') ? "false" : "true";
        option.name = "-rdc";
        break;
    case ROLE_STANDARD:
        options->standard = option.value;
        break;
    default:
        options->sets_debug_info |= option.role == ROLE_DEBUG_INFO;
    }
    return pass_on(arena, option, options, error);
}

bool compile_options_parse(Arena *arena, const char *text, const char *folder,
                           CompileOptions *options, Error *error)
{
    enum { MOST_WORDS = 4096 };
    Strings words = {0};
    if (!split_words(arena, text, &words, error))
        return false;
    if (words.count > MOST_WORDS)
        return INVALID(error, NOWHERE, "`options` has more than %d words", MOST_WORDS);
    for (size_t i = 0; i < words.count; i++) {
        Option option = identify(words.items[i]);
        if (option.takes_value && !option.value) {
            if (++i == words.count)
                return INVALID(error, NOWHERE, "%s in `options` needs a value", option.name);
            option.value = words.items[i];
        }
        if (!apply(arena, option, folder, options, error))
            return false;
    }
    if (options->first_includes.count)
        *LIST_ADD(arena, &options->include_folders) = folder;
    return true;
}

static void add_word(Text *out, const char *word)
{
    text_add(out, out->length ? " " : "");
    for (; *word; word++)
        text_printf(out, strchr(" \t\"'\\", *word) ? "\\%c" : "%c", *word);
}

char *compile_options_move(Arena *arena, const char *text, MoveFolder move, void *context)
{
    Strings words = {0};
    split_words(arena, text, &words, ARENA_NEW(arena, Error));
    Text out = {0};
    for (size_t i = 0; i < words.count; i++) {
        Option option = identify(words.items[i]);
        if (option.role != ROLE_FOLDER) {
            add_word(&out, words.items[i]);
            continue;
        }
        if (!option.value && i + 1 < words.count)
            option.value = words.items[++i];
        add_word(&out, arena_printf(arena, "-I%s", move(context, arena, option.value)));
    }
    return text_finish(&out, arena);
}

void compile_options_write_macros(const CompileOptions *options, Text *out)
{
    text_add(out, "#line 1 \"" OPTIONS_FILE "\"\n");
    for (size_t i = 0; i < options->macros.count; i++)
        text_printf(out, "#define %s\n", options->macros.items[i].definition);
}
