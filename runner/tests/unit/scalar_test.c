#include "tests/unit/support.h"

#include <math.h>

#include "value/convert.h"
#include "value/minifloat.h"

static const struct {
    Scalar scalar;
    const Minifloat *format;
} NARROW[] = {{SCALAR_F16, &MINIFLOAT_F16},
              {SCALAR_BF16, &MINIFLOAT_BF16},
              {SCALAR_E4M3, &MINIFLOAT_E4M3},
              {SCALAR_E5M2, &MINIFLOAT_E5M2}};

// Enough for the vector loops and their remainders.
enum { BLOCK = 37 };

static void check_store(size_t kind, double value)
{
    size_t size = scalar_info(NARROW[kind].scalar)->size;
    uint32_t expected = minifloat_encode(NARROW[kind].format, value, ROUND_NEAREST_EVEN, size == 1);
    double values[BLOCK];
    char stored[BLOCK * 2];
    for (size_t i = 0; i < BLOCK; i++)
        values[i] = value;
    scalar_store_reals(NARROW[kind].scalar, values, BLOCK, stored, size);
    assert_memory_equal(stored, &expected, size);
    assert_memory_equal(stored + (BLOCK - 1) * size, &expected, size);
}

TEST(narrow_reals_agree_with_minifloat_at_every_value_and_tie)
{
    for (size_t kind = 0; kind < COUNT_OF(NARROW); kind++) {
        const ScalarInfo *info = scalar_info(NARROW[kind].scalar);
        for (uint32_t bits = 0; bits < 1U << 8 * info->size; bits++) {
            double value = minifloat_decode(NARROW[kind].format, bits);
            double loaded = scalar_real(NARROW[kind].scalar, &bits);
            assert_memory_equal(&loaded, &value, sizeof value);
            double tie = (value + minifloat_decode(NARROW[kind].format, bits + 1)) / 2;
            double probes[] = {value, tie, nextafter(tie, 0), nextafter(tie, 2 * tie),
                               value * 1e30};
            for (size_t i = 0; i < COUNT_OF(probes); i++)
                check_store(kind, probes[i]);
        }
    }
}

TEST(overflow_is_the_first_value_to_round_past_the_range)
{
    for (size_t kind = 0; kind < COUNT_OF(NARROW); kind++) {
        const Minifloat *format = NARROW[kind].format;
        double limit = scalar_info(NARROW[kind].scalar)->overflow;
        uint32_t below = minifloat_encode(format, nextafter(limit, 0), ROUND_NEAREST_EVEN, false);
        assert_true(minifloat_decode(format, below) == minifloat_max(format));
        assert_int_equal(minifloat_encode(format, limit, ROUND_NEAREST_EVEN, false), below + 1);
    }
    double limit = scalar_info(SCALAR_F32)->overflow;
    assert_true(isinf((float)limit) && !isinf((float)nextafter(limit, 0)));
}

static void prints_as(Scalar scalar, double value, const char *expected)
{
    char element[8];
    scalar_store_reals(scalar, &value, 1, element, 0);
    NumberText number = scalar_format(scalar, element);
    assert_string_equal(number.text, expected);
}

TEST(reals_print_with_the_fewest_digits)
{
    prints_as(SCALAR_F32, 0.1, "0.1");
    prints_as(SCALAR_F32, 1.0 / 3, "0.33333334");
    prints_as(SCALAR_F32, 16777216, "16777216");
    prints_as(SCALAR_F32, 0x1p-149, "1e-45");
    prints_as(SCALAR_F32, 0x1.FFFFFEp127, "3.4028235e+38");
    prints_as(SCALAR_F64, 0.1 + 0.2, "0.30000000000000004");
    prints_as(SCALAR_F64, 0x1p-44, "5.684341886080802e-14");
    prints_as(SCALAR_F64, 0x1p-1074, "5e-324");
    prints_as(SCALAR_F64, 1e23, "1e+23");
    prints_as(SCALAR_F64, 1e15, "1000000000000000");
    prints_as(SCALAR_F64, -0.000125, "-0.000125");
    prints_as(SCALAR_F64, 0.0000125, "1.25e-05");
    prints_as(SCALAR_F64, -0.0, "-0");
    prints_as(SCALAR_F64, -INFINITY, "-inf");
    prints_as(SCALAR_F16, 0.1, "0.1");
    prints_as(SCALAR_F16, 65504, "65504");
    prints_as(SCALAR_BF16, 3.14159, "3.14");
    prints_as(SCALAR_E4M3, NAN, "nan");
}

TEST(integers_print_in_full)
{
    uint64_t ones = UINT64_MAX;
    int64_t least = INT64_MIN;
    NumberText texts[] = {scalar_format(SCALAR_U64, &ones), scalar_format(SCALAR_I8, &ones),
                          scalar_format(SCALAR_PTR, &ones), scalar_format(SCALAR_I64, &least)};
    assert_string_equal(texts[0].text, "18446744073709551615");
    assert_string_equal(texts[1].text, "-1");
    assert_string_equal(texts[2].text, "0xffffffffffffffff");
    assert_string_equal(texts[3].text, "-9223372036854775808");
}

static bool reads_back(Scalar scalar, const char *text, uint64_t bits)
{
    double value = strtod(text, NULL);
    uint64_t again = 0;
    return convert_scalars((Strided){SCALAR_F64, &value, 0}, (Strided){scalar, &again, 0}, 1) &&
           memcmp(&again, &bits, scalar_info(scalar)->size) == 0;
}

static int significant_digits(const char *text)
{
    int count = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++)
        count += *text != '.';
    return count;
}

TEST(what_is_printed_reads_back_and_nothing_shorter_would)
{
    uint64_t seed = 1;
    for (Scalar scalar = SCALAR_F16; scalar <= SCALAR_E5M2; scalar++) {
        for (int i = 0; i < 30000; i++) {
            uint64_t bits = next_random(&seed);
            double value = scalar_real(scalar, &bits);
            if (isnan(value))
                continue;
            NumberText number = scalar_format(scalar, &bits);
            assert_true(reads_back(scalar, number.text, bits));
            int digits = significant_digits(number.text);
            char shorter[320];
            snprintf(shorter, sizeof shorter, "%.*g", digits - 1, value);
            if (digits > 1 && strpbrk(number.text, ".e"))
                assert_false(reads_back(scalar, shorter, bits));
        }
    }
}

static void check_integer_conversion(Scalar from, Scalar to, int64_t bits)
{
    enum { STRIDE = LARGEST_SCALAR + 1 };
    char source[BLOCK * LARGEST_SCALAR] = {0};
    char target[BLOCK * STRIDE];
    Integer stored = from == SCALAR_BOOL ? bits & 1 : bits;
    size_t size = scalar_info(from)->size;
    memcpy(source + (BLOCK - 2) * size, &stored, size);
    Integer value = scalar_integer(from, source + (BLOCK - 2) * size);
    bool fits = from == SCALAR_U128 && value < 0
                    ? to == SCALAR_U128
                    : value >= scalar_info(to)->lowest && value <= scalar_info(to)->highest;
    size_t done =
        convert_scalars((Strided){from, source, size}, (Strided){to, target, STRIDE}, BLOCK);
    assert_int_equal(done, fits ? BLOCK : BLOCK - 2);
    assert_true(!fits || scalar_integer(to, target + (BLOCK - 2) * STRIDE) == value);
}

TEST(integers_convert_exactly_or_not_at_all)
{
    uint64_t seed = 2;
    for (int i = 0; i < 50000; i++) {
        Scalar from = (Scalar)(next_random(&seed) % SCALAR_COUNT);
        Scalar to = (Scalar)(next_random(&seed) % SCALAR_COUNT);
        int64_t bits = (int64_t)next_random(&seed);
        if (!scalar_info(from)->is_real && !scalar_info(to)->is_real)
            check_integer_conversion(from, to, bits >> next_random(&seed) % 64);
    }
}

static bool converts(double value, Scalar to)
{
    char element[LARGEST_SCALAR];
    bool ok = convert_scalars((Strided){SCALAR_F64, &value, 0}, (Strided){to, element, 0}, 1);
    assert_true(!ok || scalar_real(to, element) == value);
    return ok;
}

TEST(reals_lose_nothing_but_rounding)
{
    assert_true(converts(255, SCALAR_U8) && !converts(256, SCALAR_U8) && !converts(-1, SCALAR_U8));
    assert_true(!converts(2.5, SCALAR_I32) && !converts(NAN, SCALAR_I32));
    assert_true(converts(-0x1p63, SCALAR_I64) && !converts(0x1p63, SCALAR_I64));
    assert_true(converts(0x1p63, SCALAR_U64) && !converts(0x1p64, SCALAR_U64));
    assert_true(converts(0x1p127, SCALAR_U128) && !converts(0x1p127, SCALAR_I128));
    assert_true(converts(-0x1p127, SCALAR_I128) && !converts(0x1p128, SCALAR_U128));
    assert_true(converts(INFINITY, SCALAR_F16) && !converts(65520, SCALAR_F16));
    assert_true(converts(-INFINITY, SCALAR_E5M2) && !converts(INFINITY, SCALAR_E4M3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrow_reals_agree_with_minifloat_at_every_value_and_tie),
        cmocka_unit_test(overflow_is_the_first_value_to_round_past_the_range),
        cmocka_unit_test(reals_print_with_the_fewest_digits),
        cmocka_unit_test(integers_print_in_full),
        cmocka_unit_test(what_is_printed_reads_back_and_nothing_shorter_would),
        cmocka_unit_test(integers_convert_exactly_or_not_at_all),
        cmocka_unit_test(reals_lose_nothing_but_rounding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
