/* Has the store end the deliveries that outlive max_age while nothing fetches them, as behind an
 * open breaker. Loop thread.
 *
 * It never races a send: what is already sent is held back from it, and the scheduler sends nothing
 * that is past its time. */
#include "state.h"

#include <stdlib.h>

struct expiring {
    struct store_expire expire;
    struct engine *engine;
    int64_t held[];
};

static void on_expired(struct store_request *request)
{
    struct expiring *expiring = CONTAINER_OF(request, struct expiring, expire.request);
    struct engine *engine = expiring->engine;
    bool more = request->result == STORE_OK && expiring->expire.more;

    free(expiring);
    engine->expiring = false;
    if (more) {
        expiry_run_if_due(engine);
    }
}

void expiry_run_if_due(struct engine *engine)
{
    int64_t wall_ms = clock_wall_ms();
    if (engine->expiring || engine->draining || !wall_is_trusted(engine) ||
        store_summary(engine->store)->next_expiry_ms > wall_ms) {
        return;
    }
    size_t most = (size_t)sched_load(engine->sched).unrecorded;
    struct expiring *expiring = mem_alloc(sizeof *expiring + most * sizeof expiring->held[0]);

    size_t count = 0;
    LIST_EACH (link, &engine->sent) {
        expiring->held[count++] = CONTAINER_OF(link, struct job, sent_link)->delivery.key;
    }
    qsort(expiring->held, count, sizeof expiring->held[0], number_compare);

    expiring->engine = engine;
    expiring->expire = (struct store_expire){
        .request = {.operation = STORE_EXPIRE, .done = on_expired},
        .cutoff_ms = wall_ms,
        .held = {expiring->held, count},
    };
    engine->expiring = true;
    store_submit(engine->store, &expiring->expire.request);
}
