#include "base/encoding.h"

#include <string.h>

enum { BYTE_ORDER_MARK = 0xFEFF, LAST_CODE = 0x10FFFF, DOS_END_OF_FILE = 0x1A };

static bool is_character(uint32_t code)
{
    return code <= LAST_CODE && (code < 0xD800 || code > 0xDFFF);
}

size_t utf8_decode(const char *bytes, size_t size, uint32_t *code)
{
    static const uint32_t LEAST_CODE[] = {0, 0, 0x80, 0x800, 0x10000};
    if (size == 0)
        return 0;
    unsigned lead = (unsigned char)bytes[0];
    *code = lead;
    if (lead < 0x80)
        return 1;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC0 || lead > 0xF7 || length > size)
        return 0;
    *code = lead & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        unsigned next = (unsigned char)bytes[i];
        if ((next & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (next & 0x3F);
    }
    return *code >= LEAST_CODE[length] && is_character(*code) ? length : 0;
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

static void utf8_append(Text *out, uint32_t code)
{
    static const uint32_t LEAD[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    char bytes[4];
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3F));
    bytes[0] = (char)(LEAD[length] | code);
    text_append(out, bytes, length);
}

size_t utf8_length(const char *string)
{
    size_t length = 0;
    for (; *string; string++)
        length += ((unsigned char)*string & 0xC0) != 0x80;
    return length;
}

typedef struct Decoder {
    const char *at;
    const char *end;
    size_t unit; // bytes in a code unit
    bool big_endian;
} Decoder;

// Without a mark, UTF-16 shows in the zero bytes of its first two characters.
static Decoder detect_encoding(const char *bytes, size_t size)
{
    Decoder decoder = {bytes, bytes + size, 1, false};
    bool has_four = size >= 4;
    if (has_four && (!memcmp(bytes, "\xFF\xFE\0\0", 4) || !memcmp(bytes, "\0\0\xFE\xFF", 4))) {
        decoder.unit = 4;
        decoder.big_endian = !bytes[0];
    } else if (size >= 2 && (!memcmp(bytes, "\xFF\xFE", 2) || !memcmp(bytes, "\xFE\xFF", 2))) {
        decoder.unit = 2;
        decoder.big_endian = bytes[0] == '\xFE';
    } else if (has_four && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] &&
               !bytes[0] != !bytes[1]) {
        decoder.unit = 2;
        decoder.big_endian = !bytes[0];
    }
    return decoder;
}

static uint32_t from_windows_1252(unsigned char byte)
{
    static const uint16_t FROM_0X80[32] = {
        0x20AC, 0xFFFD, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xFFFD, 0x017D, 0xFFFD, 0xFFFD, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0xFFFD, 0x017E, 0x0178};
    return byte >= 0x80 && byte < 0xA0 ? FROM_0X80[byte - 0x80] : byte;
}

// Half a unit reads as no character.
static uint32_t next_unit(Decoder *decoder)
{
    if ((size_t)(decoder->end - decoder->at) < decoder->unit) {
        decoder->at = decoder->end;
        return UINT32_MAX;
    }
    uint32_t unit = 0;
    for (size_t i = 0; i < decoder->unit; i++) {
        size_t place = decoder->big_endian ? i : decoder->unit - 1 - i;
        unit = unit << 8 | (unsigned char)decoder->at[place];
    }
    decoder->at += decoder->unit;
    return unit;
}

static uint32_t next_code(Decoder *decoder)
{
    uint32_t code = 0;
    if (decoder->unit == 1) {
        size_t length = utf8_decode(decoder->at, (size_t)(decoder->end - decoder->at), &code);
        if (length == 0)
            return from_windows_1252((unsigned char)*decoder->at++);
        decoder->at += length;
        return code;
    }
    code = next_unit(decoder);
    if (decoder->unit == 2 && code >= 0xD800 && code < 0xDC00) {
        uint32_t low = next_unit(decoder);
        if (low >= 0xDC00 && low <= 0xDFFF)
            return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    return code;
}

static void copy_plain_ascii(Decoder *decoder, Text *out)
{
    const char *start = decoder->at;
    while (decoder->unit == 1 && decoder->at < decoder->end &&
           ((signed char)*decoder->at >= ' ' || *decoder->at == '\n'))
        decoder->at++;
    text_append(out, start, (size_t)(decoder->at - start));
}

static Location end_of_text(const char *path, const Text *text, size_t start)
{
    Location where = {path, 1, 0};
    for (size_t i = start; i < text->length; i++)
        where.line += text->bytes[i] == '\n';
    return where;
}

bool encoding_decode(const char *path, const char *bytes, size_t size, Text *out, Error *error)
{
    Decoder decoder = detect_encoding(size ? bytes : "", size);
    size_t start = out->length;
    for (copy_plain_ascii(&decoder, out); decoder.at < decoder.end;
         copy_plain_ascii(&decoder, out)) {
        uint32_t code = next_code(&decoder);
        if (code == 0)
            return INVALID(error, end_of_text(path, out, start),
                           "this is not a text file: it holds a NUL byte; save it as UTF-8 text");
        if (!is_character(code))
            return INVALID(error, end_of_text(path, out, start),
                           "the file is broken UTF-%zu; save it as UTF-8", 8 * decoder.unit);
        if (code == '\r') {
            Decoder ahead = decoder;
            if (ahead.at < ahead.end && next_code(&ahead) == '\n')
                decoder = ahead;
            code = '\n';
        }
        // Files that were joined have marks in the middle too.
        if (code != BYTE_ORDER_MARK && !(code == DOS_END_OF_FILE && decoder.at == decoder.end))
            utf8_append(out, code);
    }
    return true;
}

typedef enum Target { TARGET_PRINTABLE, TARGET_XML, TARGET_UTF8 } Target;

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

// How many bytes at the start stand for themselves in every target.
static size_t plain_length(const char *bytes, size_t size)
{
    size_t length = 0;
    while (length < size && bytes[length] >= ' ' && bytes[length] <= '~' &&
           !xml_entity((uint32_t)bytes[length]))
        length++;
    return length;
}

static void add_escaped(Text *out, const char *bytes, size_t size, Target target)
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
        else if (target != TARGET_UTF8 && is_unprintable(code))
            text_printf(out, code < 0x80 ? "\\x%02x" : "\\u%04x", code);
        else if (target == TARGET_XML && xml_entity(code))
            text_add(out, xml_entity(code));
        else
            text_append(out, bytes + at, length);
        at += MAX_OF(length, 1);
    }
}

void encoding_add_printable(Text *out, const char *bytes, size_t size)
{
    add_escaped(out, bytes, size, TARGET_PRINTABLE);
}

void encoding_add_xml(Text *out, const char *bytes, size_t size)
{
    add_escaped(out, bytes, size, TARGET_XML);
}

void encoding_add_utf8(Text *out, const char *bytes, size_t size)
{
    add_escaped(out, bytes, size, TARGET_UTF8);
}
