#include "compile/options.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"

typedef enum Role {
    ROLE_DEFINE,
    ROLE_UNDEFINE,
    ROLE_FOLDER,
    ROLE_INCLUDE,
    ROLE_ARCH,
    ROLE_RELOCATABLE,
    ROLE_DEBUG_INFO,
    ROLE_NO_WARNINGS,
    ROLE_DEFAULT_DEVICE,
    ROLE_DROPPED,
    ROLE_OTHER,
} Role;

static const struct {
    const char *names[4];
    Role role;
    bool takes_value;
} KNOWN[] = {
    {{"-D", "--define-macro"}, ROLE_DEFINE, true},
    {{"-U", "--undefine-macro"}, ROLE_UNDEFINE, true},
    {{"-I", "--include-path", "-isystem"}, ROLE_FOLDER, true},
    {{"-include", "--pre-include"}, ROLE_INCLUDE, true},
    {{"-arch", "--gpu-architecture"}, ROLE_ARCH, true},
    {{"-rdc", "--relocatable-device-code"}, ROLE_RELOCATABLE, true},
    {{"-dc", "--device-c"}, ROLE_RELOCATABLE, false},
    {{"-G", "--device-debug", "-lineinfo", "--generate-line-info"}, ROLE_DEBUG_INFO, false},
    // Warnings are hidden here, not by NVRTC, since one of them tells of a redefined macro.
    {{"-w", "--disable-warnings"}, ROLE_NO_WARNINGS, false},
    // NVRTC refuses a constexpr function without __device__ unless that is the default for all.
    {{"--expt-relaxed-constexpr", "-expt-relaxed-constexpr"}, ROLE_DEFAULT_DEVICE, false},
    // nvcc's, for host code or for what is done anyway.
    {{"-O0", "-O1", "-O2", "-O3"}, ROLE_DROPPED, false},
    {{"-ptx", "--extended-lambda", "--expt-extended-lambda"}, ROLE_DROPPED, false},
    {{"-g", "--device-int128", "-device-int128"}, ROLE_DROPPED, false},
    {{"-Xcompiler", "--compiler-options"}, ROLE_DROPPED, true},
    // nvcc also takes these with the value as a word of its own, and NVRTC does not.
    {{"-std", "--std", "-maxrregcount", "--maxrregcount"}, ROLE_OTHER, true},
    {{"-ftz", "--ftz", "-fmad", "--fmad"}, ROLE_OTHER, true},
    {{"-prec-div", "--prec-div", "-prec-sqrt", "--prec-sqrt"}, ROLE_OTHER, true},
};

typedef struct Option {
    Role role;
    const char *name;
    const char *value; // NULL where it takes none, or the next word
    bool takes_value;
} Option;

static bool split_words(Arena *arena, const char *at, Words *words, Error *error)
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
    return (Option){ROLE_OTHER, word, NULL, false};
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
    // These steer NVRTC's built-in header too.
    if (string_equals(name, "NDEBUG") || string_starts_with(name, "__")) {
        *LIST_ADD(arena, &options->others) = arena_printf(arena, "-D%s", text);
        return true;
    }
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
    return is_numbered || string_equals(value, "native") ||
           INVALID(error, NOWHERE, "-arch in `options` takes a name such as sm_90, not '%s'",
                   value);
}

static bool apply(Arena *arena, Option option, const char *folder, CompileOptions *options,
                  Error *error)
{
    switch (option.role) {
    case ROLE_DEFINE:
        return add_macro(arena, options, option.value, error);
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
    case ROLE_DROPPED:
        return true;
    case ROLE_DEFAULT_DEVICE:
        option.name = "-default-device";
        break;
    case ROLE_UNDEFINE:
        remove_macro(options, option.value);
        break;
    default:
        options->sets_relocatable |= option.role == ROLE_RELOCATABLE;
        options->sets_debug_info |= option.role == ROLE_DEBUG_INFO;
    }
    *LIST_ADD(arena, &options->others) =
        option.value ? arena_printf(arena, "%s=%s", option.name, option.value) : option.name;
    return true;
}

bool compile_options_parse(Arena *arena, const char *text, const char *folder,
                           CompileOptions *options, Error *error)
{
    enum { MOST_WORDS = 4096 };
    Words words = {0};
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
    Words words = {0};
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
