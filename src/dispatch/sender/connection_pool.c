/* Drives one of libcurl's multi handles from an event loop. A sender's thread. */
#include "connection_pool.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"

#include <stdlib.h>

/* Defined here too, since the library may be upgraded under the program. An older one refuses them.
 */
#if !CURL_AT_LEAST_VERSION(8, 20, 0)
#define CURLMOPT_RESOLVE_THREADS_MAX ((CURLMoption)20)
#define CURLMOPT_QUICK_EXIT ((CURLMoption)21)
#endif

/* No limit, in effect: a transfer looks up each address family, and a lookup may outlive it. */
static const long MAX_LOOKUP_THREADS = 1L << 16;

enum { MAX_IDLE_SECONDS = 120 }; /* libcurl's is 118 */

struct connection_pool {
    CURLM *multi;
    struct sockets sockets;
    int64_t max_idle;
    connection_pool_ended_fn *ended;
    void *context;

    uv_timer_t timer;
    uv_idle_t idle; /* for what is due at once: a timer of 0 ms would starve the sockets */
    int open_handles;

    struct list running;
    int64_t running_count;
    uint64_t used_ms;    /* when a transfer last ended, on the loop's clock */
    struct list dropped; /* running transfers that have just given up on an address */
};

/* NULL for a handle of libcurl's own. */
static struct transfer *transfer_of(CURL *easy)
{
    char *transfer = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &transfer);
    return (void *)transfer;
}

/* libcurl may keep a connection that has timed out, or that it failed to write to. */
static void retire_doubtful_connections(struct transfer *transfer, CURLcode code)
{
    struct sockets *sockets = transfer->sockets;
    const struct attempt *attempt = &transfer->attempt;
    if (code == CURLE_OPERATION_TIMEDOUT || code == CURLE_SEND_ERROR) {
        sockets_retire_silent(sockets, transfer->peer, attempt->local_port, attempt->sent_ms);
    }
}

static void finish(struct connection_pool *pool, struct transfer *transfer, CURLcode code)
{
    curl_multi_remove_handle(pool->multi, transfer->easy);
    list_remove(&transfer->dropped_link);
    if (transfer->attempt.sends > 0) {
        retire_doubtful_connections(transfer, code);
    }
    /* The connection stays on this thread, so it must not point into the transfer any more. */
    transfer->attempt.awaits_judgement = transfer->client_auth.awaits_judgement;
    client_auth_reset(&transfer->client_auth);

    transfer->attempt.code = code;
    list_remove(&transfer->link);
    pool->running_count--;
    pool->used_ms = uv_now(pool->sockets.loop);
    pool->ended(pool->context, transfer);
}

static void give_up(struct connection_pool *pool, struct transfer *transfer, const char *reason)
{
    transfer_fail(transfer, FAULT_LOCAL, reason);
    finish(pool, transfer, CURLE_FAILED_INIT);
}

static bool is_dialling(const struct transfer *transfer)
{
    return transfer->dialled.size > 0;
}

/* When libcurl 7.88 gives up on an address, it sets no timer to dial the next one, and the attempt
 * would idle until its timeout. The end of a pause makes it run the transfer. */
static void resume_dialling(struct connection_pool *pool)
{
    while (!list_is_empty(&pool->dropped)) {
        struct transfer *transfer = CONTAINER_OF(pool->dropped.next, struct transfer, dropped_link);
        if (is_dialling(transfer)) {
            curl_easy_pause(transfer->easy, CURLPAUSE_RECV);
            curl_easy_pause(transfer->easy, CURLPAUSE_CONT);
        }
        list_remove(&transfer->dropped_link);
    }
}

static void drive(struct connection_pool *pool, curl_socket_t descriptor, int events)
{
    /* A transfer that ends with more connections open than this closes the oldest idle one. */
    int64_t others = number_max(pool->running_count - 1, 0);
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, (long)(others + pool->max_idle));

    int count = 0;
    curl_multi_socket_action(pool->multi, descriptor, events, &count);

    const CURLMsg *message = NULL;
    while ((message = curl_multi_info_read(pool->multi, &count)) != NULL) {
        if (message->msg == CURLMSG_DONE) {
            finish(pool, transfer_of(message->easy_handle), message->data.result);
        }
    }
    resume_dialling(pool);
}

static void on_socket_ready(struct sockets *sockets, curl_socket_t descriptor, int events)
{
    drive(CONTAINER_OF(sockets, struct connection_pool, sockets), descriptor, events);
}

/* It never reports a failure, which would make libcurl abort every transfer. One whose descriptor
 * cannot be watched still ends at its timeout. */
static int on_interest(CURL *easy, curl_socket_t descriptor, int interest, void *context,
                       void *unused)
{
    (void)unused;
    struct connection_pool *pool = context;
    sockets_set_interest(&pool->sockets, easy, descriptor, interest);

    struct transfer *transfer = interest == CURL_POLL_REMOVE ? transfer_of(easy) : NULL;
    if (transfer != NULL && is_dialling(transfer) && !list_is_linked(&transfer->dropped_link)) {
        list_append(&pool->dropped, &transfer->dropped_link);
    }
    return 0;
}

static void on_idle(uv_idle_t *idle)
{
    uv_idle_stop(idle);
    drive(idle->data, CURL_SOCKET_TIMEOUT, 0);
}

static void on_timer(uv_timer_t *timer)
{
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int on_deadline(CURLM *multi, long delay_ms, void *context)
{
    (void)multi;
    struct connection_pool *pool = context;
    if (delay_ms < 0) {
        uv_timer_stop(&pool->timer);
    } else if (delay_ms == 0) {
        uv_idle_start(&pool->idle, on_idle);
    } else {
        uv_timer_start(&pool->timer, on_timer, (uint64_t)delay_ms, 0);
    }
    return 0;
}

struct connection_pool *connection_pool_open(uv_loop_t *loop, int64_t max_idle,
                                             connection_pool_ended_fn *ended, void *context)
{
    CURLM *multi = curl_multi_init();
    if (multi == NULL) {
        return NULL;
    }
    struct connection_pool *pool = mem_alloc(sizeof *pool);
    *pool = (struct connection_pool){.multi = multi,
                                     .max_idle = max_idle,
                                     .ended = ended,
                                     .context = context,
                                     .open_handles = 2};
    list_init(&pool->running);
    list_init(&pool->dropped);
    sockets_init(&pool->sockets, loop, on_socket_ready);
    uv_timer_init(loop, &pool->timer);
    uv_idle_init(loop, &pool->idle);
    pool->timer.data = pool;
    pool->idle.data = pool;

    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_deadline);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, pool);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_interest);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, pool);

    /* From 8.20 lookups share 20 threads by default, which a few stuck names would fill. */
    curl_multi_setopt(multi, CURLMOPT_RESOLVE_THREADS_MAX, MAX_LOOKUP_THREADS);

    /* Otherwise closing waits for the lookups that are stuck. */
    curl_multi_setopt(multi, CURLMOPT_QUICK_EXIT, 1L);
    return pool;
}

void connection_pool_start(struct connection_pool *pool, struct transfer *transfer)
{
    bool fresh = transfer->attempt.wants_fresh_connection ||
                 sockets_has_suspect(&pool->sockets, transfer->peer);
    transfer->sockets = &pool->sockets;
    curl_easy_setopt(transfer->easy, CURLOPT_FRESH_CONNECT, (long)fresh);
    curl_easy_setopt(transfer->easy, CURLOPT_CLOSESOCKETDATA, &pool->sockets);

    list_append(&pool->running, &transfer->link);
    pool->running_count++;
    CURLMcode code = curl_multi_add_handle(pool->multi, transfer->easy);
    if (code != CURLM_OK) {
        give_up(pool, transfer, curl_multi_strerror(code));
    }
}

bool connection_pool_has_peer(const struct connection_pool *pool, int64_t peer)
{
    return sockets_has_peer(&pool->sockets, peer);
}

int64_t connection_pool_load(const struct connection_pool *pool)
{
    return (int64_t)pool->sockets.watches.count + pool->running_count;
}

bool connection_pool_is_stale(const struct connection_pool *pool)
{
    uint64_t unused_ms = uv_now(pool->sockets.loop) - pool->used_ms;
    return pool->running_count == 0 && unused_ms > MAX_IDLE_SECONDS * SECOND_MS;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct connection_pool *pool = handle->data;
    if (--pool->open_handles == 0) {
        free(pool);
    }
}

void connection_pool_close(struct connection_pool *pool)
{
    while (!list_is_empty(&pool->running)) {
        give_up(pool, CONTAINER_OF(pool->running.next, struct transfer, link), "shutting down");
    }
    curl_multi_cleanup(pool->multi);
    sockets_free(&pool->sockets);
    uv_close((uv_handle_t *)&pool->timer, on_handle_closed);
    uv_close((uv_handle_t *)&pool->idle, on_handle_closed);
}
