/* Settings files as people and editors write them. */
#include "support.h"

#include "hookline/base/rng.h"

#include <stdlib.h>
#include <string.h>

static void each_spelling_gives_the_clean_result(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "\xef\xbb\xbf[policy.default]\r\nmax_age = 90m\r\njitter = none\r\n",
        "[policy.default]\rmax_age = 90m\rjitter = none",
        "\n\n  [policy.default]\n\n\tmax_age = 90m\n      jitter = none  \n\n",
        "[Policy.DEFAULT]\nMAX-AGE=1h30m\nJitter: None\n",
        "[ policy.default ] # retries\nmax_age = \"90m\" ; long\njitter = 'none'#why\n",
        "; one\n# two = 2\n[policy.default]\nmax_age = 90m #tight\njitter = none\t; loose\n",
        "[policy.default]\nmax_age = 90m\n[log]\n\xef\xbb\xbf[policy.default]\njitter = none\n",
        "[policy.default]\n\u00a0max_age\u00a0=\u00a090m\u00a0\njitter = none\u00a0# pasted\n",
        "# caf\xe9 in Latin-1\n[policy.default]\nmax_age = 90m\njitter = none\n",
    };
    char *clean = show("[policy.default]\nmax_age = 90m\njitter = none\n");
    assert_contains(clean, "jitter = none");
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char *shown = show(texts[i]);
        assert_string_equal(shown, clean);
        free(shown);
    }
    free(clean);
}

static void a_value_keeps_its_marks(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a#b;c=d:e", "a#b;c=d:e"},
        {"\"a #b ; c\" # note", "a #b ; c"},
        {"'say \"hi\"'", "say \"hi\""},
        {"it's [fine]", "it's [fine]"},
        {"\" padded \"", " padded "},
        {"C:\\new\\", "C:\\new\\"},
        {"Gr\u00fc\u00dfe ; note", "Gr\u00fc\u00dfe"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf text = {0};
        buf_printf(&text, "[endpoint.a]\nurl = https://example.com\ndescription = %s", cases[i][0]);
        char *shown = show(text.data);
        struct settings *settings = parse(shown);
        assert_string_equal(settings->endpoints.items[0]->description, cases[i][1]);
        settings_free(settings);
        free(shown);
        buf_free(&text);
    }
}

static void long_lines_are_read_whole(void **state)
{
    (void)state;
    char filler[5000] = "";
    for (size_t size = 1; size < sizeof filler; size += size < 300 ? 1 : 1000) {
        memset(filler, '=', size);
        struct buf text = {0};
        buf_printf(&text, "# %s\n[server]\nsend_token = %s\n[log]\npayloads = yes", filler, filler);
        struct settings *settings = parse(text.data);
        assert_string_equal(settings->server.send_token, filler);
        assert_true(settings->log.payloads);
        settings_free(settings);
        buf_free(&text);
    }
}

static void long_headings_are_read_whole(void **state)
{
    (void)state;
    struct settings *settings =
        parse("[endpoint.Customer-550e8400-e29b-41d4-a716-446655440000-eu]\nurl = http://a.test\n"
              "[endpoint.Customer-550e8400-e29b-41d4-a716-446655440000-us]\nurl = http://b.test\n");
    assert_int_equal(settings->endpoints.count, 2);
    assert_string_equal(settings->endpoints.items[1]->id,
                        "Customer-550e8400-e29b-41d4-a716-446655440000-us");
    settings_free(settings);
}

static void what_is_unclear_is_refused(void **state)
{
    (void)state;
    static const struct refusal refusals[] = {
        {"level = info", 1, "a heading such as [server]"},
        {"[log\nlevel = info", 1, "a heading stands alone"},
        {"[log] level = debug", 1, "a heading stands alone"},
        {"[log]\r\n\r\npayloads\r\nbogus = 1", 3, "expected \"key = value\""},
        {"[egress]\nallow = 10.0.0.0/8,\n    192.168.0.0/16", 3, "must fit on one line"},
        {"[log]\nlevel = \"info", 2, "closing quote is missing"},
        {"[signing]\nschemes = \"hex\", \"github\"", 2, "text follows the closing quote"},
        {"[signing]\nsecret = \u201cSECRET\u201d", 2, "curly quote"},
        {"[server]\nadmin_token = #SECRET", 2, "put the value in quotes"},
        {"[server]\nadmin_token =#SECRET ;SECRET", 2, "put the value in quotes"},
        {"[endpoint.a]\ndescription = Order #12", 2, "put the value in quotes"},
        {"[endpoint.a]\nheader.Accept = text/plain ; q=1", 2, "put the value in quotes"},
        {"[endpoint.a]\nurl = http://a.test\ndescription = caf\xe9", 3, "not UTF-8"},
        {"[log]\nlevel = info\n[log]\nLEVEL = debug", 4, "already set on line 2"},
        {"[egress]\nallow = a.test\nallow = b.test", 3, "join the values with commas"},
        {"[signing]\nsecret = SECRET\nsecret_file = x", 3, "already set on line 2"},
    };
    assert_refusals(refusals, COUNT_OF(refusals));
}

static void unknown_names_get_a_hint(void **state)
{
    (void)state;
    static const struct refusal refusals[] = {
        {"[delivery]\n\ntimout = 1s", 3, "\"timout\" in [delivery]; did you mean \"timeout\"?"},
        {"[server]\nadmn_token_file = x", 2, "did you mean \"admin_token_file\"?"},
        {"[server]\ntimeout = 1s", 2, "put it in [delivery]?"},
        {"[endpoint.a]\nheaders = SECRET", 2, "did you mean \"header.NAME\"?"},
        {"[log]\ncolour = on", 2, "unknown key \"colour\""},
        {"[signing]\nsecret = whsec_AAAA\nSECRET0123==", 3, "unknown key"},
        {"[braker]", 1, "did you mean \"breaker\"?"},
        {"[policy \"fast\"]", 1, "policy.NAME"},
        {"[policy]", 1, "as in policy.default"},
        {"[policy.a b]", 1, "the name of this policy"},
        {"[server.main]", 1, "takes no name"},
        {"[]", 1, "unknown section"},
    };
    assert_refusals(refusals, COUNT_OF(refusals));
}

static void utf16_is_named(void **state)
{
    (void)state;
    static const char text[] = "\xff\xfe[\0l\0o\0g\0]\0";
    struct error error;
    assert_null(settings_parse("test.conf", (struct span){text, sizeof text - 1}, &error));
    assert_contains(error.text, "UTF-16");
}

static void damaged_text_is_read_or_refused_by_line(void **state)
{
    (void)state;
    static const char good[] =
        "[policy.p]\nschedule = 1s, 2m\nretry_on = '5xx'\n[scheme.s]\nheader = X\nsigned = {body}\n"
        "[endpoint.e]\nurl = http://u:p@a.test/?q\nheader.A = b # c\n[egress]\ndeny = ::1, a.b\n";
    static const char marks[] = "[]=:#;\"'.,_ \t\r\n\xc2\xa0\xef";
    struct rng rng = {1};
    for (int round = 0; round < 3000; round++) {
        char *text = mem_copy_text(good);
        for (int i = 0; i <= round % 3; i++) {
            text[rng_between(&rng, 0, sizeof good - 2)] =
                marks[rng_between(&rng, 0, sizeof marks - 2)];
        }
        struct error error;
        struct settings *settings = settings_parse("test.conf", span_of(text), &error);
        if (settings == NULL) {
            assert_contains(error.text, "test.conf:");
        }
        settings_free(settings);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_gives_the_clean_result),
        cmocka_unit_test(a_value_keeps_its_marks),
        cmocka_unit_test(long_lines_are_read_whole),
        cmocka_unit_test(long_headings_are_read_whole),
        cmocka_unit_test(what_is_unclear_is_refused),
        cmocka_unit_test(unknown_names_get_a_hint),
        cmocka_unit_test(utf16_is_named),
        cmocka_unit_test(damaged_text_is_read_or_refused_by_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
