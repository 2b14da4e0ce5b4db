/* Sums each endpoint's attempts in memory, since writing them with each commit would scatter it
 * over many pages. Loop thread. */
#include "state.h"

#include <stdlib.h>

struct tally {
    struct map_node node;
    struct store_tally sums;
};

static struct store_tally *sums_of(struct engine *engine, int64_t endpoint_key)
{
    struct map_node *node = map_find(&engine->tallies, endpoint_key);
    if (node != NULL) {
        return &CONTAINER_OF(node, struct tally, node)->sums;
    }
    struct tally *tally = mem_alloc(sizeof *tally);
    tally->node.key = endpoint_key;
    tally->sums.endpoint_key = endpoint_key;
    map_insert(&engine->tallies, &tally->node);
    return &tally->sums;
}

void tally_add(struct engine *engine, const struct attempt_report *report)
{
    struct store_tally *sums = sums_of(engine, report->job->delivery.endpoint_key);
    sums->duration_ms += report->result->outcome.duration_ms;
    sums->last_status = report->result->outcome.status;
    if (report->verdict->state == DELIVERY_DELIVERED) {
        sums->successes++;
        sums->last_success_ms = report->wall_ms;
    } else {
        sums->failures++;
        sums->last_failure_ms = report->wall_ms;
    }
}

struct flushing {
    struct store_flush flush;
    struct engine *engine;
    struct store_tally tallies[];
};

static void on_flushed(struct store_request *request)
{
    struct flushing *flushing = CONTAINER_OF(request, struct flushing, flush.request);
    if (!postpone_if_failed(flushing->engine, request)) {
        flushing->engine->flushing = false;
        free(flushing);
    }
}

void tally_flush(struct engine *engine)
{
    size_t count = engine->tallies.count;
    bool wanted = count > 0 || store_summary(engine->store)->failing;
    if (!wanted || (engine->flushing && !engine->closing)) {
        return;
    }
    struct flushing *flushing = mem_alloc(sizeof *flushing + count * sizeof flushing->tallies[0]);
    flushing->engine = engine;
    flushing->flush = (struct store_flush){
        .request = {.operation = STORE_FLUSH, .done = on_flushed}, .tallies = flushing->tallies};

    struct map_node *next = map_next(&engine->tallies, NULL);
    while (next != NULL) {
        struct tally *tally = CONTAINER_OF(next, struct tally, node);
        next = map_next(&engine->tallies, next);
        flushing->tallies[flushing->flush.count++] = tally->sums;
        free(tally);
    }
    map_free(&engine->tallies);

    engine->flushing = true;
    store_submit(engine->store, &flushing->flush.request);
}
