// A growing string, and small questions about strings.
#ifndef PTXRUN_BASE_TEXT_H
#define PTXRUN_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

// Zeroed, it is empty. May hold any bytes, and always ends in a terminator beyond `length`.
typedef struct Text {
    char *bytes;
    size_t length;
    size_t capacity;
} Text;

typedef LIST(const char *) Strings;

void text_append(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_add_char(Text *text, char c);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
// Never NULL.
const char *text_string(const Text *text);
void text_truncate(Text *text, size_t length);
// Copies the string into `arena` and frees `text`.
char *text_finish(Text *text, Arena *arena);
void text_free(Text *text);

bool string_equals(const char *a, const char *b);
bool string_ends_with(const char *string, const char *suffix);

// Inline, so that the length of a literal prefix is a constant.
static inline bool string_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

// A letter, a digit or _.
static inline bool is_word_char(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

// "" or "s".
const char *plural(uint64_t count);

// "12 bytes", "48 KiB", "1.5 GiB". Returned by value, for use as `byte_size(n).text`.
typedef struct ByteSize {
    char text[32];
} ByteSize;
ByteSize byte_size(uint64_t bytes);

#endif
