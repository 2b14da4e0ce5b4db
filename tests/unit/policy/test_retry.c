/* Backoff, Retry-After, status lists and the choice of a policy. */
#include "support.h"

#include "hookline/base/number.h"

#include <limits.h>
#include <time.h>

#define NOW_MS INT64_C(1792567680000) /* 2026-10-21T07:28:00Z */

struct bounds {
    int64_t low_ms;
    int64_t high_ms;
};

static int64_t backoff(const struct retry_policy *policy, int attempt)
{
    struct rng rng = {1};
    return retry_backoff_ms(policy, attempt, 0, &rng);
}

/* The delays must stay within the bounds and come close to both. */
static void assert_spread(const struct retry_policy *policy, int attempt, int64_t last_delay_ms,
                          struct bounds expected)
{
    struct rng rng = {7};
    struct bounds seen = {INT64_MAX, INT64_MIN};
    for (int i = 0; i < 1000; i++) {
        int64_t delay_ms = retry_backoff_ms(policy, attempt, last_delay_ms, &rng);
        seen.low_ms = number_min(seen.low_ms, delay_ms);
        seen.high_ms = number_max(seen.high_ms, delay_ms);
    }
    int64_t margin_ms = (expected.high_ms - expected.low_ms) / 50;
    assert_in_range(seen.low_ms, expected.low_ms, expected.low_ms + margin_ms);
    assert_in_range(seen.high_ms, expected.high_ms - margin_ms, expected.high_ms);
}

TEST(each_strategy_follows_its_formula)
{
    struct retry_policy policy = plain_policy();
    assert_int_equal(backoff(&policy, 1), 1000);
    assert_int_equal(backoff(&policy, 5), 16000);
    assert_int_equal(backoff(&policy, 13), HOUR_MS);
    policy.multiplier = 1.5;
    assert_int_equal(backoff(&policy, 3), 2250);
    policy.strategy = RETRY_LINEAR;
    assert_int_equal(backoff(&policy, 7), 7000);
    assert_int_equal(backoff(&policy, 4000), HOUR_MS);
    policy.strategy = RETRY_CONSTANT;
    assert_int_equal(backoff(&policy, 7), 1000);
}

TEST(each_jitter_fills_its_range)
{
    struct retry_policy policy = plain_policy();
    policy.jitter = JITTER_FULL;
    assert_spread(&policy, 4, 0, (struct bounds){0, 8000});
    policy.jitter = JITTER_EQUAL;
    assert_spread(&policy, 4, 0, (struct bounds){4000, 8000});
    policy.jitter = JITTER_DECORRELATED;
    assert_spread(&policy, 1, 0, (struct bounds){1000, 3000});
    assert_spread(&policy, 2, 20000, (struct bounds){1000, 60000});
    assert_spread(&policy, 9, HOUR_MS, (struct bounds){1000, HOUR_MS});
}

TEST(late_attempts_get_the_cap_still_jittered)
{
    static const int attempts[] = {31, 32, 63, 64, 1000, 1025, INT_MAX};
    struct retry_policy policy = plain_policy();
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        policy.jitter = JITTER_NONE;
        assert_int_equal(backoff(&policy, attempts[i]), HOUR_MS);
        policy.jitter = JITTER_EQUAL;
        assert_spread(&policy, attempts[i], 0, (struct bounds){HOUR_MS / 2, HOUR_MS});
    }
}

TEST(a_schedule_ignores_the_cap_repeats_its_end_and_is_jittered)
{
    struct retry_policy policy = plain_policy();
    policy.schedule = (struct retry_schedule){{5000, DAY_MS}, 2};
    assert_int_equal(backoff(&policy, 1), 5000);
    assert_int_equal(backoff(&policy, 2), DAY_MS);
    assert_int_equal(backoff(&policy, 90), DAY_MS);
    policy.jitter = JITTER_FULL;
    assert_spread(&policy, 2, 0, (struct bounds){0, DAY_MS});
    policy.jitter = JITTER_DECORRELATED;
    assert_spread(&policy, 1, 0, (struct bounds){5000, 15000});
}

static struct retry_policy random_policy(struct rng *rng)
{
    struct retry_policy policy = {0};
    policy.strategy = (enum retry_strategy)rng_between(rng, RETRY_EXPONENTIAL, RETRY_CONSTANT);
    policy.base_ms = rng_between(rng, 1, INT64_C(1) << rng_between(rng, 0, 41));
    policy.cap_ms = rng_between(rng, 1, INT64_C(1) << rng_between(rng, 0, 41));
    policy.multiplier = (double)rng_between(rng, 10, 1000) / 10;
    return policy;
}

static void check_delays(struct retry_policy policy, struct rng *rng)
{
    int64_t floor_ms = number_min(policy.base_ms, policy.cap_ms);
    int64_t plain_ms = floor_ms;
    int64_t decorrelated_ms = 0;
    for (int attempt = 1; attempt < 5000; attempt += 1 + (attempt / 4)) {
        policy.jitter = JITTER_NONE;
        int64_t next_ms = retry_backoff_ms(&policy, attempt, 0, rng);
        assert_in_range(next_ms, plain_ms, policy.cap_ms);
        plain_ms = next_ms;
        policy.jitter = JITTER_FULL;
        assert_in_range(retry_backoff_ms(&policy, attempt, 0, rng), 0, plain_ms);
        policy.jitter = JITTER_EQUAL;
        assert_in_range(retry_backoff_ms(&policy, attempt, 0, rng), plain_ms / 2, plain_ms);
        policy.jitter = JITTER_DECORRELATED;
        int64_t most_ms = 3 * number_max(decorrelated_ms, policy.base_ms);
        decorrelated_ms = retry_backoff_ms(&policy, attempt, decorrelated_ms, rng);
        assert_in_range(decorrelated_ms, floor_ms, number_min(most_ms, policy.cap_ms));
    }
}

TEST(delays_stay_in_range_for_any_policy)
{
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct rng rng = {seed};
        check_delays(random_policy(&rng), &rng);
    }
}

TEST(retry_after_is_read_in_utc_whatever_the_zone)
{
    static const struct {
        const char *value;
        int64_t wait_ms;
    } cases[] = {
        {"120", 120000},
        {" 120 ", 120000},
        {"1.5", 1500},
        {"0.0019999999999999999999999", 1},
        {"Wed, 21 Oct 2026 07:29:40 GMT", 100000},
        {"Wednesday, 21-Oct-26 07:29:40 GMT", 100000},
        {"Wed Oct 21 07:29:40 2026", 100000},
        {"2026-10-21T07:29:40Z", 100000},
        {"2026-10-21T09:29:40.250+02:00", 100250},
        {"2026-10-21T07:29:40", 100000},
        {"999999999999999999999999999999", 6 * HOUR_MS},
        {"20261021", 6 * HOUR_MS},
        {"Fri, 31 Dec 9999 23:59:59 GMT", 6 * HOUR_MS},
        {"Wed Oct 21 07:28:00 1201202260", 6 * HOUR_MS},
        {"Wed, 21 Oct 2026 07:27:00 GMT", 0},
        {"2026-10-21T07:27:00Z", 0},
        {"-3", 0},
        {"-20301021", 0},
        {"0", 0},
        {"", 0},
        {"soon", 0},
        {"5 minutes", 0},
        {"1e3", 0},
        {NULL, 0},
    };
    assert_int_equal(setenv("TZ", "EST5", 1), 0);
    tzset();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(retry_after_ms(cases[i].value, NOW_MS, 6 * HOUR_MS), cases[i].wait_ms);
    }
}

TEST(status_lists_are_read_and_written)
{
    struct status_set set = statuses(" 503, 408,500-502 ,3XX,599");
    assert_true(status_set_has(&set, 300) && status_set_has(&set, 399));
    assert_false(status_set_has(&set, 400) || status_set_has(&set, 504));
    assert_false(status_set_has(&set, -1) || status_set_has(&set, 999));
    struct buf text = {0};
    status_set_format(&set, &text);
    assert_string_equal(text.data, "3xx,408,500-503,599");
    buf_free(&text);
}

TEST(a_bad_status_list_is_refused)
{
    static const char *const bad[] = {"99",   "600",  "6xx",  "0xx",  "axx",     "50x", "504-500",
                                      "500-", "40 8", "5000", "-500", "500-600", "all", "408;429"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct status_set set;
        struct error error;
        assert_false(status_set_parse(span_of(bad[i]), &set, &error));
        assert_mentions(&error, "5xx");
    }
}

TEST(the_event_policy_wins_and_a_lost_one_means_default)
{
    static const struct retry_policies policies = {
        {{.name = "default"}, {.name = "brief"}, {.name = "lenient"}}, 3};
    assert_string_equal(retry_choose(&policies, "brief", "lenient")->name, "brief");
    assert_string_equal(retry_choose(&policies, NULL, "lenient")->name, "lenient");
    assert_string_equal(retry_choose(&policies, NULL, NULL)->name, "default");
    assert_string_equal(retry_choose(&policies, "lost", "lenient")->name, "default");
    assert_null(retry_find(&policies, "lost"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_strategy_follows_its_formula),
        cmocka_unit_test(each_jitter_fills_its_range),
        cmocka_unit_test(late_attempts_get_the_cap_still_jittered),
        cmocka_unit_test(a_schedule_ignores_the_cap_repeats_its_end_and_is_jittered),
        cmocka_unit_test(delays_stay_in_range_for_any_policy),
        cmocka_unit_test(retry_after_is_read_in_utc_whatever_the_zone),
        cmocka_unit_test(status_lists_are_read_and_written),
        cmocka_unit_test(a_bad_status_list_is_refused),
        cmocka_unit_test(the_event_policy_wins_and_a_lost_one_means_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
