/* The strict JSON scanner. */
#include "hookline/base/json_scan.h"
#include "hookline/base/text.h"
#include "support.h"

#include <sqlite3.h>

/* Scans a whole document. */
static enum json_scan_result scan(struct span text)
{
    struct span copy = exact_copy(text);
    struct json_scanner scanner = json_scan_start(copy);
    struct span value;
    enum json_scan_result result = json_scan_value(&scanner, &value);
    if (result == JSON_SCAN_OK && json_scan_peek(&scanner) != -1) {
        result = JSON_SCAN_MALFORMED;
    }
    assert_in_range(scanner.offset, 0, text.size);
    free((void *)copy.data);
    return result;
}

static void expect_all(const char *const *texts, size_t count, enum json_scan_result expected)
{
    for (size_t i = 0; i < count; i++) {
        if (scan(span_of(texts[i])) != expected) {
            fail_msg("misjudged: %s", texts[i]);
        }
    }
}

TEST(all_that_the_grammar_allows_is_taken)
{
    static const char *const TEXTS[] = {
        "0",    "-0",    "10.10", "1e999",     "1E+2",           "0e-0",        "9007199254740993",
        "true", "false", "null",  "\"\"",      "\"\\u0000\"",    "\"\\ud800\"", "\"é😀\x7f\"",
        "[]",   "{}",    " [ ] ", "{\"\":{}}", "\xef\xbb\xbf{}", "[1,[2],{}]",  "\t\r\n1\n",
    };
    expect_all(TEXTS, COUNT_OF(TEXTS), JSON_SCAN_OK);
    assert_int_equal(scan(span_of("\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\uABcd\"")), JSON_SCAN_OK);
}

TEST(all_else_is_refused)
{
    static const char *const TEXTS[] = {
        "",           " ",           "01",        "-01",   "1.",        "-.5",
        "1.e3",       "-",           "+1",        "1e",    "1e+",       "0x1",
        "NaN",        "tru",         "True",      "'a'",   "\"a",       "\"\n\"",
        "\"\\x\"",    "\"\\uZZZZ\"", "\"\\u12\"", "\"\\",  "\"\xff\"",  "\"\xed\xa0\x80\"",
        "[1,]",       "[,1]",        "[1 2]",     "[1}",   "[",         "]",
        "{\"a\":1,}", "{\"a\"}",     "{\"a\":}",  "{a:1}", "{\"a\":1]", "{,}",
        "{} junk",    "\f1",         "[1]/**/",
    };
    expect_all(TEXTS, COUNT_OF(TEXTS), JSON_SCAN_MALFORMED);
    assert_int_equal(scan(BYTES("\"\\\0\"")), JSON_SCAN_MALFORMED);
    assert_int_equal(scan(BYTES("[\0]")), JSON_SCAN_MALFORMED);
}

/* Strings are read a word at a time, so a byte's place within the word matters. */
TEST(every_byte_is_judged_at_every_place_in_a_string)
{
    for (int byte = 0; byte < 256; byte++) {
        bool plain = byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
        for (size_t place = 1; place < 20; place++) {
            char text[] = "\"xxxxxxxxxxxxxxxxxxx\"";
            text[place] = (char)byte;
            assert_int_equal(scan(BYTES(text)), plain ? JSON_SCAN_OK : JSON_SCAN_MALFORMED);
        }
    }
}

static enum json_scan_result scan_nested(int depth)
{
    struct buf text = {0};
    for (int i = 0; i < depth; i++) {
        buf_append_text(&text, i % 3 == 0 ? "{\"a\":" : "[");
    }
    buf_append_char(&text, '1');
    for (int i = depth - 1; i >= 0; i--) {
        buf_append_char(&text, i % 3 == 0 ? '}' : ']');
    }
    enum json_scan_result result = scan(buf_span(&text));
    buf_free(&text);
    return result;
}

TEST(nesting_stops_at_the_limit)
{
    assert_int_equal(scan_nested(JSON_MAX_DEPTH), JSON_SCAN_OK);
    assert_int_equal(scan_nested(JSON_MAX_DEPTH + 1), JSON_SCAN_TOO_DEEP);
}

TEST(a_walk_gives_exact_bytes)
{
    struct json_scanner scanner =
        json_scan_start(span_of(" { \"a\\n\" : [ 1.50 , { \"b\" : 2 } ] , \"c\":1e999 } "));
    struct span part;
    assert_int_equal(json_scan_member(&scanner, true, &part), JSON_SCAN_OK);
    assert_true(span_equals(part, "\"a\\n\""));
    assert_int_equal(json_scan_element(&scanner, true), JSON_SCAN_OK);
    assert_int_equal(json_scan_value(&scanner, &part), JSON_SCAN_OK);
    assert_true(span_equals(part, "1.50"));
    assert_int_equal(json_scan_element(&scanner, false), JSON_SCAN_OK);
    assert_int_equal(json_scan_value(&scanner, &part), JSON_SCAN_OK);
    assert_true(span_equals(part, "{ \"b\" : 2 }"));
    assert_int_equal(json_scan_element(&scanner, false), JSON_SCAN_END);
    assert_int_equal(json_scan_member(&scanner, false, &part), JSON_SCAN_OK);
    assert_int_equal(json_scan_value(&scanner, &part), JSON_SCAN_OK);
    assert_true(span_equals(part, "1e999"));
    assert_int_equal(json_scan_member(&scanner, false, &part), JSON_SCAN_END);
    assert_int_equal(json_scan_peek(&scanner), -1);
}

static void expect_explanation(const char *text, const char *expected)
{
    struct json_scanner scanner = json_scan_start(span_of(text));
    struct span value;
    struct error error;
    assert_int_equal(json_scan_value(&scanner, &value), JSON_SCAN_MALFORMED);
    assert_false(json_scan_explain(&scanner, &error));
    assert_string_equal(error.text, expected);
}

TEST(a_fault_is_placed_by_line_and_character)
{
    expect_explanation("{\n\"é\":1 2}", "expected ',' or '}' at line 2, column 7");
    expect_explanation("[1,", "expected a value at line 1, column 4, where the text ends");
}

static bool sqlite_accepts(sqlite3_stmt *statement, struct span text)
{
    sqlite3_reset(statement);
    sqlite3_bind_text(statement, 1, text.data, (int)text.size, SQLITE_STATIC);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    return sqlite3_column_int(statement, 0) == 1;
}

/* SQLite's validator is strict too, except that it does not look at UTF-8. */
TEST(damaged_documents_are_judged_as_sqlite_judges_them)
{
    static const char DAMAGE[] = "{}[]\",:\\-+.0159eEutn \n\x01\xc3\xa9";
    sqlite3 *database = NULL;
    sqlite3_stmt *statement = NULL;
    sqlite3_open(":memory:", &database);
    sqlite3_prepare_v2(database, "select json_valid(?)", -1, &statement, NULL);
    struct rng rng = {3};
    int valid = 0;
    for (int round = 0; round < 20000; round++) {
        char text[] =
            "{\"a\":[10,-0.5e+3,true,null,{}],\"b\\u00e9\":\"long enough é\\n\", \"c\":[[]]}";
        for (int64_t left = rng_between(&rng, 1, 2); left > 0; left--) {
            char damage = DAMAGE[rng_between(&rng, 0, sizeof DAMAGE - 2)];
            text[rng_between(&rng, 0, sizeof text - 2)] = damage;
        }
        bool expected = sqlite_accepts(statement, BYTES(text)) && text_is_utf8(BYTES(text));
        if ((scan(BYTES(text)) == JSON_SCAN_OK) != expected) {
            fail_msg("misjudged: %s", text);
        }
        valid += expected;
    }
    assert_in_range(valid, 1000, 19000);
    sqlite3_finalize(statement);
    sqlite3_close(database);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_that_the_grammar_allows_is_taken),
        cmocka_unit_test(all_else_is_refused),
        cmocka_unit_test(every_byte_is_judged_at_every_place_in_a_string),
        cmocka_unit_test(nesting_stops_at_the_limit),
        cmocka_unit_test(a_walk_gives_exact_bytes),
        cmocka_unit_test(a_fault_is_placed_by_line_and_character),
        cmocka_unit_test(damaged_documents_are_judged_as_sqlite_judges_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
