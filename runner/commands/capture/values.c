#include "commands/capture/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "commands/capture/search.h"

enum { MOST_LISTED = 16, LINE_WIDTH = 80, WORD_SIZE = 4 };

// Larger structs are mostly arrays with unused entries, whose leftovers would pass for floats.
enum { LARGEST_GUESSED = 256 };

// Bytes that are to be spelled as a struct.
typedef struct StructBytes {
    const unsigned char *bytes;
    size_t size;
    const bool *is_pointer;     // for each 8 bytes
    const Area *const *targets; // likewise; NULL to look each pointer up
    const PtxMemoryUse *use;    // NULL where unknown
    bool guesses;               // types from values, which only suits bytes that never change
} StructBytes;

typedef struct StructField {
    size_t offset;
    size_t count;
    Scalar scalar;
    bool is_filler; // nothing is known of it
} StructField;

typedef LIST(StructField) StructFields;

static uint64_t word_at(const unsigned char *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

// So that it reads back as the same bits, as far as a spec can say them.
static void spell_number(Scalar scalar, const unsigned char *bytes, Text *out)
{
    const ScalarInfo *info = scalar_info(scalar);
    double real = info->is_real ? scalar_real(scalar, bytes) : 1;
    uint64_t bits = 0;
    memcpy(&bits, bytes, MIN_OF(info->size, sizeof bits));
    if (isnan(real) && scalar == SCALAR_F32)
        text_printf(out, "0f%08" PRIX64, bits);
    else if (isnan(real) && scalar == SCALAR_F64)
        text_printf(out, "0d%016" PRIX64, bits);
    else if (real == 0 && signbit(real))
        text_add(out, "-0.0");
    else
        text_add(out, scalar_format(scalar, bytes).text);
}

// A comma, and a new line where this one is full.
static void separate(Text *out)
{
    const char *line = memrchr(text_string(out), '\n', out->length);
    size_t column = line ? (size_t)(out->bytes + out->length - line) : out->length;
    text_add(out, column > LINE_WIDTH ? ",\n             " : ", ");
}

static void spell_address(const SpecDraft *draft, const Area *area, uint64_t address, Text *out)
{
    if (!area) {
        if (address)
            text_printf(out, "ptr(0x%" PRIx64 ")", address);
        else
            text_add(out, "null");
        return;
    }
    const AreaDraft *own = &draft->areas[area->index];
    uint64_t offset = address - area->address;
    unsigned size = scalar_info(own->scalar)->size;
    // ptr(...) says that the buffer's type need not be the one that the kernel reads.
    bool is_reinterpreted = own->form == FORM_STRUCT || own->form == FORM_WORDS;
    bool has_elements = own->form != FORM_STRUCT && !(area->symbol && area->size == size);
    if (offset && (offset % size || !has_elements))
        text_printf(out, "ptr(u64(&%s) + %" PRIu64 ")", own->name, offset);
    else if (offset)
        text_printf(out, is_reinterpreted ? "ptr(&%s[%" PRIu64 "])" : "&%s[%" PRIu64 "]", own->name,
                    offset / size);
    else
        text_printf(out, is_reinterpreted ? "ptr(&%s)" : "&%s", own->name);
}

static bool is_repeated(const unsigned char *bytes, size_t size, size_t unit)
{
    return memcmp(bytes, bytes + unit, size - unit) == 0;
}

static void spell_list(const SpecDraft *draft, Scalar scalar, const unsigned char *bytes,
                       size_t count, Text *out)
{
    text_add_char(out, '[');
    for (size_t i = 0; i < count; i++, bytes += scalar_info(scalar)->size) {
        if (i)
            separate(out);
        if (scalar == SCALAR_PTR)
            spell_address(draft, word_target(draft->dump, word_at(bytes)), word_at(bytes), out);
        else
            spell_number(scalar, bytes, out);
    }
    text_add_char(out, ']');
}

// Where nothing tells: an integer that large is rarer than a float of an everyday size.
static Scalar guess_scalar(const unsigned char *bytes, size_t size)
{
    Scalar real = size == sizeof(float) ? SCALAR_F32 : SCALAR_F64;
    double magnitude = size >= sizeof(float) ? fabs(scalar_real(real, bytes)) : 0;
    return magnitude > 1e-12 && magnitude < 1e12
               ? real
               : integer_of_size(size, size > 1)->leaves[0].scalar;
}

static bool starts_at(const PtxElementUse *element, size_t offset)
{
    int64_t distance = (int64_t)offset - element->offset.constant;
    return element->offset.stride ? distance % (int64_t)element->offset.stride == 0 : distance == 0;
}

// The type of the scalar that the code finds at that place. NULL where it has none or several.
static const Type *loaded_type(const PtxMemoryUse *use, size_t offset)
{
    const Type *found = NULL;
    for (size_t i = 0; use && i < use->elements.count; i++) {
        const PtxElementUse *element = use->elements.items[i];
        if (element->is_vague || !element->size || element->size > POINTER_SIZE ||
            !starts_at(element, offset))
            continue;
        if (found && found != ptx_element_type(element))
            return NULL;
        found = ptx_element_type(element);
    }
    return found;
}

static bool is_pointer_near(const StructBytes *from, size_t offset)
{
    return offset / POINTER_SIZE < from->size / POINTER_SIZE &&
           from->is_pointer[offset / POINTER_SIZE];
}

static StructField field_at(const SpecDraft *draft, const StructBytes *from, size_t offset)
{
    if (is_pointer_near(from, offset))
        return (StructField){offset, 1, SCALAR_PTR, false};
    if (draft->is_raw)
        return (StructField){offset, 1, SCALAR_U8, true};
    const Type *type = loaded_type(from->use, offset);
    if (type && offset % type->size == 0 && from->size % type->size == 0)
        return (StructField){offset, 1, type->leaves[0].scalar, false};
    if (offset % WORD_SIZE || from->size % WORD_SIZE ||
        memory_use_reaches(from->use, offset, WORD_SIZE))
        return (StructField){offset, 1, SCALAR_U8, true};
    Scalar word = from->guesses ? guess_scalar(from->bytes + offset, WORD_SIZE) : SCALAR_I32;
    return (StructField){offset, 1, word, true};
}

static StructFields list_fields(const SpecDraft *draft, const StructBytes *from)
{
    StructFields fields = {0};
    for (size_t offset = 0; offset < from->size;) {
        StructField field = field_at(draft, from, offset);
        StructField *last = fields.count ? &fields.items[fields.count - 1] : NULL;
        if (last && last->is_filler && field.is_filler && last->scalar == field.scalar)
            last->count++;
        else
            *LIST_ADD(draft->arena, &fields) = field;
        offset += scalar_info(field.scalar)->size;
    }
    return fields;
}

// Its fields are named after their offsets.
static const char *declare_struct(SpecDraft *draft, const char *wanted, const StructBytes *from)
{
    StructFields fields = list_fields(draft, from);
    const char *name = spec_draft_name(draft, arena_printf(draft->arena, "%s_t", wanted));
    Text *out = &draft->types;
    text_printf(out, "%s = { ", name);
    for (const StructField *field = fields.items; field < fields.items + fields.count; field++) {
        if (field->offset)
            separate(out);
        text_printf(out, "%s at%zu", scalar_info(field->scalar)->name, field->offset);
        if (field->count > 1)
            text_printf(out, "[%zu]", field->count);
    }
    text_add(out, " }\n");
    return name;
}

static void spell_struct(SpecDraft *draft, const char *type, const StructBytes *from, Text *out)
{
    StructFields fields = list_fields(draft, from);
    text_printf(out, "%s{", type);
    for (const StructField *field = fields.items; field < fields.items + fields.count; field++) {
        const unsigned char *bytes = from->bytes + field->offset;
        size_t size = field->count * scalar_info(field->scalar)->size;
        if (field->offset)
            separate(out);
        if (field->scalar == SCALAR_PTR)
            spell_address(draft,
                          from->targets ? from->targets[field->offset / POINTER_SIZE]
                                        : word_target(draft->dump, word_at(bytes)),
                          word_at(bytes), out);
        else if (field->count == 1 || (!bytes[0] && is_repeated(bytes, size, 1)))
            spell_number(field->scalar, bytes, out);
        else
            spell_list(draft, field->scalar, bytes, field->count, out);
    }
    text_add_char(out, '}');
}

static uint64_t element_count(const AreaDraft *own)
{
    unsigned size = scalar_info(own->scalar)->size;
    return (own->area->size + size - 1) / size;
}

void spell_array_type(const AreaDraft *own, Text *out)
{
    text_printf(out, "%s[%" PRIu64 "]", scalar_info(own->scalar)->name, element_count(own));
}

static void spell_file(SpecDraft *draft, const char *stem, const Blob *blob, Text *out)
{
    const char *name = arena_printf(draft->arena, "%s.bin", stem);
    spec_draft_add_file(draft, name, blob);
    text_printf(out, "file(\"%s\")", name);
}

// Address 0 is for the words that are no pointers.
static const char *address_table(SpecDraft *draft)
{
    const Areas *areas = &draft->dump->areas;
    if (draft->addresses)
        return draft->addresses;
    draft->addresses = spec_draft_name(draft, "addresses");
    text_printf(&draft->helpers, "%s = u64[]: [0", draft->addresses);
    for (size_t i = 0; i < areas->count; i++) {
        separate(&draft->helpers);
        text_printf(&draft->helpers, "u64(&%s)", draft->areas[i].name);
    }
    text_add(&draft->helpers, "]\n");
    return draft->addresses;
}

static const char *add_helper(SpecDraft *draft, const char *wanted, const char *type,
                              const void *elements, size_t size)
{
    const char *name = spec_draft_name(draft, wanted);
    text_printf(&draft->helpers, "%s = %s[]: ", name, type);
    spell_file(draft, name, store_put(draft->store, elements, size, draft->error), &draft->helpers);
    text_add_char(&draft->helpers, '\n');
    return name;
}

static void list_words(const SpecDraft *draft, const unsigned char *bytes, size_t count, Text *out)
{
    text_add_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        uint64_t word = word_at(bytes + i * POINTER_SIZE);
        const Area *target = word_target(draft->dump, word);
        if (i)
            separate(out);
        if (target)
            text_printf(out, "u64(&%s) + ", draft->areas[target->index].name);
        text_printf(out, "%" PRIu64, word - (target ? target->address : 0));
    }
    text_add_char(out, ']');
}

static void spell_words(SpecDraft *draft, const AreaDraft *own, const unsigned char *bytes,
                        const char *suffix, Text *out)
{
    size_t count = element_count(own);
    if (count <= MOST_LISTED && own->area->size % POINTER_SIZE == 0) {
        list_words(draft, bytes, count, out);
        return;
    }
    uint64_t *words = memory_alloc(count, sizeof *words);
    uint16_t *targets = memory_alloc(count, sizeof *targets);
    _Static_assert(MOST_AREAS < UINT16_MAX, "a target is a u16");
    memcpy(words, bytes, own->area->size);
    for (size_t i = 0; i < count; i++) {
        const Area *target = word_target(draft->dump, words[i]);
        words[i] -= target ? target->address : 0;
        targets[i] = target ? (uint16_t)(target->index + 1) : 0;
    }
    const char *table = address_table(draft);
    const char *stem = arena_printf(draft->arena, "%s%s", own->file_stem, suffix);
    text_printf(out, "%s[i] + ",
                add_helper(draft, arena_printf(draft->arena, "%s_words", stem), "u64", words,
                           count * sizeof *words));
    text_printf(out, "%s[%s[i]]", table,
                add_helper(draft, arena_printf(draft->arena, "%s_targets", stem), "u16", targets,
                           count * sizeof *targets));
    free(words);
    free(targets);
}

static void spell_scalar(const SpecDraft *draft, Scalar scalar, const unsigned char *bytes,
                         Text *out)
{
    if (scalar == SCALAR_PTR) {
        spell_address(draft, word_target(draft->dump, word_at(bytes)), word_at(bytes), out);
        return;
    }
    text_printf(out, "%s(", scalar_info(scalar)->name);
    spell_number(scalar, bytes, out);
    text_add_char(out, ')');
}

// A spec has no way to write the bits of a NaN that is narrower than f32.
static bool has_nan(Scalar scalar, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; scalar_info(scalar)->is_real && i < count; i++) {
        if (isnan(scalar_real(scalar, bytes + i * scalar_info(scalar)->size)))
            return true;
    }
    return false;
}

static void spell_stored_array(SpecDraft *draft, const AreaDraft *own, const Blob *contents,
                               const char *suffix, Text *out)
{
    spell_array_type(own, out);
    text_add(out, ": ");
    spell_file(draft, arena_printf(draft->arena, "%s%s", own->file_stem, *suffix ? ".after" : ""),
               contents, out);
}

static void spell_array(SpecDraft *draft, const AreaDraft *own, const Blob *contents,
                        const unsigned char *bytes, const char *suffix, Text *out)
{
    size_t count = element_count(own);
    bool is_constant = own->form == FORM_ARRAY &&
                       is_repeated(bytes, contents->size, scalar_info(own->scalar)->size);
    if (own->form == FORM_ARRAY && ((!is_constant && count > MOST_LISTED) ||
                                    has_nan(own->scalar, bytes, MIN_OF(count, MOST_LISTED)))) {
        spell_stored_array(draft, own, contents, suffix, out);
        return;
    }
    spell_array_type(own, out);
    text_add(out, ": ");
    if (own->form == FORM_WORDS)
        spell_words(draft, own, bytes, suffix, out);
    else if (is_constant)
        spell_number(own->scalar, bytes, out);
    else
        spell_list(draft, own->scalar, bytes, count, out);
}

void spell_contents(SpecDraft *draft, AreaDraft *own, const Blob *contents, const char *suffix,
                    Text *out)
{
    const Area *area = own->area;
    if (own->form == FORM_ARRAY && element_count(own) > MOST_LISTED && !contents->is_periodic) {
        spell_stored_array(draft, own, contents, suffix, out);
        return;
    }
    unsigned char *bytes = spec_draft_read(draft, contents);
    if (!bytes)
        return;
    if (own->form == FORM_STRUCT) {
        StructBytes from = {.bytes = bytes,
                            .size = area->size,
                            .is_pointer = own->is_pointer,
                            .use = area->is_entered_midway ? NULL : area->use,
                            .guesses = !area_has_changed(area)};
        if (!own->struct_name)
            own->struct_name = declare_struct(draft, own->file_stem, &from);
        if (!area->symbol)
            text_printf(out, "%s[1]: ", own->struct_name);
        spell_struct(draft, own->struct_name, &from, out);
    } else if (area->symbol && own->form != FORM_WORDS && element_count(own) == 1) {
        spell_scalar(draft, own->scalar, bytes, out);
    } else {
        spell_array(draft, own, contents, bytes, suffix, out);
    }
    free(bytes);
}

// NULL for a parameter that is to be spelled as a struct.
static const Type *scalar_of_param(const SpecDraft *draft, const Param *param,
                                   const PtxMemoryUse *use, const unsigned char *bytes)
{
    const Type *stated = param->value_type;
    if (param->is_pointer)
        return type_of_scalar(SCALAR_PTR);
    if (stated && type_is_scalar(stated) && !type_is_packed(stated) &&
        stated->size == param->size && param->size <= POINTER_SIZE)
        return stated;
    if (param->type && scalar_info(param->type->leaves[0].scalar)->is_real)
        return param->type;
    if (param->size > POINTER_SIZE || integer_of_size(param->size, false)->size != param->size)
        return NULL;
    if (param->type)
        return integer_of_size(param->size, param->size > 1);
    const Type *loaded = draft->is_raw ? NULL : loaded_type(use, 0);
    if (loaded && loaded->size == param->size)
        return loaded;
    return use || stated ? NULL : type_of_scalar(guess_scalar(bytes, param->size));
}

void spell_param(SpecDraft *draft, const DumpStep *step, size_t index, Text *out)
{
    const Param *param = &step->kernel->params[index];
    const Program *program = draft->dump->modules.items[step->module]->program;
    const PtxUsage *usage = kernel_memory_usage(program, step->kernel);
    size_t words = param->size / POINTER_SIZE + 1;
    bool *is_pointer = ARENA_ARRAY(draft->arena, bool, words);
    const Area **targets = ARENA_ARRAY(draft->arena, const Area *, words);
    for (size_t i = 0; i < step->links.count; i++) {
        const ParamLink *link = &step->links.items[i];
        size_t at = link->offset - param->offset;
        if (at < param->size) {
            is_pointer[at / POINTER_SIZE] = true;
            targets[at / POINTER_SIZE] =
                link->ended && (draft->readings & DOUBT_END) ? link->ended : link->area;
            draft->doubts |= link->ended ? DOUBT_END : 0;
        }
    }
    StructBytes from = {.bytes = step->params + param->offset,
                        .size = param->size,
                        .is_pointer = is_pointer,
                        .targets = targets,
                        .use = usage ? usage->params[index] : NULL,
                        .guesses = param->size <= LARGEST_GUESSED};
    const Type *type = scalar_of_param(draft, param, from.use, from.bytes);
    bool is_integer = type && type != type_of_scalar(SCALAR_PTR) && param->value_type;
    bool is_address = param->size == POINTER_SIZE && targets[0] &&
                      !(is_integer && (draft->readings & DOUBT_NUMBER));
    if (is_address && is_integer) {
        draft->doubts |= DOUBT_NUMBER;
        text_add(out, "u64(");
        spell_address(draft, targets[0], word_at(from.bytes), out);
        text_add_char(out, ')');
    } else if (is_address || type == type_of_scalar(SCALAR_PTR)) {
        spell_address(draft, targets[0], word_at(from.bytes), out);
    } else if (type) {
        spell_scalar(draft, type->leaves[0].scalar, from.bytes, out);
    } else {
        const char *name = param->source_name ? param->source_name
                                              : arena_printf(draft->arena, "arg%zu", index + 1);
        spell_struct(draft, declare_struct(draft, name, &from), &from, out);
    }
}

// The condition that `position` lies in the rows of a transfer. All are in units of `size` bytes.
static void spell_inside(const Transfer *transfer, const char *position, uint64_t start,
                         uint64_t size, Text *out)
{
    uint64_t end = start + transfer_span(transfer, transfer->to_pitch) / size;
    if (start)
        text_printf(out, "%s >= %" PRIu64 " && ", position, start);
    text_printf(out, "%s < %" PRIu64, position, end);
    if (transfer->rows > 1)
        text_printf(out, " && (%s - %" PRIu64 ") %% %" PRIu64 " < %" PRIu64, position, start,
                    transfer->to_pitch / size, transfer->width / size);
}

static void spell_source(const SpecDraft *draft, const Transfer *transfer, uint64_t start,
                         uint64_t size, Text *out)
{
    const Area *area = dump_locate(draft->dump, transfer->from);
    uint64_t first = (transfer->from - area->address) / size;
    text_add(out, draft->areas[area->index].name);
    if (area->symbol && area->size == size)
        return;
    if (transfer->rows > 1)
        text_printf(out,
                    "[%" PRIu64 " + (i - %" PRIu64 ") // %" PRIu64 " * %" PRIu64 " + (i - %" PRIu64
                    ") %% %" PRIu64 "]",
                    first, start, transfer->to_pitch / size, transfer->from_pitch / size, start,
                    transfer->to_pitch / size);
    else if (first != start)
        text_printf(out, "[i %c %" PRIu64 "]", first > start ? '+' : '-',
                    first > start ? first - start : start - first);
    else
        text_add(out, "[i]");
}

// For a memset that starts or ends inside the words of a buffer with pointers.
static void spell_masked_fill(const Transfer *transfer, const AreaDraft *to, uint64_t pattern,
                              Text *out)
{
    text_printf(out, "xor(%s[i], xor(%s[i], 0x%" PRIx64 ") & sum(b, 0, 8, ", to->name, to->name,
                pattern);
    spell_inside(transfer, "(8*i + b)", transfer->to - to->area->address, 1, out);
    text_add(out, " ? 0xFF << 8*b : 0))");
}

void spell_transfer(SpecDraft *draft, const StepRecord *record, Text *out)
{
    const Transfer *transfer = &record->transfer;
    const AreaDraft *to = &draft->areas[dump_locate(draft->dump, transfer->to)->index];
    uint64_t size = scalar_info(to->scalar)->size;
    uint64_t offset = transfer->to - to->area->address;
    uint64_t pattern[2] = {transfer->pattern * 0x100000001ULL, transfer->pattern * 0x100000001ULL};
    bool is_whole = offset == 0 && transfer->rows == 1 && transfer->width == to->area->size;
    text_printf(out, "%s = ", to->name);
    if (record->kind == STEP_MEMSET && (offset | transfer->width | transfer->to_pitch) % size) {
        spell_masked_fill(transfer, to, pattern[0], out);
        return;
    }
    if (!is_whole) {
        spell_inside(transfer, "i", offset / size, size, out);
        text_add(out, " ? ");
    }
    if (record->kind == STEP_MEMCPY)
        spell_source(draft, transfer, offset / size, size, out);
    else if (size == 1 && !is_repeated((const unsigned char *)pattern, WORD_SIZE, 1))
        text_printf(out, "(0x%08" PRIx32 " >> 8*((i - %" PRIu64 ") %% 4)) & 0xFF",
                    transfer->pattern, offset);
    else
        spell_number(to->scalar, (const unsigned char *)pattern, out);
    if (!is_whole)
        text_printf(out, " : %s[i]", to->name);
}
