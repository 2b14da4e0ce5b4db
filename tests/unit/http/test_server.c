/* The server's timers and its end, which the daemon's own settings make too slow to test. */
#include "hookline/base/clock.h"
#include "hookline/http/server.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { TICK_MS = 5, TIMEOUT_MS = 30000, LONG_S = 600 };

static const char POST[] = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nhi";

static struct fixture {
    uv_loop_t loop;
    uv_timer_t tick;
    struct http_server *server;
    int client;
    struct http_request *request;
    bool expects_prompt_answer;
    int bodies;
    int ends;
    int ticks;
    int64_t give_up_ms;
} fixture;

static void *on_head(void *context, struct http_request *request)
{
    fixture.request = request;
    http_request_limit_body(request, 1000000);
    return context;
}

static void on_body(void *state, struct span body)
{
    (void)state;
    assert_string_equal(body.data, "hi");
    fixture.bodies++;
    if (fixture.expects_prompt_answer) {
        http_request_expect_prompt_answer(fixture.request);
    }
}

static void on_end(void *state)
{
    (void)state;
    fixture.ends++;
}

static void on_tick(uv_timer_t *timer)
{
    (void)timer;
    fixture.ticks++;
}

/* Opens a server, and a client that it has yet to accept. */
static void start(unsigned idle_timeout_s, int64_t deadline_ms)
{
    fixture = (struct fixture){.give_up_ms = clock_monotonic_ms() + TIMEOUT_MS};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    struct http_options options = {
        .listener = socket(AF_INET, SOCK_STREAM, 0),
        .max_connections = 4,
        .idle_timeout_s = idle_timeout_s,
        .deadline_ms = deadline_ms,
        .handlers = {.on_head = on_head, .on_body = on_body, .on_end = on_end},
    };
    assert_int_equal(bind(options.listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(options.listener, 4), 0);
    assert_int_equal(getsockname(options.listener, (struct sockaddr *)&address, &size), 0);

    struct error error;
    uv_loop_init(&fixture.loop);
    uv_timer_init(&fixture.loop, &fixture.tick);
    uv_timer_start(&fixture.tick, on_tick, TICK_MS, TICK_MS);
    fixture.server = http_server_open(&fixture.loop, &options, &error);
    assert_non_null(fixture.server);
    fixture.client = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fixture.client, (struct sockaddr *)&address, size), 0);
}

static void close_server(void)
{
    http_server_close(fixture.server);
    uv_close((uv_handle_t *)&fixture.tick, NULL);
    uv_run(&fixture.loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&fixture.loop), 0);
}

static void finish(void)
{
    close_server();
    close(fixture.client);
}

static void turn(void)
{
    assert_true(clock_monotonic_ms() < fixture.give_up_ms);
    uv_run(&fixture.loop, UV_RUN_ONCE);
}

/* Returns how many turns of the loop it took. */
static int run_ticks(int count)
{
    int turns = 0;
    for (int until = fixture.ticks + count; fixture.ticks < until; turns++) {
        turn();
    }
    return turns;
}

static void say(const char *text)
{
    (void)send(fixture.client, text, strlen(text), MSG_NOSIGNAL);
}

static bool is_cut_off(void)
{
    char byte = 0;
    ssize_t size = recv(fixture.client, &byte, 1, MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno != EAGAIN);
}

static void post(void)
{
    say(POST);
    while (fixture.bodies == 0) {
        turn();
    }
}

static void expect_answer(const char *part)
{
    char answer[512] = {0};
    assert_true(recv(fixture.client, answer, sizeof answer - 1, 0) > 0);
    assert_non_null(strstr(answer, part));
}

static void dribble(const char *opening)
{
    start(LONG_S, 100);
    say(opening);
    while (!is_cut_off()) {
        say("x");
        run_ticks(1);
    }
    assert_int_equal(fixture.bodies, 0);
    finish();
}

static void test_a_dribbled_head_is_cut_off(void **state)
{
    (void)state;
    dribble("GET / HTTP/1.1\r\nX: ");
}

static void test_a_dribbled_body_is_cut_off(void **state)
{
    (void)state;
    dribble("POST / HTTP/1.1\r\nContent-Length: 900000\r\n\r\n");
}

static void test_a_silent_client_is_cut_off(void **state)
{
    (void)state;
    start(1, LONG_S * SECOND_MS);
    while (!is_cut_off()) {
        turn();
    }
    finish();
}

static void test_a_late_answer_outlasts_the_deadline(void **state)
{
    (void)state;
    enum { DEADLINE_MS = 500 };
    start(LONG_S, DEADLINE_MS);
    post();
    run_ticks(DEADLINE_MS / TICK_MS + 10);
    http_server_quiesce(fixture.server);
    http_request_answer(fixture.request, 202, NULL, &(struct buf){0});
    while (fixture.ends == 0) {
        turn();
    }
    expect_answer("Connection: close");
    finish();
}

static void test_closing_sends_a_ready_answer(void **state)
{
    (void)state;
    start(LONG_S, LONG_S * SECOND_MS);
    post();
    http_request_answer(fixture.request, 202, NULL, &(struct buf){0});
    close_server();
    expect_answer("HTTP/1.1 202");
    close(fixture.client);
}

static void test_closing_drops_an_unanswered_request(void **state)
{
    (void)state;
    start(LONG_S, LONG_S * SECOND_MS);
    post();
    finish();
    assert_int_equal(fixture.bodies, 1);
    assert_int_equal(fixture.ends, 1);
}

static void start_and_expect_a_prompt_answer(void)
{
    start(LONG_S, LONG_S * SECOND_MS);
    fixture.expects_prompt_answer = true;
    post();
}

static void answer_and_see_it_end(void)
{
    assert_int_equal(fixture.ends, 0);
    http_request_answer(fixture.request, 202, NULL, &(struct buf){0});
    while (fixture.ends == 0) {
        turn();
    }
    assert_int_equal(fixture.bodies, 1);
}

static void reset_the_client(void)
{
    struct linger at_once = {.l_onoff = 1};
    setsockopt(fixture.client, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close(fixture.client);
    run_ticks(2);
}

static void test_a_prompt_answer_goes_out(void **state)
{
    (void)state;
    start_and_expect_a_prompt_answer();
    answer_and_see_it_end();
    expect_answer("HTTP/1.1 202");
    finish();
}

static void test_an_answer_that_is_not_so_prompt_is_awaited_without_spinning(void **state)
{
    (void)state;
    enum { TICKS = 40, TURNS_PER_TICK = 4 };
    start_and_expect_a_prompt_answer();
    assert_in_range(run_ticks(TICKS), 1, TICKS * TURNS_PER_TICK);
    answer_and_see_it_end();
    expect_answer("HTTP/1.1 202");
    finish();
}

static void test_a_request_outlasts_its_client_until_it_is_answered(void **state)
{
    (void)state;
    start_and_expect_a_prompt_answer();
    reset_the_client();
    answer_and_see_it_end();
    close_server();
    assert_int_equal(fixture.ends, 1);
}

static void test_closing_ends_a_request_whose_client_has_gone(void **state)
{
    (void)state;
    start_and_expect_a_prompt_answer();
    reset_the_client();
    close_server();
    assert_int_equal(fixture.ends, 1);
}

static void test_out_of_descriptors_it_waits_without_spinning(void **state)
{
    (void)state;
    enum { TICKS = 40, TURNS_PER_TICK = 4 };
    start(LONG_S, LONG_S * SECOND_MS);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    say(POST);
    int turns = run_ticks(TICKS);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(fixture.bodies, 0);
    assert_in_range(turns, 1, TICKS * TURNS_PER_TICK);
    while (fixture.bodies == 0) {
        turn();
    }
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_dribbled_head_is_cut_off),
        cmocka_unit_test(test_a_dribbled_body_is_cut_off),
        cmocka_unit_test(test_a_silent_client_is_cut_off),
        cmocka_unit_test(test_a_late_answer_outlasts_the_deadline),
        cmocka_unit_test(test_closing_sends_a_ready_answer),
        cmocka_unit_test(test_closing_drops_an_unanswered_request),
        cmocka_unit_test(test_a_prompt_answer_goes_out),
        cmocka_unit_test(test_an_answer_that_is_not_so_prompt_is_awaited_without_spinning),
        cmocka_unit_test(test_a_request_outlasts_its_client_until_it_is_answered),
        cmocka_unit_test(test_closing_ends_a_request_whose_client_has_gone),
        cmocka_unit_test(test_out_of_descriptors_it_waits_without_spinning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
