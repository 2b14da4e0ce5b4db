/* Submits requests later: the engine's own after the store has failed them, and others with the
 * next heartbeat. Loop thread. */
#include "state.h"

#include <stdlib.h>

enum { POSTPONE_MS = 250 };

struct postponed {
    struct list link;
    struct store_request *request;
};

static void add(struct list *list, struct store_request *request)
{
    struct postponed *postponed = mem_alloc(sizeof *postponed);
    postponed->request = request;
    list_append(list, &postponed->link);
}

void postpone_submit_all(struct engine *engine, struct list *list)
{
    for (struct list *link; (link = list_pop(list)) != NULL;) {
        struct postponed *postponed = CONTAINER_OF(link, struct postponed, link);
        store_submit(engine->store, postponed->request);
        free(postponed);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct engine *engine = timer->data;
    postpone_submit_all(engine, &engine->postponed);
}

bool postpone_if_failed(struct engine *engine, struct store_request *request)
{
    if (request->result == STORE_OK || engine->closing) {
        return false;
    }
    if (list_is_empty(&engine->postponed)) {
        uv_timer_start(&engine->postponed_timer, on_timer, POSTPONE_MS, 0);
    }
    add(&engine->postponed, request);
    return true;
}

void engine_submit_with_heartbeat(struct engine *engine, struct store_request *request)
{
    if (engine->closing) {
        store_submit(engine->store, request);
    } else {
        add(&engine->awaiting_heartbeat, request);
    }
}
