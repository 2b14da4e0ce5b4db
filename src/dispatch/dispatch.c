/* Drives libcurl's multi handle from the event loop, and hands out its results. Loop thread. */
#include "hookline/dispatch/dispatch.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"
#include "result.h"
#include "transfer.h"

#include <stdlib.h>

enum { MAX_SPARE_TRANSFERS = 256 };

struct dispatcher {
    struct transfer_commons commons;
    CURLM *multi;

    uv_timer_t timer;
    uv_idle_t idle; /* for what is due at once: a timer of 0 ms would starve the loop's others */
    int open_handles;

    struct list running;
    int64_t running_count;
    bool has_dropped_socket; /* true of some running transfer's attempt */
    struct list failed;      /* never reached libcurl, and await their callback */
    struct list spare;       /* the most recently used first */
    int spare_count;
};

static struct transfer *pop_transfer(struct list *list)
{
    struct list *node = list_pop(list);
    return node != NULL ? CONTAINER_OF(node, struct transfer, link) : NULL;
}

/* NULL for a handle of libcurl's own. */
static struct transfer *transfer_of(CURL *easy)
{
    char *transfer = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &transfer);
    return (void *)transfer;
}

static struct transfer *take_transfer(struct dispatcher *dispatcher)
{
    struct transfer *transfer = pop_transfer(&dispatcher->spare);
    if (transfer == NULL) {
        return transfer_new(&dispatcher->commons);
    }
    dispatcher->spare_count--;
    return transfer;
}

static void release_transfer(struct dispatcher *dispatcher, struct transfer *transfer)
{
    if (dispatcher->spare_count < MAX_SPARE_TRANSFERS && transfer_is_reusable(transfer)) {
        list_insert_after(&dispatcher->spare, &transfer->link);
        dispatcher->spare_count++;
    } else {
        transfer_free(transfer);
    }
}

static void free_spare_transfers(struct dispatcher *dispatcher)
{
    while (dispatcher->spare_count > 0) {
        transfer_free(take_transfer(dispatcher));
    }
}

static void report(struct dispatcher *dispatcher, struct transfer *transfer, CURLcode code)
{
    transfer->done(transfer->context, result_build(transfer, code));
    release_transfer(dispatcher, transfer);
}

static void report_failed(struct dispatcher *dispatcher)
{
    struct transfer *transfer = NULL;
    while ((transfer = pop_transfer(&dispatcher->failed)) != NULL) {
        report(dispatcher, transfer, CURLE_FAILED_INIT);
    }
}

/* libcurl may keep a connection that has timed out, or that it failed to write to. */
static void retire_doubtful_connections(struct transfer *transfer, CURLcode code)
{
    struct sockets *sockets = &transfer->commons->sockets;
    const struct attempt *attempt = &transfer->attempt;
    if (code == CURLE_OPERATION_TIMEDOUT || code == CURLE_SEND_ERROR) {
        sockets_retire_silent(sockets, transfer->peer, attempt->local_port, attempt->sent_ms);
    }
}

static void finish(struct dispatcher *dispatcher, struct transfer *transfer, CURLcode code)
{
    curl_multi_remove_handle(dispatcher->multi, transfer->easy);
    list_remove(&transfer->link);
    dispatcher->running_count--;
    if (transfer->attempt.connected) {
        retire_doubtful_connections(transfer, code);
    }
    report(dispatcher, transfer, code);
}

/* When libcurl 7.88 gives up on an address, it sets no timer to dial the next one, and the attempt
 * would idle until its timeout. The end of a pause makes it run the transfer. */
static void resume_dialling(struct dispatcher *dispatcher)
{
    dispatcher->has_dropped_socket = false;
    LIST_EACH (node, &dispatcher->running) {
        struct transfer *transfer = CONTAINER_OF(node, struct transfer, link);
        if (transfer->attempt.has_dropped_socket && transfer->attempt.is_dialling) {
            curl_easy_pause(transfer->easy, CURLPAUSE_RECV);
            curl_easy_pause(transfer->easy, CURLPAUSE_CONT);
        }
        transfer->attempt.has_dropped_socket = false;
    }
}

static void drive(struct dispatcher *dispatcher, curl_socket_t descriptor, int events)
{
    int count = 0;
    curl_multi_socket_action(dispatcher->multi, descriptor, events, &count);

    const CURLMsg *message = NULL;
    while ((message = curl_multi_info_read(dispatcher->multi, &count)) != NULL) {
        if (message->msg == CURLMSG_DONE) {
            finish(dispatcher, transfer_of(message->easy_handle), message->data.result);
        }
    }
    if (dispatcher->has_dropped_socket) {
        resume_dialling(dispatcher);
    }
}

static void on_socket_ready(struct sockets *sockets, curl_socket_t descriptor, int events)
{
    drive(CONTAINER_OF(sockets, struct dispatcher, commons.sockets), descriptor, events);
}

/* It never reports a failure, which would make libcurl abort every transfer. One whose descriptor
 * cannot be watched still ends at its timeout. */
static int on_interest(CURL *easy, curl_socket_t descriptor, int interest, void *context,
                       void *unused)
{
    (void)unused;
    struct dispatcher *dispatcher = context;
    sockets_set_interest(&dispatcher->commons.sockets, easy, descriptor, interest);

    struct transfer *transfer = interest == CURL_POLL_REMOVE ? transfer_of(easy) : NULL;
    if (transfer != NULL && transfer->attempt.is_dialling) {
        transfer->attempt.has_dropped_socket = true;
        dispatcher->has_dropped_socket = true;
    }
    return 0;
}

/* Idle handles run before the loop polls, so requests go out without an extra turn. */
static void on_idle(uv_idle_t *idle)
{
    uv_idle_stop(idle);
    report_failed(idle->data);
    drive(idle->data, CURL_SOCKET_TIMEOUT, 0);
}

static void on_timer(uv_timer_t *timer)
{
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int on_deadline(CURLM *multi, long delay_ms, void *context)
{
    (void)multi;
    struct dispatcher *dispatcher = context;
    if (delay_ms < 0) {
        uv_timer_stop(&dispatcher->timer);
    } else if (delay_ms == 0) {
        uv_idle_start(&dispatcher->idle, on_idle);
    } else {
        uv_timer_start(&dispatcher->timer, on_timer, (uint64_t)delay_ms, 0);
    }
    return 0;
}

static void attach_to_loop(struct dispatcher *dispatcher, uv_loop_t *loop)
{
    uv_timer_init(loop, &dispatcher->timer);
    uv_idle_init(loop, &dispatcher->idle);
    dispatcher->timer.data = dispatcher;
    dispatcher->idle.data = dispatcher;
    dispatcher->open_handles = 2;
    sockets_init(&dispatcher->commons.sockets, loop, on_socket_ready);

    curl_multi_setopt(dispatcher->multi, CURLMOPT_TIMERFUNCTION, on_deadline);
    curl_multi_setopt(dispatcher->multi, CURLMOPT_TIMERDATA, dispatcher);
    curl_multi_setopt(dispatcher->multi, CURLMOPT_SOCKETFUNCTION, on_interest);
    curl_multi_setopt(dispatcher->multi, CURLMOPT_SOCKETDATA, dispatcher);
}

struct dispatcher *dispatch_open(uv_loop_t *loop, const struct dispatch_options *options,
                                 struct error *error)
{
    CURLM *multi = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : NULL;
    if (multi == NULL) {
        error_write(error, "libcurl could not start");
        return NULL;
    }
    struct dispatcher *dispatcher = mem_alloc(sizeof *dispatcher);
    dispatcher->multi = multi;
    list_init(&dispatcher->running);
    list_init(&dispatcher->failed);
    list_init(&dispatcher->spare);
    attach_to_loop(dispatcher, loop);
    dispatch_configure(dispatcher, options);
    return dispatcher;
}

void dispatch_configure(struct dispatcher *dispatcher, const struct dispatch_options *options)
{
    struct transfer_commons *commons = &dispatcher->commons;
    commons->options = *options;
    commons->configured_us = number_max(clock_monotonic_us(), commons->configured_us + 1);
    free_spare_transfers(dispatcher);

    /* At the total, libcurl closes the oldest idle connection to make room for a new one. */
    long limit = (long)options->max_connections;
    curl_multi_setopt(dispatcher->multi, CURLMOPT_MAXCONNECTS, limit);
    curl_multi_setopt(dispatcher->multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, limit);
}

static bool start(struct dispatcher *dispatcher, struct transfer *transfer)
{
    /* With no connection to give it, libcurl would queue it while its timeout runs. */
    if (dispatcher->running_count >= dispatcher->commons.options.max_connections) {
        return transfer_fail(transfer, FAULT_LOCAL, "every connection is in use");
    }
    CURLMcode code = curl_multi_add_handle(dispatcher->multi, transfer->easy);
    if (code != CURLM_OK) {
        return transfer_fail(transfer, FAULT_LOCAL, curl_multi_strerror(code));
    }
    list_append(&dispatcher->running, &transfer->link);
    dispatcher->running_count++;
    return true;
}

void dispatch_send(struct dispatcher *dispatcher, const struct dispatch_request *request,
                   dispatch_done_fn *done, void *context)
{
    struct transfer *transfer = take_transfer(dispatcher);
    transfer->done = done;
    transfer->context = context;
    if (!transfer_prepare(transfer, request) || !start(dispatcher, transfer)) {
        list_append(&dispatcher->failed, &transfer->link);
        uv_idle_start(&dispatcher->idle, on_idle);
    }
}

static void abort_transfers(struct dispatcher *dispatcher)
{
    LIST_EACH (node, &dispatcher->running) {
        curl_multi_remove_handle(dispatcher->multi,
                                 CONTAINER_OF(node, struct transfer, link)->easy);
    }
    list_splice(&dispatcher->failed, &dispatcher->running);
    LIST_EACH (node, &dispatcher->failed) {
        transfer_fail(CONTAINER_OF(node, struct transfer, link), FAULT_LOCAL, "shutting down");
    }
    report_failed(dispatcher);
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct dispatcher *dispatcher = handle->data;
    if (--dispatcher->open_handles == 0) {
        free(dispatcher);
    }
}

/* It leaves out curl_global_cleanup, since an abandoned lookup's thread may still be running. */
void dispatch_close(struct dispatcher *dispatcher)
{
    abort_transfers(dispatcher);
    free_spare_transfers(dispatcher);
    curl_multi_cleanup(dispatcher->multi);
    sockets_free(&dispatcher->commons.sockets);
    uv_close((uv_handle_t *)&dispatcher->timer, on_handle_closed);
    uv_close((uv_handle_t *)&dispatcher->idle, on_handle_closed);
}
