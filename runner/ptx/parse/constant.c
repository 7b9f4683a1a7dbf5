#include "ptx/parse/constant.h"

#include <math.h>
#include <stdlib.h>

#include "value/scalar.h"

static PtxConstant real_constant(double real)
{
    PtxConstant constant = {.kind = PTX_CONSTANT_F64};
    memcpy(&constant.bits, &real, sizeof real);
    return constant;
}

static PtxConstant truth(bool holds)
{
    return (PtxConstant){PTX_CONSTANT_SIGNED, holds};
}

static double real_of(PtxConstant constant)
{
    if (!ptx_constant_is_real(constant))
        return constant.kind == PTX_CONSTANT_SIGNED ? (double)(int64_t)constant.bits
                                                    : (double)constant.bits;
    if (constant.kind == PTX_CONSTANT_F32) {
        uint32_t bits = (uint32_t)constant.bits;
        float single = 0;
        memcpy(&single, &bits, sizeof single);
        return single;
    }
    double real = 0;
    memcpy(&real, &constant.bits, sizeof real);
    return real;
}

static uint64_t rounded_bits(PtxConstant constant, Scalar scalar)
{
    double real = real_of(constant);
    uint64_t bits = 0;
    scalar_store_reals(scalar, &real, 1, &bits, sizeof bits);
    return bits;
}

uint64_t ptx_constant_bits(PtxConstant constant, PtxType type)
{
    const PtxTypeInfo *info = ptx_type_info(type);
    bool is_float = info->kind == PTX_CLASS_FLOAT && info->elements == 1;
    if (!is_float && !ptx_constant_is_real(constant))
        return constant.bits;
    if (info->bits == 16)
        return rounded_bits(constant, type == PTX_BF16 ? SCALAR_BF16 : SCALAR_F16);
    if (info->bits == 32 && constant.kind != PTX_CONSTANT_F32)
        return rounded_bits(constant, SCALAR_F32);
    if (info->bits == 64 && constant.kind != PTX_CONSTANT_F64)
        return real_constant(real_of(constant)).bits;
    return constant.bits;
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : 16;
}

static bool read_digits(const char *at, const char *end, unsigned base, uint64_t *value)
{
    *value = 0;
    for (const char *digit = at; digit < end; digit++) {
        if (digit_value(*digit) >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit_value(*digit), value))
            return false;
    }
    return at < end;
}

static bool read_integer(const char *at, const char *end, PtxConstant *value)
{
    bool is_unsigned = end[-1] == 'U';
    end -= is_unsigned;
    unsigned base = at[0] == '0' ? 8 : 10;
    if (base == 8 && ((at[1] | 0x20) == 'x' || (at[1] | 0x20) == 'b')) {
        base = (at[1] | 0x20) == 'x' ? 16 : 2;
        at += 2;
    }
    if (!read_digits(at, end, base, &value->bits))
        return false;
    is_unsigned |= value->bits > INT64_MAX;
    value->kind = is_unsigned ? PTX_CONSTANT_UNSIGNED : PTX_CONSTANT_SIGNED;
    return true;
}

static bool read_number(const PtxToken *token, PtxConstant *value)
{
    const char *at = token->text;
    const char *end = at + token->length;
    int prefix = at[0] == '0' && token->length > 1 ? at[1] | 0x20 : 0;
    if (prefix == 'f' || prefix == 'd') {
        value->kind = prefix == 'f' ? PTX_CONSTANT_F32 : PTX_CONSTANT_F64;
        return token->length == (prefix == 'f' ? 10 : 18) &&
               read_digits(at + 2, end, 16, &value->bits);
    }
    if (read_integer(at, end, value))
        return true;
    const char *mark = at + strspn(at, "0123456789");
    if (mark == end || (*mark != '.' && (*mark | 0x20) != 'e'))
        return false;
    char *stop = NULL;
    *value = real_constant(strtod(at, &stop));
    return stop == end;
}

static bool parse_number(PtxLexer *lexer, PtxConstant *value)
{
    const PtxToken *token = &lexer->token;
    bool starts_with_point = token->kind == PTX_TOKEN_DOTTED && digit_value(token->text[1]) < 10;
    if (token->kind != PTX_TOKEN_NUMBER && !starts_with_point)
        return PTX_EXPECTED(lexer, "a number");
    if (!read_number(token, value))
        return PTX_EXPECTED(lexer, "a well-formed number of at most 64 bits");
    if (value->kind == PTX_CONSTANT_F64 && (token->text[1] | 0x20) != 'd' && isinf(real_of(*value)))
        ptx_flaw(lexer, "%.*s is too large for a real", (int)token->length, token->text);
    ptx_advance(lexer);
    return true;
}

static int precedence(int kind)
{
    switch (kind) {
    case '*':
    case '/':
    case '%':
        return 10;
    case '+':
    case '-':
        return 9;
    case PTX_TOKEN_SHIFT_LEFT:
    case PTX_TOKEN_SHIFT_RIGHT:
        return 8;
    case '<':
    case '>':
    case PTX_TOKEN_LESS_EQUAL:
    case PTX_TOKEN_GREATER_EQUAL:
        return 7;
    case PTX_TOKEN_EQUAL:
    case PTX_TOKEN_NOT_EQUAL:
        return 6;
    case '&':
        return 5;
    case '^':
        return 4;
    case '|':
        return 3;
    case PTX_TOKEN_AND:
        return 2;
    case PTX_TOKEN_OR:
        return 1;
    default:
        return 0;
    }
}

static bool is_comparison(int kind)
{
    return precedence(kind) == precedence('<') || precedence(kind) == precedence(PTX_TOKEN_EQUAL);
}

static PtxConstant compare(int kind, bool less, bool equal, bool greater)
{
    if (kind == PTX_TOKEN_EQUAL || kind == PTX_TOKEN_NOT_EQUAL)
        return truth(equal == (kind == PTX_TOKEN_EQUAL));
    if (kind == '<' || kind == '>')
        return truth(kind == '<' ? less : greater);
    return truth(equal || (kind == PTX_TOKEN_LESS_EQUAL ? less : greater));
}

static bool combine_reals(int kind, double a, double b, PtxConstant *result)
{
    if (is_comparison(kind))
        *result = compare(kind, (a < b), a == b, a > b);
    else if (kind == '+' || kind == '-')
        *result = real_constant(kind == '+' ? a + b : a - b);
    else if (kind == '*' || kind == '/')
        *result = real_constant(kind == '*' ? a * b : a / b);
    else
        return false;
    return true;
}

static Integer integer_of(uint64_t bits, PtxConstantKind kind)
{
    return kind == PTX_CONSTANT_SIGNED ? (Integer)(int64_t)bits : (Integer)bits;
}

// As the ISA's "Integer Constant Expression Evaluation" has it. A divisor is not zero.
static PtxConstant combine_integers(int kind, PtxConstant left, PtxConstant right)
{
    PtxConstantKind common = left.kind == right.kind ? left.kind : PTX_CONSTANT_UNSIGNED;
    Integer a = integer_of(left.bits, common);
    Integer b = integer_of(right.bits, common);
    unsigned shift = right.bits & 63;
    switch (kind) {
    case '*':
        return (PtxConstant){common, left.bits * right.bits};
    case '/':
        return (PtxConstant){common, (uint64_t)(a / b)};
    case '%':
        return (PtxConstant){PTX_CONSTANT_UNSIGNED, left.bits % right.bits};
    case '+':
    case '-':
        return (PtxConstant){common, (uint64_t)(kind == '+' ? a + b : a - b)};
    case PTX_TOKEN_SHIFT_LEFT:
        return (PtxConstant){left.kind, left.bits << shift};
    case PTX_TOKEN_SHIFT_RIGHT:
        return (PtxConstant){left.kind, (uint64_t)(integer_of(left.bits, left.kind) >> shift)};
    case '&':
        return (PtxConstant){common, left.bits & right.bits};
    case '^':
        return (PtxConstant){common, left.bits ^ right.bits};
    case '|':
        return (PtxConstant){common, left.bits | right.bits};
    case PTX_TOKEN_AND:
    case PTX_TOKEN_OR:
        return truth(kind == PTX_TOKEN_AND ? a && b : a || b);
    default:
        return compare(kind, (a < b), a == b, a > b);
    }
}

static bool fail_on_real(const PtxLexer *lexer, const PtxToken *sign)
{
    return PTX_FAIL(lexer, sign, "'%.*s' takes integers, not reals", (int)sign->length, sign->text);
}

static bool combine(const PtxLexer *lexer, const PtxToken *sign, PtxConstant *left,
                    PtxConstant right)
{
    if (left->kind == PTX_CONSTANT_F32 || right.kind == PTX_CONSTANT_F32)
        ptx_flaw(lexer, "a constant written as 0f... cannot be part of an expression");
    else if (ptx_constant_is_real(*left) != ptx_constant_is_real(right))
        ptx_flaw(lexer, "an expression cannot mix integers and reals");
    if (ptx_constant_is_real(*left) || ptx_constant_is_real(right))
        return combine_reals(sign->kind, real_of(*left), real_of(right), left) ||
               fail_on_real(lexer, sign);
    if ((sign->kind == '/' || sign->kind == '%') && right.bits == 0)
        return PTX_FAIL(lexer, sign, "division by zero in a constant");
    *left = combine_integers(sign->kind, *left, right);
    return true;
}

static bool apply_unary(const PtxLexer *lexer, const PtxToken *sign, PtxConstant *value)
{
    if (value->kind == PTX_CONSTANT_F32)
        ptx_flaw(lexer, "a constant written as 0f... takes no sign; set its first bit instead");
    if (sign->kind == '+')
        return true;
    if (ptx_constant_is_real(*value)) {
        value->bits ^= (uint64_t)1 << (value->kind == PTX_CONSTANT_F32 ? 31 : 63);
        return sign->kind == '-' || fail_on_real(lexer, sign);
    }
    if (sign->kind == '-')
        value->bits = -value->bits;
    else if (sign->kind == '!')
        *value = truth(!value->bits);
    else
        *value = (PtxConstant){PTX_CONSTANT_UNSIGNED, ~value->bits};
    return true;
}

static bool parse_conditional(PtxLexer *lexer, unsigned depth, PtxConstant *value);
static bool parse_unary(PtxLexer *lexer, unsigned depth, PtxConstant *value);

// After the opening parenthesis: a cast, or a whole expression.
static bool parse_parenthesized(PtxLexer *lexer, unsigned depth, PtxConstant *value)
{
    PtxToken cast = lexer->token;
    if (!ptx_accept_text(lexer, ".s64") && !ptx_accept_text(lexer, ".u64"))
        return parse_conditional(lexer, depth, value) && ptx_expect(lexer, ')');
    if (!ptx_expect(lexer, ')') || !parse_unary(lexer, depth, value))
        return false;
    if (ptx_constant_is_real(*value))
        return fail_on_real(lexer, &cast);
    value->kind = cast.text[1] == 's' ? PTX_CONSTANT_SIGNED : PTX_CONSTANT_UNSIGNED;
    return true;
}

static bool parse_unary(PtxLexer *lexer, unsigned depth, PtxConstant *value)
{
    if (!ptx_check_nesting(lexer, depth))
        return false;
    PtxToken first = lexer->token;
    if (first.kind == '+' || first.kind == '-' || first.kind == '!' || first.kind == '~') {
        ptx_advance(lexer);
        return parse_unary(lexer, depth + 1, value) && apply_unary(lexer, &first, value);
    }
    if (ptx_accept(lexer, '('))
        return parse_parenthesized(lexer, depth + 1, value);
    *value = (PtxConstant){PTX_CONSTANT_SIGNED, WARP_SIZE};
    return ptx_accept_text(lexer, "WARP_SZ") || parse_number(lexer, value);
}

static bool parse_binary(PtxLexer *lexer, unsigned depth, int above, PtxConstant *value)
{
    if (!parse_unary(lexer, depth, value))
        return false;
    while (precedence(lexer->token.kind) > above) {
        PtxToken sign = lexer->token;
        ptx_advance(lexer);
        PtxConstant right;
        if (!parse_binary(lexer, depth, precedence(sign.kind), &right) ||
            !combine(lexer, &sign, value, right))
            return false;
    }
    return true;
}

static bool parse_conditional(PtxLexer *lexer, unsigned depth, PtxConstant *value)
{
    if (!parse_binary(lexer, depth, 0, value))
        return false;
    if (!ptx_accept(lexer, '?'))
        return true;
    PtxConstant then;
    PtxConstant otherwise;
    if (!parse_conditional(lexer, depth + 1, &then) || !ptx_expect(lexer, ':') ||
        !parse_conditional(lexer, depth + 1, &otherwise))
        return false;
    *value = value->bits ? then : otherwise;
    return true;
}

// Tables are millions of short decimal numbers, each straight before its comma.
static bool accept_table_entry(PtxLexer *lexer, PtxConstant *value)
{
    enum { SAFE_DIGITS = 18 };
    const PtxToken *token = &lexer->token;
    if (token->kind != PTX_TOKEN_NUMBER || *lexer->next != ',' || token->length > SAFE_DIGITS ||
        (token->text[0] == '0' && token->length > 1))
        return false;
    uint64_t number = 0;
    for (size_t i = 0; i < token->length; i++) {
        if (token->text[i] < '0' || token->text[i] > '9')
            return false;
        number = 10 * number + (uint64_t)(token->text[i] - '0');
    }
    *value = (PtxConstant){PTX_CONSTANT_SIGNED, number};
    ptx_advance(lexer);
    return true;
}

bool ptx_parse_constant(PtxLexer *lexer, PtxConstant *value)
{
    return accept_table_entry(lexer, value) || parse_conditional(lexer, 0, value);
}

bool ptx_parse_integer(PtxLexer *lexer, int64_t *value)
{
    PtxToken first = lexer->token;
    PtxConstant constant;
    if (!ptx_parse_constant(lexer, &constant))
        return false;
    *value = (int64_t)constant.bits;
    return !ptx_constant_is_real(constant) ||
           PTX_FAIL(lexer, &first, "expected an integer, found a real");
}

bool ptx_parse_count(PtxLexer *lexer, uint32_t *value)
{
    PtxConstant constant;
    if (lexer->token.kind != PTX_TOKEN_NUMBER || !read_number(&lexer->token, &constant) ||
        ptx_constant_is_real(constant) || constant.bits > UINT32_MAX)
        return PTX_EXPECTED(lexer, "an integer of at most 32 bits");
    *value = (uint32_t)constant.bits;
    ptx_advance(lexer);
    return true;
}

bool ptx_parse_offset(PtxLexer *lexer, int64_t *offset)
{
    int64_t more = 0;
    if (lexer->token.kind == '-')
        ptx_flaw(lexer, "a negative offset is written as +-4, not as -4");
    if ((lexer->token.kind == '+' || lexer->token.kind == '-') && !ptx_parse_integer(lexer, &more))
        return false;
    *offset = (int64_t)((uint64_t)*offset + (uint64_t)more);
    return true;
}
