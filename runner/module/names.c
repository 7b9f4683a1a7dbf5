#include "module/names.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

// The engine of __cxa_demangle, in the same library. A short mangled name can stand for an
// exponentially long one, and only this form can be stopped half way; it allocates nothing.
int demangle_with_callback(const char *mangled, void (*put)(const char *, size_t, void *),
                           void *context) __asm__("__gcclibcxx_demangle_callback");

enum { LARGEST_GROWTH = 64 };

typedef struct Sink {
    Text *text;
    size_t limit;
    jmp_buf full;
} Sink;

static void put(const char *bytes, size_t length, void *context)
{
    Sink *sink = context;
    if (sink->text->length + length > sink->limit)
        longjmp(sink->full, 1);
    text_append(sink->text, bytes, length);
}

static bool demangle(const char *mangled, Text *out)
{
    Sink sink = {.text = out, .limit = LARGEST_GROWTH * strlen(mangled)};
    if (setjmp(sink.full))
        return false;
    return demangle_with_callback(mangled, put, &sink) == 0;
}

// For names that the library declines, as it does all above 1,024 bytes: the leading "a::b::f".
static bool demangle_leading_names(const char *mangled, Text *out)
{
    text_truncate(out, 0);
    bool is_nested = mangled[2] == 'N';
    const char *at = mangled + 2 + is_nested;
    while (isdigit((unsigned char)*at) && (is_nested || out->length == 0)) {
        char *name = NULL;
        size_t length = strtoul(at, &name, 10);
        if (length == 0 || strnlen(name, length) < length)
            return false;
        text_add(out, out->length ? "::" : "");
        text_append(out, name, length);
        at = name + length;
    }
    return out->length > 0;
}

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (is_word_char(at[length]))
        length++;
    return length;
}

// How much of what starts here was the compiler's idea.
static size_t noise_length(const char *at)
{
    static const char ANONYMOUS[] = "(anonymous namespace)::";
    if (string_starts_with(at, ANONYMOUS))
        return sizeof ANONYMOUS - 1;
    if (string_starts_with(at, "[abi:")) {
        size_t length = strcspn(at, "]");
        return length + (at[length] == ']');
    }
    if (!string_starts_with(at, "_INTERNAL_") && !string_starts_with(at, "_GLOBAL__N_"))
        return 0;
    size_t length = word_length(at);
    return string_starts_with(at + length, "::") ? length + 2 : 0;
}

static char *without_noise(Arena *arena, const char *name)
{
    char *clean = arena_alloc(arena, 1, strlen(name) + 1);
    char *to = clean;
    while (*name) {
        size_t noise = noise_length(name);
        size_t kept = noise ? 0 : MAX_OF(word_length(name), 1);
        to = mempcpy(to, name, kept);
        name += noise + kept;
    }
    return clean;
}

// With -rdc=true, nvcc writes __nv_static_N_, N bytes that identify the file, and _ before a name.
static const char *without_static_prefix(const char *name)
{
    static const char PREFIX[] = "__nv_static_";
    if (!string_starts_with(name, PREFIX))
        return name;
    char *rest = NULL;
    size_t length = strtoul(name + sizeof PREFIX - 1, &rest, 10);
    return length < strlen(rest) && length + 2 < strlen(rest) ? rest + length + 2 : name;
}

// Where the bracket opens that `name` ends with; its length where it ends with no such bracket.
static size_t last_group_start(const char *name, char opening, char closing)
{
    size_t length = strlen(name);
    size_t depth = 0;
    for (size_t i = length; i > 0 && name[length - 1] == closing; i--) {
        depth += name[i - 1] == closing;
        if (name[i - 1] == opening && --depth == 0)
            return i - 1;
    }
    return length;
}

size_t name_length_without_arguments(const char *name)
{
    return last_group_start(name, '<', '>');
}

size_t name_length_without_params(const char *name)
{
    return last_group_start(name, '(', ')');
}

// `list` is "(a, b<c, d>)" or "<a, b>".
static Strings split_list(Arena *arena, const char *list)
{
    Strings items = {0};
    const char *start = list + 1;
    long depth = 0;
    for (const char *at = start; *at; at++) {
        depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
        if ((*at == ',' && depth == 0) || (!at[1] && at > start)) {
            *LIST_ADD(arena, &items) = arena_slice(arena, start, (size_t)(at - start));
            start = at + 1 + (at[1] == ' ');
        }
    }
    return items;
}

Strings name_arguments(Arena *arena, const char *name)
{
    const char *list = name + name_length_without_arguments(name);
    return *list ? split_list(arena, list) : (Strings){0};
}

size_t name_scope_length(const char *name)
{
    long depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
        if (depth == 0 && string_starts_with(at, "::"))
            return (size_t)(at - name) + strlen("::");
    }
    return 0;
}

const char *name_without_scopes(const char *name)
{
    while (name_scope_length(name))
        name += name_scope_length(name);
    return name;
}

size_t name_cast_length(const char *argument)
{
    size_t length = argument[0] == '(' ? strcspn(argument, ")") : 0;
    bool is_cast = length && argument[length] &&
                   (isdigit((unsigned char)argument[length + 1]) || argument[length + 1] == '-');
    return is_cast ? length + 1 : 0;
}

bool name_is_enumerator(const char *argument)
{
    return word_length(argument) && !isdigit((unsigned char)argument[0]);
}

SourceName name_demangle(Arena *arena, const char *mangled)
{
    mangled = without_static_prefix(mangled);
    SourceName source = {.name = mangled, .signature = mangled};
    Text text = {0};
    if (string_starts_with(mangled, "_Z") &&
        (demangle(mangled, &text) || demangle_leading_names(mangled, &text))) {
        const char *clean = without_noise(arena, text_string(&text));
        source.signature = clean + (string_starts_with(clean, "void ") ? strlen("void ") : 0);
        size_t length = name_length_without_params(source.signature);
        source.name = arena_slice(arena, source.signature, length);
        source.has_params = source.signature[length] != '\0';
        if (source.has_params)
            source.params = split_list(arena, source.signature + length);
    }
    text_free(&text);
    return source;
}

// What a word stands for in a demangled name.
static const char *const SYNONYMS[][2] = {
    {"size_t", "unsigned long"},
    {"ptrdiff_t", "long"},
    {"int8_t", "signed char"},
    {"uint8_t", "unsigned char"},
    {"int16_t", "short"},
    {"uint16_t", "unsigned short"},
    {"int32_t", "int"},
    {"uint32_t", "unsigned"},
    {"int64_t", "long"},
    {"uint64_t", "unsigned long"},
    {"half", "__half"},
    {"half2", "__half2"},
    {"nv_bfloat16", "__nv_bfloat16"},
    {"__restrict__", ""},
    {"__restrict", ""},
    {"restrict", ""},
    {"__grid_constant__", ""},
};

static void add_word(Text *out, const char *word, size_t length)
{
    if (length && out->length && is_word_char(out->bytes[out->length - 1]))
        text_add_char(out, ' ');
    text_append(out, word, length);
}

static bool ends_with_word(const Text *text, const char *word)
{
    size_t length = strlen(word);
    if (text->length < length || !string_equals(text->bytes + text->length - length, word))
        return false;
    return text->length == length || !is_word_char(text->bytes[text->length - length - 1]);
}

static void add_normal_word(Text *out, const char *word, size_t length)
{
    if (isdigit((unsigned char)word[0])) {
        while (strchr("uUlL", word[length - 1]))
            length--;
    }
    for (size_t i = 0; i < COUNT_OF(SYNONYMS); i++) {
        if (strlen(SYNONYMS[i][0]) == length && memcmp(SYNONYMS[i][0], word, length) == 0) {
            add_word(out, SYNONYMS[i][1], strlen(SYNONYMS[i][1]));
            return;
        }
    }
    bool is_implied = length == 3 && memcmp(word, "int", 3) == 0 &&
                      (ends_with_word(out, "unsigned") || ends_with_word(out, "long") ||
                       ends_with_word(out, "short"));
    if (!is_implied)
        add_word(out, word, length);
}

char *name_normalize(Arena *arena, const char *name)
{
    Text out = {0};
    // A bit for each open bracket, innermost lowest: whether a `const` waits for its type to end.
    uint64_t waiting = 0;
    for (const char *at = name; *at;) {
        size_t length = word_length(at);
        if (length == strlen("const") && string_starts_with(at, "const")) {
            waiting |= 1;
        } else if (length) {
            add_normal_word(&out, at, length);
        } else if (!isspace((unsigned char)*at)) {
            if (waiting & 1 && strchr("*&,>)", *at)) {
                add_word(&out, "const", strlen("const"));
                waiting ^= 1;
            }
            waiting = strchr("<(", *at) ? waiting << 1 : waiting >> (strchr(">)", *at) != NULL);
            text_add_char(&out, *at);
        }
        at += MAX_OF(length, 1);
    }
    return text_finish(&out, arena);
}
