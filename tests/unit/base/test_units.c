/* Numbers, durations, sizes and rates. */
#include "hookline/base/clock.h"
#include "hookline/base/units.h"
#include "support.h"

typedef bool whole_parser(struct span text, int64_t *value, struct error *error);
typedef bool real_parser(struct span text, double *value, struct error *error);

static int64_t whole(whole_parser *parse, const char *text)
{
    int64_t value = 0;
    struct error error;
    if (!parse(span_of(text), &value, &error)) {
        fail_msg("%s: %s", text, error.text);
    }
    return value;
}

static double real(real_parser *parse, const char *text)
{
    double value = 0;
    struct error error;
    if (!parse(span_of(text), &value, &error)) {
        fail_msg("%s: %s", text, error.text);
    }
    return value;
}

/* `texts` is a list separated by '|'. */
static void refuse_wholes(whole_parser *parse, const char *texts, const char *reason)
{
    int64_t value = 0;
    struct error error;
    assert_false(parse(span_of(NULL), &value, &error));
    struct span list = span_of(texts);
    for (struct span text; span_next_item(&list, '|', &text);) {
        if (parse(text, &value, &error)) {
            fail_msg("took %.*s", (int)text.size, text.data);
        }
        expect_mention(error.text, reason);
    }
}

static void refuse_reals(real_parser *parse, const char *texts, const char *reason)
{
    double value = 0;
    struct error error;
    assert_false(parse(span_of(NULL), &value, &error));
    struct span list = span_of(texts);
    for (struct span text; span_next_item(&list, '|', &text);) {
        if (parse(text, &value, &error)) {
            fail_msg("took %.*s", (int)text.size, text.data);
        }
        expect_mention(error.text, reason);
    }
}

TEST(integers_reach_their_limits)
{
    assert_int_equal(whole(units_parse_integer, " +010 "), 10);
    assert_int_equal(whole(units_parse_integer, "9223372036854775807"), INT64_MAX);
    assert_int_equal(whole(units_parse_integer, "-9223372036854775808"), INT64_MIN);
    refuse_wholes(units_parse_integer, "9223372036854775808|-9223372036854775809", "digits");
    refuse_wholes(units_parse_integer, "-|+-1|1.0|1e3|0x10|1 2|ten", "such as 10");
}

TEST(decimals_are_plain_and_finite)
{
    assert_true(real(units_parse_decimal, "0.005") == 0.005);
    assert_true(real(units_parse_decimal, "-2") == -2);
    assert_true(real(units_parse_decimal, ".5") == 0.5);
    refuse_reals(units_parse_decimal, ".|1.|0,5|inf|nan|0x1p3|1.2.3", "such as 2 or 0.5");
    char huge[400] = {0};
    memset(huge, '9', sizeof huge - 1);
    refuse_reals(units_parse_decimal, huge, "such as");
}

TEST(durations_need_units)
{
    assert_int_equal(whole(units_parse_duration, "0"), 0);
    assert_int_equal(whole(units_parse_duration, "500ms"), 500);
    assert_int_equal(whole(units_parse_duration, "1.1s"), 1100);
    assert_int_equal(whole(units_parse_duration, "1h30m"), 90 * MINUTE_MS);
    assert_int_equal(whole(units_parse_duration, "1 h 30 m"), 90 * MINUTE_MS);
    assert_int_equal(whole(units_parse_duration, "36525d"), 36525 * DAY_MS);
    refuse_wholes(units_parse_duration, "5|s|-1s|1h30|1m30m|1s1h|1M|1y|1e3s", "such as 500ms");
    refuse_wholes(units_parse_duration, "36526d|99999999999999999999999d", "100 years");
    refuse_wholes(units_parse_duration, "0.1ms", "at least 1ms");
}

TEST(sizes_are_binary)
{
    assert_int_equal(whole(units_parse_size, "512"), 512);
    assert_int_equal(whole(units_parse_size, "512B"), 512);
    assert_int_equal(whole(units_parse_size, "1.5 kib"), 1536);
    assert_int_equal(whole(units_parse_size, "2GiB"), INT64_C(2) << 30);
    refuse_wholes(units_parse_size, "MiB|-1|1.5|1MB|1MiB2", "such as 512B");
    refuse_wholes(units_parse_size, "8388608TiB", "too large");
}

TEST(rates_are_per_second)
{
    assert_true(real(units_parse_rate, "5") == 5);
    assert_true(real(units_parse_rate, "0.5/s") == 0.5);
    assert_true(real(units_parse_rate, "30/m") == 0.5);
    assert_true(real(units_parse_rate, "900/h") == 0.25);
    refuse_reals(units_parse_rate, "/s|-1|5/|5/x|5s|fast", "such as 5/s");
    refuse_reals(units_parse_rate, "0.0000000001|0.000001/h", "too small");
    refuse_reals(units_parse_rate, "10000000000000000", "too large");
}

TEST(values_are_shown_briefly)
{
    assert_string_equal(units_format_duration(0).text, "0");
    assert_string_equal(units_format_duration(500).text, "500ms");
    assert_string_equal(units_format_duration(1500).text, "1.5s");
    assert_string_equal(units_format_duration(61050).text, "1m1.05s");
    assert_string_equal(units_format_duration(90 * MINUTE_MS).text, "1h30m");
    assert_string_equal(units_format_duration(INT64_MIN).text, "-106751991167d7h12m55.808s");
    assert_string_equal(units_format_duration(72 * HOUR_MS).text, "3d");
    assert_string_equal(units_format_size(0).text, "0");
    assert_string_equal(units_format_size(1000).text, "1000B");
    assert_string_equal(units_format_size(1536 << 10).text, "1536KiB");
    assert_string_equal(units_format_rate(0).text, "0");
    assert_string_equal(units_format_rate(5).text, "5/s");
    assert_string_equal(units_format_rate(0.5).text, "30/m");
    assert_string_equal(units_format_rate(100.0 / 3600).text, "100/h");
    assert_string_equal(units_format_rate(0.001).text, "3.6/h");
}

TEST(what_is_shown_reads_back)
{
    struct rng rng = {9};
    for (int round = 0; round < 2000; round++) {
        int64_t value = rng_between(&rng, 0, 1000) << rng_between(&rng, 0, 31);
        assert_int_equal(whole(units_parse_duration, units_format_duration(value).text), value);
        assert_int_equal(whole(units_parse_size, units_format_size(value).text), value);
        double rate = (double)rng_between(&rng, 1, 99999) / 100 / (round % 2 == 0 ? 1 : 60);
        assert_true(real(units_parse_rate, units_format_rate(rate).text) == rate);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_reach_their_limits),
        cmocka_unit_test(decimals_are_plain_and_finite),
        cmocka_unit_test(durations_need_units),
        cmocka_unit_test(sizes_are_binary),
        cmocka_unit_test(rates_are_per_second),
        cmocka_unit_test(values_are_shown_briefly),
        cmocka_unit_test(what_is_shown_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
