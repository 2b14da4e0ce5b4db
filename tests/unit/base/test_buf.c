/* Spans, buffers, allocation and error messages. */
#include "hookline/base/error.h"
#include "hookline/base/json_scan.h"
#include "hookline/base/text.h"
#include "support.h"

#include <cJSON.h>

TEST(spans_compare_whole_texts)
{
    assert_true(span_equals(span_of("abc"), "abc"));
    assert_true(span_equals(span_of(NULL), ""));
    assert_false(span_equals(span_of("ab"), "abc"));
    assert_false(span_equals(BYTES("ab\0"), "ab"));
    assert_false(span_equals(span_of("ABC"), "abc"));
    assert_true(span_equals_nocase(span_of("Content-Type"), "content-TYPE"));
    assert_false(span_equals_nocase(span_of("a["), "a{"));
    assert_false(span_equals_nocase(span_of("a"), "ab"));
}

TEST(lists_skip_empty_items_and_trim_the_rest)
{
    struct span list = span_of(" a ,, b c\t,\r\n,d");
    struct span item;
    struct buf seen = {0};
    while (span_next_item(&list, ',', &item)) {
        buf_printf(&seen, "<%.*s>", (int)item.size, item.data);
    }
    expect_text(&seen, "<a><b c><d>");
    list = span_of(NULL);
    assert_false(span_next_item(&list, ',', &item));
    assert_int_equal(span_trim(span_of(" \t ")).size, 0);
}

TEST(an_empty_buffer_still_gives_a_string)
{
    struct buf buf = {0};
    buf_clear(&buf);
    char *text = buf_take(&buf);
    assert_string_equal(text, "");
    assert_null(buf.data);
    free(text);
    buf_append(&buf, NULL, 0);
    expect_text(&buf, "");
}

TEST(printing_works_across_every_growth)
{
    for (int width = 1; width < 300; width++) {
        struct buf buf = {0};
        buf_append_char(&buf, '>');
        buf_printf(&buf, "%*s", width, "x");
        assert_int_equal(buf.size, width + 1);
        assert_string_equal(buf.data + width, "x");
        buf_truncate(&buf, 1);
        expect_text(&buf, ">");
    }
}

TEST(integers_print_to_their_limits)
{
    struct buf buf = {0};
    const int64_t numbers[] = {0, -7, 10, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        buf_append_int(&buf, numbers[i]);
        buf_append_char(&buf, ' ');
    }
    expect_text(&buf, "0 -7 10 9223372036854775807 -9223372036854775808 ");
}

TEST(json_strings_escape_and_repair)
{
    struct buf buf = {0};
    buf_append_json_string(&buf, BYTES("a\"\\\n\r\t\0\x1f/é😀\xff\xe2\x82"));
    expect_text(&buf,
                "\"a\\\"\\\\\\n\\r\\t\\u0000\\u001f/é😀" REPLACEMENT REPLACEMENT REPLACEMENT "\"");
    buf_append_json_string(&buf, span_of(NULL));
    expect_text(&buf, "\"\"");
}

TEST(any_bytes_make_a_json_string_that_reads_back)
{
    struct rng rng = {1};
    for (int round = 0; round < 3000; round++) {
        struct buf input = {0};
        struct buf json = {0};
        struct buf repaired = {0};
        append_awkward_text(&input, &rng, 20);
        /* cJSON cannot give a NUL back. */
        struct span text = exact_copy(span_of(input.data));
        buf_append_json_string(&json, text);
        text_append_repaired(&repaired, text);

        struct json_scanner scanner = json_scan_start(buf_span(&json));
        struct span value;
        assert_int_equal(json_scan_value(&scanner, &value), JSON_SCAN_OK);
        assert_int_equal(value.size, json.size);
        cJSON *parsed = cJSON_Parse(json.data);
        expect_text(&repaired, cJSON_GetStringValue(parsed));
        cJSON_Delete(parsed);
        free((void *)text.data);
        buf_free(&input);
        buf_free(&json);
    }
}

TEST(copies_end_in_nul)
{
    char *copy = mem_copy("abcdef", 3);
    assert_string_equal(copy, "abc");
    free(mem_resize(copy, 0, 1));
    assert_null(mem_copy_text(NULL));
}

TEST(errors_gain_context)
{
    struct error error;
    assert_false(error_set(&error, "expected %d", 3));
    assert_false(error_wrap(&error, "line %d", 7));
    assert_string_equal(error.text, "line 7: expected 3");
    error_write(&error, "%s!", error.text);
    assert_string_equal(error.text, "line 7: expected 3!");
}

TEST(an_error_is_printable_whatever_it_quotes)
{
    struct error error;
    error_write(&error, "key %s", "a\xb6\x1b[2J\n");
    error_prefix(&error, "line %d", 7);
    assert_string_equal(error.text, "line 7: key a\ufffd\\x1b[2J\\n");
}

TEST(a_long_error_is_cut_between_characters)
{
    struct error error;
    for (int padding = 500; padding < 520; padding++) {
        error_write(&error, "%*s😀😀😀😀", padding, "");
        assert_in_range(strlen(error.text), sizeof error.text - 4, sizeof error.text - 1);
        assert_true(text_is_utf8(span_of(error.text)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_compare_whole_texts),
        cmocka_unit_test(lists_skip_empty_items_and_trim_the_rest),
        cmocka_unit_test(an_empty_buffer_still_gives_a_string),
        cmocka_unit_test(printing_works_across_every_growth),
        cmocka_unit_test(integers_print_to_their_limits),
        cmocka_unit_test(json_strings_escape_and_repair),
        cmocka_unit_test(any_bytes_make_a_json_string_that_reads_back),
        cmocka_unit_test(copies_end_in_nul),
        cmocka_unit_test(errors_gain_context),
        cmocka_unit_test(an_error_is_printable_whatever_it_quotes),
        cmocka_unit_test(a_long_error_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
