/* What becomes of pooled connections, with the test in libcurl's part and socket pairs as peers. */
#include "dispatch/sender/sockets.h"

#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { CONNECTIONS = 2, OURS = 0, THEIRS = 1 };

static uv_loop_t loop;
static struct sockets sockets;
static int pairs[CONNECTIONS][2];

/* Takes libcurl's place, and says that every answer came by HTTP/1.1. */
#undef curl_easy_getinfo
CURLcode curl_easy_getinfo(CURL *curl, CURLINFO info, ...)
{
    (void)curl;
    va_list arguments;
    va_start(arguments, info);
    *va_arg(arguments, long *) = CURL_HTTP_VERSION_1_1;
    va_end(arguments);
    return CURLE_OK;
}

/* Told of one socket, libcurl also runs every transfer that has a timer due. */
static void read_all_answers(struct sockets *owner, curl_socket_t descriptor, int events)
{
    (void)descriptor;
    (void)events;
    for (int i = 0; i < CONNECTIONS; i++) {
        char answer = 0;
        assert_int_equal(read(pairs[i][OURS], &answer, 1), 1);
        sockets_set_interest(owner, NULL, pairs[i][OURS], CURL_POLL_REMOVE);
    }
}

static bool is_retired(int connection)
{
    char byte = 0;
    return recv(pairs[connection][THEIRS], &byte, 1, MSG_DONTWAIT) == 0;
}

static int answer_on_all_at_once(void **state)
{
    (void)state;
    assert_int_equal(uv_loop_init(&loop), 0);
    sockets_init(&sockets, &loop, read_all_answers);
    for (int i = 0; i < CONNECTIONS; i++) {
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[i]), 0);
        sockets_adopt(&sockets, pairs[i][OURS], 1, i);
        sockets_set_interest(&sockets, NULL, pairs[i][OURS], CURL_POLL_IN);
        assert_int_equal(write(pairs[i][THEIRS], "a", 1), 1);
    }
    uv_run(&loop, UV_RUN_NOWAIT);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (int i = 0; i < CONNECTIONS; i++) {
        sockets_on_close(&sockets, pairs[i][OURS]);
        close(pairs[i][THEIRS]);
    }
    sockets_free(&sockets);
    uv_run(&loop, UV_RUN_DEFAULT);
    return uv_loop_close(&loop);
}

static void an_answer_that_was_read_early_retires_nothing(void **state)
{
    (void)state;
    for (int i = 0; i < CONNECTIONS; i++) {
        assert_false(is_retired(i));
    }
}

static void a_later_sound_retires_its_connection(void **state)
{
    (void)state;
    for (int i = 0; i < CONNECTIONS; i++) {
        assert_int_equal(send(pairs[i][THEIRS], "b", 1, MSG_NOSIGNAL), 1);
        uv_run(&loop, UV_RUN_NOWAIT);
        assert_true(is_retired(i));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_answer_that_was_read_early_retires_nothing,
                                        answer_on_all_at_once, tear_down),
        cmocka_unit_test_setup_teardown(a_later_sound_retires_its_connection, answer_on_all_at_once,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
