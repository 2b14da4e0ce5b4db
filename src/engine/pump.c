/* Asks the scheduler what to do, and does it. Loop thread. */
#include "state.h"

struct pump {
    uv_check_t check;
    uv_idle_t wanted; /* keeps the loop from sleeping before the pump has run */
    uv_timer_t timer; /* for the scheduler's next due time */
    int64_t unstarted_work;
};

/* A longer run of sends would keep intake waiting. */
enum { MAX_SENDS_PER_TICK = 64, MAX_ACTIONS_PER_TICK = 1024 };

/* The most work that is given out before the senders have started the last. A request is 1, and one
 * that needs a handshake counts for more. Past it, requests wait in the scheduler, where they keep
 * their turns and no timeout runs. */
enum { MAX_UNSTARTED_WORK = 128, HANDSHAKE_WORK = 8, SENDER_LOOK_MS = 1 };

static void stay_awake(uv_idle_t *handle)
{
    (void)handle;
}

void pump_soon(struct engine *engine)
{
    if (!engine->closing) {
        uv_idle_start(&engine->pump->wanted, stay_awake);
    }
}

static void perform(struct engine *engine, const struct sched_action *action)
{
    switch (action->kind) {
    case SCHED_SEND:
        engine->pump->unstarted_work += action->cold ? HANDSHAKE_WORK : 1;
        attempt_start(engine, action);
        break;
    case SCHED_FETCH:
        fetching_start(engine, &action->fetch);
        break;
    case SCHED_EVICT:
        job_evict(CONTAINER_OF(action->job, struct job, sched));
        break;
    }
}

static bool is_sender_behind(const struct engine *engine)
{
    return engine->pump->unstarted_work >= MAX_UNSTARTED_WORK;
}

/* Returns false if it had to leave work for the next tick. */
static bool perform_all(struct engine *engine, int64_t now_ms)
{
    struct sched_action action;
    int sends = 0;
    for (int actions = 0; actions < MAX_ACTIONS_PER_TICK && sends < MAX_SENDS_PER_TICK; actions++) {
        if (!sched_next(engine->sched, now_ms, &action)) {
            return true;
        }
        perform(engine, &action);
        sends += action.kind == SCHED_SEND;
        if (is_sender_behind(engine)) {
            sched_suspend(engine->sched, true);
        }
    }
    return false;
}

static void on_sched_timer(uv_timer_t *timer)
{
    pump_soon(timer->data);
}

static void sleep_until(struct engine *engine, int64_t wake_ms, int64_t now_ms)
{
    uv_idle_stop(&engine->pump->wanted);
    if (wake_ms == NEVER_MS) {
        uv_timer_stop(&engine->pump->timer);
    } else {
        uv_timer_start(&engine->pump->timer, on_sched_timer,
                       (uint64_t)number_max(wake_ms - now_ms, 1), 0);
    }
}

/* An attempt whose outcome could not be recorded would be repeated, so none starts meanwhile. */
bool pump_may_send(const struct engine *engine)
{
    return engine->ready && !engine->draining && !store_summary(engine->store)->failing &&
           !postpone_has_failed_requests(engine) && cluster_has_lease(engine);
}

static void pump(uv_check_t *handle)
{
    struct engine *engine = handle->data;
    if (!uv_is_active((uv_handle_t *)&engine->pump->wanted)) {
        return;
    }
    int64_t now_ms = clock_monotonic_ms();
    int64_t unstarted = engine->dispatcher != NULL ? dispatch_unstarted(engine->dispatcher) : 0;
    engine->pump->unstarted_work =
        number_min(engine->pump->unstarted_work, unstarted * HANDSHAKE_WORK);
    sched_suspend(engine->sched, !pump_may_send(engine) || is_sender_behind(engine));
    if (perform_all(engine, now_ms)) {
        int64_t wake_ms = is_sender_behind(engine) ? now_ms + SENDER_LOOK_MS
                                                   : sched_wake_ms(engine->sched, now_ms);
        sleep_until(engine, wake_ms, now_ms);
    }
    fetching_continue_listing(engine);
    engine_check_drained(engine);
}

void pump_start(struct engine *engine)
{
    engine->pump = engine_new_part(engine, sizeof *engine->pump);
    uv_check_init(engine->loop, &engine->pump->check);
    uv_idle_init(engine->loop, &engine->pump->wanted);
    engine_adopt_handle(engine, (uv_handle_t *)&engine->pump->check);
    engine_adopt_handle(engine, (uv_handle_t *)&engine->pump->wanted);
    engine_init_timer(engine, &engine->pump->timer);

    uv_check_start(&engine->pump->check, pump);
    pump_soon(engine);
}
