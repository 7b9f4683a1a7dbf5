#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void reserve(Text *text, size_t extra)
{
    size_t needed = text->length + extra + 1;
    if (text->bytes && needed <= text->capacity)
        return;
    text->capacity = MAX_OF(needed, MAX_OF(2 * text->capacity, 64));
    text->bytes = memory_resize(text->bytes, text->capacity);
}

void text_append(Text *text, const char *bytes, size_t length)
{
    reserve(text, length);
    if (length)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add(Text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_add_char(Text *text, char c)
{
    reserve(text, 1);
    text->bytes[text->length++] = c;
    text->bytes[text->length] = '\0';
}

void text_printf(Text *text, const char *format, ...)
{
    // Most of what is printed fits, and is then formatted only once.
    char small[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length < (int)sizeof small) {
        text_append(text, small, (size_t)MAX_OF(length, 0));
        return;
    }

    reserve(text, (size_t)length);
    va_start(arguments, format);
    vsnprintf(text->bytes + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

const char *text_string(const Text *text)
{
    return text->bytes ? text->bytes : "";
}

void text_truncate(Text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->bytes[length] = '\0';
    }
}

char *text_finish(Text *text, Arena *arena)
{
    char *string = arena_slice(arena, text_string(text), text->length);
    text_free(text);
    return string;
}

void text_free(Text *text)
{
    free(text->bytes);
    *text = (Text){0};
}

bool string_equals(const char *a, const char *b)
{
    return *a == *b && strcmp(a, b) == 0; // the first test settles most rows of a table
}

bool string_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && string_equals(string + length - suffix_length, suffix);
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

ByteSize byte_size(uint64_t bytes)
{
    static const char *const UNITS[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    ByteSize size;
    if (bytes < 1024) {
        snprintf(size.text, sizeof size.text, "%u byte%s", (unsigned)bytes, plural(bytes));
        return size;
    }
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    snprintf(size.text, sizeof size.text, "%.4g %s", amount, UNITS[unit]);
    return size;
}
