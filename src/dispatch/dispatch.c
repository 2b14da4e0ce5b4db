/* Prepares transfers for the senders' threads, and hands out their results. Loop thread. */
#include "hookline/dispatch/dispatch.h"

#include "dispatch/sender/sender.h"
#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"
#include "transfer.h"

#include <stdlib.h>

enum { MAX_SPARE_TRANSFERS = 256 };

struct dispatcher {
    struct transfer_commons commons;
    struct sender **senders;
    int64_t sender_count;

    uv_idle_t hand_over; /* gives the senders a whole tick's transfers at once */
    uv_async_t on_finished;
    int open_handles;

    struct list ended; /* they await their callback */
    struct list spare; /* the most recently used first */
    int spare_count;
};

static struct transfer *pop_transfer(struct list *list)
{
    struct list *node = list_pop(list);
    return node != NULL ? CONTAINER_OF(node, struct transfer, link) : NULL;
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
    message_end_attempt(&transfer->message);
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

static void report_ended(struct dispatcher *dispatcher)
{
    struct transfer *transfer = NULL;
    while ((transfer = pop_transfer(&dispatcher->ended)) != NULL) {
        transfer->done(transfer->context, result_build(transfer));
        release_transfer(dispatcher, transfer);
    }
}

static void on_finished(uv_async_t *handle)
{
    struct dispatcher *dispatcher = handle->data;
    for (int64_t i = 0; i < dispatcher->sender_count; i++) {
        sender_take_finished(dispatcher->senders[i], &dispatcher->ended);
    }
    report_ended(dispatcher);
}

static void hand_over(uv_idle_t *handle)
{
    struct dispatcher *dispatcher = handle->data;
    uv_idle_stop(handle);
    for (int64_t i = 0; i < dispatcher->sender_count; i++) {
        sender_hand_over(dispatcher->senders[i]);
    }
    report_ended(dispatcher);
}

static bool start_senders(struct dispatcher *dispatcher, struct dispatch_size size)
{
    int64_t idle_connections = number_max(size.idle_connections / size.threads, 1);
    int64_t cached_hosts = number_max(size.cached_hosts / size.threads, 1);
    dispatcher->senders = mem_resize(NULL, (size_t)size.threads, sizeof(struct sender *));
    while (dispatcher->sender_count < size.threads) {
        struct sender *sender =
            sender_start(idle_connections, cached_hosts, &dispatcher->on_finished);
        if (sender == NULL) {
            return false;
        }
        dispatcher->senders[dispatcher->sender_count++] = sender;
    }
    return true;
}

/* Busy senders could otherwise keep a reload, and so the loop, waiting. */
static void init_lock_that_prefers_writers(pthread_rwlock_t *lock)
{
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
}

/* Nothing calls curl_global_cleanup, since an abandoned lookup's thread may still be running. */
struct dispatcher *dispatch_open(uv_loop_t *loop, struct dispatch_size size,
                                 const struct dispatch_options *options, struct error *error)
{
    struct dispatcher *dispatcher = mem_alloc(sizeof *dispatcher);
    list_init(&dispatcher->ended);
    list_init(&dispatcher->spare);
    init_lock_that_prefers_writers(&dispatcher->commons.lock);
    dispatch_configure(dispatcher, options);

    uv_idle_init(loop, &dispatcher->hand_over);
    uv_async_init(loop, &dispatcher->on_finished, on_finished);
    dispatcher->hand_over.data = dispatcher;
    dispatcher->on_finished.data = dispatcher;
    dispatcher->open_handles = 2;

    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !start_senders(dispatcher, size)) {
        error_write(error, "libcurl could not start; check the limit on open files");
        dispatch_close(dispatcher);
        return NULL;
    }
    return dispatcher;
}

void dispatch_configure(struct dispatcher *dispatcher, const struct dispatch_options *options)
{
    struct transfer_commons *commons = &dispatcher->commons;
    pthread_rwlock_wrlock(&commons->lock);
    commons->options = *options;
    pthread_rwlock_unlock(&commons->lock);
    commons->configured_us = number_max(clock_monotonic_us(), commons->configured_us + 1);
    free_spare_transfers(dispatcher);
}

/* A peer keeps to one sender, so that its connections and sessions need no lock. */
static struct sender *sender_for(const struct dispatcher *dispatcher, int64_t peer)
{
    uint64_t mixed = (uint64_t)peer * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return dispatcher->senders[mixed % (uint64_t)dispatcher->sender_count];
}

void dispatch_send(struct dispatcher *dispatcher, const struct dispatch_request *request,
                   dispatch_done_fn *done, void *context)
{
    struct transfer *transfer = take_transfer(dispatcher);
    transfer->done = done;
    transfer->context = context;

    if (transfer_prepare(transfer, request)) {
        sender_add(sender_for(dispatcher, transfer->peer), transfer);
    } else {
        list_append(&dispatcher->ended, &transfer->link);
    }
    uv_idle_start(&dispatcher->hand_over, hand_over);
}

int64_t dispatch_unstarted(const struct dispatcher *dispatcher)
{
    int64_t most = 0;
    for (int64_t i = 0; i < dispatcher->sender_count; i++) {
        most = number_max(most, sender_unstarted(dispatcher->senders[i]));
    }
    return most;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct dispatcher *dispatcher = handle->data;
    if (--dispatcher->open_handles == 0) {
        pthread_rwlock_destroy(&dispatcher->commons.lock);
        free(dispatcher->senders);
        free(dispatcher);
    }
}

void dispatch_close(struct dispatcher *dispatcher)
{
    LIST_EACH (node, &dispatcher->ended) {
        transfer_fail(CONTAINER_OF(node, struct transfer, link), FAULT_LOCAL, "shutting down");
    }
    for (int64_t i = 0; i < dispatcher->sender_count; i++) {
        sender_stop(dispatcher->senders[i], &dispatcher->ended);
    }
    report_ended(dispatcher);
    free_spare_transfers(dispatcher);
    uv_close((uv_handle_t *)&dispatcher->hand_over, on_handle_closed);
    uv_close((uv_handle_t *)&dispatcher->on_finished, on_handle_closed);
}
