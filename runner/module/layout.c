// Turns the compiler's description of a parameter or a variable into the types that specs use.
#include <inttypes.h>
#include <string.h>

#include "module/memo.h"
#include "module/names.h"

enum { DEEPEST_STRUCT = 16, MOST_FIELDS = 4096, LARGEST_STRUCT = 64 << 10 };

typedef struct Converter {
    Arena *arena;
    Error *ignored;
    size_t fields_left; // nested structs are converted anew each time
} Converter;

typedef LIST(Field) Fields;

static const Type *convert(Converter *converter, const SourceType *source, unsigned depth);

static const char *name_of(Arena *arena, const SourceType *source)
{
    return source->name ? name_demangle(arena, source->name).name : "Struct";
}

static const Type *convert_builtin(Arena *arena, const SourceType *source)
{
    if (source->kind == SOURCE_POINTER)
        return type_of_scalar(SCALAR_PTR);
    if (source->kind == SOURCE_BOOL)
        return type_of_scalar(SCALAR_BOOL);
    bool is_integer = source->kind == SOURCE_SIGNED || source->kind == SOURCE_ENUM;
    // Plain char is how C spells raw bytes.
    bool is_char = source->name && string_equals(source->name, "char");
    const char *letter = source->kind == SOURCE_UNSIGNED || is_char ? "u"
                         : is_integer                               ? "i"
                         : source->kind == SOURCE_REAL              ? "f"
                                                                    : NULL;
    const Type *type =
        type_find_builtin(letter ? arena_printf(arena, "%s%" PRIu64, letter, 8 * source->size)
                                 : name_of(arena, source));
    return type && type->size == source->size ? type : NULL;
}

static Field bytes_field(const char *name, uint64_t size)
{
    return (Field){.name = name, .type = type_of_scalar(SCALAR_U8), .shape = {1, {size}}};
}

// A field that has no type of ours, such as a union, becomes bytes.
static Field convert_field(Converter *converter, const SourceField *member, unsigned depth)
{
    Field field = {.name = member->name};
    const SourceType *element = member->type;
    for (; element->kind == SOURCE_ARRAY && field.shape.rank < MAX_RANK; element = element->target)
        field.shape.extents[field.shape.rank++] = element->count;
    field.type = convert(converter, element, depth + 1);
    bool is_placed = field.type && member->offset % field.type->alignment == 0 &&
                     field.type->size * shape_count(&field.shape) == member->type->size;
    return is_placed ? field : bytes_field(member->name, member->type->size);
}

// Fills the gap up to `offset` with bytes, unless `alignment` alone leaves it.
static void pad(Arena *arena, Fields *fields, uint64_t end, uint64_t offset, size_t alignment)
{
    if (align_up(end, alignment) != offset)
        *LIST_ADD(arena, fields) =
            bytes_field(arena_printf(arena, "padding_%" PRIu64, end), offset - end);
}

static const Type *convert(Converter *converter, const SourceType *source, unsigned depth)
{
    Arena *arena = converter->arena;
    const Type *builtin = convert_builtin(arena, source);
    if (builtin || source->kind != SOURCE_STRUCT || depth > DEEPEST_STRUCT ||
        source->size > LARGEST_STRUCT || source->fields.count > converter->fields_left)
        return builtin;
    converter->fields_left -= source->fields.count;
    Fields fields = {0};
    uint64_t end = 0;
    size_t alignment = 1;
    bool has_hidden_bytes = false; // of a member that is left out, since the last field
    for (size_t i = 0; i < source->fields.count; i++) {
        const SourceField *member = &source->fields.items[i];
        if (member->type->kind == SOURCE_ARRAY && !member->type->size)
            return NULL; // an open array at the end: only the spec knows its length
        if (member->is_bit_field || !member->name || !member->type->size || member->offset < end ||
            member->offset > source->size || member->type->size > source->size - member->offset) {
            has_hidden_bytes = true;
            continue;
        }
        Field field = convert_field(converter, member, depth);
        pad(arena, &fields, end, member->offset, has_hidden_bytes ? 1 : field.type->alignment);
        *LIST_ADD(arena, &fields) = field;
        end = member->offset + member->type->size;
        alignment = MAX_OF(alignment, field.type->alignment);
        has_hidden_bytes = false;
    }
    pad(arena, &fields, end, source->size, has_hidden_bytes ? 1 : alignment);
    const Type *type = type_make_struct(arena, name_of(arena, source), fields.items, fields.count,
                                        converter->ignored);
    return type && type->size == source->size ? type : NULL;
}

static const SourceType *element_of(const SourceType *source)
{
    while (source->kind == SOURCE_ARRAY)
        source = source->target;
    return source;
}

const Type *source_element_type(Arena *arena, const SourceType *source)
{
    Arena scratch = {0};
    Converter converter = {arena, ARENA_NEW(&scratch, Error), MOST_FIELDS};
    const Type *type = convert(&converter, element_of(source), 0);
    arena_free(&scratch);
    return type;
}

static const char *spell(Arena *arena, const SourceType *source, unsigned depth)
{
    source = element_of(source);
    if (source->kind == SOURCE_POINTER && depth < DEEPEST_STRUCT)
        return arena_printf(arena, "%s%s*", spell(arena, source->target, depth + 1),
                            source->is_const ? " const" : "");
    return source->kind == SOURCE_VOID && !source->name ? "void" : name_of(arena, source);
}

const char *source_type_spelling(Arena *arena, const SourceType *source)
{
    return spell(arena, source, 0);
}

static void apply_field(const Program *program, Param *param, const SourceField *declared)
{
    Arena *arena = &program->store->arena;
    bool is_pointer = declared->type->kind == SOURCE_POINTER;
    param->source_name = declared->name;
    if (param->value_type || param->pointee || declared->type->size != param->size)
        return;
    const SourceType *element = element_of(is_pointer ? declared->type->target : declared->type);
    const Type *type = source_element_type(arena, element);
    bool is_builtin = convert_builtin(arena, element) != NULL;
    if (!param->source_type || is_builtin)
        param->source_type = spell(arena, declared->type, 0);
    param->is_pointer |= is_pointer;
    if (!is_builtin)
        param->layout = type;
    else if (is_pointer)
        param->pointee = type;
    else if (element->kind != SOURCE_ENUM) // whose sign is the compiler's choice
        param->value_type = type;
}

void kernel_apply_declaration(const Program *program, Kernel *kernel)
{
    const Declaration *declared = program_find_declaration(program, kernel->file, kernel->name);
    if (!declared || declared->params.count != kernel->param_count)
        return;
    for (size_t i = 0; i < kernel->param_count; i++)
        apply_field(program, &kernel->params[i], &declared->params.items[i]);
}

const Type *symbol_layout(const Program *program, const Symbol *symbol)
{
    const Declaration *declared = program_find_declaration(program, symbol->file, symbol->name);
    return declared && declared->type && declared->type->size == symbol->size
               ? source_element_type(&program->store->arena, declared->type)
               : NULL;
}

const char *layout_format(const Type *layout, const char *lead, Arena *arena, Map *written,
                          Text *out)
{
    if (type_is_builtin(layout))
        return layout->name;
    Text fields = {0};
    for (const Field *field = layout->fields; field < layout->fields + layout->field_count;
         field++) {
        const char *type = layout_format(field->type, lead, arena, written, out);
        text_printf(&fields, "%s%s %s", fields.length ? ", " : "", type, field->name);
        shape_format(&field->shape, &fields);
    }
    const char *definition = text_finish(&fields, arena);
    const char *stem = name_without_scopes(layout->name);
    stem = arena_slice(arena, stem, strcspn(stem, "<"));
    stem = is_word_char(stem[0]) && !type_find_builtin(stem) ? stem : "Struct";
    const char *name = stem;
    for (size_t i = 2; map_get(written, name); i++) {
        if (string_equals(map_get(written, name), definition))
            return name;
        name = arena_printf(arena, "%s_%zu", stem, i);
    }
    map_put(written, arena, name, (void *)definition);
    text_printf(out, "%s%s = { %s }", lead, name, definition);
    return name;
}
