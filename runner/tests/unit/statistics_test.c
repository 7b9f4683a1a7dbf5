#include "tests/unit/support.h"

#include <math.h>

#include "worker/timing/statistics.h"

static double uniform(uint64_t *seed)
{
    return ((double)(next_random(seed) >> 11) + 0.5) * 0x1p-53;
}

// Skewed, as timings are. Its median is `median`.
static Summary draw(uint64_t *seed, size_t count, double median, double tail)
{
    double samples[500];
    for (size_t i = 0; i < count; i++)
        samples[i] = median * (1 + tail * (-log(uniform(seed)) - M_LN2));
    return summarize(samples, count);
}

TEST(a_summary_ignores_outliers)
{
    Summary summary = summarize((double[]){4, 1000, 2, 1, 3}, 5);
    assert_true(summary.median == 3 && summary.spread == 2.0 / 3);
    assert_true(summary.low == 1 && summary.high == 1000);
    assert_false(summary_is_tight(&summary));
    summary = summarize((double[]){2, 1}, 2);
    assert_true(summary.median == 1.5);
}

TEST(a_sample_is_the_mean_without_the_extreme_tenths)
{
    assert_true(sample_from((double[]){3}, 1) == 3);
    assert_true(sample_from((double[]){1, 2, 6}, 3) == 3);
    assert_true(sample_from((double[]){1, 2, 1, 1000, 2, 1, 2, -1000, 2, 1}, 10) == 1.5);
    // Rates divide by it, and a baseline without a time is refused.
    assert_true(sample_from((double[]){-1e-6, 0}, 2) > 0);
}

TEST(only_short_launches_are_averaged)
{
    assert_int_equal(timings_to_average(1), 1);
    assert_int_equal(timings_to_average(13e-6), 1);
    assert_int_equal(timings_to_average(12e-6), 2);
    assert_int_equal(timings_to_average(2e-6), 40);
    assert_int_equal(timings_to_average(1e-6), 100);
    assert_int_equal(timings_to_average(-1e-6), 100);
}

TEST(the_interval_holds_the_true_median_as_often_as_it_says)
{
    static const size_t COUNTS[] = {8, 20, 75, 300};
    enum { TRIES = 3000 };
    uint64_t seed = 5;
    for (size_t c = 0; c < sizeof COUNTS / sizeof *COUNTS; c++) {
        int misses = 0;
        for (int i = 0; i < TRIES; i++) {
            Summary summary = draw(&seed, COUNTS[c], 1, 0.5);
            misses += summary.low > 1 || summary.high < 1;
        }
        // Ranks are whole numbers, which can only widen the interval.
        assert_in_range(misses, 1, TRIES * (100 - CONFIDENCE) / 100 * 3 / 2);
    }
}

TEST(noise_is_no_difference_and_a_tenth_is_one)
{
    uint64_t seed = 6;
    int false_alarms = 0;
    for (int i = 0; i < 1000; i++) {
        Summary base = draw(&seed, 100, 1e-3, 0.03);
        Summary same = draw(&seed, 100, 1e-3, 0.03);
        Summary slower = draw(&seed, 100, 1.1e-3, 0.03);
        false_alarms += ratio_is_measurable(ratio_of(&same, &base, true));
        assert_true(ratio_of(&slower, &base, false).low > 1);
    }
    assert_in_range(false_alarms, 0, 10);
}

TEST(exact_samples_still_leave_the_doubt_of_placement)
{
    Summary a = summarize((double[]){15.33e-6, 15.33e-6}, 2);
    Summary b = summarize((double[]){15.81e-6, 15.81e-6}, 2);
    Summary nothing = summarize((double[]){0}, 1);
    assert_false(ratio_is_measurable(ratio_of(&b, &a, true)));
    Summary empty = summarize((double[]){2.62e-6, 2.62e-6}, 2);
    Summary empty_elsewhere = summarize((double[]){2.91e-6, 2.91e-6}, 2);
    assert_false(ratio_is_measurable(ratio_of(&empty_elsewhere, &empty, false)));
    assert_true(isfinite(ratio_of(&a, &nothing, true).high));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_summary_ignores_outliers),
        cmocka_unit_test(a_sample_is_the_mean_without_the_extreme_tenths),
        cmocka_unit_test(only_short_launches_are_averaged),
        cmocka_unit_test(the_interval_holds_the_true_median_as_often_as_it_says),
        cmocka_unit_test(noise_is_no_difference_and_a_tenth_is_one),
        cmocka_unit_test(exact_samples_still_leave_the_doubt_of_placement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
