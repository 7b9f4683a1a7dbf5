// Settles the type of a value, from what it states and what its place says.
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "formula/build.h"
#include "formula/contents.h"

typedef struct ValueDeclaration {
    Compiler compiler;
    Contents *contents;
    bool has_shape; // false for TYPE[], and while no type is known
} ValueDeclaration;

bool node_is_file_call(const Node *node)
{
    return node->kind == NODE_CALL &&
           (string_equals(node->name, "file") || string_equals(node->name, "bits") ||
            string_equals(node->name, "golden"));
}

static bool compile_quoted(Compiler *compiler, const Node *node, Template *text)
{
    if (node->kind == NODE_TEXT)
        return template_compile(compiler->scope,
                                (TextSpan){compiler->source, node->start, node->end}, text,
                                compiler->error);
    TemplatePart *part = LIST_ADD(compiler->arena, text);
    return compile_text(compiler, node, &part->text) &&
           (part->text ||
            REFUSE(compiler, node, "a path or name goes in quotes, as in file(\"x.npy\")"));
}

bool compile_file_call(Compiler *compiler, const Node *node, FileCall *call)
{
    size_t count = node_child_count(node);
    if (count < 1 || count > 3)
        return REFUSE(compiler, node, "write %s(\"PATH\") or %s(\"PATH\", \"FORMAT\")", node->name,
                      node->name);
    *call = (FileCall){.reinterpret = string_equals(node->name, "bits"),
                       .is_golden = string_equals(node->name, "golden")};
    if (!compile_quoted(compiler, node->children, &call->path))
        return false;
    // An archive's extension tells its format, so its second argument is the array's name.
    bool is_archive = datafile_is_archive(call->path.items[call->path.count - 1].text);
    const Node *format = is_archive && count == 2 ? NULL : node->children->next;
    const Node *name = format ? format->next : node->children->next;
    if ((format && !compile_text(compiler, format, &call->format)) ||
        (name && !compile_quoted(compiler, name, &call->name)))
        return false;
    if (format && !call->format)
        return REFUSE(compiler, format, "a format goes in quotes: \"npy\", \"bin\" or \"csv\"");
    if (call->is_golden && (is_archive || name))
        return REFUSE(compiler, node,
                      "--update cannot record into an archive; name a .npy file, or compare with "
                      "file(...)");
    if (call->path.count > 1 || !string_equals(call->path.items[0].text, "-"))
        return true;
    if (compiler->scope->stdin_taken)
        return REFUSE(compiler, node, "standard input can be read only once; put this in a file");
    compiler->scope->stdin_taken = true;
    return true;
}

const char *file_call_path(const FileCall *call, const char *folder, const uint64_t *counters,
                           Arena *arena)
{
    const char *path = template_render(&call->path, counters, arena);
    return string_equals(path, "-") ? path : path_join(arena, folder, path);
}

void explain_missing_golden(const char *path, Error *error)
{
    if (!string_equals(path, "-") && access(path, F_OK) != 0)
        error_append(error, "; `ptxrun test --update` records it");
}

static DataFile *open_file(const Contents *contents, const uint64_t *counters, bool has_shape,
                           Arena *type_arena, Error *error)
{
    Arena scratch = {0};
    const FileCall *call = &contents->call;
    DataRequest request = {
        .path = file_call_path(call, contents->folder, counters, &scratch),
        .name = call->name.count ? template_render(&call->name, counters, &scratch) : NULL,
        .format = call->format,
        .element = contents->type.element,
        .shape = has_shape ? &contents->type.shape : NULL,
        .reinterpret = call->reinterpret,
        .type_arena = type_arena};
    DataFile *file = datafile_open(&request, error);
    if (!file && contents->place.is_expected && !request.name)
        explain_missing_golden(request.path, error);
    if (!file)
        error_locate(error, contents_location(contents));
    arena_free(&scratch);
    return file;
}

DataFile *contents_open(const Contents *contents, const uint64_t *counters, Error *error)
{
    return open_file(contents, counters, true, NULL, error);
}

void contents_close(Contents *contents)
{
    if (contents->file)
        datafile_close(contents->file);
    contents->file = NULL;
}

static bool declare_file(ValueDeclaration *declaration)
{
    Compiler *compiler = &declaration->compiler;
    Contents *contents = declaration->contents;
    if (!compile_file_call(compiler, contents->body, &contents->call))
        return false;
    if (contents->call.is_golden && !contents->place.is_expected)
        return REFUSE(
            compiler, contents->body,
            "golden(...) is for what an expectation equals; read an input with file(...)");
    bool changes = contents->call.path.count > 1 || contents->call.name.count > 1;
    if (declaration->has_shape && (changes || contents->place.defers_file))
        return true;
    if (changes)
        return REFUSE(compiler, contents->body,
                      "a file that changes with the [repeat] needs a stated type and count, as in "
                      "f32[n]: file(...)");
    contents->file = open_file(contents, NULL, declaration->has_shape, compiler->scope->type_arena,
                               compiler->error);
    if (contents->file && !declaration->has_shape) {
        contents->type = *datafile_type(contents->file);
        contents->states_type = true;
    }
    return contents->file != NULL;
}

// Goes by the first item at each level; compiling the list checks the others.
static bool measure_list(Compiler *compiler, const Node *list, Shape *shape)
{
    *shape = (Shape){0};
    for (const Node *node = list; node && node->kind == NODE_LIST; node = node->children) {
        if (shape->rank == MAX_RANK)
            return REFUSE(compiler, node, "a list nests at most %d deep", MAX_RANK);
        shape->extents[shape->rank++] = node_child_count(node);
    }
    return true;
}

static bool check_rectangular(Compiler *compiler, const Node *node, const Shape *shape,
                              unsigned axis)
{
    if ((node->kind == NODE_LIST) != (axis < shape->rank) ||
        (axis < shape->rank && node_child_count(node) != shape->extents[axis]))
        return REFUSE(compiler, node, "the rows of a nested list must all be as long as the first");
    for (const Node *child = node->children; axis < shape->rank && child; child = child->next) {
        if (!check_rectangular(compiler, child, shape, axis + 1))
            return false;
    }
    return true;
}

static bool shapes_agree(const Shape *a, const Shape *b)
{
    if (a->rank < 2 || b->rank < 2)
        return shape_count(a) == shape_count(b);
    for (unsigned axis = 0; a->rank == b->rank && axis < a->rank; axis++) {
        if (a->extents[axis] != b->extents[axis])
            return false;
    }
    return a->rank == b->rank;
}

static bool declare_list(ValueDeclaration *declaration)
{
    Compiler *compiler = &declaration->compiler;
    ArrayType *type = &declaration->contents->type;
    const Node *list = declaration->contents->body;
    Shape shape;
    if (!measure_list(compiler, list, &shape) || !check_rectangular(compiler, list, &shape, 0))
        return false;
    if (!declaration->has_shape)
        type->shape = shape;
    if (shapes_agree(&shape, &type->shape))
        return true;
    compile_error(compiler, list, "this list makes %s, but %s is needed",
                  type_phrase(compiler->arena, (ArrayType){type->element, shape}),
                  type_phrase(compiler->arena, *type));
    error_append(compiler->error, "; give %" PRIu64 " value%s%s", shape_count(&type->shape),
                 plural(shape_count(&type->shape)),
                 type_is_scalar(type->element) ? "" : ", each in { }");
    return false;
}

// Tells f32[n] from x[n], which read alike.
static bool is_type_with_extents(Compiler *compiler, const Node *node, bool *answer)
{
    *answer = false;
    if (node->kind != NODE_INDEX || node->children->kind != NODE_NAME)
        return true;
    const Node *name = node->children;
    const Type *type = NULL;
    if (!compiler->scope->find_type(compiler->scope, name->name, &type, compiler->error))
        return compile_locate(compiler, name);
    // A buffer called `half` may well be declared as half[n].
    Binding binding = {0};
    bool declares = compiler->setting.is_first_fill;
    if (!(type && declares) && !compile_find(compiler, name, &binding))
        return false;
    *answer = !binding.array && (type || binding.text || (declares && !binding.kind));
    return true;
}

// TYPE[...], or before a colon also a bare TYPE.
static bool declare_stated(ValueDeclaration *declaration, const Node *node)
{
    Compiler *compiler = &declaration->compiler;
    Contents *contents = declaration->contents;
    const Node *name = node->kind == NODE_INDEX ? node->children : node;
    if (name->kind == NODE_INDEX)
        return REFUSE(compiler, node, "extents go between one pair of brackets, as in f32[4, 4]");
    if (name->kind != NODE_NAME)
        return REFUSE(compiler, node, "expected a type before the ':', as in f32[n]: CONTENTS");
    contents->type = (ArrayType){.element = compile_type(compiler, name)};
    contents->states_type = true;
    declaration->has_shape = name == node || name->next;
    return contents->type.element &&
           (name == node ||
            compile_shape(compiler, name->next, contents->type.element, &contents->type.shape));
}

// PTX declares an int as .u32. A value that only one holds shows which, for what reads it back.
static bool settle_sign(ValueDeclaration *declaration, const Expr *expr)
{
    const Type **type = &declaration->contents->type.element;
    Number value = {0};
    if (!*type || expr->needs != 0 || expr->gives != NUMBER_INTEGER || expr->is_wide)
        return true;
    Scalar scalar = (*type)->leaves[0].scalar;
    if (!scalar_is_unsigned(scalar))
        return true;
    if (!compile_constant(&declaration->compiler, expr, &value))
        return false;
    declaration->contents->shows_sign = scalar_has_top_bit(scalar, value.integer);
    Integer all_ones = scalar_info(scalar)->highest;
    Integer bits = value.integer & all_ones;
    declaration->contents->is_sentinel = bits == all_ones || bits == all_ones / 2 + 1;
    if (value.integer < 0)
        *type = type_of_scalar(scalar_as_signed(scalar));
    return true;
}

// What a lone formula says of its type; the place's stays unless the formula insists.
static bool declare_scalar(ValueDeclaration *declaration)
{
    Compiler *compiler = &declaration->compiler;
    Contents *contents = declaration->contents;
    const Node *body = contents->body;
    TypeHint hint = {0};
    if (contents->place.is_expected)
        compiler->setting.shape = &contents->type.shape;
    bool is_address = body->kind == NODE_NAME && compiler->setting.is_param;
    if (!is_address && !compile_element_type(compiler, body, &hint.type))
        return false;
    hint.insists = hint.type && !type_is_scalar(hint.type);
    if (!hint.type) {
        const Expr *expr = compile(compiler, body);
        if (!expr || !settle_sign(declaration, expr))
            return false;
        hint = expr->gives == NUMBER_ADDRESS ? (TypeHint){type_of_scalar(SCALAR_PTR), true}
                                             : expr->hint;
    }
    if (hint.type && (hint.insists || !contents->type.element)) {
        contents->type = (ArrayType){.element = hint.type};
        contents->states_type = true;
    }
    return true;
}

static bool declare_formula(ValueDeclaration *declaration)
{
    Compiler *compiler = &declaration->compiler;
    Contents *contents = declaration->contents;
    const Node *body = contents->body;
    bool is_settled =
        contents->states_type || !contents->place.is_declared || contents->type.shape.rank > 0;
    if (declaration->has_shape && is_settled)
        return true;

    Array *array = NULL;
    if (!compiler->setting.is_param && !compile_find_array(compiler, body, &array))
        return false;
    if (contents->states_type && !array)
        return REFUSE(compiler, contents->node,
                      "[] takes its count from a list, a file or a buffer; state the count, as in "
                      "%s[n]",
                      contents->type.element->name);
    if (array) {
        contents->type.element =
            contents->states_type ? contents->type.element : array->type.element;
        contents->type.shape = array->type.shape;
        contents->states_type = true;
        return true;
    }
    if (body->kind != NODE_BRACES)
        return declare_scalar(declaration);
    if (!body->name)
        return true;
    contents->type = (ArrayType){.element = compile_type(compiler, body)};
    contents->states_type = true;
    return contents->type.element != NULL;
}

static bool declare_body(ValueDeclaration *declaration)
{
    Contents *contents = declaration->contents;
    const Node *body = contents->body;
    if (body && node_is_file_call(body)) {
        contents->kind = CONTENTS_FILE;
        return declare_file(declaration);
    }
    if (body && body->kind == NODE_LIST) {
        contents->kind = CONTENTS_LIST;
        return !contents->type.element || declare_list(declaration);
    }
    if (body && !(body->kind == NODE_NAME && string_equals(body->name, "undef"))) {
        contents->kind = CONTENTS_FORMULA;
        return declare_formula(declaration);
    }
    contents->kind = body ? CONTENTS_UNDEF : CONTENTS_ZERO;
    return declaration->has_shape || !contents->states_type ||
           REFUSE(&declaration->compiler, contents->node,
                  "[] has nothing to take its count from; state it, as in %s[n]",
                  contents->type.element->name);
}

// A buffer keeps its type, whatever is written to it or compared with it.
static bool check_fixed_type(ValueDeclaration *declaration)
{
    Compiler *compiler = &declaration->compiler;
    Contents *contents = declaration->contents;
    const ArrayType *fixed = &contents->place.type;
    if (!fixed->element || contents->place.is_declared ||
        (contents->type.element == fixed->element &&
         shapes_agree(&contents->type.shape, &fixed->shape)))
        return true;
    return REFUSE(compiler, contents->node, "this is %s, but %s is needed; leave the type out",
                  type_phrase(compiler->arena, contents->type),
                  type_phrase(compiler->arena, *fixed));
}

bool contents_declare(Scope *scope, const Source *source, const Node *node, Place place,
                      Contents *contents, Error *error)
{
    *contents = (Contents){.type = place.type,
                           .place = place,
                           .source = source,
                           .node = node,
                           .body = node,
                           .folder = scope->folder};
    ValueDeclaration declaration = {compiler_start(scope, source, place.setting, error), contents,
                                    .has_shape = place.type.element != NULL};
    bool is_filled = node->kind == NODE_FILLED;
    bool is_bare_type = false;
    if (!is_filled && !is_type_with_extents(&declaration.compiler, node, &is_bare_type))
        return false;
    if (is_filled || is_bare_type) {
        contents->body = is_filled ? node->children->next : NULL;
        if (!declare_stated(&declaration, is_filled ? node->children : node))
            return false;
    }
    return declare_body(&declaration) && check_fixed_type(&declaration);
}
