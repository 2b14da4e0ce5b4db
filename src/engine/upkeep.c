/* What no event announces, looked at once a second: the clock, the disk, deadlines. Loop thread. */
#include "state.h"

#include "hookline/base/units.h"

void upkeep_check_disk(struct engine *engine)
{
    int64_t least_bytes = engine->settings->store.min_free_disk_bytes;
    bool low = store_disk(engine->store).free_bytes < least_bytes;

    if (low && !engine->disk_low) {
        log_say(LOG_LEVEL_WARNING,
                "the disk has less free space than store.min_free_disk (%s), so new events get 503",
                units_format_size(least_bytes).text);
    } else if (!low && engine->disk_low) {
        log_say(LOG_LEVEL_INFO, "the disk has room again, so new events are accepted");
    }
    engine->disk_low = low;
}

static void on_tick(uv_timer_t *timer)
{
    struct engine *engine = timer->data;
    wall_handle_step(engine);
    upkeep_check_disk(engine);
    expiry_run_if_due(engine);
    tally_flush(engine);
}

void upkeep_start(struct engine *engine)
{
    upkeep_check_disk(engine);
    uv_timer_start(&engine->upkeep_timer, on_tick, SECOND_MS, SECOND_MS);
}
