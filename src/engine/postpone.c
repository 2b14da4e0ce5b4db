/* Submits the engine's own requests again after the store has failed them. Loop thread. */
#include "state.h"

#include <stdlib.h>

enum { POSTPONE_MS = 250 };

struct postponed {
    struct list link;
    struct store_request *request;
};

void postpone_submit_all(struct engine *engine)
{
    for (struct list *link; (link = list_pop(&engine->postponed)) != NULL;) {
        struct postponed *postponed = CONTAINER_OF(link, struct postponed, link);
        store_submit(engine->store, postponed->request);
        free(postponed);
    }
}

static void on_timer(uv_timer_t *timer)
{
    postpone_submit_all(timer->data);
}

bool postpone_if_failed(struct engine *engine, struct store_request *request)
{
    if (request->result == STORE_OK || engine->closing) {
        return false;
    }
    if (list_is_empty(&engine->postponed)) {
        uv_timer_start(&engine->postponed_timer, on_timer, POSTPONE_MS, 0);
    }
    struct postponed *postponed = mem_alloc(sizeof *postponed);
    postponed->request = request;
    list_append(&engine->postponed, &postponed->link);
    return true;
}
