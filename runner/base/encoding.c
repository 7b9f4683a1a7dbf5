#include "base/encoding.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

size_t utf8_decode(const char *bytes, size_t size, uint32_t *code)
{
    utf8proc_int32_t decoded = 0;
    utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)bytes, (utf8proc_ssize_t)size, &decoded);
    *code = length < 0 ? (unsigned char)*bytes : (uint32_t)decoded;
    return (size_t)MAX_OF(length, 0);
}

bool utf8_is_valid(const char *bytes, size_t size)
{
    uint32_t code = 0;
    for (size_t at = 0, length = 0; at < size; at += length) {
        length = utf8_decode(bytes + at, size - at, &code);
        if (length == 0)
            return false;
    }
    return true;
}

size_t utf8_length(const char *string)
{
    size_t length = 0;
    for (; *string; string++)
        length += ((unsigned char)*string & 0xC0) != 0x80;
    return length;
}

// The encoding that a byte order mark declares, or NULL for UTF-8.
static const char *declared_encoding(const char *bytes, size_t size)
{
    if (size >= 4 && (!memcmp(bytes, "\xFF\xFE\0\0", 4) || !memcmp(bytes, "\0\0\xFE\xFF", 4)))
        return "UTF-32";
    if (size >= 2 && (!memcmp(bytes, "\xFF\xFE", 2) || !memcmp(bytes, "\xFE\xFF", 2)))
        return "UTF-16";
    return NULL;
}

// Appends as much as can be converted, and tells whether that was all.
static bool append_as_utf8(const char *encoding, const char *bytes, size_t size, Text *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    size_t room = size / 2 * 3; // two bytes become at most three
    char *converted = memory_resize(NULL, room);
    char *from = (char *)bytes;
    char *to = converted;
    iconv(converter, &from, &size, &to, &room);
    iconv_close(converter);
    text_append(out, converted, (size_t)(to - converted));
    free(converted);
    return size == 0;
}

// Rewrites the text from `start` on, and cuts it at its first NUL. Returns whether there was none.
static bool normalize(Text *text, size_t start)
{
    static const char MARK[] = "\uFEFF"; // files that were joined have one in the middle too
    enum { DOS_END_OF_FILE = 0x1A };
    char *end = text->bytes + text->length;
    char *from = text->bytes + start;
    char *to = from;
    while (*from) {
        size_t plain = strcspn(from, "\r\xEF");
        memmove(to, from, plain);
        from += plain;
        to += plain;
        if (*from == '\r') {
            from += 1 + (from[1] == '\n');
            *to++ = '\n';
        } else if (string_starts_with(from, MARK)) {
            from += strlen(MARK);
        } else if (*from) {
            *to++ = *from++;
        }
    }
    to -= to > text->bytes + start && to[-1] == DOS_END_OF_FILE;
    text_truncate(text, (size_t)(to - text->bytes));
    return from == end;
}

bool encoding_decode(const char *path, const char *bytes, size_t size, Text *out, Error *error)
{
    size_t start = out->length;
    const char *encoding = declared_encoding(bytes, size);
    text_append(out, bytes, encoding ? 0 : size);
    bool is_whole = !encoding || append_as_utf8(encoding, bytes, size, out);
    bool is_text = normalize(out, start);
    if (is_text && is_whole)
        return true;
    Location where = {path, 1, 0};
    for (size_t i = start; i < out->length; i++)
        where.line += out->bytes[i] == '\n';
    if (is_text)
        return INVALID(error, where, "the file is broken %s; save it as UTF-8", encoding);
    return INVALID(error, where,
                   "the file holds a NUL byte, so it is not text, or is UTF-16 without a byte "
                   "order mark; save it as UTF-8 text");
}

typedef enum Medium { MEDIUM_PRINTABLE, MEDIUM_XML, MEDIUM_UTF8 } Medium;

// Controls, the marks that reorder the text around them, and the two codes that XML forbids.
static bool is_unprintable(uint32_t code)
{
    return (code < ' ' && code != '\t' && code != '\n') || (code >= 0x7F && code < 0xA0) ||
           (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ||
           code == 0xFFFE || code == 0xFFFF;
}

static const char *xml_entity(uint32_t code)
{
    switch (code) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    case '\'':
        return "&apos;";
    default:
        return NULL;
    }
}

// How many bytes at the start stand for themselves in every medium.
static size_t plain_length(const char *bytes, size_t size)
{
    size_t length = 0;
    while (length < size && bytes[length] >= ' ' && bytes[length] <= '~' &&
           !xml_entity((uint32_t)bytes[length]))
        length++;
    return length;
}

static void add_escaped(Text *out, const char *bytes, size_t size, Medium medium)
{
    for (size_t at = 0; at < size;) {
        size_t plain = plain_length(bytes + at, size - at);
        if (plain > 0) {
            text_append(out, bytes + at, plain);
            at += plain;
            continue;
        }
        uint32_t code = 0;
        size_t length = utf8_decode(bytes + at, size - at, &code);
        if (length == 0 || code == 0)
            text_printf(out, "\\x%02x", (unsigned char)bytes[at]);
        else if (medium != MEDIUM_UTF8 && is_unprintable(code))
            text_printf(out, code < 0x80 ? "\\x%02x" : "\\u%04x", code);
        else if (medium == MEDIUM_XML && xml_entity(code))
            text_add(out, xml_entity(code));
        else
            text_append(out, bytes + at, length);
        at += MAX_OF(length, 1);
    }
}

void encoding_add_printable(Text *out, const char *bytes, size_t size)
{
    add_escaped(out, bytes, size, MEDIUM_PRINTABLE);
}

void encoding_add_xml(Text *out, const char *bytes, size_t size)
{
    add_escaped(out, bytes, size, MEDIUM_XML);
}

void encoding_add_utf8(Text *out, const char *bytes, size_t size)
{
    add_escaped(out, bytes, size, MEDIUM_UTF8);
}
