#include "compile/declarations.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "compile/dwarf.h"

// Deeper nesting, of types or of typedefs, is taken for a cycle. Larger bases are not flattened.
enum { MOST_NESTING = 64, MOST_INHERITED_FIELDS = 256 };

static const SourceType VOID_TYPE = {.kind = SOURCE_VOID, .name = "void"};

// A pointer's target is filled in last, since it may be the struct that holds the pointer.
typedef struct OpenPointer {
    SourceType *pointer;
    uint64_t target;
} OpenPointer;

typedef struct TypeReader {
    Arena *arena; // for the result
    Arena scratch;
    DwarfEntries entries;
    const SourceType **types; // by entry; NULL until it is first needed
    LIST(OpenPointer) open_pointers;
} TypeReader;

static int compare_offset(const void *offset, const void *entry)
{
    uint64_t a = *(const uint64_t *)offset;
    uint64_t b = (*(DwarfEntry *const *)entry)->offset;
    return (a > b) - (a < b);
}

static DwarfEntry **find_entry(const TypeReader *reader, uint64_t offset)
{
    return bsearch(&offset, reader->entries.items, reader->entries.count, sizeof(DwarfEntry *),
                   compare_offset);
}

// Follows typedefs and qualifiers. Gives the type's place in `entries`, or NULL for void.
static DwarfEntry **resolve(const TypeReader *reader, uint64_t offset, bool *is_const)
{
    for (unsigned step = 0; step < MOST_NESTING; step++) {
        DwarfEntry **found = find_entry(reader, offset);
        uint64_t tag = found ? (*found)->tag : 0;
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type)
            return found;
        *is_const |= tag == DW_TAG_const_type;
        offset = (*found)->type;
    }
    return NULL;
}

static const char *copy_name(Arena *arena, const char *name)
{
    return name ? arena_string(arena, name) : NULL;
}

static const SourceType *read_type(TypeReader *reader, uint64_t offset, unsigned depth);

// Each child of the array's entry, from `axis` on, is one dimension.
static void read_array(TypeReader *reader, const DwarfEntry *array, const DwarfEntry *axis,
                       unsigned depth, SourceType *type)
{
    if (axis && axis->next_sibling && depth < MOST_NESTING) {
        SourceType *row = ARENA_NEW(reader->arena, SourceType);
        read_array(reader, array, axis->next_sibling, depth + 1, row);
        type->target = row;
    } else {
        type->target = read_type(reader, array->type, depth + 1);
    }
    type->kind = SOURCE_ARRAY;
    type->count = axis ? axis->count : 0;
    type->size = type->count * type->target->size;
}

static void read_fields(TypeReader *reader, const DwarfEntry *entry, unsigned depth,
                        SourceType *type)
{
    for (const DwarfEntry *child = entry->first_child; child; child = child->next_sibling) {
        // A static member is only declared here.
        if ((child->tag != DW_TAG_member && child->tag != DW_TAG_inheritance) ||
            child->is_declaration)
            continue;
        const SourceType *member = read_type(reader, child->type, depth + 1);
        // NVIDIA's compiler writes a base class as a member with this prefix.
        bool is_base = child->tag == DW_TAG_inheritance ||
                       (child->name && string_starts_with(child->name, "__b_"));
        if (!is_base || member->fields.count > MOST_INHERITED_FIELDS) {
            *LIST_ADD(reader->arena, &type->fields) =
                (SourceField){copy_name(reader->arena, child->name), member, child->member_location,
                              child->bit_size != 0};
            continue;
        }
        for (size_t i = 0; i < member->fields.count; i++) {
            SourceField inherited = member->fields.items[i];
            inherited.offset += child->member_location;
            *LIST_ADD(reader->arena, &type->fields) = inherited;
        }
    }
}

static SourceTypeKind scalar_kind(uint64_t encoding)
{
    if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
        return SOURCE_SIGNED;
    if (encoding == DW_ATE_float)
        return SOURCE_REAL;
    return encoding == DW_ATE_boolean ? SOURCE_BOOL : SOURCE_UNSIGNED;
}

static const SourceType *read_type(TypeReader *reader, uint64_t offset, unsigned depth)
{
    DwarfEntry **found = resolve(reader, offset, &(bool){false});
    if (!found || depth > MOST_NESTING)
        return &VOID_TYPE;
    const SourceType **known = &reader->types[found - reader->entries.items];
    if (*known)
        return *known;
    *known = &VOID_TYPE; // what a type that holds itself finds

    const DwarfEntry *entry = *found;
    SourceType *type = ARENA_NEW(reader->arena, SourceType);
    type->name = copy_name(reader->arena, entry->name);
    type->size = entry->byte_size;
    switch (entry->tag) {
    case DW_TAG_base_type:
        type->kind = type->size && entry->encoding != DW_ATE_complex_float
                         ? scalar_kind(entry->encoding)
                         : SOURCE_VOID;
        break;
    case DW_TAG_enumeration_type:
        type->kind = SOURCE_ENUM;
        break;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        *type = (SourceType){.kind = SOURCE_POINTER,
                             .size = sizeof(uint64_t),
                             .is_reference = entry->tag != DW_TAG_pointer_type};
        resolve(reader, entry->type, &type->is_const);
        *LIST_ADD(&reader->scratch, &reader->open_pointers) = (OpenPointer){type, entry->type};
        break;
    case DW_TAG_array_type:
        read_array(reader, entry, entry->first_child, depth, type);
        break;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        if (type->size > 0)
            type->kind = entry->tag == DW_TAG_union_type ? SOURCE_UNION : SOURCE_STRUCT;
        read_fields(reader, entry, depth, type);
        break;
    default:
        break;
    }
    *known = type;
    return type;
}

static SourceFields read_params(TypeReader *reader, const DwarfEntry *function)
{
    SourceFields params = {0};
    for (const DwarfEntry *child = function->first_child; child; child = child->next_sibling)
        if (child->tag == DW_TAG_formal_parameter)
            *LIST_ADD(reader->arena, &params) = (SourceField){
                copy_name(reader->arena, child->name), .type = read_type(reader, child->type, 0)};
    return params;
}

static void finish_reading(TypeReader *reader)
{
    // Reading a target may lengthen the list.
    for (size_t i = 0; i < reader->open_pointers.count; i++) {
        OpenPointer open = reader->open_pointers.items[i];
        open.pointer->target = read_type(reader, open.target, 0);
    }
    arena_free(&reader->scratch);
}

Declarations declarations_read(Arena *arena, const PtxModule *ptx)
{
    TypeReader reader = {.arena = arena};
    reader.entries = dwarf_read(&reader.scratch, ptx);
    reader.types = ARENA_ARRAY(&reader.scratch, const SourceType *, reader.entries.count);
    Declarations declarations = {0};
    for (size_t i = 0; i < reader.entries.count; i++) {
        const DwarfEntry *entry = reader.entries.items[i];
        const char *name = entry->linkage_name ? entry->linkage_name : entry->name;
        if ((entry->tag != DW_TAG_subprogram && entry->tag != DW_TAG_variable) || !name ||
            entry->is_declaration || entry->is_local)
            continue;
        Declaration declaration = {
            arena_string(arena, name), read_type(&reader, entry->type, 0), {0}};
        declaration.params = read_params(&reader, entry);
        *LIST_ADD(arena, &declarations) = declaration;
    }
    finish_reading(&reader);
    return declarations;
}

// The type of the function at which a variable points, or NULL.
static const DwarfEntry *find_function_type(const TypeReader *reader, const char *variable)
{
    bool ignored = false;
    for (size_t i = 0; i < reader->entries.count; i++) {
        const DwarfEntry *entry = reader->entries.items[i];
        if (entry->tag != DW_TAG_variable || !entry->name || !string_equals(entry->name, variable))
            continue;
        DwarfEntry **pointer = resolve(reader, entry->type, &ignored);
        DwarfEntry **type = pointer ? resolve(reader, (*pointer)->type, &ignored) : NULL;
        return type && (*type)->tag == DW_TAG_subroutine_type ? *type : NULL;
    }
    return NULL;
}

// A function's type has no names for its parameters; its definition has.
static void name_params(TypeReader *reader, const char *name, SourceFields *params)
{
    for (size_t i = 0; i < reader->entries.count; i++) {
        const DwarfEntry *entry = reader->entries.items[i];
        if (entry->tag != DW_TAG_subprogram || entry->is_declaration)
            continue;
        DwarfEntry **declared =
            entry->specification ? find_entry(reader, entry->specification) : NULL;
        const char *own = declared ? (*declared)->name : entry->name;
        if (!own || !string_starts_with(own, name) || is_word_char(own[strlen(name)]))
            continue;
        SourceFields named = read_params(reader, entry);
        bool is_same = named.count == params->count;
        for (size_t k = 0; is_same && k < named.count; k++)
            is_same = named.items[k].type == params->items[k].type;
        if (is_same) {
            *params = named;
            return;
        }
    }
}

bool declarations_read_function(Arena *arena, const char *library, size_t size, const char *pointer,
                                const char *name, Declaration *function)
{
    TypeReader reader = {.arena = arena};
    reader.entries = dwarf_read_elf(&reader.scratch, library, size);
    reader.types = ARENA_ARRAY(&reader.scratch, const SourceType *, reader.entries.count);
    const DwarfEntry *type = find_function_type(&reader, pointer);
    if (type) {
        *function =
            (Declaration){name, read_type(&reader, type->type, 0), read_params(&reader, type)};
        name_params(&reader, name, &function->params);
    }
    finish_reading(&reader);
    return type != NULL;
}
