#include "tests/unit/support.h"

#include <math.h>

#include "value/compare.h"

static bool agree(Scalar scalar, const void *got, const void *want, Tolerance tolerance)
{
    Comparison comparison = {0};
    compare_block(&(CompareBlock){type_of_scalar(scalar), 0, 1, got, want, .selected = NULL},
                  &tolerance, &comparison);
    return comparison.different == 0;
}

#define FLOATS(got, want, ...)                                                                     \
    agree(SCALAR_F32, &(float){got}, &(float){want}, (Tolerance){__VA_ARGS__})

TEST(tolerances_mean_what_the_manual_says)
{
    assert_true(FLOATS(-0.0F, 0, 0));
    assert_false(FLOATS(0x1.000002p0F, 1, 0));
    assert_true(FLOATS(0x1.000002p0F, 1, .ulp = 1));
    assert_false(FLOATS(0x1.000004p0F, 1, .ulp = 1));
    assert_true(FLOATS(-0x1p-149F, 0x1p-149F, .ulp = 2));
    assert_true(FLOATS(1, 2, .rtol = 0.5));
    assert_false(FLOATS(2, 1, .rtol = 0.5));
    assert_true(FLOATS(2, 1, .atol = 0.5, .rtol = 0.5));
}

TEST(steps_are_counted_exactly_across_binades)
{
    for (uint16_t got = 0; got < 0x7BF0; got++) {
        for (uint16_t steps = 1; steps < 8; steps++) {
            uint16_t want = got + steps;
            assert_true(agree(SCALAR_F16, &got, &want, (Tolerance){.ulp = steps}));
            assert_false(agree(SCALAR_F16, &want, &got, (Tolerance){.ulp = steps - 1U}));
        }
    }
}

TEST(no_tolerance_covers_nan_or_infinity)
{
    assert_false(FLOATS(NAN, NAN, .atol = INFINITY));
    assert_true(FLOATS(NAN, -NAN, .nan_equal = true));
    assert_false(FLOATS(NAN, 1, .nan_equal = true, .ulp = UINT64_MAX));
    assert_true(FLOATS(INFINITY, INFINITY, 0));
    assert_false(FLOATS(1, INFINITY, .rtol = 1));
    assert_false(FLOATS(INFINITY, 0x1.FFFFFEp127F, .ulp = 1));
}

TEST(wide_integers_are_compared_exactly)
{
    uint64_t top = UINT64_MAX;
    uint64_t next = top - 1;
    assert_false(agree(SCALAR_U64, &top, &next, (Tolerance){0}));
    assert_true(agree(SCALAR_U64, &top, &next, (Tolerance){.atol = 1}));
    assert_false(agree(SCALAR_U64, &top, &(uint64_t){0}, (Tolerance){.ulp = 1}));
}

TEST(padding_is_not_compared)
{
    Arena arena = {0};
    Error error;
    Field fields[] = {{.name = "a", type_of_scalar(SCALAR_U8)},
                      {.name = "b", type_of_scalar(SCALAR_U16)}};
    const Type *type = type_make_struct(&arena, "S", fields, 2, &error);
    Comparison comparison = {0};
    compare_block(&(CompareBlock){type, 0, 2, "a-bca-bc", "a+bca-bd", .selected = NULL},
                  &(Tolerance){0}, &comparison);
    assert_int_equal(comparison.different, 1);
    assert_int_equal(comparison.first[0].index, 1);
    assert_string_equal(comparison.first[0].leaf->path, ".b");
    arena_free(&arena);
}

TEST(parts_merge_in_any_order_past_32_bits)
{
    enum { COUNT = 2000 };
    static float got[COUNT];
    static float want[COUNT];
    static uint8_t selected[COUNT];
    memset(selected, 1, COUNT);
    want[3] = want[600] = want[601] = 1;
    want[1999] = 7;
    selected[601] = 0;
    Comparison total = {0};
    for (uint64_t part = 3; part-- > 0;) {
        Comparison one = {0};
        CompareBlock block = {type_of_scalar(SCALAR_F32), (part + 1) << 32, COUNT, got, want,
                              .selected = selected};
        compare_block(&block, &(Tolerance){0}, &one);
        comparison_merge(&total, &one);
    }
    assert_int_equal(total.compared, 3 * (COUNT - 1));
    assert_int_equal(total.different, 9);
    assert_int_equal(total.different_zero, 9);
    assert_int_equal(total.different_undef, 0);
    assert_int_equal(total.first[1].index, (1ULL << 32) + 600);
    assert_int_equal(total.first[4].index, (2ULL << 32) + 600);
    assert_int_equal(total.largest.index, (1ULL << 32) + 1999);
    assert_true(total.largest.error == 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tolerances_mean_what_the_manual_says),
        cmocka_unit_test(steps_are_counted_exactly_across_binades),
        cmocka_unit_test(no_tolerance_covers_nan_or_infinity),
        cmocka_unit_test(wide_integers_are_compared_exactly),
        cmocka_unit_test(padding_is_not_compared),
        cmocka_unit_test(parts_merge_in_any_order_past_32_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
