/* The dispatcher on a real loop, against a loopback port that listens but never answers. */
#include "hookline/dispatch/dispatch.h"

#include "hookline/base/mem.h"

#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static const struct dispatch_size SIZE = {.threads = 2, .idle_connections = 2, .cached_hosts = 2};

struct bench {
    uv_loop_t loop;
    struct dispatcher *dispatcher;
    struct dispatch_options options;
    struct egress egress;
    struct event event;
    struct endpoint endpoint;
    struct dispatch_request request;
    int listener;
    int port;
    char url[96];

    int results;
    enum fault fault;
    struct buf error;
    struct buf sent_headers;
};

/* Takes the C library's place, so that no lookup leaves this program. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **result)
{
    (void)name;
    (void)service;
    (void)hints;
    *result = NULL;
    return EAI_AGAIN;
}

static void listen_on_loopback(struct bench *bench)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    bench->listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(bench->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(bench->listener, 8), 0);
    assert_int_equal(getsockname(bench->listener, (struct sockaddr *)&address, &size), 0);
    bench->port = ntohs(address.sin_port);
}

static void set_host(struct bench *bench, const char *host)
{
    (void)snprintf(bench->url, sizeof bench->url, "http://%s:%d/hook", host, bench->port);
}

static int set_up(void **state)
{
    static const struct keyring keyring = {.secret = "a secret"};
    struct bench *bench = *state = mem_alloc(sizeof *bench);
    struct error error;
    listen_on_loopback(bench);
    set_host(bench, "127.0.0.1");
    assert_true(egress_list_add(&bench->egress.allow, span_of("127.0.0.1"), &error));
    bench->options = (struct dispatch_options){.timeout_ms = 30000,
                                               .connect_timeout_ms = 30000,
                                               .default_schemes = "hex",
                                               .egress = &bench->egress};
    bench->event = (struct event){.key = 1, .body = "{}", .body_size = 2};
    bench->request = (struct dispatch_request){&bench->event, &bench->endpoint, bench->url,
                                               &keyring, .attempt = 1};
    assert_int_equal(uv_loop_init(&bench->loop), 0);
    bench->dispatcher = dispatch_open(&bench->loop, SIZE, &bench->options, &error);
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    if (bench->dispatcher != NULL) {
        dispatch_close(bench->dispatcher);
    }
    uv_run(&bench->loop, UV_RUN_NOWAIT); /* uses up any uv_stop from the callbacks above */
    uv_run(&bench->loop, UV_RUN_DEFAULT);
    int status = uv_loop_close(&bench->loop);
    close(bench->listener);
    egress_list_clear(&bench->egress.allow);
    buf_free(&bench->error);
    buf_free(&bench->sent_headers);
    free(bench);
    return status;
}

static void on_done(void *context, const struct dispatch_result *result)
{
    struct bench *bench = context;
    bench->results++;
    bench->fault = result->outcome.fault;
    buf_clear(&bench->error);
    buf_append_text(&bench->error, result->error);
    buf_clear(&bench->sent_headers);
    dispatch_append_sent_headers(result, &bench->sent_headers);
    uv_stop(&bench->loop);
}

static void start(struct bench *bench)
{
    int results_before = bench->results;
    dispatch_send(bench->dispatcher, &bench->request, on_done, bench);
    assert_int_equal(bench->results, results_before);
}

static void attempt(struct bench *bench)
{
    bench->fault = FAULT_NONE;
    start(bench);
    uv_run(&bench->loop, UV_RUN_DEFAULT);
}

static void expect_fault(const struct bench *bench, enum fault fault, const char *phrase)
{
    if (bench->fault != fault || strstr(bench->error.data, phrase) == NULL) {
        fail_msg("fault %d, \"%s\"", bench->fault, bench->error.data);
    }
}

static void attempt_with_free_descriptors(struct bench *bench, int count)
{
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    int lowest_free = dup(bench->listener);
    close(lowest_free);
    struct rlimit tight = {(rlim_t)lowest_free + (rlim_t)count, usual.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &tight), 0);
    attempt(bench);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
}

static void the_endpoints_timeout_wins(void **state)
{
    struct bench *bench = *state;
    bench->options.timeout_ms = INT32_MAX;
    dispatch_configure(bench->dispatcher, &bench->options);
    bench->endpoint.timeout_ms = 20;
    attempt(bench);
    assert_int_equal(bench->fault, FAULT_TIMEOUT);
}

static void closing_ends_every_transfer_as_local(void **state)
{
    struct bench *bench = *state;
    start(bench);
    uv_run(&bench->loop, UV_RUN_NOWAIT);
    start(bench);
    dispatch_close(bench->dispatcher);
    bench->dispatcher = NULL;
    assert_int_equal(bench->results, 2);
    expect_fault(bench, FAULT_LOCAL, "shutting down");
}

static void nothing_queues_for_a_connection(void **state)
{
    enum { REQUESTS = 5 }; /* more than the pool keeps */
    struct bench *bench = *state;
    for (int i = 0; i < REQUESTS; i++) {
        start(bench);
    }
    uv_run(&bench->loop, UV_RUN_NOWAIT);

    int accepted[REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        assert_int_equal(poll(&(struct pollfd){bench->listener, POLLIN, 0}, 1, 30000), 1);
        accepted[i] = accept(bench->listener, NULL, NULL);
    }
    assert_int_equal(bench->results, 0);
    for (int i = 0; i < REQUESTS; i++) {
        close(accepted[i]);
    }
}

/* Another thread signs, by which time a reload may have freed the keys that it was given. */
static void a_request_keeps_its_own_keys(void **state)
{
    struct bench *bench = *state;
    struct keyring keyring = {.secret = mem_copy_text("a secret")};
    bench->request.keyring = &keyring;
    bench->endpoint.timeout_ms = 1;
    start(bench);
    keyring_clear(&keyring);
    uv_run(&bench->loop, UV_RUN_DEFAULT);
    assert_int_equal(bench->fault, FAULT_TIMEOUT);
}

static void a_request_counts_as_unstarted_until_the_sender_has_it(void **state)
{
    struct bench *bench = *state;
    bench->endpoint.timeout_ms = 1;
    start(bench);
    assert_int_equal(dispatch_unstarted(bench->dispatcher), 1);
    uv_run(&bench->loop, UV_RUN_DEFAULT);
    assert_int_equal(dispatch_unstarted(bench->dispatcher), 0);
}

static void lacking_descriptors_is_local(void **state)
{
    struct bench *bench = *state;
    attempt_with_free_descriptors(bench, 0);
    expect_fault(bench, FAULT_LOCAL, "Too many open files");
}

static void a_failed_lookup_is_local_only_without_descriptors(void **state)
{
    struct bench *bench = *state;
    set_host(bench, "receiver.test");
    attempt(bench);
    expect_fault(bench, FAULT_NETWORK, "receiver.test");
    for (int count = 0; count < 4; count++) {
        attempt_with_free_descriptors(bench, count);
        expect_fault(bench, FAULT_LOCAL, "Too many open files");
    }
}

static void an_unknown_scheme_is_our_own_fault(void **state)
{
    struct bench *bench = *state;
    bench->endpoint.schemes = "gone";
    attempt(bench);
    expect_fault(bench, FAULT_LOCAL, "[scheme.gone]");
}

static void an_unguarded_request_is_kept_only_from_the_listener(void **state)
{
    struct bench *bench = *state;
    egress_list_clear(&bench->egress.allow);
    attempt(bench);
    expect_fault(bench, FAULT_BLOCKED, "egress.allow");

    bench->request.unguarded = true;
    bench->endpoint.timeout_ms = 20;
    attempt(bench);
    assert_int_equal(bench->fault, FAULT_TIMEOUT);

    bench->egress.server.port = bench->port;
    bench->endpoint.timeout_ms = 0;
    attempt(bench);
    expect_fault(bench, FAULT_BLOCKED, "own listener");
}

static void the_events_headers_win_and_credentials_are_masked(void **state)
{
    struct bench *bench = *state;
    set_host(bench, "user:password@127.0.0.1");
    bench->event.headers = "x-region: event\nuser-agent: mine\n";
    bench->event.content_type = "text/plain";
    bench->endpoint.headers = "X-Region: endpoint\nCONTENT-TYPE: text/xml\nX-Token: hidden\n";
    bench->endpoint.timeout_ms = 1;
    attempt(bench);
    assert_string_equal(strstr(bench->sent_headers.data, "\"x-region\""),
                        "\"x-region\":\"event\",\"user-agent\":\"mine\","
                        "\"Content-Type\":\"text/plain\",\"X-Token\":\"***\",\"Accept\":\"*/*\","
                        "\"Authorization\":\"***\"}");
}

#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(the_endpoints_timeout_wins),
        BENCH_TEST(closing_ends_every_transfer_as_local),
        BENCH_TEST(nothing_queues_for_a_connection),
        BENCH_TEST(a_request_keeps_its_own_keys),
        BENCH_TEST(a_request_counts_as_unstarted_until_the_sender_has_it),
        BENCH_TEST(lacking_descriptors_is_local),
        BENCH_TEST(a_failed_lookup_is_local_only_without_descriptors),
        BENCH_TEST(an_unknown_scheme_is_our_own_fault),
        BENCH_TEST(an_unguarded_request_is_kept_only_from_the_listener),
        BENCH_TEST(the_events_headers_win_and_credentials_are_masked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
