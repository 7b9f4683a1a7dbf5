// Makes the nodes of typed formulas, and the conversions between their kinds.
#include "formula/build.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "formula/eval/operations.h"

Compiler compiler_start(Scope *scope, const Source *source, Setting setting, Error *error)
{
    return (Compiler){.scope = scope,
                      .arena = scope->arena,
                      .source = source,
                      .setting = setting,
                      .error = error,
                      .slot_count = INDEX_SLOT + 1};
}

void *compile_error(Compiler *compiler, const Node *node, const char *format, ...)
{
    Error *error = compiler->error;
    error_set(error, STATUS_INVALID, source_location(compiler->source, node->start), "%s", "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return NULL;
}

bool compile_locate(Compiler *compiler, const Node *node)
{
    return error_locate(compiler->error, source_location(compiler->source, node->start));
}

const char *type_phrase(Arena *arena, ArrayType type)
{
    const char *name = type.element->name;
    // As they are spoken: "eff thirty-two", "you eight".
    bool has_vowel = strchr("aeioAEIO", name[0]) || (name[0] == 'f' && isdigit(name[1]));
    Text text = {0};
    text_add(&text, has_vowel ? "an " : "a ");
    array_format_type(&type, &text);
    return text_finish(&text, arena);
}

bool compile_descend(Compiler *compiler, const Node *node)
{
    if (compiler->scope->depth > MAX_HEIGHT + MAX_NESTING)
        return REFUSE(compiler, node,
                      "formulas and the names that they use are nested too deep here; define "
                      "each name above those that use it");
    compiler->scope->depth++;
    return true;
}

Expr *build(Compiler *compiler, const Node *node, ExprKind kind, NumberKind gives)
{
    Expr *expr = ARENA_NEW(compiler->arena, Expr);
    expr->kind = kind;
    expr->gives = gives;
    expr->source = compiler->source;
    expr->node = node;
    return expr;
}

static bool gives_wide(const Expr *expr)
{
    bool narrows = expr->kind == EXPR_CAST
                       ? !scalar_is_wide(expr->cast)
                       : expr->gives != NUMBER_INTEGER || operator_compares(expr->op);
    return expr->is_wide && !narrows;
}

static bool takes_wide(const Expr *expr, size_t position)
{
    return expr->kind == EXPR_BINARY || expr->kind == EXPR_CAST || expr->kind == EXPR_TO_REAL ||
           (expr->kind == EXPR_CHOICE && position > 0) ||
           (expr->kind == EXPR_REDUCE && position == 2);
}

void build_attach(Expr *expr, size_t position, Expr *operand)
{
    expr->operands[position] = operand;
    expr->needs |= operand->needs;
    expr->slots |= operand->slots;
    expr->is_costly |= operand->is_costly;
    expr->is_wide |= gives_wide(operand) && takes_wide(expr, position);
}

Expr *build_unary(Compiler *compiler, const Node *node, ExprKind kind, NumberKind gives,
                  Expr *operand)
{
    if (!operand)
        return NULL;
    Expr *expr = build(compiler, node, kind, gives);
    build_attach(expr, 0, operand);
    return expr;
}

Expr *build_integer(Compiler *compiler, const Node *node, Integer value)
{
    Expr *expr = build(compiler, node, EXPR_CONSTANT, NUMBER_INTEGER);
    expr->constant = (Number){.kind = NUMBER_INTEGER, .integer = value};
    return expr;
}

Expr *build_real(Compiler *compiler, const Node *node, double value)
{
    Expr *expr = build(compiler, node, EXPR_CONSTANT, NUMBER_REAL);
    expr->constant = (Number){.kind = NUMBER_REAL, .real = value};
    return expr;
}

Expr *build_index(Compiler *compiler, const Node *node)
{
    Expr *expr = build(compiler, node, EXPR_SLOT, NUMBER_INTEGER);
    expr->slot = INDEX_SLOT;
    expr->slots = 1U << INDEX_SLOT;
    expr->needs = NEEDS_INDEX;
    return expr;
}

Expr *build_number(Compiler *compiler, Expr *expr)
{
    if (!expr || expr->gives != NUMBER_ADDRESS)
        return expr;
    return compile_error(compiler, expr->node,
                         "'%s' is an address, but a number is needed here; &x[k] is the address "
                         "of element k, x[k] its value, and u64(&x) an address as a number",
                         compile_excerpt(compiler, expr->node).text);
}

static bool is_integer_constant(const Expr *expr)
{
    return expr->kind == EXPR_CONSTANT && expr->gives == NUMBER_INTEGER;
}

static bool is_wide_constant(const Expr *expr)
{
    return is_integer_constant(expr) && !integer_in_range(expr->constant.integer);
}

Expr *build_conversion(Compiler *compiler, Expr *expr, NumberKind kind)
{
    if (!expr || expr->gives == kind)
        return expr;
    if (kind == NUMBER_ADDRESS)
        return compile_error(compiler, expr->node,
                             "'%s' is a number, but an address is needed here; write &BUFFER, "
                             "null, or ptr(...) for a raw address",
                             compile_excerpt(compiler, expr->node).text);
    if (is_wide_constant(expr))
        return build_real(compiler, expr->node, (double)expr->constant.integer);
    return build_unary(compiler, expr->node, kind == NUMBER_REAL ? EXPR_TO_REAL : EXPR_TO_WHOLE,
                       kind, build_number(compiler, expr));
}

static Expr *build_pair(Compiler *compiler, const Node *node, Operator op, Expr *left, Expr *right)
{
    if (!left || !right)
        return NULL;
    Integer value = 0;
    if (is_integer_constant(left) && is_integer_constant(right) &&
        integer_fold(op, left->constant.integer, right->constant.integer, &value) &&
        (is_wide_constant(left) || is_wide_constant(right) || !integer_in_range(value)))
        return build_integer(compiler, node, value);
    Expr *expr =
        build(compiler, node, EXPR_BINARY, operator_compares(op) ? NUMBER_INTEGER : left->gives);
    expr->op = op;
    build_attach(expr, 0, left);
    build_attach(expr, 1, right);
    return expr;
}

static NumberKind operand_kind(Operator op, const Expr *left, const Expr *right)
{
    bool has_real = left->gives == NUMBER_REAL || right->gives == NUMBER_REAL;
    switch (op) {
    case OP_BIT_OR:
    case OP_BIT_XOR:
    case OP_BIT_AND:
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_CEIL_DIVIDE:
        return NUMBER_INTEGER;
    case OP_DIVIDE:
        return NUMBER_REAL;
    default:
        if (operator_compares(op) && left->gives == right->gives)
            return left->gives;
        return has_real ? NUMBER_REAL : NUMBER_INTEGER;
    }
}

Expr *build_binary(Compiler *compiler, const Node *node, Operator op, Expr *left, Expr *right)
{
    if (!left || !right)
        return NULL;
    NumberKind kind = operand_kind(op, left, right);
    left = build_conversion(compiler, left, kind);
    return build_pair(compiler, node, op, left,
                      left ? build_conversion(compiler, right, kind) : NULL);
}

Expr *build_truth(Compiler *compiler, Expr *expr)
{
    if (!expr || (expr->kind == EXPR_BINARY && operator_compares(expr->op)))
        return expr;
    Expr *zero = expr->gives == NUMBER_REAL ? build_real(compiler, expr->node, 0)
                                            : build_integer(compiler, expr->node, 0);
    return build_pair(compiler, expr->node, OP_NOT_EQUAL, expr, zero);
}

Expr *build_choice(Compiler *compiler, const Node *node, Expr *condition, Expr *then,
                   Expr *otherwise)
{
    if (!condition || !then || !otherwise)
        return NULL;
    TypeHint hint = then->hint.type == otherwise->hint.type ? then->hint : (TypeHint){0};
    NumberKind kind = MAX_OF(then->gives, otherwise->gives);
    then = build_conversion(compiler, then, kind);
    otherwise = then ? build_conversion(compiler, otherwise, kind) : NULL;
    if (!otherwise)
        return NULL;
    Expr *expr = build(compiler, node, EXPR_CHOICE, kind);
    expr->hint = hint;
    build_attach(expr, 0, condition);
    build_attach(expr, 1, then);
    build_attach(expr, 2, otherwise);
    return expr;
}
