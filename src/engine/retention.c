/* Starts a pass of retention at each interval. Loop thread. */
#include "state.h"

#include "hookline/store/retention.h"

#include <stdlib.h>

struct purging {
    struct store_purge purge;
    struct engine *engine;
    char *archive_dir;
};

static void report(const struct store_purge *purge)
{
    struct log_line line;
    if (purge->archive_failed) {
        log_say(LOG_LEVEL_ERROR, "old dead letters are kept until retention.archive_dir works: %s",
                purge->archive_error.text);
    }
    enum log_level level = purge->dead_letters > 0 ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
    if (purge->events + purge->dead_letters > 0 && log_begin(&line, level, "purged")) {
        log_add_int(&line, "events", purge->events);
        log_add_int(&line, "dead_letters", purge->dead_letters);
        log_end(&line);
    }
}

/* A pass that failed is simply made again at the next interval. */
static void on_purged(struct store_request *request)
{
    struct purging *purging = CONTAINER_OF(request, struct purging, purge.request);
    if (request->result == STORE_OK) {
        report(&purging->purge);
    }
    purging->engine->purging = false;
    free(purging->archive_dir);
    free(purging);
}

static void on_interval(uv_timer_t *timer)
{
    struct engine *engine = timer->data;
    int64_t wall_ms = clock_wall_ms();
    if (engine->purging || engine->draining || !cluster_leads(engine) || !wall_is_trusted(engine)) {
        return;
    }
    struct purging *purging = mem_alloc(sizeof *purging);
    purging->engine = engine;
    purging->archive_dir = mem_copy_text(engine->settings->retention.archive_dir);
    purging->purge = (struct store_purge){
        .request = {.operation = STORE_PURGE, .done = on_purged},
        .history_cutoff_ms = wall_ms - engine->settings->retention.delivered_ms,
        .dlq_cutoff_ms = wall_ms - engine->settings->retention.dlq_ms,
        .archive_dir = purging->archive_dir,
    };
    engine->purging = true;
    store_submit(engine->store, &purging->purge.request);
}

void retention_start(struct engine *engine)
{
    uv_timer_t *timer = &engine->retention_timer;
    uint64_t interval_ms = (uint64_t)engine->settings->retention.interval_ms;

    /* Neither frequent reloads nor frequent restarts may put a pass off for ever. */
    if (uv_timer_get_repeat(timer) != interval_ms) {
        int64_t first_ms = number_min(engine->settings->retention.interval_ms, MINUTE_MS);
        uv_timer_start(timer, on_interval, (uint64_t)first_ms, interval_ms);
    }
}
