// Finds what a sum depends on, so that it is worked out once for each value of that.
//
// In exp(z[i]) / sum(t, 0, n, exp(z[i//n*n + t])) the sum depends on i, but only through i//n. Such
// a part is a key: the largest integer formula that uses enclosing variables and none of the sum's
// own. Every path from the sum down to an enclosing variable meets a key, which is why equal keys
// give equal sums. Steps that lose no information, such as the *n here, are left off, so that the
// values of a key lie close together.
#include "formula/build.h"

typedef struct KeyFinder {
    unsigned enclosing; // a bit for each slot that is bound outside the sum
    SumKeys found;
    bool is_hopeless;
} KeyFinder;

static bool varies(const KeyFinder *finder, const Expr *expr)
{
    return expr && ((expr->slots & finder->enclosing) || (expr->needs & NEEDS_COUNTER));
}

// Whether two integer formulas without sums are written alike.
static bool are_alike(const Expr *a, const Expr *b)
{
    if (!a || !b || a->kind != b->kind || a->op != b->op || a->wraps != b->wraps)
        return a == b;
    for (size_t i = 0; i < MAX_OPERANDS; i++) {
        if (!are_alike(a->operands[i], b->operands[i]))
            return false;
    }
    switch (a->kind) {
    case EXPR_CONSTANT:
        return a->gives == b->gives && a->constant.integer == b->constant.integer &&
               a->constant.real == b->constant.real;
    case EXPR_SLOT:
    case EXPR_COUNTER:
        return a->slot == b->slot;
    case EXPR_AXIS:
        return a->axis.stride == b->axis.stride && a->axis.extent == b->axis.extent;
    case EXPR_CAST:
        return a->cast == b->cast;
    case EXPR_FUNCTION:
        return a->function == b->function;
    case EXPR_SUBSCRIPT:
        return a->subscript.extent == b->subscript.extent;
    case EXPR_LOAD:
        return a->access.array == b->access.array && a->access.is_old == b->access.is_old &&
               a->access.scalar == b->access.scalar && a->access.offset == b->access.offset &&
               a->access.stride == b->access.stride;
    case EXPR_BINARY:
    case EXPR_CHOICE:
    case EXPR_TO_REAL:
    case EXPR_TO_WHOLE:
        return true;
    default:
        return false;
    }
}

static bool is_key(const KeyFinder *finder, const Expr *expr)
{
    bool is_one_to_one =
        expr->kind == EXPR_SUBSCRIPT ||
        (expr->kind == EXPR_BINARY && expr->op >= OP_ADD && expr->op <= OP_MULTIPLY &&
         varies(finder, expr->operands[0]) != varies(finder, expr->operands[1]));
    return expr->gives == NUMBER_INTEGER && !(expr->slots & ~finder->enclosing) &&
           !expr->is_costly && !expr->is_wide && !is_one_to_one;
}

// Whether the keys found so far settle the value of a formula.
static bool is_settled(const KeyFinder *finder, const Expr *expr)
{
    if (!varies(finder, expr))
        return true;
    for (size_t i = 0; i < finder->found.count; i++) {
        if (are_alike(expr, finder->found.keys[i]))
            return true;
    }
    bool is_variable = expr->kind == EXPR_SLOT || expr->kind == EXPR_AXIS ||
                       expr->kind == EXPR_COUNTER || expr->kind == EXPR_RANDOM;
    return !is_variable && is_settled(finder, expr->operands[0]) &&
           is_settled(finder, expr->operands[1]) && is_settled(finder, expr->operands[2]);
}

static void collect_keys(KeyFinder *finder, const Expr *expr)
{
    SumKeys *found = &finder->found;
    if (!expr)
        return;
    if (expr->kind == EXPR_LOAD)
        found->data_size = MAX_OF(found->data_size, shape_count(&expr->access.array->type.shape));
    if (!varies(finder, expr) || !is_key(finder, expr)) {
        finder->is_hopeless |= expr->kind == EXPR_RANDOM;
        for (size_t i = 0; i < MAX_OPERANDS; i++)
            collect_keys(finder, expr->operands[i]);
    } else if (!is_settled(finder, expr)) {
        finder->is_hopeless |= found->count == MAX_SUM_KEYS;
        if (!finder->is_hopeless)
            found->keys[found->count++] = expr;
    }
}

// Such as the offsets[i1] that was found before i1.
static void drop_settled_keys(KeyFinder *finder)
{
    SumKeys *found = &finder->found;
    for (size_t i = found->count; i-- > 0;) {
        const Expr *key = found->keys[i];
        found->keys[i] = found->keys[--found->count];
        if (!is_settled(finder, key))
            found->keys[found->count++] = key;
    }
}

// A later slot changes faster than an earlier one, and a last axis faster than the others.
static unsigned speed_of(const Expr *key)
{
    bool is_last_axis = key->kind == EXPR_AXIS ? key->axis.stride == 1
                                               : key->op == OP_MODULO || key->op == OP_BIT_AND;
    return 2 * key->slots + is_last_axis;
}

static void put_fastest_key_last(SumKeys *found)
{
    for (size_t i = 1; i < found->count; i++) {
        const Expr *earlier = found->keys[i - 1];
        if (speed_of(earlier) > speed_of(found->keys[i])) {
            found->keys[i - 1] = found->keys[i];
            found->keys[i] = earlier;
        }
    }
}

static bool is_flat_index(const Expr *expr)
{
    return expr->kind == EXPR_SLOT && expr->slot == INDEX_SLOT;
}

// As in a matrix product, whose keys are i0 and i1, or i//n and i%n.
static bool keys_tell_the_element(const SumKeys *found, const Shape *shape)
{
    uint64_t told = 1;
    for (size_t i = 0; i < found->count; i++) {
        const Expr *key = found->keys[i];
        if (is_flat_index(key))
            return true;
        told *= key->kind == EXPR_AXIS ? key->axis.extent : 1;
        if (key->op != OP_FLOOR_DIVIDE || !is_flat_index(key->operands[0]))
            continue;
        Expr remainder = *key;
        remainder.op = OP_MODULO;
        for (size_t other = 0; other < found->count; other++) {
            if (are_alike(&remainder, found->keys[other]))
                return true;
        }
    }
    return !shape || told == shape_count(shape);
}

const SumKeys *find_sum_keys(Compiler *compiler, const Expr *sum)
{
    const Shape *shape = compiler->setting.shape;
    KeyFinder finder = {
        .enclosing = (1U << sum->slot) - 1,
        .found = {.id = compiler->scope->sum_count++, .data_size = shape ? shape_count(shape) : 1}};
    collect_keys(&finder, sum);
    drop_settled_keys(&finder);
    put_fastest_key_last(&finder.found);
    bool is_outermost = sum->slot == INDEX_SLOT + 1;
    if (finder.is_hopeless || (is_outermost && keys_tell_the_element(&finder.found, shape)))
        return NULL;
    return arena_copy(compiler->arena, &finder.found, sizeof finder.found);
}
