#include "data/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, LARGEST_HEADER = 1 << 20, DEEPEST_DTYPE = 32, DATA_ALIGNMENT = 64 };
static const uint64_t LARGEST_ITEM = 1 << 24;

static const struct {
    const char *code;
    const char *type;
} DTYPES[] = {
    {"i1", "i8"},
    {"u1", "u8"},
    {"i2", "i16"},
    {"u2", "u16"},
    {"i4", "i32"},
    {"u4", "u32"},
    {"i8", "i64"},
    {"u8", "u64"},
    {"f2", "f16"},
    {"f4", "f32"},
    {"f8", "f64"},
    {"b1", "bool"},
    {"c8", "float2"},
    {"c16", "double2"},
    {"u8", "ptr"},
    // NumPy has no 128-bit integers, so they are saved as plain bytes.
    {"V16", "u128"},
    {"V16", "i128"},
};

bool npy_has_magic(const char *bytes, size_t size)
{
    return size >= MAGIC_SIZE && memcmp(bytes, MAGIC, MAGIC_SIZE) == 0;
}

bool npy_parse_prefix(const char *prefix, size_t *text_start, size_t *data_start, Error *error)
{
    if (string_starts_with(prefix, "PK\3\4"))
        return INVALID(
            error, NOWHERE,
            "it is a zip archive, as np.savez and torch.save write; end its name in .npz if "
            "it is NumPy's, or save it as .safetensors");
    if (!npy_has_magic(prefix, NPY_PREFIX_SIZE))
        return INVALID(error, NOWHERE,
                       "it does not start as a .npy file does; write it with np.save, or name its "
                       "format, as in file(\"x\", \"bin\")");
    unsigned version = (unsigned char)prefix[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return INVALID(error, NOWHERE, "its format version is %u, and only 1 to 3 are known",
                       version);
    uint32_t length = 0;
    size_t length_size = version == 1 ? 2 : 4;
    memcpy(&length, prefix + MAGIC_SIZE + 2, length_size);
    if (length > LARGEST_HEADER)
        return INVALID(error, NOWHERE, "its header is larger than the limit of %s",
                       byte_size(LARGEST_HEADER).text);
    *text_start = MAGIC_SIZE + 2 + length_size;
    *data_start = *text_start + length;
    return true;
}

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)}
typedef struct NpyParser {
    Arena *arena;
    const char *start;
    const char *at;
    unsigned depth;
    Error *error;
} NpyParser;

static bool damaged(const NpyParser *parser, const char *wanted)
{
    return INVALID(parser->error, NOWHERE,
                   "its header is damaged: expected %s at character %zu; save it again", wanted,
                   (size_t)(parser->at - parser->start) + 1);
}

static bool accept(NpyParser *parser, const char *token)
{
    parser->at += strspn(parser->at, " \t\r\n");
    if (!string_starts_with(parser->at, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static bool expect(NpyParser *parser, const char *token)
{
    return accept(parser, token) || damaged(parser, token);
}

// Escapes stay as they are: only field names have any.
static bool parse_string(NpyParser *parser, const char **string)
{
    if (!accept(parser, "'") && !accept(parser, "\"") && !accept(parser, "u'"))
        return damaged(parser, "a string");
    const char *start = parser->at;
    for (; *parser->at != start[-1]; parser->at++) {
        parser->at += *parser->at == '\\';
        if (!*parser->at)
            return damaged(parser, "a closing quote");
    }
    *string = arena_slice(parser->arena, start, (size_t)(parser->at++ - start));
    return true;
}

// Multiplies `*bytes` by every extent but a zero, so that no part of the shape can overflow.
static bool parse_shape(NpyParser *parser, Shape *shape, uint64_t *bytes)
{
    *shape = (Shape){0};
    if (!expect(parser, "("))
        return false;
    while (!accept(parser, ")")) {
        if (!isdigit((unsigned char)*parser->at))
            return damaged(parser, "a size");
        if (shape->rank == MAX_RANK)
            return INVALID(parser->error, NOWHERE, "it has more than %d axes; reshape it",
                           MAX_RANK);
        char *end = NULL;
        uint64_t extent = shape->extents[shape->rank++] = strtoull(parser->at, &end, 10);
        if (__builtin_mul_overflow(*bytes, MAX_OF(extent, 1), bytes) || *bytes >> 56)
            return damaged(parser, "a smaller size");
        parser->at = end + (*end == 'L');
        accept(parser, ",");
    }
    return true;
}

static bool parse_simple_item(NpyParser *parser, NpyItem *item)
{
    const char *descr = NULL;
    if (!parse_string(parser, &descr))
        return false;
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    for (size_t i = 0; i < COUNT_OF(DTYPES); i++) {
        if (!string_equals(code, DTYPES[i].code))
            continue;
        const Type *type = type_find_builtin(DTYPES[i].type);
        NpyPlace *places = ARENA_ARRAY(parser->arena, NpyPlace, type->leaf_count);
        for (size_t leaf = 0; leaf < type->leaf_count; leaf++)
            places[leaf] = (NpyPlace){type->leaves[leaf].offset, descr[0] == '>' && code[0] != 'V'};
        *item = (NpyItem){type->size, type, places, false};
        return true;
    }
    // The ml_dtypes package saves bf16 and fp8 as "V2", "V1" and "f1".
    *item = (NpyItem){
        .size = code[0] == 'V' || string_equals(code, "f1") ? strtoul(code + 1, NULL, 10) : 0};
    if (item->size > 0 && item->size <= LARGEST_ITEM)
        return true;
    return INVALID(parser->error, NOWHERE,
                   "it holds %s (dtype '%.40s'); convert it with astype(np.float32) or the like",
                   code[0] == 'O'                     ? "Python objects"
                   : code[0] == 'U' || code[0] == 'S' ? "strings"
                                                      : "a type that GPUs lack",
                   descr);
}

static bool parse_item(NpyParser *parser, NpyItem *item);

typedef struct Member {
    Field field; // with its offset in the file
    NpyItem item;
} Member;

// ('name', descr), ('name', descr, shape), and the same with ('title', 'name').
static bool parse_member(NpyParser *parser, Member *member, uint64_t *bytes)
{
    if (!expect(parser, "("))
        return false;
    const char **name = &member->field.name;
    bool has_title = accept(parser, "(");
    if (has_title && !(parse_string(parser, name) && expect(parser, ",")))
        return false;
    if (!parse_string(parser, name) || (has_title && !expect(parser, ")")) ||
        !expect(parser, ",") || !parse_item(parser, &member->item))
        return false;
    member->field.type = member->item.type;
    *bytes = member->item.size;
    if (accept(parser, ",") && !parse_shape(parser, &member->field.shape, bytes))
        return false;
    return expect(parser, ")");
}

static bool make_record(NpyParser *parser, const Member *members, size_t count, NpyItem *item)
{
    Field *fields = ARENA_ARRAY(parser->arena, Field, count);
    for (size_t i = 0; i < count; i++) {
        if (!members[i].item.type)
            return true;
        fields[i] = members[i].field;
    }
    item->type = type_make_struct(parser->arena, "record", fields, count, parser->error);
    if (!item->type)
        return false;
    NpyPlace *next = ARENA_ARRAY(parser->arena, NpyPlace, item->type->leaf_count);
    item->places = next;
    for (const Member *member = members; member < members + count; member++) {
        size_t leaves = member->item.type->leaf_count;
        for (size_t i = 0; i < shape_count(&member->field.shape) * leaves; i++, next++) {
            *next = member->item.places[i % leaves];
            next->offset += member->field.offset + i / leaves * member->item.size;
        }
    }
    return true;
}

static bool parse_item(NpyParser *parser, NpyItem *item)
{
    if (!accept(parser, "["))
        return parse_simple_item(parser, item);
    if (++parser->depth > DEEPEST_DTYPE)
        return damaged(parser, "a dtype that nests less deeply");
    *item = (NpyItem){.has_names = true};
    LIST(Member) members = {0};
    do {
        Member member = {.field.offset = item->size};
        uint64_t bytes = 0;
        if (!parse_member(parser, &member, &bytes))
            return false;
        item->size += bytes;
        if (item->size > LARGEST_ITEM)
            return damaged(parser, "a smaller field");
        // Padding has no name.
        if (member.field.name[0])
            *LIST_ADD(parser->arena, &members) = member;
    } while (accept(parser, ","));
    parser->depth--;
    return expect(parser, "]") && make_record(parser, members.items, members.count, item);
}

enum { HAS_DESCR = 1, HAS_ORDER = 2, HAS_SHAPE = 4, HAS_ALL = 7 };

static bool parse_entry(NpyParser *parser, NpyHeader *header, uint64_t *bytes, unsigned *seen)
{
    const char *key = NULL;
    if (!parse_string(parser, &key) || !expect(parser, ":"))
        return false;
    if (string_equals(key, "descr")) {
        *seen |= HAS_DESCR;
        return parse_item(parser, &header->item);
    }
    if (string_equals(key, "shape")) {
        *seen |= HAS_SHAPE;
        return parse_shape(parser, &header->shape, bytes);
    }
    if (!string_equals(key, "fortran_order"))
        return damaged(parser, "descr, fortran_order or shape");
    *seen |= HAS_ORDER;
    header->fortran_order = accept(parser, "True");
    return header->fortran_order || expect(parser, "False");
}

bool npy_parse_header(Arena *arena, const char *text, size_t size, NpyHeader *header, Error *error)
{
    const char *copy = arena_slice(arena, text, size);
    NpyParser parser = {arena, copy, copy, 0, error};
    uint64_t bytes = 1;
    unsigned seen = 0;
    if (!expect(&parser, "{"))
        return false;
    while (!accept(&parser, "}")) {
        if (!parse_entry(&parser, header, &bytes, &seen))
            return false;
        accept(&parser, ",");
    }
    if (seen != HAS_ALL)
        return damaged(&parser, "descr, fortran_order and shape");
    if (__builtin_mul_overflow(bytes, header->item.size, &bytes) || bytes >> 56)
        return damaged(&parser, "a smaller shape");
    return true;
}

// The type whose dtype an array of `type` has: a vector's lanes are one more axis.
static const Type *dtype_of(const Type *type)
{
    bool is_vector = !type_is_scalar(type) && type_find_builtin(type->name) == type;
    return is_vector ? type->fields[0].type : type;
}

static void format_shape(const Shape *shape, const Type *element, Text *out)
{
    unsigned rank = shape->rank + (dtype_of(element) != element);
    text_add_char(out, '(');
    for (unsigned axis = 0; axis < rank; axis++)
        text_printf(out, "%s%" PRIu64, axis ? ", " : "",
                    axis < shape->rank ? shape->extents[axis] : element->leaf_count);
    text_add(out, rank == 1 ? ",)" : ")");
}

// In ASCII, so that every version of the format can hold it.
static void format_name(const char *name, Text *out)
{
    text_add_char(out, '\'');
    for (size_t left = strlen(name), length = 0; left > 0; name += length, left -= length) {
        uint32_t code = 0;
        length = utf8_decode(name, left, &code);
        if (length == 1 && isprint((int)code) && code != '\'' && code != '\\')
            text_add_char(out, *name);
        else
            text_printf(out, "\\U%08x", length ? code : (unsigned char)*name);
        length = MAX_OF(length, 1);
    }
    text_add_char(out, '\'');
}

static void format_padding(size_t from, size_t to, Text *out)
{
    if (to > from)
        text_printf(out, ", ('', '|V%zu')", to - from);
}

static void format_descr(const Type *type, Text *out)
{
    for (size_t i = 0; i < COUNT_OF(DTYPES) && type_is_scalar(type); i++) {
        if (string_equals(DTYPES[i].type, type->name))
            text_printf(out, "'%c%s'", type->size == 1 || type->size == 16 ? '|' : '<',
                        DTYPES[i].code);
    }
    if (type_is_scalar(type))
        return;
    size_t end = 0;
    for (const Field *field = type->fields; field < type->fields + type->field_count; field++) {
        format_padding(end, field->offset, out);
        text_add(out, field == type->fields ? "[(" : ", (");
        format_name(field->name, out);
        text_add(out, ", ");
        format_descr(dtype_of(field->type), out);
        if (field->shape.rank > 0 || dtype_of(field->type) != field->type) {
            text_add(out, ", ");
            format_shape(&field->shape, field->type, out);
        }
        text_add_char(out, ')');
        end = field->offset + shape_count(&field->shape) * field->type->size;
    }
    format_padding(end, type->size, out);
    text_add_char(out, ']');
}

void npy_format_header(const ArrayType *array, Text *out)
{
    Text text = {0};
    text_add(&text, "{'descr': ");
    format_descr(dtype_of(array->element), &text);
    text_add(&text, ", 'fortran_order': False, 'shape': ");
    format_shape(&array->shape, array->element, &text);
    text_add(&text, ", }");

    bool is_short = text.length + DATA_ALIGNMENT <= UINT16_MAX;
    size_t length_size = is_short ? 2 : 4;
    while ((MAGIC_SIZE + 2 + length_size + text.length + 1) % DATA_ALIGNMENT != 0)
        text_add_char(&text, ' ');
    text_add_char(&text, '\n');
    uint32_t length = (uint32_t)text.length;
    text_add(out, MAGIC);
    text_append(out, is_short ? "\1\0" : "\2\0", 2);
    text_append(out, (const char *)&length, length_size);
    text_append(out, text.bytes, text.length);
    text_free(&text);
}
