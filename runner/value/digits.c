// Numbers as text: the formatting half of scalar.h.
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "value/scalar.h"

// digits * 10^exponent
typedef struct Decimal {
    uint64_t digits;
    int exponent;
} Decimal;

// Each is exact as a double, so a product or quotient with it is rounded only once.
static const double POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

enum { DOUBLE_DIGITS = 17, FLOAT_DIGITS = 9 };

static bool has_exact_power(int exponent)
{
    return abs(exponent) < (int)COUNT_OF(POWERS_OF_TEN);
}

static double times_power(double value, int exponent)
{
    return exponent < 0 ? value / POWERS_OF_TEN[-exponent] : value * POWERS_OF_TEN[exponent];
}

// What strtod makes of it.
static double decimal_value(Decimal decimal)
{
    if (decimal.digits >> 53 == 0 && has_exact_power(decimal.exponent))
        return times_power((double)decimal.digits, decimal.exponent);
    char text[48];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
    return strtod(text, NULL);
}

static Decimal round_to_digits(double magnitude, int count)
{
    int exponent = (int)floor(log10(magnitude)) + 1 - count;
    if (count <= FLOAT_DIGITS && has_exact_power(exponent))
        return (Decimal){(uint64_t)llrint(times_power(magnitude, -exponent)), exponent};

    char text[48];
    snprintf(text, sizeof text, "%.*e", count - 1, magnitude);
    Decimal decimal = {0};
    const char *at = text;
    for (; *at != 'e'; at++) {
        if (*at != '.')
            decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
    }
    decimal.exponent = (int)strtol(at + 1, NULL, 10) + 1 - count;
    return decimal;
}

static bool reads_back(Scalar scalar, Decimal decimal, double magnitude)
{
    double value = decimal_value(decimal);
    char element[8];
    scalar_store_reals(scalar, &value, 1, element, 0);
    return value < scalar_info(scalar)->overflow && scalar_real(scalar, element) == magnitude;
}

// A type keeps any number of this many digits, so a shorter form shows as trailing zeros.
static int safe_digits(Scalar scalar, double magnitude)
{
    if (scalar == SCALAR_F64)
        return isnormal(magnitude) ? 15 : 1;
    return scalar == SCALAR_F32 && isnormal((float)magnitude) ? 6 : 1;
}

static Decimal shortest_decimal(Scalar scalar, double magnitude)
{
    int unused = 0;
    bool is_power_of_two = frexp(magnitude, &unused) == 0.5;
    for (int count = safe_digits(scalar, magnitude);; count++) {
        Decimal decimal = round_to_digits(magnitude, count);
        if (count == DOUBLE_DIGITS || reads_back(scalar, decimal, magnitude))
            return decimal;
        // The gap above a power of two is twice that below, so the farther neighbour may do.
        decimal.digits++;
        if (is_power_of_two && reads_back(scalar, decimal, magnitude))
            return decimal;
    }
}

static NumberText wide_format(WideInteger value)
{
    char reversed[40];
    size_t count = 0;
    Unsigned128 rest = value.magnitude;
    for (; rest > UINT64_MAX; rest /= 10)
        reversed[count++] = (char)('0' + rest % 10);
    // The rest in 64 bits, which divide far faster.
    uint64_t small = (uint64_t)rest;
    do
        reversed[count++] = (char)('0' + small % 10);
    while (small /= 10);

    NumberText number = {"-"};
    for (char *at = number.text + value.is_negative; count > 0; at++)
        *at = reversed[--count];
    return number;
}

NumberText integer_format(Integer value)
{
    return wide_format(scalar_load_wide(SCALAR_I128, &value));
}

NumberText scalar_format_highest(Scalar scalar)
{
    return scalar == SCALAR_U128 ? wide_format((WideInteger){.magnitude = ~(Unsigned128)0})
                                 : integer_format(scalar_info(scalar)->highest);
}

const char *wide_parse(const char *text, unsigned base, Unsigned128 *value)
{
    static const char DIGITS[] = "0123456789abcdef";
    for (*value = 0;; text++) {
        const char *digit = memchr(DIGITS, tolower((unsigned char)*text), base);
        if (!digit)
            return text;
        if (*value > ~(Unsigned128)0 / base ||
            __builtin_add_overflow(*value * base, (unsigned)(digit - DIGITS), value))
            return NULL;
    }
}

// In plain notation from 1e-4 up to 1e16, as Python has it. `text` is zeroed.
static void write_decimal(Decimal decimal, char *text, size_t size)
{
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    NumberText digits = integer_format(decimal.digits);
    int count = (int)strlen(digits.text);
    int point = count + decimal.exponent;
    if (point < -3 || point > 16) {
        snprintf(text, size, "%c%s%.16se%+03d", digits.text[0], count > 1 ? "." : "",
                 digits.text + 1, point - 1);
        return;
    }
    for (int place = MIN_OF(point - 1, 0); place < MAX_OF(count, point); place++) {
        if (place == point)
            *text++ = '.';
        *text++ = (char)(place >= 0 && place < count ? digits.text[place] : '0');
    }
}

static NumberText format_real(Scalar scalar, double value)
{
    if (isnan(value))
        return (NumberText){"nan"};
    if (isinf(value))
        return value < 0 ? (NumberText){"-inf"} : (NumberText){"inf"};
    if (value == 0)
        return signbit(value) ? (NumberText){"-0"} : (NumberText){"0"};
    // 65500 would read back as the f16 65504 too, but is no shorter.
    if (fabs(value) < 1e10 && value == trunc(value))
        return integer_format((int64_t)value);
    NumberText number = {{value < 0 ? '-' : '\0'}};
    write_decimal(shortest_decimal(scalar, fabs(value)), number.text + (value < 0),
                  sizeof number.text - 1);
    return number;
}

NumberText real_format(double value)
{
    return format_real(SCALAR_F64, value);
}

NumberText scalar_format(Scalar scalar, const void *element)
{
    if (scalar_info(scalar)->is_real)
        return format_real(scalar, scalar_real(scalar, element));
    WideInteger value = scalar_load_wide(scalar, element);
    if (scalar != SCALAR_PTR)
        return wide_format(value);
    NumberText number;
    snprintf(number.text, sizeof number.text, "0x%" PRIx64, (uint64_t)value.magnitude);
    return number;
}
