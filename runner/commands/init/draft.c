#include "commands/init/draft.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formula/scope.h"
#include "module/numba.h"

enum { COMMENT_COLUMN = 36, LINE_WIDTH = 90, MOST_PADDING = 256 };

static const KernelInput UNUSED;

// One thing that the kernel is given.
typedef struct Argument {
    const char *name;     // as in the source; may be NULL
    size_t number;        // counting from 1, for a name to be made of
    const char *spelling; // its type in the source; may be NULL
    const KernelInput *use;
    bool is_target;       // of another buffer's pointers
    uint32_t multiple_of; // as promised to Triton; 0 for any value
} Argument;

void draft_line(Text *out, const char *key, const char *value, const char *comment)
{
    size_t start = out->length;
    text_printf(out, "%s = %s", key, value);
    if (comment)
        text_printf(out, "%*s ; %s",
                    (int)(COMMENT_COLUMN - MIN_OF(out->length - start, COMMENT_COLUMN)), "",
                    comment);
    text_add_char(out, '\n');
}

const Type *draft_guess_type(const KernelInput *input)
{
    return input && input->type ? input->type : type_of_scalar(SCALAR_F32);
}

static const char *claim_name(FirstSpec *draft, const Argument *argument, const char *role)
{
    const char *name = argument->name && is_plain_name(argument->name)
                           ? argument->name
                           : arena_printf(&draft->arena, "%s%zu", role, argument->number);
    const char *stem = name;
    for (size_t i = argument->number;
         map_get(&draft->names, name) || name_is_reserved(name) || type_find_builtin(name); i++)
        name = arena_printf(&draft->arena, "%s_%zu", stem, i);
    map_put(&draft->names, &draft->arena, name, draft);
    return name;
}

static const char *comment_on(FirstSpec *draft, const Argument *argument, const char *guessed)
{
    return arena_printf(&draft->arena, "%s%s%s", argument->spelling ? argument->spelling : "",
                        argument->spelling ? "; " : "", guessed);
}

// Adds a struct of the source's to [types], if it is not there yet.
static const char *type_name(FirstSpec *draft, const Type *type)
{
    Text lines = {0};
    const char *name = layout_format(type, "\n", &draft->arena, &draft->structs, &lines);
    if (lines.length)
        text_printf(&draft->types, "%s\n", text_string(&lines) + 1);
    text_free(&lines);
    map_put(&draft->names, &draft->arena, name, draft);
    return name;
}

// The value for a field, of which `element` is the formula for each element.
static const char *field_value(FirstSpec *draft, const Field *field, const char *element)
{
    if (!field->shape.rank)
        return element;
    Text text = {0};
    text_add(&text, type_name(draft, field->type));
    shape_format(&field->shape, &text);
    text_printf(&text, ": %s", element);
    return text_finish(&text, &draft->arena);
}

// `integer` and `real` are the formulas for a scalar of each kind.
static const char *element_formula(FirstSpec *draft, const Type *type, const char *integer,
                                   const char *real)
{
    Scalar scalar = type->leaves[0].scalar;
    if (type_is_scalar(type))
        return scalar == SCALAR_PTR           ? "null"
               : scalar == SCALAR_BOOL        ? "1"
               : scalar_info(scalar)->is_real ? real
                                              : integer;
    Text text = {0};
    for (size_t i = 0; i < type->field_count; i++)
        text_printf(&text, "%s%s", i ? ", " : "{",
                    field_value(draft, &type->fields[i],
                                element_formula(draft, type->fields[i].type, integer, real)));
    text_add_char(&text, '}');
    return text_finish(&text, &draft->arena);
}

static const char *add_buffer(FirstSpec *draft, const Argument *argument, const Type *known,
                              const char *shape);

// Small integers above zero are safe as indices and as divisors.
static const char *buffer_contents(FirstSpec *draft, const Argument *argument, const Type *type)
{
    const KernelInput *use = argument->use;
    if (type == type_of_scalar(SCALAR_PTR)) {
        Argument target = {NULL, argument->number, NULL, use->element ? use->element : &UNUSED,
                           .is_target = true};
        return arena_printf(&draft->arena, ": &%s", add_buffer(draft, &target, NULL, NULL));
    }
    if (use->is_written && !use->is_read)
        return "";
    return arena_printf(&draft->arena, ": %s",
                        element_formula(draft, type, "randint(1, 8)", "rand()"));
}

// `shape` is NULL for a flat one. Gives its name.
static const char *add_buffer(FirstSpec *draft, const Argument *argument, const Type *known,
                              const char *shape)
{
    const KernelInput *use = argument->use;
    // A pointer to a pointer is followed one level, or this could go on for ever.
    bool holds_pointers = use->element && use->element->is_pointer && !argument->is_target;
    const Type *type = known            ? known
                       : holds_pointers ? type_of_scalar(SCALAR_PTR)
                                        : draft_guess_type(use->element);
    const char *name = claim_name(draft, argument,
                                  use->is_written ? "out"
                                  : use->is_read  ? "in"
                                                  : "buffer");
    const char *contents = buffer_contents(draft, argument, type);
    if (!shape)
        shape = geometry_length(&draft->arena, &draft->geometry, use, type->size);
    const char *role = use->is_written ? (use->is_read ? "read and written; " : "written; ")
                       : use->is_read  ? "read; "
                                       : "";
    const char *guessed = arena_printf(&draft->arena, "%sguess: %slength%s", role,
                                       known ? "" : "type, ", contents[0] ? ", values" : "");
    draft_line(&draft->buffers, name,
               arena_printf(&draft->arena, "%s[%s]%s", type_name(draft, type), shape, contents),
               comment_on(draft, argument, guessed));
    if (use->is_written && (!draft->result || !use->is_read))
        draft->result = name;
    return name;
}

static bool is_size(const FirstSpec *draft, const Argument *argument, const Type *type)
{
    if (type->size < sizeof(uint32_t) || scalar_info(type->leaves[0].scalar)->is_real)
        return false;
    // In machine code there is nothing to go by.
    return !draft->kernel->function || geometry_is_size(&draft->geometry, argument->use);
}

// Gives the value to write in `params`.
static const char *add_scalar(FirstSpec *draft, const Argument *argument, const Type *type,
                              bool states_type)
{
    bool counts = is_size(draft, argument, type);
    bool is_pitch = counts && draft->kernel->producer != PRODUCER_TRITON &&
                    argument->use->pitch_unit > 1 && !argument->use->is_compared;
    const char *name = "n";
    if (is_pitch) {
        name = claim_name(draft, argument, "pitch");
        draft_line(&draft->vars, name,
                   arena_printf(&draft->arena, "n * %u", argument->use->pitch_unit),
                   comment_on(draft, argument, "guess: the bytes of a row"));
    } else if (!counts || (argument->name && !string_equals(argument->name, "n"))) {
        name = claim_name(draft, argument, "arg");
        const char *guessed = argument->use->is_handle
                                  ? "a texture or surface: declare one, and name it in `params`"
                              : counts ? "guess: a size"
                                       : "guess";
        const char *integer = arena_printf(&draft->arena, "%u", MAX_OF(argument->multiple_of, 1));
        draft_line(&draft->vars, name, counts ? "n" : element_formula(draft, type, integer, "1.0"),
                   comment_on(draft, argument, guessed));
    }
    return states_type ? arena_printf(&draft->arena, "%s(%s)", type->name, name) : name;
}

static int compare_offsets(const void *left, const void *right)
{
    uint64_t a = (*(KernelInput *const *)left)->offset;
    uint64_t b = (*(KernelInput *const *)right)->offset;
    return (a > b) - (a < b);
}

typedef struct StructText {
    Text fields;
    Text values;
    uint64_t size;
} StructText;

static void add_field(StructText *text, const char *type, const char *extent, const char *value,
                      uint64_t size)
{
    text_printf(&text->fields, "%s%s at%" PRIu64 "%s", text->size ? ", " : "", type, text->size,
                extent);
    text_printf(&text->values, "%s%s", text->size ? ", " : "", value);
    text->size += size;
}

static void pad_to(FirstSpec *draft, StructText *text, uint64_t offset)
{
    if (offset <= text->size)
        return;
    uint64_t size = offset - text->size;
    Text zeros = {0};
    for (uint64_t i = 0; i < size; i++)
        text_add(&zeros, i ? ", 0" : "[0");
    text_add_char(&zeros, ']');
    add_field(text, "u8", arena_printf(&draft->arena, "[%" PRIu64 "]", size), text_string(&zeros),
              size);
    text_free(&zeros);
}

static bool is_plain_field(const KernelInput *part, const Param *param, uint64_t after)
{
    return part->size && part->size <= sizeof(uint64_t) && part->offset >= after &&
           part->offset < param->size && part->size <= param->size - part->offset &&
           part->offset % part->size == 0 && param->size % part->size == 0 &&
           draft_guess_type(part)->size == part->size;
}

static const char *add_part(FirstSpec *draft, const Argument *whole, const KernelInput *part)
{
    Argument argument = {.number = whole->number, .use = part};
    argument.name = arena_printf(&draft->arena, "%s_at%" PRIu64, whole->name, part->offset);
    if (part->is_pointer)
        return arena_printf(&draft->arena, "&%s", add_buffer(draft, &argument, NULL, NULL));
    return add_scalar(draft, &argument, draft_guess_type(part), false);
}

// A struct of the fields that the kernel loads.
static const char *add_struct(FirstSpec *draft, Argument argument, const Param *param,
                              KernelInputs parts)
{
    argument.name = claim_name(draft, &argument, "arg");
    qsort(parts.items, parts.count, sizeof(KernelInput *), compare_offsets);
    StructText text = {0};
    for (size_t i = 0; i < parts.count; i++) {
        const KernelInput *part = parts.items[i];
        if (!is_plain_field(part, param, text.size))
            continue;
        pad_to(draft, &text, part->offset);
        add_field(&text, part->is_pointer ? "ptr" : draft_guess_type(part)->name, "",
                  add_part(draft, &argument, part), part->size);
    }
    pad_to(draft, &text, param->size);
    const char *name = claim_name(
        draft, &(Argument){.name = argument.spelling, .number = argument.number}, "Struct");
    draft_line(&draft->types, name,
               arena_printf(&draft->arena, "{ %s }", text_string(&text.fields)),
               "guess: the fields that the kernel reads");
    const char *value = arena_printf(&draft->arena, "%s{%s}", name, text_string(&text.values));
    text_free(&text.fields);
    text_free(&text.values);
    return value;
}

static const KernelInput *part_at(KernelInputs parts, uint64_t offset)
{
    for (size_t i = 0; i < parts.count; i++) {
        if (parts.items[i]->offset == offset)
            return parts.items[i];
    }
    return &UNUSED;
}

// The value of a struct that lies at `start` in a parameter, and that the source describes.
static const char *add_fields(FirstSpec *draft, const Argument *whole, const Type *type,
                              KernelInputs parts, uint64_t start)
{
    Text values = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        uint64_t offset = start + field->offset;
        Argument argument = {field->name, whole->number, .use = part_at(parts, offset)};
        const char *value = NULL;
        if (field->type == type_of_scalar(SCALAR_PTR))
            value = arena_printf(&draft->arena, "&%s", add_buffer(draft, &argument, NULL, NULL));
        else if (field->shape.rank)
            value = element_formula(draft, field->type, "1", "1.0");
        else if (type_is_scalar(field->type))
            value = add_scalar(draft, &argument, field->type, false);
        else
            value = add_fields(draft, whole, field->type, parts, offset);
        text_printf(&values, "%s%s", i ? ", " : "{", field_value(draft, field, value));
    }
    text_add_char(&values, '}');
    return text_finish(&values, &draft->arena);
}

static const KernelInput *first_use(const FirstSpec *draft, size_t index)
{
    const KernelInputs *parts = &draft->guess.params[index];
    return parts->count ? parts->items[0] : &UNUSED;
}

static const char *add_numba_array(FirstSpec *draft, Argument argument, size_t index)
{
    const Param *param = &draft->kernel->params[index];
    Text shape = {0};
    for (unsigned axis = 0; axis < MAX_OF(param->array_rank, 1); axis++)
        text_add(&shape, axis == 0 ? "n" : axis < draft->geometry.axes ? ", n" : ", 8");
    argument.use = first_use(draft, index + NUMBA_DATA);
    argument.spelling = NULL;
    return add_buffer(draft, &argument, param->pointee, text_finish(&shape, &draft->arena));
}

static const char *add_argument(FirstSpec *draft, const Argument *argument, size_t index)
{
    const Param *param = &draft->kernel->params[index];
    const KernelInputs *parts = &draft->guess.params[index];
    const Type *type = param->value_type;
    // Of machine code without a signature there is only the size to go by.
    bool is_blind = !draft->kernel->function && !param->source_type;
    bool is_array = draft->kernel->function ? strchr(param->declared, '[') != NULL
                                            : !is_blind || param->size & (param->size - 1);
    bool seems_pointer = is_blind ? param->size == sizeof(uint64_t) : argument->use->is_pointer;
    if (param->starts_array)
        return add_numba_array(draft, *argument, index);
    if (param_points_at_char(param) && argument->use->element &&
        draft_guess_type(argument->use->element)->size > 1)
        return add_buffer(draft, argument, NULL, NULL);
    if (param->is_pointer || (!type && !is_array && seems_pointer))
        return add_buffer(draft, argument, param->pointee ? param->pointee : param->layout, NULL);
    if (param->layout) {
        const char *name = type_name(draft, param->layout);
        return arena_printf(&draft->arena, "%s%s", name,
                            add_fields(draft, argument, param->layout, *parts, 0));
    }
    if (type && !type_is_scalar(type))
        return arena_printf(&draft->arena, "%s%s", type->name,
                            element_formula(draft, type, "1", "1.0"));
    if (type || param->type)
        return add_scalar(draft, argument, type ? type : param->type, !param->type);
    if (!is_array && param->size <= sizeof(uint64_t)) {
        type = draft_guess_type(argument->use);
        return add_scalar(
            draft, argument,
            type->size == param->size && !is_blind ? type : integer_of_size(param->size, true),
            true);
    }
    if (parts->count && param->size <= MOST_PADDING)
        return add_struct(draft, *argument, param, *parts);
    return arena_printf(&draft->arena, "u8[%zu]", param->size);
}

static void add_arguments(FirstSpec *draft)
{
    const Kernel *kernel = draft->kernel;
    size_t end = kernel_visible_params(kernel);
    bool has_names = true;
    for (size_t i = 0; i < end; i = kernel_next_argument(kernel, i))
        has_names &= kernel->params[i].source_name && is_plain_name(kernel->params[i].source_name);
    size_t line_start = 0;
    for (size_t i = 0, number = 1; i < end; i = kernel_next_argument(kernel, i), number++) {
        Argument argument = {kernel->params[i].source_name, number, kernel->params[i].source_type,
                             first_use(draft, i), .multiple_of = kernel->params[i].multiple_of};
        const char *value = add_argument(draft, &argument, i);
        if (has_names)
            value = arena_printf(&draft->arena, ".%s = %s", argument.name, value);
        bool wraps = draft->params.length - line_start + strlen(value) > LINE_WIDTH;
        text_add(&draft->params, i == 0 ? "" : wraps ? ",\n         " : ", ");
        line_start = wraps ? draft->params.length : line_start;
        text_add(&draft->params, value);
    }
}

static const char *symbol_value(FirstSpec *draft, const SymbolUse *use)
{
    const Symbol *symbol = use->symbol;
    const KernelInput *address = guess_symbol(&draft->guess, symbol);
    const KernelInput *element = address ? address->element : NULL;
    const Type *type = symbol->type ? symbol->type : symbol_layout(draft->program, symbol);
    uint64_t pointers = symbol->size / sizeof(uint64_t);
    if (element && element->is_pointer && symbol->size % sizeof(uint64_t) == 0 &&
        (pointers == 1 || !type || type_is_scalar(type)) && !symbol->has_initializer) {
        Argument target = {arena_printf(&draft->arena, "%s_data", symbol->source_name),
                           symbol->index + 1, .use = element};
        const char *buffer = add_buffer(draft, &target, NULL, NULL);
        return pointers == 1
                   ? arena_printf(&draft->arena, "&%s", buffer)
                   : arena_printf(&draft->arena, "ptr[%" PRIu64 "]: &%s", pointers, buffer);
    }
    type = type ? type : draft_guess_type(element);
    type = symbol->size % type->size ? type_of_scalar(SCALAR_U8) : type;
    bool changes = use->how & PTX_USE_WRITE || (address && address->is_written);
    const char *value = changes ? "0"
                        : type_is_builtin(type) || symbol->has_initializer
                            ? element_formula(draft, type, "1", "1.0")
                            : add_fields(draft, &(Argument){.number = symbol->index + 1}, type,
                                         (KernelInputs){0}, 0);
    if (symbol->type && !symbol->is_array)
        return value;
    return arena_printf(&draft->arena, "%s[%" PRIu64 "]: %s", type_name(draft, type),
                        symbol->size / type->size, value);
}

static bool is_read(const FirstSpec *draft, const SymbolUse *use)
{
    const KernelInput *address = guess_symbol(&draft->guess, use->symbol);
    return use->how & PTX_USE_READ || (address && address->is_read);
}

static void add_symbols(FirstSpec *draft)
{
    const KernelReach *reach = kernel_reach(draft->program, draft->kernel);
    for (size_t i = 0; i < reach->symbols.count; i++) {
        const SymbolUse *use = &reach->symbols.items[i];
        const Symbol *symbol = use->symbol;
        if (symbol->is_internal || !symbol->size || !is_read(draft, use))
            continue;
        bool is_plain = !strpbrk(symbol->source_name, " (<[");
        bool is_left = symbol->has_initializer || symbol->twin;
        const char *comment = arena_printf(
            &draft->arena, "%s %s; %s", symbol->space == PTX_CONST ? "__constant__" : "__device__",
            symbol->declared,
            symbol->twin ? "private to its file"
            : is_left    ? "has an initialiser"
                         : "guess");
        const char *key = arena_printf(&draft->arena, "%s%s", is_left ? "; " : "",
                                       is_plain ? symbol->source_name : symbol->name);
        draft_line(&draft->constants, key, symbol_value(draft, use), comment);
    }
}

void draft_fill(FirstSpec *draft, const Program *program, const Kernel *kernel)
{
    static const char *const TAKEN[] = {"n", "seed", "rand", "randint", "cdiv", "sizeof"};
    draft->program = program;
    draft->kernel = kernel;
    guess_kernel(program, kernel, &draft->guess);
    draft->geometry = geometry_guess(kernel, &draft->guess);
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++)
        map_put(&draft->names, &draft->arena, TAKEN[i], draft);
    for (size_t i = 0; i < program->symbols.count; i++)
        map_put(&draft->names, &draft->arena, program->symbols.items[i].source_name, draft);
    draft_line(&draft->vars, "n", arena_printf(&draft->arena, "%" PRIu64, draft->geometry.n),
               "guess: the size of the problem");
    add_arguments(draft);
    add_symbols(draft);
}

void draft_free(FirstSpec *draft)
{
    text_free(&draft->types);
    text_free(&draft->vars);
    text_free(&draft->buffers);
    text_free(&draft->constants);
    text_free(&draft->params);
    guess_free(&draft->guess);
    arena_free(&draft->arena);
}
