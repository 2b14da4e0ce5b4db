/* The store as the loop thread sees it: requests go out to the workers and come back completed. */
#include "worker.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/store/cluster.h"
#include "hookline/store/schedule.h"
#include "hookline/store/tokens.h"

#include <stdlib.h>

/* Keeps one commit short enough for the requests that wait behind it. */
enum { MAX_WRITES_PER_COMMIT = 4096 };

/* How long a write that may wait does so. Any other request takes it along. */
enum { GATHER_MS = 2 };

/* A revocation on another node must take hold here within a second. */
enum { TOKENS_TRUSTED_MS = 750 };

enum worker_role { WRITER, READER, COPIER, WORKER_COUNT };

static const struct worker_job JOBS[WORKER_COUNT] = {
    [WRITER] = {"store-write", MAX_WRITES_PER_COMMIT, backend_write, backend_tidy},
    [READER] = {"store-read", 1, backend_read, NULL},
    [COPIER] = {"store-backup", 1, backend_copy, NULL},
};

struct store {
    struct store_options options;
    struct backend *backend;
    struct store_summary summary;
    struct token_index tokens;
    struct worker workers[WORKER_COUNT];

    /* What one tick of the loop submits is handed over together, so that it shares a commit. */
    struct list submitted[WORKER_COUNT];
    uv_idle_t hand_over;
    uv_timer_t gather; /* runs in its place while every submitted request may wait */

    /* Keeps transactions coming while there are fan-outs that no request may be waiting for. */
    struct store_request expand;
    bool expanding;

    /* Long reads go to the reader one slice at a time, so that a short one waits for no more. */
    struct list long_reads;
    struct store_request *long_read;

    uv_async_t finished;
    bool closing;
    int open_handles;
};

static void hand_over(uv_idle_t *handle)
{
    struct store *store = handle->data;
    uv_idle_stop(handle);
    uv_timer_stop(&store->gather);
    for (enum worker_role role = 0; role < WORKER_COUNT; role++) {
        worker_add(&store->workers[role], &store->submitted[role]);
    }
}

static void on_gathered(uv_timer_t *timer)
{
    struct store *store = timer->data;
    hand_over(&store->hand_over);
}

static enum worker_role role_for(enum store_operation operation)
{
    if (operation == STORE_BACKUP) {
        return COPIER;
    }
    return operation >= STORE_QUERY ? READER : WRITER;
}

static void enqueue(struct store *store, struct store_request *request)
{
    if (store->closing) {
        list_append(&store->submitted[WRITER], &request->link); /* for refuse_leftovers */
        return;
    }
    list_append(&store->submitted[role_for(request->operation)], &request->link);
    if (!request->may_wait) {
        uv_idle_start(&store->hand_over, hand_over);
    } else if (!uv_is_active((uv_handle_t *)&store->gather)) {
        uv_timer_start(&store->gather, on_gathered, GATHER_MS, 0);
    }
}

void store_submit(struct store *store, struct store_request *request)
{
    request->continued = false;
    enqueue(store, request);
}

static void complete(struct store_request *request)
{
    /* Its first transaction stored the events, whatever has failed since. */
    if (request->operation == STORE_ACCEPT && request->continued) {
        request->result = STORE_OK;
    }
    request->done(request);
}

static void on_expanded(struct store_request *request)
{
    CONTAINER_OF(request, struct store, expand)->expanding = false;
}

/* After a failure it waits for some other write to succeed. */
static void expand_if_needed(struct store *store)
{
    const struct store_summary *summary = &store->summary;
    if (summary->fan_outs > 0 && (summary->share.serving & LEADING_PARTITION) != 0 &&
        !summary->failing && !store->expanding && !store->closing) {
        store->expanding = true;
        store->expand =
            (struct store_request){.operation = STORE_EXPAND_FAN_OUTS, .done = on_expanded};
        store_submit(store, &store->expand);
    }
}

static void continue_later(struct store *store, struct store_request *request)
{
    if (role_for(request->operation) == READER) {
        list_append(&store->long_reads, &request->link);
    } else {
        enqueue(store, request);
    }
}

static void continue_long_reads(struct store *store)
{
    while ((store->long_read == NULL || store->closing) && !list_is_empty(&store->long_reads)) {
        store->long_read = CONTAINER_OF(list_pop(&store->long_reads), struct store_request, link);
        enqueue(store, store->long_read);
    }
}

static void complete_group(struct store *store, struct commit_group *group)
{
    size_t told = 0;
    for (struct list *link; (link = list_pop(&group->requests)) != NULL;) {
        struct store_request *request = CONTAINER_OF(link, struct store_request, link);
        for (; told < request->notices_end && told < group->notices.count; told++) {
            store->options.on_notice(store->options.context, &group->notices.items[told]);
        }
        if (request == store->long_read) {
            store->long_read = NULL;
        }
        if (request->unfinished && request->result == STORE_OK) {
            request->continued = true;
            continue_later(store, request);
        } else {
            complete(request);
        }
    }
    notices_free(&group->notices);
    free(group);
}

static void complete_finished(uv_async_t *handle)
{
    struct store *store = handle->data;
    for (enum worker_role role = 0; role < WORKER_COUNT; role++) {
        for (struct commit_group *group;
             (group = worker_take_finished(&store->workers[role])) != NULL;) {
            if (role == WRITER) {
                store->summary = group->summary;
                token_index_apply(&store->tokens, &group->tokens);
                store->options.on_commit(store->options.context);
            }
            complete_group(store, group);
            if (role == WRITER) {
                expand_if_needed(store);
            }
        }
    }
    continue_long_reads(store);
}

struct store *store_open(uv_loop_t *loop, const struct store_options *options, struct error *error)
{
    struct store *store = mem_alloc(sizeof *store);
    store->options = *options;
    store->backend = backend_open(options, &store->summary, error);
    if (store->backend == NULL) {
        free(store);
        return NULL;
    }

    uv_idle_init(loop, &store->hand_over);
    uv_async_init(loop, &store->finished, complete_finished);
    uv_timer_init(loop, &store->gather);
    store->hand_over.data = store;
    store->gather.data = store;
    store->finished.data = store;
    store->open_handles = 3;
    list_init(&store->long_reads);

    for (enum worker_role role = 0; role < WORKER_COUNT; role++) {
        list_init(&store->submitted[role]);
        worker_start(&store->workers[role], &JOBS[role], store->backend, &store->finished);
    }
    return store;
}

const struct store_summary *store_summary(const struct store *store)
{
    return &store->summary;
}

struct token *store_find_token(const struct store *store, int64_t key)
{
    return token_index_find(&store->tokens, key);
}

bool store_is_sure_of_token(const struct store *store, int64_t key)
{
    return !store->summary.share.clustered ||
           (key <= store->tokens.last_key &&
            clock_monotonic_ms() - store->tokens.as_of_ms < TOKENS_TRUSTED_MS);
}

struct store_disk store_disk(const struct store *store)
{
    return store->backend != NULL ? backend_disk(store->backend) : (struct store_disk){0};
}

/* Fails what completions submitted after the workers had stopped. */
static void refuse_leftovers(struct store *store)
{
    for (struct list *link; (link = list_pop(&store->submitted[WRITER])) != NULL;) {
        struct store_request *request = CONTAINER_OF(link, struct store_request, link);
        request->result = STORE_UNAVAILABLE;
        complete(request);
    }
}

static void free_when_closed(uv_handle_t *handle)
{
    struct store *store = handle->data;
    if (--store->open_handles == 0) {
        free(store);
    }
}

void store_close(struct store *store)
{
    hand_over(&store->hand_over);
    store->closing = true;
    backend_interrupt(store->backend);
    for (enum worker_role role = 0; role < WORKER_COUNT; role++) {
        worker_stop(&store->workers[role]);
    }
    complete_finished(&store->finished);
    refuse_leftovers(store);

    token_index_free(&store->tokens);
    backend_close(store->backend);
    store->backend = NULL;
    uv_close((uv_handle_t *)&store->hand_over, free_when_closed);
    uv_close((uv_handle_t *)&store->gather, free_when_closed);
    uv_close((uv_handle_t *)&store->finished, free_when_closed);
}

void store_fetch_clear(struct store_fetch *fetch)
{
    for (size_t i = 0; i < fetch->count; i++) {
        event_release(fetch->deliveries[i].event);
    }
    free(fetch->deliveries);
    endpoint_free(fetch->endpoint);
    fetch->deliveries = NULL;
    fetch->count = 0;
    fetch->endpoint = NULL;
}
