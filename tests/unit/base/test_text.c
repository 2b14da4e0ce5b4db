/* Checks and repairs of outside text. */
#include "hookline/base/text.h"
#include "support.h"

TEST(utf8_is_judged_at_its_boundaries)
{
    static const char *const GOOD[] = {
        "",
        "\x7f",
        "\xc2\x80",
        "\xdf\xbf",
        "\xe0\xa0\x80",
        "\xed\x9f\xbf",
        "\xee\x80\x80",
        "\xef\xbf\xbf",
        "\xf0\x90\x80\x80",
        "\xf4\x8f\xbf\xbf",
    };
    static const char *const BAD[] = {
        "\x80",      "\xc0\x80",         "\xc1\xbf",         "\xc2",
        "\xc2z",     "\xe0\x9f\xbf",     "\xed\xa0\x80",     "\xe2\x82",
        "\xe2\x82z", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80",
        "\xff",
    };
    for (size_t i = 0; i < COUNT_OF(GOOD); i++) {
        assert_true(text_is_utf8(span_of(GOOD[i])));
    }
    for (size_t i = 0; i < COUNT_OF(BAD); i++) {
        assert_false(text_is_utf8(span_of(BAD[i])));
    }
}

TEST(controls_are_found)
{
    assert_false(text_has_control(span_of("plain é ~")));
    assert_true(text_has_control(BYTES("a\0")));
    assert_true(text_has_control(span_of("a\t")));
    assert_true(text_has_control(span_of("\x7f")));
}

TEST(null_equals_only_null)
{
    assert_true(text_equals(NULL, NULL));
    assert_true(text_equals("a", "a"));
    assert_false(text_equals("", NULL));
    assert_false(text_equals(NULL, ""));
    assert_false(text_equals("a", "b"));
}

TEST(repair_replaces_each_bad_byte)
{
    struct buf out = {0};
    text_append_repaired(&out, BYTES("é\0\n\xe2\x82z"));
    expect_text(&out, "é" REPLACEMENT "\n" REPLACEMENT REPLACEMENT "z");
}

TEST(printable_text_shows_controls_as_escapes)
{
    struct buf out = {0};
    text_append_printable(&out, BYTES("\x1b[2J\r\n\t\0\x7f\xc2\x9b\xc2\xa0é\x9b"));
    expect_text(&out, "\\x1b[2J\\r\\n\\t\\x00\\x7f\\x9b\xc2\xa0é" REPLACEMENT);
}

TEST(any_bytes_become_safe_text)
{
    struct rng rng = {2};
    for (int round = 0; round < 3000; round++) {
        struct buf input = {0};
        struct buf out = {0};
        append_awkward_text(&input, &rng, 20);
        text_append_repaired(&out, buf_span(&input));
        assert_true(text_is_utf8(buf_span(&out)));
        assert_int_equal(strlen(out.data), out.size);

        buf_clear(&out);
        text_append_printable(&out, buf_span(&input));
        assert_true(text_is_utf8(buf_span(&out)));
        assert_false(text_has_control(buf_span(&out)));
        assert_null(strstr(out.data, "\xc2\x9b"));
        buf_free(&input);
        buf_free(&out);
    }
}

TEST(hex_goes_both_ways)
{
    struct buf out = {0};
    text_append_hex(&out, "\x00\x9f\xff", 3);
    expect_text(&out, "009fff");
    assert_true(text_decode_hex(&out, span_of("4a4B")));
    assert_false(text_decode_hex(&out, span_of("414")));
    assert_false(text_decode_hex(&out, span_of("41g1")));
    expect_text(&out, "JK");
}

TEST(distance_counts_edits)
{
    assert_int_equal(text_distance("kitten", "sitting"), 3);
    assert_int_equal(text_distance("Timeout", "timeout"), 0);
    assert_int_equal(text_distance("timout", "timeout"), 1);
    assert_int_equal(text_distance("", "abc"), 3);
    assert_int_equal(text_distance("abc", ""), 3);
    char long_text[200] = {0};
    memset(long_text, 'x', sizeof long_text - 1);
    assert_int_equal(text_distance("y", long_text), 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_is_judged_at_its_boundaries),
        cmocka_unit_test(controls_are_found),
        cmocka_unit_test(null_equals_only_null),
        cmocka_unit_test(repair_replaces_each_bad_byte),
        cmocka_unit_test(printable_text_shows_controls_as_escapes),
        cmocka_unit_test(any_bytes_become_safe_text),
        cmocka_unit_test(hex_goes_both_ways),
        cmocka_unit_test(distance_counts_edits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
