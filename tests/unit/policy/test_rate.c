/* The rate limiter's burst and pace. */
#include "support.h"

#include "hookline/policy/rate.h"

/* Starts all that the limiter allows at this time. */
static int take_all(struct rate_limiter *limiter, double per_second, int64_t now_ms)
{
    int starts = 0;
    for (; rate_next_ms(limiter, per_second) <= now_ms; starts++) {
        rate_take(limiter, per_second, now_ms);
    }
    return starts;
}

TEST(a_burst_is_one_seconds_worth_and_at_least_one)
{
    static const struct {
        double per_second;
        int burst;
    } cases[] = {{1e-300, 1}, {0.5, 1}, {1, 1}, {2.5, 2}, {3, 3}, {100, 100}, {20000, 20000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rate_limiter limiter = {0};
        assert_int_equal(take_all(&limiter, cases[i].per_second, 0), cases[i].burst);
        int64_t rested_ms = rate_rested_ms(&limiter);
        struct rate_limiter idle = limiter;
        assert_int_equal(take_all(&limiter, cases[i].per_second, rested_ms), cases[i].burst);
        assert_int_equal(take_all(&idle, cases[i].per_second, rested_ms + DAY_MS), cases[i].burst);
    }
}

TEST(the_pace_after_the_burst_is_the_rate)
{
    static const double rates[] = {0.5, 7, 300, 3000};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        struct rate_limiter limiter = {0};
        take_all(&limiter, rates[i], 0);
        int starts = 0;
        for (int64_t now_ms = 1; now_ms <= MINUTE_MS; now_ms++) {
            starts += take_all(&limiter, rates[i], now_ms);
        }
        assert_in_range(starts, (int)(rates[i] * 60 * 0.99), (int)(rates[i] * 60));
    }
}

TEST(a_new_rate_drops_an_old_debt_but_grants_no_burst)
{
    struct rate_limiter limiter = {0};
    rate_take(&limiter, 0.001, 0);
    rate_adopt(&limiter, 0.001, 0);
    assert_int_equal(rate_next_ms(&limiter, 0.001), 1000 * SECOND_MS);
    rate_adopt(&limiter, 10, 0);
    assert_int_equal(rate_next_ms(&limiter, 10), 100);
}

TEST(zero_is_no_limit)
{
    struct rate_limiter limiter = {0};
    rate_take(&limiter, 0, HOUR_MS);
    assert_int_equal(rate_rested_ms(&limiter), 0);
    rate_take(&limiter, 0.001, 0);
    assert_int_equal(rate_next_ms(&limiter, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_is_one_seconds_worth_and_at_least_one),
        cmocka_unit_test(the_pace_after_the_burst_is_the_rate),
        cmocka_unit_test(a_new_rate_drops_an_old_debt_but_grants_no_burst),
        cmocka_unit_test(zero_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
