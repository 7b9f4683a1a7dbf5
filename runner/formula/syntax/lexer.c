#include "formula/syntax/lexer.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_NUMBER = 800 };

static const struct {
    const char *suffix;
    unsigned shift;
} SIZE_SUFFIXES[] = {{"KiB", 10}, {"MiB", 20}, {"GiB", 30}, {"TiB", 40}};

// A number being read: its token, and its text without the _ separators.
typedef struct Literal {
    const Source *source;
    Token *token;
    char text[LONGEST_NUMBER + 1];
} Literal;

static bool starts_word(char c)
{
    return isalpha((unsigned char)c) || c == '_';
}

size_t name_length(const char *text)
{
    if (!starts_word(text[0]))
        return 0;
    size_t length = 0;
    for (;;) {
        while (is_word_char(text[length]))
            length++;
        if (text[length] != ':' || text[length + 1] != ':' || !starts_word(text[length + 2]))
            return length;
        length += 2;
    }
}

static bool refuse_number(const Literal *literal, const char *why, Error *error)
{
    return INVALID(error, source_location(literal->source, literal->token->start), "'%.40s' %s",
                   literal->text, why);
}

static bool refuse_spelling(const Literal *literal, Error *error)
{
    return refuse_number(literal,
                         "is not a number; numbers look like 12, 0x10, 1e-3, 1.5f, 1_000 or "
                         "48KiB, and a product needs its *",
                         error);
}

static bool refuse_size(const Literal *literal, Error *error)
{
    return refuse_number(literal, "is beyond 2**128 - 1, the largest integer; write it as a real",
                         error);
}

static unsigned size_shift(const char *suffix)
{
    for (size_t i = 0; i < COUNT_OF(SIZE_SUFFIXES); i++) {
        if (string_equals(suffix, SIZE_SUFFIXES[i].suffix))
            return SIZE_SUFFIXES[i].shift;
    }
    return 0;
}

// PTX's 0f3F800000 and 0d3FF0000000000000.
static bool read_bit_pattern(const Literal *literal)
{
    const char *text = literal->text;
    int letter = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    size_t digits = letter == 'f' ? 8 : 16;
    if ((letter != 'f' && letter != 'd') || strlen(text + 2) != digits ||
        strspn(text + 2, "0123456789abcdefABCDEF") != digits)
        return false;

    uint64_t bits = strtoull(text + 2, NULL, 16);
    literal->token->kind = letter == 'f' ? TOKEN_FLOAT : TOKEN_REAL;
    if (letter == 'f') {
        uint32_t low = (uint32_t)bits;
        float single = 0;
        memcpy(&single, &low, sizeof single);
        literal->token->real = single;
    } else {
        memcpy(&literal->token->real, &bits, sizeof bits);
    }
    return true;
}

static bool read_real(const Literal *literal, Error *error)
{
    Token *token = literal->token;
    char *suffix = NULL;
    token->kind = TOKEN_REAL;
    token->real = strtod(literal->text, &suffix);
    if (string_equals(suffix, "f") || string_equals(suffix, "F")) {
        token->kind = TOKEN_FLOAT;
        token->real = strtof(literal->text, NULL);
    } else if (size_shift(suffix)) {
        token->real = ldexp(token->real, (int)size_shift(suffix));
    } else if (*suffix) {
        return refuse_spelling(literal, error);
    }
    return !isinf(token->real) || refuse_number(literal, "is too large; write inf for that", error);
}

static bool read_integer(const Literal *literal, int base, Error *error)
{
    const char *digits = literal->text + (base == 10 ? 0 : 2);
    Unsigned128 value = 0;
    const char *suffix = wide_parse(digits, (unsigned)base, &value);
    if (!suffix)
        return refuse_size(literal, error);
    unsigned shift = size_shift(suffix);
    // C's suffixes come along with pasted code, and change nothing here.
    if (suffix == digits || (!shift && strspn(suffix, "uUlL") != strlen(suffix)))
        return refuse_spelling(literal, error);
    if (base == 10 && digits[0] == '0' && suffix - digits > 1)
        return refuse_number(literal, "would be octal in C; drop the leading 0, or write it in hex",
                             error);
    if (value > ~(Unsigned128)0 >> shift)
        return refuse_size(literal, error);
    literal->token->kind = TOKEN_INTEGER;
    literal->token->integer = value << shift;
    return true;
}

static int number_base(const char *text)
{
    int letter = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    return letter == 'x' ? 16 : letter == 'b' ? 2 : 10;
}

static size_t number_length(const char *text)
{
    int exponent = number_base(text) == 16 ? 'p' : 'e';
    bool is_pattern = text[0] == '0' && text[1] && strchr("fFdD", text[1]);
    size_t length = 1;
    for (;; length++) {
        char c = text[length];
        bool signs_exponent = (c == '+' || c == '-') && !is_pattern &&
                              tolower((unsigned char)text[length - 1]) == exponent;
        if (!is_word_char(c) && c != '.' && !signs_exponent)
            return length;
    }
}

static bool read_number(const Source *source, Token *token, Error *error)
{
    const char *text = source->text + token->start;
    size_t length = number_length(text);
    token->end = token->start + (uint32_t)length;

    Literal literal;
    literal.source = source;
    literal.token = token;
    size_t kept = 0;
    for (size_t i = 0; i < MIN_OF(length, LONGEST_NUMBER); i++) {
        bool separates = text[i] == '_' && i > 0 && isxdigit((unsigned char)text[i - 1]) &&
                         isxdigit((unsigned char)text[i + 1]);
        if (!separates)
            literal.text[kept++] = text[i];
    }
    literal.text[kept] = '\0';
    if (length > LONGEST_NUMBER)
        return refuse_number(&literal, "has too many digits", error);

    if (read_bit_pattern(&literal))
        return true;
    int base = number_base(literal.text);
    if (base != 2 && strpbrk(literal.text, base == 16 ? "pP" : ".eEfF"))
        return read_real(&literal, error);
    return read_integer(&literal, base, error);
}

static bool read_text(const Source *source, Token *token, Error *error)
{
    const char *text = source->text;
    char quote = text[token->start];
    size_t end = token->start + 1;
    for (; text[end] != quote; end++) {
        if (!text[end])
            return INVALID(error, source_location(source, token->start),
                           "this text never ends; close it with %c", quote);
        if (quote == '"' && text[end] == '\\' && text[end + 1])
            end++;
    }
    token->kind = TOKEN_TEXT;
    token->end = (uint32_t)end + 1;
    return true;
}

static Operator longest_operator(const char *text)
{
    Operator best = OP_NONE;
    for (Operator op = OP_OR; op <= OP_INVERT; op++) {
        const char *spelling = operator_info(op)->spelling;
        if (spelling[0] == text[0] && string_starts_with(text, spelling) &&
            strlen(spelling) > strlen(operator_info(best)->spelling))
            best = op;
    }
    return best;
}

static bool read_punctuation(const Source *source, Token *token, Error *error)
{
    const char *text = source->text + token->start;
    if (strchr("()[]{},:?.;", text[0]) || (text[0] == '=' && text[1] != '=')) {
        token->kind = TOKEN_MARK;
        token->mark = text[0];
        token->end = token->start + 1;
        return true;
    }
    token->kind = TOKEN_OPERATOR;
    token->op = longest_operator(text);
    token->end = token->start + (uint32_t)strlen(operator_info(token->op)->spelling);
    if (token->op != OP_NONE)
        return true;

    Location where = source_location(source, token->start);
    if (text[0] == '^')
        return INVALID(error, where,
                       "'^' could mean two things; write a ** b for a power, or xor(a, b)");
    int length = 1;
    while (((unsigned char)text[length] & 0xC0) == 0x80 && length < 4)
        length++;
    return INVALID(error, where, "unexpected '%.*s' in a formula; %s", length, text,
                   length > 1 ? "retype it in plain ASCII" : "text must be in quotes");
}

bool token_read(const Source *source, size_t offset, Token *token, Error *error)
{
    while (isspace((unsigned char)source->text[offset]))
        offset++;
    const char *text = source->text + offset;
    *token = (Token){.start = (uint32_t)offset, .end = (uint32_t)offset};
    if (!text[0])
        return true;
    if (isdigit((unsigned char)text[0]) || (text[0] == '.' && isdigit((unsigned char)text[1])))
        return read_number(source, token, error);
    if (text[0] == '"' || text[0] == '\'')
        return read_text(source, token, error);

    size_t length = name_length(text);
    if (string_starts_with(text, "${")) {
        size_t inner = name_length(text + 2);
        length = inner > 0 && text[2 + inner] == '}' ? inner + 3 : 0;
    }
    if (length == 0)
        return read_punctuation(source, token, error);
    token->kind = TOKEN_NAME;
    token->end = token->start + (uint32_t)length;
    return true;
}
