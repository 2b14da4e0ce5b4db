/* Buckets, and the quantiles estimated from them. */
#include "hookline/base/histogram.h"
#include "support.h"

static const struct histogram_scale SCALE = {{10, 100, 1000}};

TEST(a_bound_belongs_to_its_bucket)
{
    static const int64_t values[] = {-5, 0, 10, 11, 100, 1000, 1001};
    static const int64_t counts[HISTOGRAM_MAX_BUCKETS] = {3, 2, 1, 1};
    struct histogram histogram = {0};

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        histogram_add(&histogram, &SCALE, values[i]);
    }
    assert_int_equal(histogram_bound_count(&SCALE), 3);
    assert_memory_equal(histogram.counts, counts, sizeof counts);
    assert_int_equal(histogram.sum, 2122);
    assert_int_equal(histogram.max, 1001);
}

TEST(quantiles_of_an_even_spread_are_exact_after_a_merge)
{
    struct histogram halves[2] = {0};
    for (int64_t value = 1; value <= 2000; value++) {
        histogram_add(&halves[value % 2], &SCALE, value);
    }
    histogram_merge(&halves[1], &halves[0]);

    assert_int_equal(histogram_count(&halves[1]), 2000);
    assert_float_equal(histogram_quantile(&halves[1], &SCALE, 0.025), 50, 0.01);
    assert_float_equal(histogram_quantile(&halves[1], &SCALE, 0.25), 500, 0.01);
    assert_float_equal(histogram_quantile(&halves[1], &SCALE, 0.99), 1980, 0.01);
}

TEST(a_quantile_never_exceeds_the_largest_value)
{
    struct histogram histogram = {0};
    assert_float_equal(histogram_quantile(&histogram, &SCALE, 0.99), 0, 0);

    histogram_add(&histogram, &SCALE, 120);
    assert_float_equal(histogram_quantile(&histogram, &SCALE, 1), 120, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bound_belongs_to_its_bucket),
        cmocka_unit_test(quantiles_of_an_even_spread_are_exact_after_a_merge),
        cmocka_unit_test(a_quantile_never_exceeds_the_largest_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
