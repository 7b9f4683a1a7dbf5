// Compiles and produces the elements of a value whose type is settled.
#include "formula/contents.h"

#include <string.h>

// How many bytes of spent formulas a long list may leave lying about.
enum { MOST_GARBAGE = 1 << 20 };

typedef struct ListCompiler {
    Compiler *compiler;
    Contents *contents;
    Arena scratch;
    uint64_t index;
} ListCompiler;

static Expr **compile_leaves(Compiler *compiler, const Node *node, const Type *type,
                             unsigned *needs)
{
    Expr **leaves = ARENA_ARRAY(compiler->arena, Expr *, type->leaf_count);
    if (!compile_element(compiler, node, type, leaves))
        return NULL;
    for (size_t k = 0; k < type->leaf_count; k++)
        *needs |= leaves[k]->needs;
    return leaves;
}

static bool produce_leaves(const Contents *contents, Expr *const *leaves, Evaluator *evaluator,
                           Span span, unsigned char *out, Error *error)
{
    const Type *type = contents->type.element;
    // Padding is zero, so that equal structs are equal bytes.
    if (!type_is_scalar(type))
        memset(out, 0, span.count * type->size);
    for (size_t k = 0; k < type->leaf_count; k++) {
        const ScalarInfo *info = scalar_info(type->leaves[k].scalar);
        Store store = {
            .scalar = type->leaves[k].scalar,
            .either_sign =
                contents->place.is_declared && !contents->states_type && !info->is_signed,
            .may_overflow = contents->place.is_expected,
        };
        if (!evaluate_into(evaluator, leaves[k], span, store, out + type->leaves[k].offset,
                           type->size, error))
            return false;
    }
    return true;
}

// Most items are constants: those become bytes at once, and their formulas are thrown away.
static bool compile_item(ListCompiler *list, const Node *node)
{
    Compiler *compiler = list->compiler;
    Contents *contents = list->contents;
    const Type *type = contents->type.element;
    uint64_t index = list->index++;
    if (list->scratch.total > MOST_GARBAGE)
        arena_free(&list->scratch);

    Compiler trial = *compiler;
    trial.arena = &list->scratch;
    trial.reads = (ArrayList){0};
    unsigned needs = 0;
    Expr **leaves = compile_leaves(&trial, node, type, &needs);
    if (!leaves)
        return false;
    if (needs == 0)
        return produce_leaves(contents, leaves, &compiler->scope->evaluator,
                              (Span){.first = index, .count = 1},
                              contents->bytes + index * type->size, compiler->error);
    leaves = compile_leaves(compiler, node, type, &contents->needs);
    *LIST_ADD(compiler->arena, &contents->late_items) = (LateItem){index, leaves};
    return leaves != NULL;
}

static bool compile_items(ListCompiler *list, const Node *node)
{
    if (node->kind != NODE_LIST)
        return compile_item(list, node);
    for (const Node *child = node->children; child; child = child->next) {
        if (!compile_items(list, child))
            return false;
    }
    return true;
}

static bool compile_list(Compiler *compiler, Contents *contents)
{
    ListCompiler list = {.compiler = compiler, .contents = contents};
    contents->bytes = arena_alloc(compiler->arena, 1, array_host_bytes(&contents->type));
    bool ok = compile_items(&list, contents->body);
    arena_free(&list.scratch);
    return ok;
}

static bool compile_formula(Compiler *compiler, Contents *contents)
{
    const Type *type = contents->type.element;
    contents->leaves = compile_leaves(compiler, contents->body, type, &contents->needs);
    for (size_t k = 0; contents->leaves && k < type->leaf_count; k++)
        contents->is_costly |= contents->leaves[k]->is_costly;
    return contents->leaves != NULL;
}

bool contents_compile(Scope *scope, Contents *contents, Error *error)
{
    Setting setting = contents->place.setting;
    // A single result has no index, but the one element of an expectation on it does no harm.
    bool has_index = contents->type.shape.rank > 0 || contents->place.is_expected;
    setting.shape = has_index ? &contents->type.shape : NULL;
    setting.is_param = setting.is_param && !has_index;
    Compiler compiler = compiler_start(scope, contents->source, setting, error);
    if (contents->place.setting.is_param && type_is_packed(contents->type.element))
        return REFUSE(&compiler, contents->node,
                      "e2m1 numbers cannot be passed by value; pass a buffer of them, or their "
                      "bytes as u8");
    bool ok = contents->kind == CONTENTS_FORMULA ? compile_formula(&compiler, contents)
              : contents->kind == CONTENTS_LIST  ? compile_list(&compiler, contents)
                                                 : true;
    contents->reads = compiler.reads;
    return ok;
}

static bool produce_list(const Contents *contents, Evaluator *evaluator, Span span,
                         unsigned char *out, Error *error)
{
    size_t size = contents->type.element->size;
    memcpy(out, contents->bytes + span.first * size, span.count * size);
    for (size_t i = 0; i < contents->late_items.count; i++) {
        const LateItem *item = &contents->late_items.items[i];
        if (item->index < span.first || item->index - span.first >= span.count)
            continue;
        Span one = {.shape = span.shape, .first = item->index, .count = 1};
        if (!produce_leaves(contents, item->leaves, evaluator, one,
                            out + (item->index - span.first) * size, error))
            return false;
    }
    return true;
}

bool contents_produce(const Contents *contents, DataFile *file, Evaluator *evaluator, Span span,
                      void *out, Error *error)
{
    span.shape = &contents->type.shape;
    switch (contents->kind) {
    case CONTENTS_FORMULA:
        return produce_leaves(contents, contents->leaves, evaluator, span, out, error);
    case CONTENTS_LIST:
        return produce_list(contents, evaluator, span, out, error);
    case CONTENTS_FILE:
        return datafile_read(file, span.first, span.count, out, error) ||
               error_locate(error, contents_location(contents));
    default:
        memset(out, contents->kind == CONTENTS_UNDEF ? 0xFF : 0,
               span.count * contents->type.element->size);
        return true;
    }
}
