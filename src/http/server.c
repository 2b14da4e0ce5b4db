/* Runs libmicrohttpd inside the libuv loop, which watches its epoll descriptor. Loop thread. */
#include "hookline/base/mem.h"
#include "hookline/base/number.h"
#include "internal.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    /* It bounds a request's head. libmicrohttpd zeroes all of it for each request. */
    CONNECTION_MEMORY_BYTES = 16 * 1024,

    /* An answer takes a few runs to go out; a client that does not read must not hold us. */
    CLOSING_RUNS = 16,

    /* Some of libmicrohttpd's steps take a run each, and call no handler. */
    MAX_QUIET_RUNS = 3,

    /* A public server gets one part of the loop's time in so many, after a burst. */
    PUBLIC_TIME_PARTS = 4,
    PUBLIC_BURST_MS = 100,
    NS_PER_MS = 1000 * 1000
};

/* Without this flag, version 1.0 takes an added connection only at its next run, so our count lags
 * and it resets the clients over the limit. Older versions ignore it, and have no name for it. */
#if MHD_VERSION < 0x01000000
#define MHD_USE_NO_THREAD_SAFETY (1U << 19)
#endif

static const char TLS_PRIORITIES[] = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";

static void on_daemon_timer(uv_timer_t *timer)
{
    http_pump_soon(timer->data);
}

static void on_daemon_ready(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    http_pump_soon(poll->data);
}

static void on_idle(uv_idle_t *idle)
{
    (void)idle;
}

static int64_t thread_time_ns(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (time.tv_sec * 1000 * NS_PER_MS) + time.tv_nsec;
}

static void on_rested(uv_timer_t *timer)
{
    struct http_server *server = timer->data;
    server->is_resting = false;
    uv_poll_start(&server->daemon_poll, UV_READABLE, on_daemon_ready);
    http_pump_soon(server);
}

struct http_work http_server_begin_work(struct http_server *server)
{
    if (!server->options.is_public) {
        return (struct http_work){0};
    }
    return (struct http_work){server, thread_time_ns(),
                              number_max(server->paid_until_ns, (int64_t)uv_hrtime())};
}

void http_work_end(struct http_work work)
{
    if (work.server != NULL) {
        work.server->paid_until_ns =
            work.from_ns + ((thread_time_ns() - work.thread_ns) * PUBLIC_TIME_PARTS);
    }
}

/* Whatever the work was, TLS and requests without a token included, it is paid for with a rest. */
static void run_and_pay(struct http_server *server)
{
    struct http_work work = http_server_begin_work(server);
    MHD_run(server->daemon);
    http_work_end(work);

    int64_t rest_ms =
        ((server->paid_until_ns - (int64_t)uv_hrtime()) / NS_PER_MS) - PUBLIC_BURST_MS;
    if (rest_ms > 0) {
        server->is_resting = true;
        uv_poll_stop(&server->daemon_poll);
        uv_update_time(server->daemon_timer.loop);
        uv_timer_start(&server->daemon_timer, on_rested, (uint64_t)rest_ms, 0);
    }
}

static void plan_next_run(struct http_server *server)
{
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
    bool may_only_wait = !list_is_empty(&server->polled) && server->quiet_runs == MAX_QUIET_RUNS;
    if (MHD_get_timeout(server->daemon, &timeout_ms) == MHD_NO) {
        uv_timer_stop(&server->daemon_timer);
    } else if (timeout_ms == 0 && !may_only_wait) {
        http_pump_soon(server);
    } else {
        /* A polled request always makes it 0, which must not keep the loop spinning. */
        uv_timer_start(&server->daemon_timer, on_daemon_timer, timeout_ms > 0 ? timeout_ms : 1, 0);
    }
}

static void on_pump(uv_check_t *check)
{
    struct http_server *server = check->data;
    uv_check_stop(&server->pump);
    uv_idle_stop(&server->stay_awake);
    if (server->is_resting) {
        return;
    }
    server->quiet_runs += server->quiet_runs < MAX_QUIET_RUNS;
    http_request_end_abandoned(server);
    if (server->options.is_public) {
        run_and_pay(server);
    } else {
        MHD_run(server->daemon);
    }
    if (!server->is_resting) {
        plan_next_run(server);
    }
}

void http_pump_soon(struct http_server *server)
{
    uv_check_start(&server->pump, on_pump);
    uv_idle_start(&server->stay_awake, on_idle);
}

static struct MHD_Daemon *start_daemon(struct http_server *server)
{
    const struct http_options *options = &server->options;
    bool tls = options->tls_cert_pem != NULL;
    struct MHD_OptionItem limits[] = {
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)options->max_connections, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, options->idle_timeout_s, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES, NULL},
        {tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)options->tls_cert_pem},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->tls_key_pem},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET |
                     MHD_USE_NO_THREAD_SAFETY;
    /* clang-format off */
    return MHD_start_daemon(tls ? flags | MHD_USE_TLS : flags, 0, NULL, NULL,
                            http_request_on_step, server,
                            MHD_OPTION_NOTIFY_COMPLETED, http_request_on_end, server,
                            MHD_OPTION_NOTIFY_CONNECTION, http_connection_on_change, server,
                            MHD_OPTION_UNESCAPE_CALLBACK, http_head_leave_encoded, server,
                            MHD_OPTION_ARRAY, limits,
                            MHD_OPTION_END);
    /* clang-format on */
}

static void visit_handles(struct http_server *server,
                          void (*visit)(struct http_server *server, uv_handle_t *handle))
{
    void *handles[] = {&server->daemon_poll,   &server->daemon_timer,  &server->pump,
                       &server->stay_awake,    &server->listener_poll, &server->listener_retry,
                       &server->deadline_timer};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        visit(server, handles[i]);
    }
}

static void adopt_handle(struct http_server *server, uv_handle_t *handle)
{
    handle->data = server;
    server->open_handles++;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct http_server *server = handle->data;
    if (--server->open_handles == 0) {
        free(server);
    }
}

static void close_handle(struct http_server *server, uv_handle_t *handle)
{
    (void)server;
    if (!uv_is_closing(handle)) {
        uv_close(handle, on_handle_closed);
    }
}

static void start_handles(struct http_server *server, uv_loop_t *loop)
{
    int epoll = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    uv_poll_init(loop, &server->daemon_poll, epoll);
    uv_timer_init(loop, &server->daemon_timer);
    uv_check_init(loop, &server->pump);
    uv_idle_init(loop, &server->stay_awake);
    uv_poll_init(loop, &server->listener_poll, server->options.listener);
    uv_timer_init(loop, &server->listener_retry);
    uv_timer_init(loop, &server->deadline_timer);
    visit_handles(server, adopt_handle);

    uv_poll_start(&server->daemon_poll, UV_READABLE, on_daemon_ready);
    http_listener_resume(server);
}

struct http_server *http_server_open(uv_loop_t *loop, const struct http_options *options,
                                     struct error *error)
{
    struct http_server *server = mem_alloc(sizeof *server);
    server->options = *options;
    list_init(&server->reading);
    list_init(&server->suspended);
    list_init(&server->polled);
    list_init(&server->abandoned);
    server->daemon = start_daemon(server);
    if (server->daemon == NULL) {
        error_write(error, "cannot start the HTTP server: %s",
                    options->tls_cert_pem != NULL
                        ? "TLS needs a PEM certificate and its unencrypted PEM key"
                        : "check the limit on open files");
        close(options->listener);
        free(server);
        return NULL;
    }
    start_handles(server, loop);
    return server;
}

void http_server_quiesce(struct http_server *server)
{
    if (server->phase != HTTP_SERVING) {
        return;
    }
    server->phase = HTTP_QUIESCING;
    close_handle(server, (uv_handle_t *)&server->listener_poll);
    close(server->options.listener);
}

void http_server_close(struct http_server *server)
{
    http_server_quiesce(server);
    server->phase = HTTP_CLOSING;

    /* Stopping with a suspended connection would abort the process. */
    http_request_resume_all(server);
    for (int run = 0; run < CLOSING_RUNS; run++) {
        MHD_run(server->daemon);
    }
    uv_poll_stop(&server->daemon_poll);
    MHD_stop_daemon(server->daemon);
    http_request_end_abandoned(server);
    map_free(&server->addresses);
    visit_handles(server, close_handle);
}
