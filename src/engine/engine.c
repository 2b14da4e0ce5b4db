/* The engine's life: opening, reloading, draining and closing. Loop thread. */
#include "state.h"

#include <stdlib.h>

void *engine_new_part(struct engine *engine, size_t size)
{
    struct engine_property *property = &engine->property;
    CHECK(property->part_count < COUNT_OF(property->parts));
    return property->parts[property->part_count++] = mem_alloc(size);
}

void engine_adopt_handle(struct engine *engine, uv_handle_t *handle)
{
    struct engine_property *property = &engine->property;
    CHECK(property->handle_count < COUNT_OF(property->handles));
    property->handles[property->handle_count++] = handle;
    handle->data = engine;
}

void engine_init_timer(struct engine *engine, uv_timer_t *timer)
{
    uv_timer_init(engine->loop, timer);
    engine_adopt_handle(engine, (uv_handle_t *)timer);
}

static bool open_parts(struct engine *engine, uv_loop_t *loop, const char *address,
                       struct error *error)
{
    struct dispatch_options dispatching = configure_dispatch_options(engine);
    engine->dispatcher = dispatch_open(loop, configure_dispatch_size(engine), &dispatching, error);
    if (engine->dispatcher == NULL) {
        return false;
    }
    struct store_options storing = {
        .path = engine->settings->store.db,
        .key_file = engine->settings->store.key_file,
        .previous_key_file = engine->settings->store.previous_key_file,
        .lease_ms = engine->settings->store.lease_ms,
        .address = address,
        .follows_server_clock = true,
        .on_notice = notices_on_notice,
        .on_commit = notices_on_commit,
        .context = engine,
    };
    engine->store = store_open(loop, &storing, error);
    if (engine->store == NULL) {
        dispatch_close(engine->dispatcher);
        return false;
    }
    struct sched_rules rules = configure_sched_rules(engine);
    engine->sched = sched_new(&rules, destination_release);
    return true;
}

struct engine *engine_open(uv_loop_t *loop, const struct settings *settings, const char *address,
                           int64_t descriptors, struct error *error)
{
    struct engine *engine = mem_alloc(sizeof *engine);
    engine->settings = settings;
    engine->loop = loop;
    engine->descriptors = descriptors;
    if (!open_parts(engine, loop, address, error)) {
        free(engine);
        return NULL;
    }
    engine_init_timer(engine, &engine->grace_timer);

    attempts_open(engine);
    unsendable_open(engine);
    oauth2_open(engine);
    fetching_open(engine);
    postpone_start(engine);
    wall_start(engine);
    stats_buffer_start(engine);
    health_start(engine);
    metrics_start(engine);
    tracing_configure(engine);
    configure_store(engine);
    alerts_configure(engine);
    replays_open(engine);
    retention_start(engine);
    upkeep_start(engine);
    cluster_start(engine);
    pump_start(engine);
    return engine;
}

void engine_configure(struct engine *engine, const struct settings *settings)
{
    engine->settings = settings;
    engine->reload_failure = (struct reload_failure){0};
    alert_cancel(&engine->alerts.types[ALERT_RELOAD_FAILED]);
    struct sched_rules rules = configure_sched_rules(engine);
    struct dispatch_options dispatching = configure_dispatch_options(engine);

    sched_configure(engine->sched, &rules, clock_monotonic_ms());
    dispatch_configure(engine->dispatcher, &dispatching);
    configure_store(engine);
    alerts_configure(engine);
    retention_configure(engine);
    tracing_configure(engine);
    unsendable_retry_all(engine);
    oauth2_retry_all(engine);
    pump_soon(engine);
}

void engine_note_reload_failure(struct engine *engine, const struct reload_failure *failure)
{
    engine->reload_failure = *failure;
    alert_add(&engine->alerts.types[ALERT_RELOAD_FAILED], failure->at_ms);
}

const struct reload_failure *engine_reload_failure(const struct engine *engine)
{
    return engine->reload_failure.at_ms != 0 ? &engine->reload_failure : NULL;
}

void engine_set_hooks(struct engine *engine, const struct engine_hooks *hooks)
{
    engine->hooks = *hooks;
}

const struct settings *engine_settings(const struct engine *engine)
{
    return engine->settings;
}

uv_loop_t *engine_loop(const struct engine *engine)
{
    return engine->loop;
}

struct store *engine_store(const struct engine *engine)
{
    return engine->store;
}

enum engine_refusal engine_refusal(const struct engine *engine)
{
    if (engine->draining) {
        return ENGINE_STOPPING;
    }
    if (!engine->ready) {
        return ENGINE_STARTING;
    }
    if (!cluster_has_lease(engine)) {
        return ENGINE_CUT_OFF;
    }
    return upkeep_is_disk_low(engine) ? ENGINE_DISK_LOW : ENGINE_READY;
}

int64_t engine_in_flight(const struct engine *engine)
{
    return sched_load(engine->sched).in_flight;
}

bool engine_is_sending(const struct engine *engine, int64_t endpoint_key, int64_t delivery_key)
{
    return sched_is_sending(engine->sched, endpoint_key, delivery_key);
}

/* What is cut short counts as no attempt, and is sent again after the next start. */
static void end_grace(uv_timer_t *timer)
{
    struct engine *engine = timer->data;
    if (engine->dispatcher == NULL) {
        return;
    }
    dispatch_close(engine->dispatcher);
    engine->dispatcher = NULL;
    engine->hooks.on_drained(engine->hooks.context);
}

void engine_check_drained(struct engine *engine)
{
    if (engine->draining && engine_in_flight(engine) == 0) {
        uv_timer_start(&engine->grace_timer, end_grace, 0, 0);
    }
}

void engine_drain(struct engine *engine)
{
    bool at_once = engine->draining || store_summary(engine->store)->broken;
    engine->draining = true;
    if (!engine->closing) {
        int64_t grace_ms = at_once ? 0 : engine->settings->server.shutdown_grace_ms;
        uv_timer_start(&engine->grace_timer, end_grace, (uint64_t)grace_ms, 0);
    }
    pump_soon(engine);
}

static void free_when_closed(uv_handle_t *handle)
{
    struct engine *engine = handle->data;
    if (--engine->property.handle_count > 0) {
        return;
    }
    for (size_t i = 0; i < engine->property.part_count; i++) {
        free(engine->property.parts[i]);
    }
    free(engine);
}

void engine_close(struct engine *engine)
{
    engine->closing = true;
    postpone_submit_all(engine);
    alerts_send_held(engine);
    stats_buffer_write(engine);
    store_close(engine->store);
    tracing_stop(engine);
    replays_free(engine);
    metrics_free(engine);
    unsendable_free(engine);
    oauth2_free(engine);
    sched_free(engine->sched, job_free);
    for (size_t i = 0; i < engine->property.handle_count; i++) {
        uv_close(engine->property.handles[i], free_when_closed);
    }
}
