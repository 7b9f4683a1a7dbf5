#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <math.h>

#include "base/memory.h"
#include "value/minifloat.h"

static const Minifloat *const FORMATS[] = {&MINIFLOAT_F16, &MINIFLOAT_BF16, &MINIFLOAT_E4M3,
                                           &MINIFLOAT_E5M2, &MINIFLOAT_TF32};

static void decodes_known_patterns(void **state)
{
    (void)state;
    assert_true(minifloat_decode(&MINIFLOAT_F16, 0xC000) == -2);
    assert_true(minifloat_decode(&MINIFLOAT_F16, 1) == 0x1p-24);
    assert_true(minifloat_decode(&MINIFLOAT_BF16, 0x3FC0) == 1.5);
    assert_true(minifloat_decode(&MINIFLOAT_E5M2, 0xFC) == -INFINITY);
    assert_true(isnan(minifloat_decode(&MINIFLOAT_E4M3, 0x7F)));
    assert_true(minifloat_max(&MINIFLOAT_F16) == 65504);
    assert_true(minifloat_max(&MINIFLOAT_E4M3) == 448);
    assert_true(minifloat_max(&MINIFLOAT_E5M2) == 57344);
}

static void check_gap(const Minifloat *format, uint32_t low)
{
    double exact = minifloat_decode(format, low);
    double middle = (exact + minifloat_decode(format, low + 1)) / 2;
    assert_int_equal(minifloat_encode(format, exact, ROUND_UP, false), low);
    assert_int_equal(minifloat_encode(format, nextafter(exact, INFINITY), ROUND_UP, false),
                     low + 1);
    assert_int_equal(minifloat_encode(format, middle, ROUND_DOWN, false), low);
    assert_int_equal(minifloat_encode(format, middle, ROUND_TOWARD_ZERO, false), low);
    assert_int_equal(minifloat_encode(format, middle, ROUND_NEAREST_AWAY, false), low + 1);
    assert_int_equal(minifloat_encode(format, middle, ROUND_NEAREST_EVEN, false), low + (low & 1));
    assert_int_equal(minifloat_encode(format, nextafter(middle, 0), ROUND_NEAREST_EVEN, false),
                     low);
}

static void rounds_within_every_gap(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        double largest = minifloat_max(FORMATS[i]);
        for (uint32_t low = 0; minifloat_decode(FORMATS[i], low) < largest; low++)
            check_gap(FORMATS[i], low);
    }
}

static void overflows_or_saturates(void **state)
{
    (void)state;
    assert_int_equal(minifloat_encode(&MINIFLOAT_F16, 65520, ROUND_NEAREST_EVEN, false), 0x7C00);
    assert_int_equal(minifloat_encode(&MINIFLOAT_F16, -1e300, ROUND_UP, false), 0xFBFF);
    assert_int_equal(minifloat_encode(&MINIFLOAT_F16, INFINITY, ROUND_DOWN, false), 0x7C00);
    assert_int_equal(minifloat_encode(&MINIFLOAT_F16, NAN, ROUND_DOWN, true), 0x7FFF);
    assert_int_equal(minifloat_encode(&MINIFLOAT_E4M3, 465, ROUND_NEAREST_EVEN, false), 0x7F);
    assert_int_equal(minifloat_encode(&MINIFLOAT_E4M3, -INFINITY, ROUND_UP, true), 0xFE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decodes_known_patterns),
        cmocka_unit_test(rounds_within_every_gap),
        cmocka_unit_test(overflows_or_saturates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
