/* RFC 3339 times, and the clocks. */
#include "hookline/base/clock.h"
#include "hookline/base/timestamp.h"
#include "support.h"

#include <time.h>

static int64_t parse(const char *text)
{
    int64_t at_ms = 0;
    struct error error;
    if (!timestamp_parse(span_of(text), &at_ms, &error)) {
        fail_msg("%s: %s", text, error.text);
    }
    return at_ms;
}

static void expect_refusal(const char *text, const char *reason)
{
    int64_t at_ms = 0;
    struct error error;
    if (timestamp_parse(span_of(text), &at_ms, &error)) {
        fail_msg("took %s", text);
    }
    expect_mention(error.text, reason);
}

TEST(times_are_shown_in_utc_and_within_four_digit_years)
{
    assert_string_equal(timestamp_format(0).text, "1970-01-01T00:00:00.000Z");
    assert_string_equal(timestamp_format(-1).text, "1969-12-31T23:59:59.999Z");
    assert_string_equal(timestamp_format(951782400007).text, "2000-02-29T00:00:00.007Z");
    assert_string_equal(timestamp_format(INT64_MAX).text, "9999-12-31T23:59:59.999Z");
    assert_string_equal(timestamp_format(INT64_MIN).text, "0000-01-01T00:00:00.000Z");
}

static void expect_agreement_with_libc(time_t seconds)
{
    struct tm fields;
    char expected[32];
    strftime(expected, sizeof expected, "%Y-%m-%dT%H:%M:%S.250Z", gmtime_r(&seconds, &fields));
    assert_string_equal(timestamp_format(seconds * SECOND_MS + 250).text, expected);
    assert_int_equal(parse(expected), seconds * SECOND_MS + 250);
}

TEST(the_calendar_agrees_with_libc)
{
    struct rng rng = {8};
    for (time_t day = 0; day < 50000; day++) {
        expect_agreement_with_libc(day * 86400 + rng_between(&rng, 0, 86399));
    }
    for (int round = 0; round < 5000; round++) {
        expect_agreement_with_libc(rng_between(&rng, -30000000000, 253402300799));
    }
}

TEST(one_moment_has_many_spellings)
{
    static const char *const TEXTS[] = {
        "2026-10-21t07:28:00z",      "2026-10-21 07:28:00.000Z", "2026-10-21T07:28:00.000999999Z",
        "2026-10-21T09:28:00+02:00", "2026-10-21T12:58:00+0530", "2026-10-20 23:28:00-08",
        "2026-10-21T07:27:60Z",      " 2026-10-21T07:28:00Z\n",
    };
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        assert_int_equal(parse(TEXTS[i]), parse("2026-10-21T07:28:00Z"));
    }
    assert_int_equal(parse("1970-01-01T00:00:00.5Z"), 500);
}

TEST(impossible_times_are_refused)
{
    static const char *const TEXTS[] = {
        "",
        "2026-10-21",
        "1792567680",
        "2026-02-29T00:00:00Z",
        "2100-02-29T00:00:00Z",
        "2026-00-01T00:00:00Z",
        "2026-13-01T00:00:00Z",
        "2026-04-31T00:00:00Z",
        "2026-04-00T00:00:00Z",
        "2026-10-21T24:00:00Z",
        "2026-10-21T07:60:00Z",
        "2026-10-21T07:28:00.Z",
    };
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        expect_refusal(TEXTS[i], "such as 2026-10-21T07:28:00Z");
    }
}

TEST(a_time_needs_its_offset)
{
    expect_refusal("2026-10-21T07:28:00", "offset");
    expect_refusal("2026-10-21T07:28:00+24:00", "offset");
    expect_refusal("2026-10-21T07:28:00+02:", "offset");
    expect_refusal("2026-10-21T07:28:00Zulu", "offset");
}

TEST(the_clocks_have_the_right_units)
{
    /* time() may lag by a tick. */
    time_t before = time(NULL);
    int64_t wall_ms = clock_wall_ms();
    assert_in_range(wall_ms / SECOND_MS, before, time(NULL) + 1);

    int64_t before_us = clock_monotonic_us();
    int64_t monotonic_ms = clock_monotonic_ms();
    assert_in_range(monotonic_ms, before_us / 1000, clock_monotonic_us() / 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_shown_in_utc_and_within_four_digit_years),
        cmocka_unit_test(the_calendar_agrees_with_libc),
        cmocka_unit_test(one_moment_has_many_spellings),
        cmocka_unit_test(impossible_times_are_refused),
        cmocka_unit_test(a_time_needs_its_offset),
        cmocka_unit_test(the_clocks_have_the_right_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
