// Integers of more than 64 bits. A formula that is stored as i128 or u128, or has such an operand,
// is worked out exactly with GMP, one lane at a time. Its parts that are no integer arithmetic go
// back to `evaluate`, on a block of that one lane.
#include <gmp.h>
#include <math.h>
#include <string.h>

#include "formula/eval/operations.h"

// Far more than the product of two u128 takes, and little enough that each step is quick.
enum { MOST_BITS = 4096, WIDE_BITS = 128 };

static bool compute(Evaluator *evaluator, const Expr *expr, mpz_t out);

static void set_wide(mpz_t out, WideInteger value)
{
    mpz_import(out, 1, -1, sizeof value.magnitude, 0, 0, &value.magnitude);
    if (value.is_negative)
        mpz_neg(out, out);
}

static void set_integer(mpz_t out, Integer value)
{
    set_wide(out, scalar_load_wide(SCALAR_I128, &value));
}

static bool get_wide(const mpz_t value, WideInteger *wide)
{
    *wide = (WideInteger){.is_negative = mpz_sgn(value) < 0};
    if (mpz_sizeinbase(value, 2) > WIDE_BITS)
        return false;
    mpz_export(&wide->magnitude, NULL, -1, sizeof wide->magnitude, 0, 0, value);
    return true;
}

static bool evaluate_lane(Evaluator *evaluator, const Expr *expr, Number *number)
{
    Lanes *lanes = evaluator_take(evaluator);
    bool ok = evaluate(evaluator, expr, lanes);
    if (ok)
        *number = lanes_number(lanes, expr->gives, 0);
    evaluator_give_back(evaluator, lanes);
    return ok;
}

static bool refuse_size(Evaluator *evaluator, const Expr *expr)
{
    return evaluator_refuse(evaluator, expr, 0,
                            "has more than %d bits; put it in u128(...) to wrap around", MOST_BITS);
}

static bool raise_or_shift(Evaluator *evaluator, const Expr *expr, mpz_t a, const mpz_t b)
{
    if (mpz_sgn(b) < 0)
        return evaluator_refuse(evaluator, expr, 0, "has a negative %s",
                                expr->op == OP_POWER ? "exponent" : "shift");
    // Anything larger gives the same result, or the same error. A power of -1 needs the parity.
    unsigned long amount =
        mpz_cmp_ui(b, MOST_BITS) > 0 ? MOST_BITS + 2UL + (mpz_odd_p(b) != 0) : mpz_get_ui(b);
    if (expr->op == OP_SHIFT_LEFT) {
        mpz_mul_2exp(a, a, amount);
    } else if (expr->op == OP_SHIFT_RIGHT) {
        mpz_fdiv_q_2exp(a, a, amount);
    } else if (expr->wraps) {
        mpz_t modulus;
        mpz_init(modulus);
        mpz_setbit(modulus, WIDE_BITS);
        mpz_powm(a, a, b, modulus);
        mpz_clear(modulus);
    } else if ((mpz_sizeinbase(a, 2) - 1) * amount > MOST_BITS) {
        return refuse_size(evaluator, expr);
    } else {
        mpz_pow_ui(a, a, amount);
    }
    return true;
}

static bool comparison_holds(Operator op, int order)
{
    if (order == 0)
        return op == OP_EQUAL || op == OP_LESS_EQUAL || op == OP_GREATER_EQUAL;
    return op == OP_NOT_EQUAL || (order < 0 ? op == OP_LESS || op == OP_LESS_EQUAL
                                            : op == OP_GREATER || op == OP_GREATER_EQUAL);
}

// a = a op b
static bool apply(Evaluator *evaluator, const Expr *expr, mpz_t a, const mpz_t b)
{
    static void (*const FUNCTIONS[OP_COUNT])(mpz_ptr, mpz_srcptr, mpz_srcptr) = {
        [OP_BIT_OR] = mpz_ior,    [OP_BIT_XOR] = mpz_xor,         [OP_BIT_AND] = mpz_and,
        [OP_ADD] = mpz_add,       [OP_SUBTRACT] = mpz_sub,        [OP_MULTIPLY] = mpz_mul,
        [OP_MODULO] = mpz_fdiv_r, [OP_FLOOR_DIVIDE] = mpz_fdiv_q, [OP_CEIL_DIVIDE] = mpz_cdiv_q,
        [OP_DISTANCE] = mpz_sub,
    };
    Operator op = expr->op;
    if ((op == OP_MODULO || op == OP_FLOOR_DIVIDE || op == OP_CEIL_DIVIDE) && mpz_sgn(b) == 0)
        return evaluator_refuse(evaluator, expr, 0, "divides by zero");
    if (FUNCTIONS[op])
        FUNCTIONS[op](a, a, b);
    else if (operator_compares(op))
        mpz_set_ui(a, comparison_holds(op, mpz_cmp(a, b)));
    else if (op == OP_MIN || op == OP_MAX)
        mpz_set(a, (mpz_cmp(a, b) < 0) == (op == OP_MIN) ? a : b);
    else if (!raise_or_shift(evaluator, expr, a, b))
        return false;
    if (op == OP_DISTANCE)
        mpz_abs(a, a);
    if (expr->wraps)
        mpz_fdiv_r_2exp(a, a, WIDE_BITS);
    return mpz_sizeinbase(a, 2) <= MOST_BITS || refuse_size(evaluator, expr);
}

static bool compute_binary(Evaluator *evaluator, const Expr *expr, mpz_t out)
{
    mpz_t right;
    mpz_init(right);
    bool ok = compute(evaluator, expr->operands[0], out) &&
              compute(evaluator, expr->operands[1], right) && apply(evaluator, expr, out, right);
    mpz_clear(right);
    return ok;
}

static bool compute_reduction(Evaluator *evaluator, const Expr *expr, mpz_t out)
{
    Number from;
    Number to;
    if (!evaluate_lane(evaluator, expr->operands[0], &from) ||
        !evaluate_lane(evaluator, expr->operands[1], &to))
        return false;
    if (expr->op != OP_ADD && to.integer <= from.integer)
        return evaluator_refuse(evaluator, expr, 0, NO_TERMS_CAUSE);
    Lanes *variable = evaluator_take(evaluator);
    evaluator->slots[expr->slot] = variable;
    mpz_t term;
    mpz_init(term);
    mpz_set_ui(out, 0);
    bool ok = true;
    for (Integer t = from.integer; ok && t < to.integer; t++) {
        lanes_set_integer(variable, t);
        bool is_first = t == from.integer;
        ok = evaluator_tick(evaluator) &&
             compute(evaluator, expr->operands[2], is_first ? out : term) &&
             (is_first || apply(evaluator, expr, out, term));
    }
    mpz_clear(term);
    evaluator_give_back(evaluator, variable);
    return ok;
}

static bool compute_cast(Evaluator *evaluator, const Expr *expr, mpz_t out)
{
    const Expr *operand = expr->operands[0];
    Number real = {0};
    if (operand->gives == NUMBER_REAL ? !evaluate_lane(evaluator, operand, &real)
                                      : !compute(evaluator, operand, out))
        return false;
    if (!(fabs(real.real) < 0x1p128))
        return evaluator_refuse(evaluator, expr, 0, "meets %s, which no integer can hold",
                                real_format(real.real).text);
    if (operand->gives == NUMBER_REAL)
        mpz_set_d(out, real.real);
    const ScalarInfo *info = scalar_info(expr->cast);
    mp_bitcnt_t bits = 8UL * info->size;
    // The remainder of a division that rounds up is negative.
    if (info->is_signed && mpz_tstbit(out, bits - 1))
        mpz_cdiv_r_2exp(out, out, bits);
    else
        mpz_fdiv_r_2exp(out, out, bits);
    return true;
}

static bool compute_load(Evaluator *evaluator, const Expr *expr, mpz_t out)
{
    const Environment *environment = &evaluator->environment;
    Number index;
    if (!evaluate_lane(evaluator, expr->operands[0], &index))
        return false;
    const void *element =
        environment->fetch(environment->context, expr->access.array, expr->access.is_old,
                           (uint64_t)index.integer * expr->access.stride + expr->access.offset,
                           sizeof(Unsigned128), evaluator->error);
    if (element)
        set_wide(out, scalar_load_wide(expr->access.scalar, element));
    return element != NULL;
}

static bool compute(Evaluator *evaluator, const Expr *expr, mpz_t out)
{
    Number number;
    if (expr->kind == EXPR_CONSTANT) {
        set_integer(out, expr->constant.integer);
        return true;
    }
    if (expr->kind == EXPR_BINARY && expr->operands[0]->gives == NUMBER_INTEGER)
        return compute_binary(evaluator, expr, out);
    if (expr->kind == EXPR_CHOICE)
        return evaluate_lane(evaluator, expr->operands[0], &number) &&
               compute(evaluator, expr->operands[number.integer ? 1 : 2], out);
    if (expr->kind == EXPR_REDUCE)
        return compute_reduction(evaluator, expr, out);
    if (expr->is_wide)
        return (expr->kind == EXPR_CAST ? compute_cast : compute_load)(evaluator, expr, out);
    if (!evaluate_lane(evaluator, expr, &number))
        return false;
    set_integer(out, number.integer);
    return true;
}

static bool compute_lane(Evaluator *evaluator, const Expr *expr, size_t lane, mpz_t out)
{
    PinnedLane saved;
    evaluator_pin(evaluator, expr, lane, &saved);
    bool ok = compute(evaluator, expr, out);
    evaluator_unpin(evaluator, &saved);
    return ok;
}

// mpz_get_d truncates, where C rounds.
static double to_real(const mpz_t value)
{
    WideInteger wide;
    if (!get_wide(value, &wide))
        return mpz_sizeinbase(value, 2) > 1024 ? mpz_sgn(value) * (double)INFINITY
                                               : mpz_get_d(value);
    return wide.is_negative ? -(double)wide.magnitude : (double)wide.magnitude;
}

bool evaluate_wide(Evaluator *evaluator, const Expr *expr, Lanes *out)
{
    Integer integers[LANE_COUNT];
    size_t count = expr->slots ? evaluator->count : 1;
    bool is_real = expr->kind == EXPR_TO_REAL;
    mpz_t value;
    mpz_init(value);
    bool ok = true;
    for (size_t k = 0; ok && k < count; k++) {
        mpz_set_ui(value, 0);
        ok = !lane_counts(evaluator, k, count) ||
             compute_lane(evaluator, is_real ? expr->operands[0] : expr, k, value);
        WideInteger wide;
        if (ok && is_real)
            out->reals[k] = to_real(value);
        else if (ok &&
                 !(get_wide(value, &wide) && scalar_store_wide(SCALAR_I128, wide, &integers[k]) &&
                   integer_in_range(integers[k])))
            ok = evaluator_refuse(evaluator, expr, k,
                                  "has more than 64 bits, which only an i128 or u128 element can "
                                  "take; make it real, or put it in u64(...) for its low bits");
    }
    mpz_clear(value);
    out->form = count == 1 ? LANES_UNIFORM : LANES_VARIED;
    if (ok && !is_real)
        lanes_set_integers(out, integers, count);
    return ok;
}

static bool refuse_fit(Evaluator *evaluator, const Expr *expr, size_t lane, const mpz_t value,
                       Scalar scalar)
{
    char digits[128];
    const char *name = scalar_info(scalar)->name;
    bool is_cut = gmp_snprintf(digits, sizeof digits, "%Zd", value) >= (int)sizeof digits;
    return evaluator_refuse(
        evaluator, expr, lane,
        "is %s%s, which does not fit %s; write %s(...) to convert it as C would", digits,
        is_cut ? "..." : "", name, name);
}

bool evaluate_and_store_wide(Evaluator *evaluator, const Expr *expr, Scalar scalar, void *to,
                             size_t stride)
{
    // Most formulas stay within 64 bits, where blocks are far quicker and sums are remembered.
    Lanes *narrow = evaluator_take(evaluator);
    bool is_narrow = !expr->is_wide && evaluate(evaluator, expr, narrow);
    mpz_t value;
    mpz_init(value);
    bool ok = true;
    for (size_t k = 0; ok && k < evaluator->count; k++) {
        if (!lane_counts(evaluator, k, evaluator->count))
            continue;
        if (is_narrow)
            set_integer(value, lanes_integer(narrow, k));
        WideInteger wide;
        ok =
            (is_narrow || compute_lane(evaluator, expr, k, value)) &&
            ((get_wide(value, &wide) && scalar_store_wide(scalar, wide, (char *)to + k * stride)) ||
             refuse_fit(evaluator, expr, k, value, scalar));
    }
    mpz_clear(value);
    evaluator_give_back(evaluator, narrow);
    return ok;
}
