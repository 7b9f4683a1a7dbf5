// Compiles calls: casts, libm's functions and the formula language's own.
#include <string.h>

#include "formula/build.h"
#include "formula/eval/random.h"
#include "formula/eval/reals.h"

typedef struct BuiltinFunction BuiltinFunction;

struct BuiltinFunction {
    const char *name;
    const char *usage;
    size_t fewest;
    size_t most;
    Expr *(*compile)(Compiler *compiler, const Node *node, const BuiltinFunction *builtin);
    Operator op;
    Distribution distribution;
};

// Only the low `size` bytes of a sum or product reach an integer cast, so it may overflow on the
// way, and the sign of an operand that wide makes no difference.
static void allow_wrapping(Expr *expr, unsigned size)
{
    if (expr->gives != NUMBER_INTEGER)
        return;
    bool is_wide = size > sizeof(uint64_t);
    if (expr->kind == EXPR_CONSTANT && !is_wide && !integer_in_range(expr->constant.integer)) {
        expr->constant.integer = (uint64_t)expr->constant.integer;
    } else if (expr->kind == EXPR_LOAD) {
        expr->access.is_sign_unknown &= size > scalar_info(expr->access.scalar)->size;
    } else if (expr->kind == EXPR_CHOICE) {
        allow_wrapping(expr->operands[1], size);
        allow_wrapping(expr->operands[2], size);
    } else if (expr->kind == EXPR_REDUCE && expr->op == OP_ADD) {
        expr->wraps = true;
        allow_wrapping(expr->operands[2], size);
    } else if (expr->kind == EXPR_BINARY) {
        bool left_only = expr->op == OP_SHIFT_LEFT || expr->op == OP_POWER;
        bool both = (expr->op >= OP_ADD && expr->op <= OP_MULTIPLY) ||
                    (expr->op >= OP_BIT_OR && expr->op <= OP_BIT_AND);
        expr->wraps = left_only || both;
        if (expr->wraps)
            allow_wrapping(expr->operands[0], size);
        if (both)
            allow_wrapping(expr->operands[1], size);
    }
    expr->is_wide |= expr->wraps && is_wide;
}

static Expr *build_cast(Compiler *compiler, const Node *node, Scalar scalar, Expr *operand)
{
    NumberKind kind = number_kind_of(scalar);
    if (scalar == SCALAR_BOOL)
        operand = build_truth(compiler, operand);
    else if (kind == NUMBER_REAL ||
             (kind == NUMBER_ADDRESS && operand && operand->gives == NUMBER_REAL))
        operand = build_conversion(compiler, operand, kind == NUMBER_REAL ? kind : NUMBER_INTEGER);
    else if (scalar_info(scalar)->size < sizeof(uint64_t))
        operand = build_number(compiler, operand);
    Expr *expr = build_unary(compiler, node, EXPR_CAST, kind, operand);
    if (!expr)
        return NULL;
    allow_wrapping(operand, scalar_info(scalar)->size);
    expr->cast = scalar;
    expr->is_wide |= scalar_is_wide(scalar);
    expr->hint = (TypeHint){type_of_scalar(scalar), true};
    return expr;
}

static Expr *compile_cast(Compiler *compiler, const Node *node, const Type *type)
{
    if (!type_is_scalar(type))
        return compile_error(compiler, node, "%s is written with braces: %s{...}",
                             element_phrase(compiler->arena, type), node->name);
    if (node_child_count(node) != 1)
        return compile_error(compiler, node, "a cast takes one value, as in %s(1)", node->name);
    return build_cast(compiler, node, type->leaves[0].scalar, compile(compiler, node->children));
}

// With `is_single` it is the f form (sinf): floats in, a float out.
static Expr *compile_function(Compiler *compiler, const Node *node, const RealFunction *function,
                              bool is_single)
{
    size_t arity = real_function_arity(function);
    if (node_child_count(node) != arity)
        return compile_error(compiler, node, "%s takes %zu argument%s, not %zu", node->name, arity,
                             plural(arity), node_child_count(node));
    Expr *expr = build(compiler, node, EXPR_FUNCTION, NUMBER_REAL);
    expr->function = function;
    size_t position = 0;
    for (const Node *child = node->children; child; child = child->next) {
        Expr *argument = compile_as(compiler, child, NUMBER_REAL);
        if (!argument)
            return NULL;
        build_attach(expr, position++,
                     is_single ? build_cast(compiler, child, SCALAR_F32, argument) : argument);
    }
    if (function->gives_integer)
        return build_conversion(compiler, expr, NUMBER_INTEGER);
    if (is_single) {
        expr = build_cast(compiler, node, SCALAR_F32, expr);
        expr->hint.insists = false;
    }
    return expr;
}

Expr *build_rounding(Compiler *compiler, Expr *real)
{
    Expr *expr = build_unary(compiler, real->node, EXPR_FUNCTION, NUMBER_REAL, real);
    expr->function = real_function_find("llrint");
    return build_conversion(compiler, expr, NUMBER_INTEGER);
}

static Expr *compile_fold(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    Expr *expr = build_number(compiler, compile(compiler, node->children));
    for (const Node *child = node->children->next; expr && child; child = child->next)
        expr = build_binary(compiler, node, builtin->op, expr, compile(compiler, child));
    return expr;
}

static Expr *compile_clamp(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    (void)builtin;
    const Node *low = node->children->next;
    Expr *expr = compile(compiler, node->children);
    expr = expr ? build_binary(compiler, node, OP_MAX, expr, compile(compiler, low)) : NULL;
    return expr ? build_binary(compiler, node, OP_MIN, expr, compile(compiler, low->next)) : NULL;
}

static Expr *compile_abs(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    Expr *operand = build_number(compiler, compile(compiler, node->children));
    if (!operand || operand->gives == NUMBER_INTEGER)
        return build_binary(compiler, node, builtin->op, operand, build_integer(compiler, node, 0));
    Expr *expr = build_unary(compiler, node, EXPR_FUNCTION, NUMBER_REAL, operand);
    expr->function = real_function_find("fabs");
    return expr;
}

static Expr *compile_sizeof(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    const Node *operand = node->children;
    Array *array = NULL;
    if (operand->kind != NODE_NAME)
        return compile_error(compiler, operand, "sizeof takes a name: %s", builtin->usage);
    if (!compile_find_array(compiler, operand, &array))
        return NULL;
    if (array)
        return build_integer(compiler, node, array_bytes(&array->type));
    const Type *type = compile_type(compiler, operand);
    return type ? build_integer(compiler, node, type->size) : NULL;
}

static Expr *compile_len(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    const Node *operand = node->children;
    Array *array = NULL;
    if (!compile_find_array(compiler, operand, &array))
        return NULL;
    if (!array)
        return compile_error(compiler, operand, "'%s' is not a buffer; write %s",
                             compile_excerpt(compiler, operand).text, builtin->usage);
    const Shape *shape = &array->type.shape;
    if (!operand->next)
        return build_integer(compiler, node, shape_count(shape));
    uint64_t axis = 0;
    if (!compile_count(compiler, operand->next, &axis))
        return NULL;
    if (axis >= shape->rank)
        return compile_error(compiler, operand->next, "%s has %u dimension%s, counted from 0",
                             array->name, shape->rank, plural(shape->rank));
    return build_integer(compiler, node, shape->extents[axis]);
}

static Expr *compile_old(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    (void)builtin;
    bool outer = compiler->in_old;
    compiler->in_old = true;
    Expr *expr = compile(compiler, node->children);
    compiler->in_old = outer;
    return expr;
}

static bool check_sum_variable(Compiler *compiler, const Node *variable,
                               const BuiltinFunction *builtin)
{
    if (variable->kind != NODE_NAME || name_is_reserved(variable->name))
        return REFUSE(compiler, variable, "%s counts with a name of its own, such as t: %s",
                      builtin->name, builtin->usage);
    if (compiler->slot_count == MAX_SLOTS)
        return REFUSE(compiler, variable, "sums nest at most %d deep; flatten some", MAX_SLOTS - 1);
    return true;
}

static Expr *compile_reduction(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    const Node *variable = node->children;
    if (!check_sum_variable(compiler, variable, builtin))
        return NULL;
    Expr *from = compile_as(compiler, variable->next, NUMBER_INTEGER);
    Expr *to = from ? compile_as(compiler, variable->next->next, NUMBER_INTEGER) : NULL;
    unsigned slot = compiler->slot_count++;
    compiler->slot_names[slot] = variable->name;
    Expr *term = to ? build_number(compiler, compile(compiler, variable->next->next->next)) : NULL;
    compiler->slot_count--;
    if (!term)
        return NULL;

    Expr *expr = build(compiler, node, EXPR_REDUCE, term->gives);
    build_attach(expr, 0, from);
    build_attach(expr, 1, to);
    build_attach(expr, 2, term);
    expr->op = builtin->op;
    expr->slot = slot;
    expr->slots &= ~(1U << slot);
    expr->is_costly = true;
    expr->sum_keys = find_sum_keys(compiler, expr);
    return expr;
}

static bool find_seed(Compiler *compiler, const Node *node, uint64_t *seed)
{
    Binding binding = {0};
    if (!compiler->scope->find(compiler->scope, "seed", &binding, compiler->error))
        return compile_locate(compiler, node);
    if (binding.kind != BINDING_NUMBER || binding.number.kind != NUMBER_INTEGER)
        return REFUSE(compiler, node, "%s() starts from 'seed', which must be an integer in [vars]",
                      node->name);
    *seed = (uint64_t)binding.number.integer;
    return true;
}

static Expr *compile_random(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    if (!compiler->setting.fills || !(compiler->setting.shape || compiler->inner_field.shape))
        return compile_error(compiler, node,
                             "%s() only fills arrays; put the numbers in a buffer, and read that",
                             node->name);
    if (compiler->slot_count > INDEX_SLOT + 1)
        return compile_error(compiler, node,
                             "%s() would give every term of the sum the same number; fill another "
                             "buffer with it, and sum that",
                             node->name);
    uint64_t seed = 0;
    if (!find_seed(compiler, node, &seed))
        return NULL;
    Expr *expr = build_index(compiler, node);
    expr->kind = EXPR_RANDOM;
    expr->gives = builtin->distribution == RANDOM_INTEGER ? NUMBER_INTEGER : NUMBER_REAL;
    expr->random.distribution = builtin->distribution;
    expr->random.key = random_key(seed, compiler->setting.fills, compiler->random_calls++);
    size_t position = 0;
    for (const Node *child = node->children; child; child = child->next) {
        Expr *bound = compile_as(compiler, child, NUMBER_INTEGER);
        if (!bound)
            return NULL;
        build_attach(expr, position++, bound);
    }
    return expr;
}

static Expr *refuse_file(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    return compile_error(compiler, node,
                         "%s gives a whole array and cannot be part of a formula; read it into a "
                         "buffer, and use that",
                         builtin->usage);
}

enum { MOST_FOLDED = 16 };

static const BuiltinFunction BUILTINS[] = {
    {"min", "min(a, b, ...)", 2, MOST_FOLDED, compile_fold, .op = OP_MIN},
    {"max", "max(a, b, ...)", 2, MOST_FOLDED, compile_fold, .op = OP_MAX},
    {"xor", "xor(a, b)", 2, 2, compile_fold, .op = OP_BIT_XOR},
    {"cdiv", "cdiv(a, b)", 2, 2, compile_fold, .op = OP_CEIL_DIVIDE},
    {"abs", "abs(x)", 1, 1, compile_abs, .op = OP_DISTANCE},
    {"clamp", "clamp(x, lo, hi)", 3, 3, .compile = compile_clamp},
    {"sizeof", "sizeof(TYPE) or sizeof(BUFFER)", 1, 1, .compile = compile_sizeof},
    {"len", "len(BUFFER) or len(BUFFER, AXIS)", 1, 2, .compile = compile_len},
    {"old", "old(x[i])", 1, 1, .compile = compile_old},
    {"sum", "sum(t, from, to, EXPR)", 4, 4, compile_reduction, .op = OP_ADD},
    {"minof", "minof(t, from, to, EXPR)", 4, 4, compile_reduction, .op = OP_MIN},
    {"maxof", "maxof(t, from, to, EXPR)", 4, 4, compile_reduction, .op = OP_MAX},
    {"rand", "rand()", 0, 0, compile_random, .distribution = RANDOM_UNIFORM},
    {"randn", "randn()", 0, 0, compile_random, .distribution = RANDOM_NORMAL},
    {"randint", "randint(lo, hi)", 2, 2, compile_random, .distribution = RANDOM_INTEGER},
    {"file", "file(...)", 0, SIZE_MAX, .compile = refuse_file},
    {"golden", "golden(...)", 0, SIZE_MAX, .compile = refuse_file},
    {"bits", "bits(...)", 0, SIZE_MAX, .compile = refuse_file},
};

static const BuiltinFunction *find_builtin(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(BUILTINS); i++) {
        if (string_equals(BUILTINS[i].name, name))
            return &BUILTINS[i];
    }
    return NULL;
}

bool takes_no_arguments(const char *name)
{
    const BuiltinFunction *builtin = find_builtin(name);
    return builtin && builtin->most == 0;
}

static Expr *compile_builtin(Compiler *compiler, const Node *node, const BuiltinFunction *builtin)
{
    size_t count = node_child_count(node);
    if (count < builtin->fewest || count > builtin->most)
        return compile_error(compiler, node, "%s cannot take %zu argument%s; write %s",
                             builtin->name, count, plural(count), builtin->usage);
    return builtin->compile(compiler, node, builtin);
}

static const RealFunction *find_single_form(Arena *arena, const char *name)
{
    if (!string_ends_with(name, "f"))
        return NULL;
    return real_function_find(arena_slice(arena, name, strlen(name) - 1));
}

static Expr *refuse_unknown_function(Compiler *compiler, const Node *node)
{
    Binding binding;
    if (!compile_find(compiler, node, &binding))
        return NULL;
    if (binding.kind != BINDING_NONE)
        return compile_error(compiler, node, "'%s' is not a function; write %s%s", node->name,
                             node->name,
                             binding.array ? "[...] for an element" : "*(...) to multiply");
    Suggestion suggestion = {.typed = node->name};
    for (size_t i = 0; i < COUNT_OF(BUILTINS); i++)
        suggestion_offer(&suggestion, BUILTINS[i].name);
    real_functions_offer(&suggestion);
    type_offer_builtins(&suggestion);
    compile_error(compiler, node, "unknown function '%s'", node->name);
    suggestion_append(&suggestion, compiler->error);
    return NULL;
}

Expr *compile_call(Compiler *compiler, const Node *node)
{
    const BuiltinFunction *builtin = find_builtin(node->name);
    if (builtin)
        return compile_builtin(compiler, node, builtin);
    const RealFunction *function = real_function_find(node->name);
    if (function)
        return compile_function(compiler, node, function, false);
    function = find_single_form(compiler->arena, node->name);
    if (function)
        return compile_function(compiler, node, function, true);

    const Type *type = NULL;
    if (!compile_find_type(compiler, node, &type))
        return NULL;
    return type ? compile_cast(compiler, node, type) : refuse_unknown_function(compiler, node);
}
