/* Addresses to listen on. */
#include "support.h"

#include "hookline/config/listen.h"

#include <string.h>

static void reads_each_form(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        const char *shown;
        bool local;
    } cases[] = {
        {"127.0.0.1:8470", "127.0.0.1:8470", true},
        {"127.9.9.9:0", "127.9.9.9:0", true},
        {"LocalHost:65535", "127.0.0.1:65535", true},
        {"[0:0::1]:80", "[::1]:80", true},
        {"unix:/run/a:b.sock", "unix:/run/a:b.sock", true},
        {"0.0.0.0:80", "0.0.0.0:80", false},
        {"[::]:80", "[::]:80", false},
        {"192.0.2.1:80", "192.0.2.1:80", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct listen_address address;
        struct error error;
        assert_true(listen_parse(cases[i].text, &address, &error));
        assert_string_equal(listen_format(&address).text, cases[i].shown);
        assert_int_equal(listen_is_local(&address), cases[i].local);
    }
}

static void refuses_what_is_unclear(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",       "8470",           ":8470", "127.0.0.1",     "127.0.0.1:",         "127.0.0.1:-1",
        "::1:80", "example.com:80", "[::1]", "127.1:80",      "127.0.0.1:65536",    "[]:80",
        "unix:",  "[127.0.0.1]:80", "[:80",  "localhost:80x", "http://127.0.0.1:80"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct listen_address address;
        struct error error;
        if (listen_parse(texts[i], &address, &error)) {
            fail_msg("accepted: %s", texts[i]);
        }
    }
}

static void never_cuts_a_socket_path(void **state)
{
    (void)state;
    char text[128] = "unix:";
    memset(text + 5, 'a', 107);
    struct listen_address address;
    struct error error;
    assert_true(listen_parse(text, &address, &error));
    assert_string_equal(listen_format(&address).text, text);
    text[5 + 107] = 'a';
    assert_false(listen_parse(text, &address, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_form),
        cmocka_unit_test(refuses_what_is_unclear),
        cmocka_unit_test(never_cuts_a_socket_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
