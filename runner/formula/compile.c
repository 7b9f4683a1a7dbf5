// Compiles literals and operators.
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "formula/build.h"
#include "formula/template.h"

Expr *compile_as(Compiler *compiler, const Node *node, NumberKind kind)
{
    return build_conversion(compiler, compile(compiler, node), kind);
}

Expr *compile_condition(Compiler *compiler, const Node *node)
{
    return build_truth(compiler, compile(compiler, node));
}

bool compile_constant(Compiler *compiler, const Expr *expr, Number *number)
{
    if (!expr)
        return false;
    if (expr->needs == 0)
        return evaluate_number(&compiler->scope->evaluator, expr, number, compiler->error);
    return REFUSE(compiler, expr->node, "'%s' must be known before the run, so it cannot use %s",
                  compile_excerpt(compiler, expr->node).text,
                  expr->needs & NEEDS_DEVICE    ? "a buffer's contents or address"
                  : expr->needs & NEEDS_COUNTER ? "the variable of a [repeat]"
                                                : "an index");
}

bool compile_count(Compiler *compiler, const Node *node, uint64_t *count)
{
    Number number;
    if (!compile_constant(compiler, compile_as(compiler, node, NUMBER_INTEGER), &number))
        return false;
    if (number.integer < 0)
        return REFUSE(compiler, node, "'%s' is %s, but it cannot be negative",
                      compile_excerpt(compiler, node).text, number_format(number).text);
    *count = (uint64_t)number.integer;
    return true;
}

static bool compile_text_choice(Compiler *compiler, const Node *node, const char **text)
{
    const Node *then = node->children->next;
    const char *texts[2] = {NULL, NULL};
    if (!compile_descend(compiler, node))
        return false;
    bool ok = compile_text(compiler, then, &texts[1]) &&
              (!texts[1] || compile_text(compiler, then->next, &texts[0]));
    compiler->scope->depth--;
    if (!ok || !texts[0])
        return ok;
    Number condition;
    if (!compile_constant(compiler, compile_condition(compiler, node->children), &condition))
        return false;
    *text = texts[condition.integer != 0];
    return true;
}

bool compile_text(Compiler *compiler, const Node *node, const char **text)
{
    *text = NULL;
    if (node->kind == NODE_CHOICE)
        return compile_text_choice(compiler, node, text);
    if (node->kind == NODE_TEXT) {
        TextSpan span = {compiler->source, node->start, node->end};
        *text = template_expand(compiler->scope, span, compiler->error);
        return *text != NULL;
    }
    if (node->kind != NODE_NAME || compile_is_local(compiler, node->name))
        return true;
    Binding binding = {0};
    if (!compiler->scope->find(compiler->scope, node->name, &binding, compiler->error))
        return compile_locate(compiler, node);
    *text = binding.text;
    return true;
}

static Expr *compile_negation(Compiler *compiler, const Node *node)
{
    Expr *operand = compile(compiler, node->children);
    if (!operand)
        return NULL;
    // -0.0 - x is -x for every real, zeros included.
    Expr *zero = operand->gives == NUMBER_REAL ? build_real(compiler, node, -0.0)
                                               : build_integer(compiler, node, 0);
    Expr *expr = build_binary(compiler, node, OP_SUBTRACT, zero, operand);
    if (expr)
        expr->hint = operand->hint;
    return expr;
}

static Expr *compile_unary(Compiler *compiler, const Node *node)
{
    const Node *operand = node->children;
    switch (node->op) {
    case OP_SUBTRACT:
        return compile_negation(compiler, node);
    case OP_NOT:
        return build_binary(compiler, node, OP_EQUAL, compile_condition(compiler, operand),
                            build_integer(compiler, node, 0));
    case OP_INVERT:
        return build_binary(compiler, node, OP_SUBTRACT, build_integer(compiler, node, -1),
                            compile_as(compiler, operand, NUMBER_INTEGER));
    default:
        return build_number(compiler, compile(compiler, operand));
    }
}

static bool is_literal(const Node *node)
{
    if (node->kind == NODE_UNARY && node->op == OP_SUBTRACT)
        return is_literal(node->children);
    return node->kind == NODE_INTEGER || node->kind == NODE_REAL || node->kind == NODE_FLOAT;
}

// x == 0 || 2 reads as a choice of two values, but always holds.
static bool check_both_compare(Compiler *compiler, const Node *node)
{
    const Node *left = node->children;
    const Node *right = left->next;
    while (left->kind == NODE_BINARY && (left->op == OP_AND || left->op == OP_OR))
        left = left->children->next;
    if (left->kind != NODE_BINARY || !operator_compares(left->op) || !is_literal(right))
        return true;
    return REFUSE(
        compiler, right,
        "'%s' is a condition by itself here; repeat the comparison, as in x == 0 || x == 2",
        compile_excerpt(compiler, right).text);
}

// As a choice, which gives the short circuit.
static Expr *compile_logic(Compiler *compiler, const Node *node)
{
    if (!check_both_compare(compiler, node))
        return NULL;
    Expr *left = compile_condition(compiler, node->children);
    Expr *right = left ? compile_condition(compiler, node->children->next) : NULL;
    Expr *settled = build_integer(compiler, node, node->op == OP_OR);
    return node->op == OP_OR ? build_choice(compiler, node, left, settled, right)
                             : build_choice(compiler, node, left, right, settled);
}

static bool divides_integers(const Expr *expr)
{
    return expr->kind == EXPR_BINARY && expr->op == OP_DIVIDE &&
           expr->operands[0]->kind == EXPR_TO_REAL && expr->operands[1]->kind == EXPR_TO_REAL;
}

// A C programmer means the integer quotient here, and would silently get another answer.
static bool check_quotient(Compiler *compiler, const Expr *side, const Expr *other)
{
    if (!divides_integers(side) || other->gives != NUMBER_INTEGER)
        return true;
    return REFUSE(compiler, side->node,
                  "'%s' is a real quotient, but is compared with an integer; write // for the "
                  "integer quotient, or compare with a real such as 0.0",
                  compile_excerpt(compiler, side->node).text);
}

// No f32 is 0.1, so x[i] != 0.1 would hold even where x[i] prints as 0.1.
static bool check_can_equal(Compiler *compiler, const Expr *side, const Expr *other)
{
    Number value;
    if (side->kind != EXPR_LOAD || side->gives != NUMBER_REAL || other->gives != NUMBER_REAL ||
        other->needs != 0 || other->slots != 0 || !compile_constant(compiler, other, &value) ||
        !isfinite(value.real) || round_real(side->access.scalar, value.real) == value.real)
        return true;
    const char *type = scalar_info(side->access.scalar)->name;
    Excerpt excerpt = compile_excerpt(compiler, other->node);
    return REFUSE(compiler, other->node, "no %s is exactly %s; write %s(%s) for the nearest", type,
                  number_format(value).text, type, excerpt.text);
}

// Nothing equals a NaN, so x[i] != nan would hold even where x[i] is one.
static bool check_not_nan(Compiler *compiler, const Expr *side)
{
    if (side->kind == EXPR_CONSTANT && side->gives == NUMBER_REAL && isnan(side->constant.real))
        return REFUSE(compiler, side->node,
                      "a comparison with nan comes out the same for every number; write isnan(...) "
                      "or !isnan(...)");
    return side->kind != EXPR_CAST || check_not_nan(compiler, side->operands[0]);
}

static bool check_equality(Compiler *compiler, const Expr *left, const Expr *right)
{
    return check_not_nan(compiler, left) && check_not_nan(compiler, right) &&
           check_quotient(compiler, left, right) && check_quotient(compiler, right, left) &&
           check_can_equal(compiler, left, right) && check_can_equal(compiler, right, left);
}

// C's rand() is a large integer. Ours is below 1, so the remainder would change nothing.
static bool check_not_c_rand(Compiler *compiler, const Node *node, const Expr *left)
{
    if (node->op != OP_MODULO || left->kind != EXPR_RANDOM ||
        left->random.distribution != RANDOM_UNIFORM)
        return true;
    return REFUSE(compiler, node, "rand() is a real from 0 to 1; write randint(0, %s)",
                  compile_excerpt(compiler, node->children->next).text);
}

static bool is_bare_comparison(const Node *node)
{
    return node->kind == NODE_BINARY && operator_compares(node->op) && !node->parenthesized;
}

static bool is_condition(const Node *node)
{
    if (node->kind == NODE_BINARY && (node->op == OP_BIT_AND || node->op == OP_BIT_OR))
        return is_condition(node->children) || is_condition(node->children->next);
    return node->kind == NODE_BINARY &&
           (operator_compares(node->op) || node->op == OP_AND || node->op == OP_OR);
}

// i & 1 == 0 is i & (1 == 0) in C, and (i & 1) == 0 in Python.
static bool check_precedence(Compiler *compiler, const Node *node)
{
    const Node *left = node->children;
    const Node *right = left->next;
    if (node->op != OP_BIT_AND && node->op != OP_BIT_OR)
        return true;
    const char *sign = operator_info(node->op)->spelling;
    if (is_bare_comparison(left) && is_literal(right))
        return REFUSE(
            compiler, node, "'%s' could mean two things; write %s %s (%s %s %s)",
            compile_excerpt(compiler, node).text, compile_excerpt(compiler, left->children).text,
            operator_info(left->op)->spelling, compile_excerpt(compiler, left->children->next).text,
            sign, compile_excerpt(compiler, right).text);
    if (!is_bare_comparison(right) || is_condition(left))
        return true;
    Excerpt first = compile_excerpt(compiler, left);
    return REFUSE(
        compiler, node,
        "'%s' could mean two things; write (%s %s %s) %s %s, or as C reads it, %s %s (%s)",
        compile_excerpt(compiler, node).text, first.text, sign,
        compile_excerpt(compiler, right->children).text, operator_info(right->op)->spelling,
        compile_excerpt(compiler, right->children->next).text, first.text, sign,
        compile_excerpt(compiler, right).text);
}

// 2 ** -1 is a real; whether 2 ** k is cannot be known before k is.
static Expr *make_base_real_if_needed(Compiler *compiler, Expr *base, const Expr *exponent)
{
    const Expr *inner = exponent->operands[0];
    bool is_negated = exponent->kind == EXPR_BINARY && exponent->op == OP_SUBTRACT &&
                      inner->kind == EXPR_CONSTANT && inner->constant.integer == 0;
    Number value = {0};
    // If it fails here it fails again where it is used, unless that is in a branch never taken.
    bool is_negative = exponent->needs == 0 && exponent->slots == 0 &&
                       compile_constant(compiler, exponent, &value) && value.integer < 0;
    return is_negated || is_negative ? build_conversion(compiler, base, NUMBER_REAL) : base;
}

static bool compile_text_comparison(Compiler *compiler, const Node *node, Expr **expr)
{
    const char *left = NULL;
    const char *right = NULL;
    if (!compile_text(compiler, node->children, &left) ||
        (left && !compile_text(compiler, node->children->next, &right)))
        return false;
    if (right)
        *expr = build_integer(compiler, node, string_equals(left, right) == (node->op == OP_EQUAL));
    return true;
}

static Expr *compile_binary(Compiler *compiler, const Node *node)
{
    Operator op = node->op;
    if (op == OP_AND || op == OP_OR)
        return compile_logic(compiler, node);
    bool tests_equality = op == OP_EQUAL || op == OP_NOT_EQUAL;
    Expr *verdict = NULL;
    if (tests_equality && (!compile_text_comparison(compiler, node, &verdict) || verdict))
        return verdict;

    Expr *left = compile(compiler, node->children);
    Expr *right = left ? compile(compiler, node->children->next) : NULL;
    if (!right || !check_not_c_rand(compiler, node, left) || !check_precedence(compiler, node))
        return NULL;
    if (tests_equality && !check_equality(compiler, left, right))
        return NULL;
    if (op == OP_POWER)
        left = make_base_real_if_needed(compiler, left, right);
    return build_binary(compiler, node, op, left, right);
}

static Expr *compile_choice(Compiler *compiler, const Node *node)
{
    const Node *branch = node->children->next;
    Expr *condition = compile_condition(compiler, node->children);
    Expr *then = condition ? compile(compiler, branch) : NULL;
    Expr *otherwise = then ? compile(compiler, branch->next) : NULL;
    return build_choice(compiler, node, condition, then, otherwise);
}

static Expr *compile_real(Compiler *compiler, const Node *node)
{
    Expr *expr = build_real(compiler, node, node->real);
    if (node->kind == NODE_FLOAT)
        expr->hint.type = type_of_scalar(SCALAR_F32);
    return expr;
}

static Expr *compile_wide_literal(Compiler *compiler, const Node *node)
{
    Expr *high = build_integer(compiler, node, (Integer)(*node->wide >> 64));
    high->is_wide = true;
    Expr *shifted = build(compiler, node, EXPR_BINARY, NUMBER_INTEGER);
    shifted->op = OP_SHIFT_LEFT;
    build_attach(shifted, 0, high);
    build_attach(shifted, 1, build_integer(compiler, node, 64));
    return build_binary(compiler, node, OP_ADD, shifted,
                        build_integer(compiler, node, (uint64_t)*node->wide));
}

static bool looks_like_path(const char *text)
{
    const char *dot = strrchr(text, '.');
    return dot && isalpha((unsigned char)dot[1]);
}

static Expr *refuse_non_number(Compiler *compiler, const Node *node)
{
    Excerpt excerpt = compile_excerpt(compiler, node);
    if (node->kind == NODE_TEXT && !looks_like_path(excerpt.text))
        return compile_error(compiler, node,
                             "expected a number, found the text %s; remove the quotes",
                             excerpt.text);
    if (node->kind == NODE_TEXT)
        return compile_error(compiler, node,
                             "expected a number, found the text %s; to read a file, write file(%s)",
                             excerpt.text, excerpt.text);
    if (node->kind == NODE_BRACES)
        return compile_error(compiler, node, "expected a number, found the struct '%s'%s",
                             excerpt.text, node->name ? "" : "; a list goes in [ ]");
    return compile_error(compiler, node, "expected a number, found the array '%s'", excerpt.text);
}

static Expr *compile_node(Compiler *compiler, const Node *node)
{
    switch (node->kind) {
    case NODE_INTEGER:
        return build_integer(compiler, node, node->integer);
    case NODE_WIDE:
        return compile_wide_literal(compiler, node);
    case NODE_REAL:
    case NODE_FLOAT:
        return compile_real(compiler, node);
    case NODE_NAME:
        return compile_name(compiler, node);
    case NODE_UNARY:
        return compile_unary(compiler, node);
    case NODE_BINARY:
        return compile_binary(compiler, node);
    case NODE_CHOICE:
        return compile_choice(compiler, node);
    case NODE_CALL:
        return compile_call(compiler, node);
    case NODE_INDEX:
    case NODE_MEMBER:
        return compile_read(compiler, node);
    case NODE_ADDRESS:
        return compile_address(compiler, node, node->children);
    default:
        return refuse_non_number(compiler, node);
    }
}

Expr *compile(Compiler *compiler, const Node *node)
{
    if (!compile_descend(compiler, node))
        return NULL;
    Expr *expr = compile_node(compiler, node);
    compiler->scope->depth--;
    return expr;
}
