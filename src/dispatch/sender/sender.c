/* Signs transfers and runs them, on an event loop of its own. The static functions run on the
 * sender's thread, but for those that set it up.
 *
 * libcurl walks all of a multi handle's connections to close one, and starts its search for dead
 * ones again after each that it finds. So a sender has many small pools, which it opens as its
 * hosts need them. Each reads the CA bundle for itself. */
#include "sender.h"

#include "connection_pool.h"
#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"
#include "hookline/base/thread.h"
#include "peers.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_IDLE_PER_POOL = 512, MAX_STALE_CONNECTIONS = 32 };

struct sender {
    uv_async_t *on_finished;
    pthread_t thread;

    struct list prepared;      /* the loop thread's, until it hands them over */
    _Atomic int64_t unstarted; /* added, and not yet given to libcurl */

    pthread_mutex_t lock; /* guards these three */
    struct list inbox;
    struct list outbox;
    bool stopping;

    uv_loop_t loop;
    uv_async_t wake;
    uv_prepare_t report; /* hands over a whole tick's results, just before the loop sleeps */
    uv_timer_t trim;
    struct list finished;
    struct peers peers;

    struct connection_pool **pools;
    int64_t pool_count;
    int64_t max_pools;
    int64_t idle_per_pool;
};

static void finish(struct sender *sender, struct transfer *transfer)
{
    transfer->attempt.ended_us = clock_monotonic_us();
    list_append(&sender->finished, &transfer->link);
}

static void on_ended(void *context, struct transfer *transfer)
{
    struct sender *sender = context;
    peers_learn(&sender->peers, transfer);
    finish(sender, transfer);
}

static void report_finished(uv_prepare_t *handle)
{
    struct sender *sender = handle->loop->data;
    if (list_is_empty(&sender->finished)) {
        return;
    }
    pthread_mutex_lock(&sender->lock);
    list_splice(&sender->outbox, &sender->finished);
    pthread_mutex_unlock(&sender->lock);
    uv_async_send(sender->on_finished);
}

/* NULL if there can be no more. */
static struct connection_pool *add_pool(struct sender *sender)
{
    if (sender->pool_count == sender->max_pools) {
        return NULL;
    }
    struct connection_pool *pool =
        connection_pool_open(&sender->loop, sender->idle_per_pool, on_ended, sender);
    if (pool != NULL) {
        sender->pools[sender->pool_count++] = pool;
    }
    return pool;
}

/* The first with room, so that the last ones fall out of use. Some of the room is left for the
 * further connections of a pool's own peers. NULL if there is none, and none can be opened. */
static struct connection_pool *pool_for_new_peer(struct sender *sender)
{
    struct connection_pool *lightest = NULL;
    for (int64_t i = 0; i < sender->pool_count; i++) {
        int64_t load = connection_pool_load(sender->pools[i]);
        if (load < sender->idle_per_pool * 7 / 8) {
            return sender->pools[i];
        }
        if (lightest == NULL || load < connection_pool_load(lightest)) {
            lightest = sender->pools[i];
        }
    }
    struct connection_pool *added = add_pool(sender);
    return added != NULL ? added : lightest;
}

static struct connection_pool *pool_for(struct sender *sender, int64_t peer)
{
    for (int64_t i = 0; i < sender->pool_count; i++) {
        if (connection_pool_has_peer(sender->pools[i], peer)) {
            return sender->pools[i];
        }
    }
    return pool_for_new_peer(sender);
}

/* libcurl closes a pool's old connections only when it starts a transfer there. A first pool that
 * holds little stays, so that a quiet daemon does not read the CA bundle for each delivery. */
static void close_stale_pools(struct sender *sender)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < sender->pool_count; i++) {
        struct connection_pool *pool = sender->pools[i];
        bool stays = i == 0 && connection_pool_load(pool) <= MAX_STALE_CONNECTIONS;
        if (stays || !connection_pool_is_stale(pool)) {
            sender->pools[kept++] = pool;
        } else {
            connection_pool_close(pool);
        }
    }
    sender->pool_count = kept;
}

static void on_trim(uv_timer_t *timer)
{
    struct sender *sender = timer->loop->data;
    close_stale_pools(sender);
    peers_drop_old_caches(&sender->peers, clock_monotonic_us());
}

static void start(struct sender *sender, struct transfer *transfer)
{
    sender->unstarted--;
    struct connection_pool *pool = pool_for(sender, transfer->peer);
    if (pool == NULL) {
        transfer_fail(transfer, FAULT_LOCAL, "libcurl is short of memory or of open files");
    }
    if (pool != NULL && transfer_sign(transfer) && guard_check_target(transfer)) {
        peers_advise(&sender->peers, transfer);
        connection_pool_start(pool, transfer);
    } else {
        finish(sender, transfer);
    }
}

static void shut_down(struct sender *sender)
{
    while (sender->pool_count > 0) {
        connection_pool_close(sender->pools[--sender->pool_count]);
    }
    peers_free(&sender->peers);
    uv_close((uv_handle_t *)&sender->trim, NULL);
    uv_close((uv_handle_t *)&sender->report, NULL);
    uv_close((uv_handle_t *)&sender->wake, NULL);
}

static void on_wake(uv_async_t *handle)
{
    struct sender *sender = handle->loop->data;
    struct list arrived;
    list_init(&arrived);

    pthread_mutex_lock(&sender->lock);
    list_splice(&arrived, &sender->inbox);
    bool stopping = sender->stopping;
    pthread_mutex_unlock(&sender->lock);

    for (struct list *link; (link = list_pop(&arrived)) != NULL;) {
        start(sender, CONTAINER_OF(link, struct transfer, link));
    }
    if (stopping) {
        shut_down(sender);
    }
}

static void *sender_main(void *argument)
{
    struct sender *sender = argument;
    uv_run(&sender->loop, UV_RUN_DEFAULT);
    return NULL;
}

static void attach_to_loop(struct sender *sender)
{
    uv_loop_t *loop = &sender->loop;
    loop->data = sender;
    uv_prepare_init(loop, &sender->report);
    uv_prepare_start(&sender->report, report_finished);
    uv_timer_init(loop, &sender->trim);
    uv_timer_start(&sender->trim, on_trim, MINUTE_MS, MINUTE_MS);
    uv_async_init(loop, &sender->wake, on_wake);
}

static void free_sender(struct sender *sender)
{
    free(sender->pools);
    free(sender);
}

static bool open_loop_and_first_pool(struct sender *sender)
{
    if (uv_loop_init(&sender->loop) != 0) {
        return false;
    }
    if (add_pool(sender) == NULL) {
        uv_loop_close(&sender->loop);
        return false;
    }
    return true;
}

struct sender *sender_start(int64_t idle_connections, int64_t cached_hosts, uv_async_t *on_finished)
{
    struct sender *sender = mem_alloc(sizeof *sender);
    sender->max_pools = (idle_connections + MAX_IDLE_PER_POOL - 1) / MAX_IDLE_PER_POOL;
    sender->idle_per_pool = idle_connections / sender->max_pools;
    sender->pools = mem_resize(NULL, (size_t)sender->max_pools, sizeof(struct connection_pool *));
    if (!open_loop_and_first_pool(sender)) {
        free_sender(sender);
        return NULL;
    }
    sender->on_finished = on_finished;
    pthread_mutex_init(&sender->lock, NULL);
    list_init(&sender->prepared);
    list_init(&sender->inbox);
    list_init(&sender->outbox);
    list_init(&sender->finished);
    peers_init(&sender->peers, (size_t)cached_hosts);
    attach_to_loop(sender);
    sender->thread = thread_start("sender", sender_main, sender);
    return sender;
}

void sender_add(struct sender *sender, struct transfer *transfer)
{
    list_append(&sender->prepared, &transfer->link);
    sender->unstarted++;
}

void sender_hand_over(struct sender *sender)
{
    if (list_is_empty(&sender->prepared)) {
        return;
    }
    pthread_mutex_lock(&sender->lock);
    list_splice(&sender->inbox, &sender->prepared);
    pthread_mutex_unlock(&sender->lock);
    uv_async_send(&sender->wake);
}

int64_t sender_unstarted(const struct sender *sender)
{
    return sender->unstarted;
}

void sender_take_finished(struct sender *sender, struct list *transfers)
{
    pthread_mutex_lock(&sender->lock);
    list_splice(transfers, &sender->outbox);
    pthread_mutex_unlock(&sender->lock);
}

void sender_stop(struct sender *sender, struct list *transfers)
{
    /* The wake-up goes under the lock, so that its handle cannot be closed before it is sent. */
    pthread_mutex_lock(&sender->lock);
    list_splice(&sender->inbox, &sender->prepared);
    sender->stopping = true;
    uv_async_send(&sender->wake);
    pthread_mutex_unlock(&sender->lock);
    pthread_join(sender->thread, NULL);

    list_splice(transfers, &sender->outbox);
    list_splice(transfers, &sender->finished);
    uv_loop_close(&sender->loop);
    pthread_mutex_destroy(&sender->lock);
    free_sender(sender);
}
