// PTX spells a section out as data directives, so each is first assembled into bytes:
//
//     .section .debug_info { .b32 1665  .b8 2  .b8 99,102,103  .b64 cfg ... }
//
// An entry in .debug_info starts with a number. Under that number, .debug_abbrev lists the entry's
// tag and, for each of its attributes, the form in which the value follows.
#include "compile/dwarf.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ptx/parse/lexer.h"

enum {
    DW_AT_name = 0x03,
    DW_AT_byte_size = 0x0B,
    DW_AT_bit_size = 0x0D,
    DW_AT_upper_bound = 0x2F,
    DW_AT_count = 0x37,
    DW_AT_data_member_location = 0x38,
    DW_AT_declaration = 0x3C,
    DW_AT_encoding = 0x3E,
    DW_AT_specification = 0x47,
    DW_AT_type = 0x49,
    DW_AT_linkage_name = 0x6E,
    DW_AT_MIPS_linkage_name = 0x2007,
    DW_OP_plus_uconst = 0x23,
    // Real entries have a dozen. The limit keeps those of no size from making the time quadratic.
    MOST_ATTRIBUTES = 64,
};

// How a form stores its value.
typedef enum FormEncoding {
    STORED_UNKNOWN,
    STORED_NUMBER,
    STORED_REFERENCE, // an offset from the start of the unit
    STORED_BLOCK,     // a length, then that many bytes
    STORED_STRING,
    STORED_STRING_OFFSET, // in .debug_str
    STORED_NOTHING,       // a flag that is true
} FormEncoding;

// By DW_FORM_ number. A width of 0 is that of a LEB128 number.
static const struct {
    FormEncoding storage;
    unsigned width;
} FORMS[] = {
    [0x01] = {STORED_NUMBER, 8},    [0x03] = {STORED_BLOCK, 2},
    [0x04] = {STORED_BLOCK, 4},     [0x05] = {STORED_NUMBER, 2},
    [0x06] = {STORED_NUMBER, 4},    [0x07] = {STORED_NUMBER, 8},
    [0x08] = {STORED_STRING, 0},    [0x09] = {STORED_BLOCK, 0},
    [0x0A] = {STORED_BLOCK, 1},     [0x0B] = {STORED_NUMBER, 1},
    [0x0C] = {STORED_NUMBER, 1},    [0x0D] = {STORED_NUMBER, 0},
    [0x0F] = {STORED_NUMBER, 0},    [0x11] = {STORED_REFERENCE, 1},
    [0x12] = {STORED_REFERENCE, 2}, [0x13] = {STORED_REFERENCE, 4},
    [0x14] = {STORED_REFERENCE, 8}, [0x15] = {STORED_REFERENCE, 0},
    [0x17] = {STORED_NUMBER, 4},    [0x18] = {STORED_BLOCK, 0},
    [0x19] = {STORED_NOTHING, 0},   [0x0E] = {STORED_STRING_OFFSET, 4},
};

typedef struct Sections {
    Text info;
    Text abbrev;
    Text strings;
    bool has_one_unit;
} Sections;

// Reading past the end gives zeros, and sets `failed`.
typedef struct DwarfCursor {
    const Text *bytes;
    size_t at;
    bool failed;
    const Sections *sections; // these two are for a cursor in .debug_info
    size_t unit;
} DwarfCursor;

typedef struct Abbreviation {
    uint64_t tag;
    bool has_children;
    size_t attributes; // where their list starts in .debug_abbrev
} Abbreviation;

typedef LIST(Abbreviation) Abbreviations;

// A label or a symbol stands for an address, which no type needs, so it becomes zero.
static void assemble_section(const PtxModule *ptx, const char *name, Text *bytes)
{
    const char *at = ptx->text;
    while ((at = strstr(at, ".section")) &&
           !string_starts_with(at += strlen(".section") + strspn(at + strlen(".section"), " \t"),
                               name))
        continue;
    if (!at)
        return;
    PtxLexer lexer = ptx_lexer_at(ptx, (uint32_t)(at - ptx->text), 1, NULL);
    size_t width = 0;
    bool expects_value = false;
    for (ptx_advance(&lexer); lexer.token.kind != PTX_TOKEN_END && lexer.token.kind != '}';
         ptx_advance(&lexer)) {
        const PtxToken *token = &lexer.token;
        if (expects_value) {
            uint64_t value = token->kind == PTX_TOKEN_NUMBER ? strtoull(token->text, NULL, 0) : 0;
            text_append(bytes, (const char *)&value, width);
            expects_value = false;
        } else if (token->kind == PTX_TOKEN_DOTTED && token->text[1] == 'b') {
            width = MIN_OF(strtoul(token->text + 2, NULL, 10) / 8, sizeof(uint64_t));
            expects_value = true;
        } else {
            expects_value = token->kind == ',';
        }
    }
}

static uint8_t read_byte(DwarfCursor *cursor)
{
    cursor->failed |= cursor->at >= cursor->bytes->length;
    return cursor->failed ? 0 : (uint8_t)cursor->bytes->bytes[cursor->at++];
}

// Little-endian, or for a width of 0 LEB128.
static uint64_t read_number(DwarfCursor *cursor, unsigned width)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < width; i++)
        value |= (uint64_t)read_byte(cursor) << (8 * i);
    for (unsigned shift = 0, more = width == 0; more; shift += 7) {
        uint8_t byte = read_byte(cursor);
        value |= shift < 64 ? (uint64_t)(byte & 0x7F) << shift : 0;
        more = byte >> 7;
    }
    return value;
}

// Compilers number them from 1, in order.
static Abbreviations read_abbreviations(Arena *arena, const Text *bytes, size_t start)
{
    Abbreviations all = {0};
    DwarfCursor cursor = {.bytes = bytes, .at = start};
    while (read_number(&cursor, 0) == all.count + 1) {
        Abbreviation *abbreviation = LIST_ADD(arena, &all);
        abbreviation->tag = read_number(&cursor, 0);
        abbreviation->has_children = read_byte(&cursor);
        abbreviation->attributes = cursor.at;
        for (unsigned count = 0;; count++) {
            uint64_t attribute = read_number(&cursor, 0);
            uint64_t form = read_number(&cursor, 0);
            if (!attribute && !form)
                break;
            if (count == MOST_ATTRIBUTES)
                return (Abbreviations){0};
        }
    }
    return all;
}

// The only block of interest is a member's place, which is written as "add this constant".
static uint64_t read_block(DwarfCursor *cursor, uint64_t length)
{
    DwarfCursor inside = *cursor;
    cursor->failed |= length > cursor->bytes->length - cursor->at;
    cursor->at += cursor->failed ? 0 : length;
    return read_byte(&inside) == DW_OP_plus_uconst ? read_number(&inside, 0) : 0;
}

static const char *read_string(DwarfCursor *cursor, FormEncoding storage)
{
    if (storage == STORED_STRING_OFFSET) {
        const Text *strings = &cursor->sections->strings;
        uint64_t offset = read_number(cursor, 4);
        return text_string(strings) + MIN_OF(offset, strings->length);
    }
    const char *string = text_string(cursor->bytes) + cursor->at;
    while (read_byte(cursor))
        continue;
    return string;
}

static void read_attribute(Arena *arena, DwarfCursor *cursor, uint64_t attribute, uint64_t form,
                           DwarfEntry *entry)
{
    FormEncoding storage = form < COUNT_OF(FORMS) ? FORMS[form].storage : STORED_UNKNOWN;
    cursor->failed |= storage == STORED_UNKNOWN;
    if (cursor->failed)
        return;
    if (storage == STORED_STRING || storage == STORED_STRING_OFFSET) {
        const char *string = read_string(cursor, storage);
        if (attribute == DW_AT_name)
            entry->name = arena_string(arena, string);
        if (attribute == DW_AT_linkage_name || attribute == DW_AT_MIPS_linkage_name)
            entry->linkage_name = arena_string(arena, string);
        return;
    }
    uint64_t value = storage == STORED_NOTHING ? 1 : read_number(cursor, FORMS[form].width);
    if (storage == STORED_BLOCK)
        value = read_block(cursor, value);
    switch (attribute) {
    case DW_AT_type:
        entry->type = storage == STORED_REFERENCE ? cursor->unit + value : 0;
        break;
    case DW_AT_specification:
        entry->specification = storage == STORED_REFERENCE ? cursor->unit + value : 0;
        break;
    case DW_AT_byte_size:
        entry->byte_size = value;
        break;
    case DW_AT_bit_size:
        entry->bit_size = value;
        break;
    case DW_AT_encoding:
        entry->encoding = value;
        break;
    case DW_AT_count:
    case DW_AT_upper_bound:
        entry->count = value + (attribute == DW_AT_upper_bound);
        break;
    case DW_AT_data_member_location:
        entry->member_location = value;
        break;
    case DW_AT_declaration:
        entry->is_declaration = value;
        break;
    default:
        break;
    }
}

// Those of one unit. Returns false where it is malformed.
static bool read_entries(Arena *arena, DwarfCursor *cursor, size_t abbreviations_start,
                         DwarfEntries *entries)
{
    const Text *abbrev = &cursor->sections->abbrev;
    Abbreviations abbreviations = read_abbreviations(arena, abbrev, abbreviations_start);
    DwarfEntries parents = {0};
    DwarfEntry *previous = NULL; // among the children of the last parent
    do {
        uint64_t offset = cursor->at;
        uint64_t code = read_number(cursor, 0);
        if (cursor->failed || code > abbreviations.count || (code == 0 && parents.count == 0))
            return false;
        if (code == 0) {
            previous = parents.items[--parents.count];
            continue;
        }
        const Abbreviation *abbreviation = &abbreviations.items[code - 1];
        DwarfEntry *parent = parents.count ? parents.items[parents.count - 1] : NULL;
        DwarfEntry *entry = ARENA_NEW(arena, DwarfEntry);
        entry->offset = offset;
        entry->tag = abbreviation->tag;
        entry->is_local = parent && (parent->is_local || parent->tag == DW_TAG_subprogram);
        DwarfCursor forms = {.bytes = abbrev, .at = abbreviation->attributes};
        for (uint64_t attribute = 0; (attribute = read_number(&forms, 0));)
            read_attribute(arena, cursor, attribute, read_number(&forms, 0), entry);

        *LIST_ADD(arena, entries) = entry;
        if (parent)
            *(previous ? &previous->next_sibling : &parent->first_child) = entry;
        previous = abbreviation->has_children ? NULL : entry;
        if (abbreviation->has_children)
            *LIST_ADD(arena, &parents) = entry;
    } while (parents.count > 0);
    return true;
}

static DwarfEntries read_units(Arena *arena, const Sections *sections)
{
    enum { LENGTH_SIZE = 4, LATEST_VERSION = 4 };
    DwarfEntries entries = {0};
    for (size_t unit = 0; unit < sections->info.length;) {
        DwarfCursor cursor = {&sections->info, unit, false, sections, unit};
        uint64_t length = read_number(&cursor, LENGTH_SIZE);
        uint64_t version = read_number(&cursor, 2);
        uint64_t abbreviations = read_number(&cursor, 4);
        read_byte(&cursor); // the size of an address
        if (version <= LATEST_VERSION && !read_entries(arena, &cursor, abbreviations, &entries))
            return (DwarfEntries){0};
        unit = MAX_OF(unit + LENGTH_SIZE + length, cursor.at);
        if (sections->has_one_unit)
            break;
    }
    return entries;
}

static void sections_free(Sections *sections)
{
    text_free(&sections->info);
    text_free(&sections->abbrev);
    text_free(&sections->strings);
}

DwarfEntries dwarf_read(Arena *arena, const PtxModule *ptx)
{
    Sections sections = {.has_one_unit = true};
    assemble_section(ptx, ".debug_info", &sections.info);
    assemble_section(ptx, ".debug_abbrev", &sections.abbrev);
    DwarfEntries entries = read_units(arena, &sections);
    sections_free(&sections);
    return entries;
}

// Leaves `out` as it is where the range lies outside the file.
static bool copy_range(const Text *file, uint64_t offset, size_t size, void *out)
{
    bool is_inside = offset <= file->length && size <= file->length - offset;
    if (is_inside)
        memcpy(out, file->bytes + offset, size);
    return is_inside;
}

static void copy_elf_section(const Text *file, const char *name, Text *bytes)
{
    Elf64_Ehdr header = {0};
    Elf64_Shdr names = {0};
    Elf64_Shdr section = {0};
    copy_range(file, 0, sizeof header, &header);
    copy_range(file, header.e_shoff + header.e_shstrndx * sizeof names, sizeof names, &names);
    for (size_t i = 0; i < header.e_shnum; i++) {
        char found[sizeof ".debug_abbrev"] = "";
        if (copy_range(file, header.e_shoff + i * sizeof section, sizeof section, &section) &&
            copy_range(file, names.sh_offset + section.sh_name, strlen(name) + 1, found) &&
            memcmp(found, name, strlen(name) + 1) == 0 && section.sh_offset <= file->length &&
            section.sh_size <= file->length - section.sh_offset)
            text_append(bytes, file->bytes + section.sh_offset, section.sh_size);
    }
}

DwarfEntries dwarf_read_elf(Arena *arena, const char *bytes, size_t size)
{
    const Text file = {.bytes = (char *)bytes, .length = size};
    Sections sections = {0};
    copy_elf_section(&file, ".debug_info", &sections.info);
    copy_elf_section(&file, ".debug_abbrev", &sections.abbrev);
    copy_elf_section(&file, ".debug_str", &sections.strings);
    DwarfEntries entries = read_units(arena, &sections);
    sections_free(&sections);
    return entries;
}
