#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

// Only libFuzzer has it, and only libFuzzer asks for mutations.
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most) __attribute__((weak));

// clang-format off
static const char *const NUMBERS[] = {
    "0", "1", "-1", "3", "16", "31", "32", "33", "64", "255", "1024", "65536", "0x7FFFFFFF",
    "0x80000000", "0xFFFFFFFF", "0x7FFFFFFFFFFFFFFF", "0x8000000000000000", "0f7FC00000", "1e300",
};
static const char *const MODIFIERS[] = {
    ".pred", ".b8", ".b16", ".b32", ".b64", ".b128", ".u8", ".u16", ".u32", ".u64", ".s8", ".s16",
    ".s32", ".s64", ".f16", ".f16x2", ".bf16", ".tf32", ".f32", ".f64", ".e4m3x2", ".v2", ".v4",
    ".v8", ".global", ".shared", ".local", ".const", ".param", ".reg", ".rn", ".rzi", ".sat", ".wide",
    "",
};
static const char *const OPERANDS[] = {
    "_", "0", "%tid.x", "%laneid", "{%r1, %r2}", "[%rd1]", "%r1|%p1", "!%p1", "(%r1)", "{}",
};
// clang-format on

typedef struct Piece {
    const char *text;
    size_t length;
} Piece;

static size_t below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

// With the dot or percent sign before it. May be empty.
static Piece any_word(const char *text, size_t size, unsigned *seed)
{
    size_t start = below(seed, size);
    size_t end = start;
    while (start > 0 && is_in_word(text[start - 1]))
        start--;
    while (end < size && is_in_word(text[end]))
        end++;
    start -= start > 0 && (text[start - 1] == '.' || text[start - 1] == '%');
    return (Piece){text + start, end - start};
}

static Piece any_line(const char *text, size_t size, unsigned *seed)
{
    size_t at = below(seed, size);
    const char *start = memrchr(text, '\n', at);
    const char *end = memchr(text + at, '\n', size - at);
    start = start ? start : text;
    return (Piece){start, (size_t)((end ? end : text + size) - start)};
}

static int kind_of(Piece word)
{
    int first = word.length ? (unsigned char)*word.text : ' ';
    return isdigit(first) ? '0' : is_in_word((char)first) ? 'a' : first;
}

static Piece stand_in_for(Piece word, const char *text, size_t size, unsigned *seed)
{
    enum { TRIES = 20 };
    for (int i = 0; i < TRIES && (kind_of(word) == 'a' || i > 0 || below(seed, 2)); i++) {
        Piece other = any_word(text, size, seed);
        if (kind_of(other) == kind_of(word))
            return other;
    }
    const char *listed = kind_of(word) == '0'   ? NUMBERS[below(seed, COUNT_OF(NUMBERS))]
                         : kind_of(word) == '.' ? MODIFIERS[below(seed, COUNT_OF(MODIFIERS))]
                                                : OPERANDS[below(seed, COUNT_OF(OPERANDS))];
    return (Piece){listed, strlen(listed)};
}

size_t fuzz_mutate_ptx(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    enum { BYTES, COPY_LINE, DROP_LINE, CHOICES = 8 };
    size_t choice = below(&seed, CHOICES);
    if (size == 0 || choice == BYTES)
        return LLVMFuzzerMutate(data, size, most);
    const char *text = (const char *)data;
    Piece old = choice <= DROP_LINE ? any_line(text, size, &seed) : any_word(text, size, &seed);
    Piece new = choice == DROP_LINE   ? (Piece){"", 0}
                : choice == COPY_LINE ? any_line(text, size, &seed)
                                      : stand_in_for(old, text, size, &seed);
    if (choice == COPY_LINE)
        old.length = 0;

    Text changed = {0};
    size_t before = (size_t)(old.text - text);
    text_append(&changed, text, before);
    text_append(&changed, new.text, new.length);
    text_append(&changed, old.text + old.length, size - before - old.length);
    size = MIN_OF(changed.length, most);
    memcpy(data, text_string(&changed), size);
    text_free(&changed);
    return size;
}
