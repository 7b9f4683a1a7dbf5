#include "plan/definitions.h"

#include <math.h>
#include <string.h>

#include "plan/planner.h"

static bool evaluate_var(Names *names, const Source *source, const Node *node, Binding *binding,
                         Error *error)
{
    Compiler compiler = compiler_start(&names->scope, source, (Setting){0}, error);
    *binding = (Binding){.kind = BINDING_TEXT};
    if (!compile_text(&compiler, node, &binding->text))
        return false;
    if (binding->text)
        return true;
    const Expr *expr = compile(&compiler, node);
    binding->kind = BINDING_NUMBER;
    binding->hint = expr ? expr->hint : (TypeHint){0};
    return compile_constant(&compiler, expr, &binding->number);
}

static bool read_var(Names *names, const Source *source, Binding *binding, Error *error)
{
    const Node *node = parse_value(names->scope.arena, source, error);
    return node && evaluate_var(names, source, node, binding, error);
}

// The values of a line of [sweep]; the brackets around them are optional.
static const Source *without_brackets(Arena *arena, const Source *source)
{
    size_t length = strlen(source->text);
    if (length < 2 || source->text[0] != '[' || source->text[length - 1] != ']')
        return source;
    char *text = arena_slice(arena, source->text, length - 1);
    text[0] = ' ';
    return arena_copy(arena, &(Source){text, source->where}, sizeof(Source));
}

// The first value of a line of [sweep]. Each combination reads it, so the rest must cost nothing.
static const Source *first_value(Arena *arena, const Source *list)
{
    size_t end = list->text[0] == '[';
    char quote = 0;
    for (long depth = 0; list->text[end]; end++) {
        char c = list->text[end];
        if (!quote && depth == 0 && (c == ',' || (c == ']' && list->text[0] == '[')))
            break;
        if (quote == '"' && c == '\\' && list->text[end + 1])
            end++;
        else if (quote || c == '"' || c == '\'')
            quote = (char)(!quote ? c : c == quote ? 0 : quote);
        else
            depth += (strchr("([{", c) != NULL) - (strchr(")]}", c) != NULL);
    }
    char *text = arena_slice(arena, list->text, end);
    text[0] = (char)(text[0] == '[' ? ' ' : text[0]);
    return arena_copy(arena, &(Source){text, list->where}, sizeof(Source));
}

static bool is_kernel_pattern(const Source *source)
{
    const char *rest = source->text + strspn(source->text, " ");
    return string_starts_with(rest, "kernels") &&
           rest[strlen("kernels") + strspn(rest + strlen("kernels"), " ")] == '(';
}

// kernels("PATTERN") or kernels("PATTERN", "MODULE")
static bool read_kernel_pattern(Names *names, const Source *source, Strings *values, Error *error)
{
    static const char FORM[] = "write kernels(\"PATTERN\"), as in kernels(\"gemm_*\"), with the "
                               "name of a module as a second text where there are several";
    const Node *call = parse_value(names->scope.arena, source, error);
    if (!call || call->kind != NODE_CALL || !call->children || node_child_count(call) > 2)
        return INVALID(error, source->where, "%s", FORM);
    Compiler compiler = compiler_start(&names->scope, source, (Setting){0}, error);
    const char *texts[2] = {0};
    const char **text = texts;
    for (const Node *node = call->children; node; node = node->next, text++) {
        if (!compile_text(&compiler, node, text) || !*text)
            return REFUSE(&compiler, node, "%s", FORM);
    }
    return plan_match_kernels(names, texts[0], texts[1], values, error) ||
           error_locate(error, source->where);
}

static bool read_default(Names *names, const Name *name, Binding *binding, Error *error)
{
    Arena *arena = names->scope.arena;
    *binding = (Binding){.kind = BINDING_NUMBER};
    if (!name->entry)
        return true;
    const Source *source = entry_source(arena, name->entry);
    if (name->is_swept_only && is_kernel_pattern(source)) {
        Strings kernels = {0};
        bool ok = name->override || read_kernel_pattern(names, source, &kernels, error);
        *binding = (Binding){.kind = BINDING_TEXT, .text = kernels.count ? kernels.items[0] : ""};
        return ok;
    }
    source = name->is_swept_only ? first_value(arena, source) : source;
    if (name->is_swept_only && !source->text[strspn(source->text, " \t\n")])
        return INVALID(error, source->where, "this list is empty; give at least one value");
    return read_var(names, source, binding, error);
}

// A real var stays real, 1e6 will do for an integer one, and a stated type stays stated.
static void keep_kind(const Binding *original, Binding *binding)
{
    Number *number = &binding->number;
    if (original->number.kind == NUMBER_REAL && number->kind == NUMBER_INTEGER)
        *number = (Number){.kind = NUMBER_REAL, .real = (double)number->integer};
    else if (original->number.kind != NUMBER_REAL && number->kind == NUMBER_REAL &&
             number->real == floor(number->real) && fabs(number->real) < 0x1p63)
        *number = (Number){.kind = NUMBER_INTEGER, .integer = (int64_t)number->real};
    if (original->number.kind == NUMBER_ADDRESS && number->kind == NUMBER_INTEGER)
        number->kind = NUMBER_ADDRESS;
    if (binding->hint.type || !original->hint.type)
        return;

    binding->hint = original->hint;
    if (original->number.kind == NUMBER_REAL && number->kind == NUMBER_REAL) {
        Scalar scalar = binding->hint.type->leaves[0].scalar;
        if (fabs(number->real) < scalar_info(scalar)->overflow)
            number->real = round_real(scalar, number->real);
    }
}

static bool read_override(Names *names, const Name *name, const Binding *original, Binding *binding,
                          Error *error)
{
    Source source = {name->override, NOWHERE};
    if (original->kind == BINDING_TEXT) {
        TextSpan span = span_of_source(&source);
        *binding = (Binding){.kind = BINDING_TEXT, .text = name->override};
        if (span_is_quoted(span))
            binding->text = template_expand(&names->scope, span, error);
        return binding->text != NULL;
    }
    if (!read_var(names, &source, binding, error))
        return false;
    if (binding->kind == BINDING_TEXT)
        return INVALID(error, NOWHERE, "%s is a number in the spec, so it cannot become text",
                       name->name);
    keep_kind(original, binding);
    return true;
}

bool define_var(Names *names, Name *name, Error *error)
{
    if (!read_default(names, name, &name->binding, error))
        return false;
    Binding original = name->binding;
    if (!name->override || read_override(names, name, &original, &name->binding, error))
        return true;
    error_prepend(error, "-D %s=%s: ", name->name, name->override);
    return false;
}

// A text var's values need no quotes: kernel = naive, tiled.
static bool read_swept_texts(Names *names, const Source *source, Strings *values, Error *error)
{
    TextSpans items = span_split(names->scope.arena, source, NULL);
    for (size_t i = 0; i < items.count; i++) {
        const char *text = template_expand(&names->scope, items.items[i], error);
        if (!text)
            return false;
        *LIST_ADD(names->scope.arena, values) = text;
    }
    return true;
}

static bool read_swept_numbers(Names *names, const Source *source, Strings *values, Error *error)
{
    Arena *arena = names->scope.arena;
    const Node *list = parse_values(arena, source, error);
    for (const Node *node = list ? list->children : NULL; node; node = node->next) {
        Binding binding;
        if (!evaluate_var(names, source, node, &binding, error))
            return false;
        if (binding.kind == BINDING_TEXT)
            return INVALID(error, source_location(source, node->start),
                           "this var is a number, so it cannot be swept over text");
        *LIST_ADD(arena, values) = binding_text(arena, &binding);
    }
    return list != NULL;
}

bool names_read_sweep(Names *names, Name *var, const Source *source, Strings *values, Error *error)
{
    source = without_brackets(names->scope.arena, source);
    if (!names_resolve(names, var, error))
        return false;
    if (var->binding.text && is_kernel_pattern(source))
        return read_kernel_pattern(names, source, values, error);
    if (!(var->binding.text ? read_swept_texts : read_swept_numbers)(names, source, values, error))
        return false;
    return values->count > 0 ||
           INVALID(error, source->where, "the list for %s is empty; give at least one value",
                   var->name);
}

bool define_type(Names *names, Name *name, Error *error)
{
    const Source *source = entry_source(names->scope.arena, name->entry);
    const Node *node = parse_type_definition(names->scope.arena, source, error);
    Compiler compiler = compiler_start(&names->scope, source, (Setting){0}, error);
    name->type = node ? compile_type_definition(&compiler, node, name->name) : NULL;
    return name->type != NULL;
}

bool define_buffer(Names *names, Name *name, Error *error)
{
    const Source *source = entry_source(names->scope.arena, name->entry);
    const Node *node = parse_value(names->scope.arena, source, error);
    Variable *variable = names_add_variable(names, name->name, name->entry->where);
    Place place = {.setting = {.fills = name->name, .is_first_fill = true}};
    if (!node)
        return false;
    bool ok = contents_declare(&names->scope, source, node, place, &variable->contents, error);
    bool lacks_type = !variable->contents.type.element && node->kind != NODE_FILLED &&
                      node->kind != NODE_INDEX && !node_is_file_call(node);
    if (!ok && lacks_type)
        error_append(error, "\n'%s' has no TYPE[COUNT], as in f32[n]: %s", name->name,
                     node_excerpt(source, node).text);
    if (!ok)
        return false;
    if (!variable->contents.type.element)
        return INVALID(error, source->where,
                       "the buffer '%s' has no type; write TYPE[COUNT], as in f32[n]: %s",
                       name->name, node_excerpt(source, node).text);
    variable->entry = name->entry;
    variable->array.type = variable->contents.type;
    variable->declared = STAGE_DONE;
    name->binding = (Binding){.kind = BINDING_ARRAY, .array = &variable->array};
    return true;
}
