/* One attempt, from the send to its stored outcome. Loop thread. */
#include "state.h"

#include "hookline/crypto/crypto.h"
#include "hookline/store/cluster.h"

#include <stdlib.h>

/* So many are worth a sync of their own, and would slow the intake whose sync they shared. */
enum { MAX_WAITING_OUTCOMES = 16 };

struct attempts {
    struct list sent; /* of jobs, from the send until the outcome is stored */
    struct rng jitter;
    int64_t next_shortage_log_ms;
};

void attempts_open(struct engine *engine)
{
    engine->attempts = engine_new_part(engine, sizeof *engine->attempts);
    list_init(&engine->attempts->sent);
    crypto_random(&engine->attempts->jitter, sizeof engine->attempts->jitter);
}

/* `key_of` gives 0 for a job to leave out. */
static struct store_held list_keys(const struct engine *engine,
                                   int64_t (*key_of)(const struct job *job))
{
    size_t capacity = (size_t)sched_load(engine->sched).unrecorded;
    int64_t *keys = mem_resize(NULL, capacity + 1, sizeof *keys);
    size_t count = 0;

    LIST_EACH (link, &engine->attempts->sent) {
        int64_t key = key_of(CONTAINER_OF(link, struct job, sent_link));
        if (key != 0) {
            CHECK(count < capacity);
            keys[count++] = key;
        }
    }
    qsort(keys, count, sizeof *keys, number_compare);
    return (struct store_held){keys, count};
}

static int64_t delivery_key_of(const struct job *job)
{
    return job->delivery.key;
}

static int64_t unanswered_key_of(const struct job *job)
{
    return job->settle.attempted ? 0 : job->delivery.key;
}

static int64_t endpoint_key_of(const struct job *job)
{
    return job->delivery.endpoint_key;
}

struct store_held attempts_list(const struct engine *engine, bool unanswered_only)
{
    return list_keys(engine, unanswered_only ? unanswered_key_of : delivery_key_of);
}

struct store_held attempts_list_endpoints(const struct engine *engine)
{
    return list_keys(engine, endpoint_key_of);
}

static void report_settled(const struct job *job)
{
    if (job->settle.too_late) {
        log_say(LOG_LEVEL_WARNING,
                "the outcome of %s is not recorded, since this node's lease ran out meanwhile",
                id_format(ID_DELIVERY, job->delivery.key, 0).text);
        return;
    }
    if (job->settle.disabled) {
        attempt_log_disabled(job->destination);
    }
    alerts_note_settled(job->engine, job);
}

static void on_settled(struct store_request *request)
{
    struct job *job = CONTAINER_OF(request, struct job, settle.request);
    struct engine *engine = job->engine;
    if (postpone_if_failed(engine, request)) {
        return;
    }
    if (request->result == STORE_OK) {
        report_settled(job);
    }
    sched_settled(engine->sched, &job->sched, clock_monotonic_ms());
    job_free(&job->sched);
}

static struct store_attempt describe_attempt(const struct attempt_report *report)
{
    const struct dispatch_result *result = report->result;
    struct store_attempt attempt = {
        .at_ms = report->wall_ms - result->outcome.duration_ms,
        .duration_ms = result->outcome.duration_ms,
        .status = result->outcome.status,
        .fault = result->outcome.fault,
        .resent = result->resent,
        .response_cut = result->response_cut,
        .error = mem_copy_text(result->error),
        .response = mem_copy_text(result->response),
        .url = report->job->destination->shown_url,
        .method = endpoint_own_method(report->job->destination->endpoint),
        .body = mem_copy_text(result->rendered),
    };
    if (report->verdict->state != DELIVERY_DELIVERED) {
        struct buf headers = {0};
        dispatch_append_sent_headers(result, &headers);
        attempt.headers = buf_take(&headers);
    }
    return attempt;
}

static struct store_gate gate_for_store(const struct sched_gate *gate)
{
    struct store_gate stored = {0};
    if (gate->tripped) {
        stored.breaker_until_ms = wall_from_monotonic_ms(gate->breaker_until_ms);
        stored.breaker_cooldown_ms = gate->breaker_cooldown_ms;
    }
    if (gate->hold_until_ms > clock_monotonic_ms()) {
        stored.hold_until_ms = wall_from_monotonic_ms(gate->hold_until_ms);
    }
    return stored;
}

/* A retry is scheduled once its outcome is stored, as is the next of an ordering key. All sending
 * stops while too many are unrecorded. */
static bool outcome_may_wait(const struct job *job, const struct verdict *verdict)
{
    const struct engine *engine = job->engine;
    struct sched_load load = sched_load(engine->sched);
    int64_t most = number_min(MAX_WAITING_OUTCOMES, engine->settings->delivery.concurrency / 2);
    return verdict->state == DELIVERY_DELIVERED && job->delivery.event->ordering_key == NULL &&
           load.unrecorded - load.in_flight <= most;
}

static void settle(struct job *job, const struct attempt_report *report, int64_t expires_ms)
{
    const struct verdict *verdict = report->verdict;
    struct store_settle *settle = &job->settle;

    settle->request.done = on_settled;
    settle->request.may_wait = outcome_may_wait(job, verdict);
    settle->attempted = true;
    settle->attempt = describe_attempt(report);
    settle->progress = verdict->progress;
    settle->state = verdict->state;
    settle->reason = verdict->reason;
    settle->due_ms = report->wall_ms + verdict->delay_ms;
    settle->expires_ms = expires_ms;
    settle->gone = verdict->gone;
    settle->gate_changed = report->effect->gate_changed;
    if (settle->gate_changed) {
        settle->gate = gate_for_store(&report->effect->gate);
    }
    store_submit(job->engine->store, &settle->request);
}

/* A scheme of the user's own may have that name, and says nothing of the receiver. */
static bool is_sent_svix_headers(const struct settings *settings, const struct endpoint *endpoint)
{
    return scheme_is_among(endpoint_schemes(endpoint, settings->signing.schemes), SCHEME_SVIX) &&
           scheme_find(&settings->schemes, span_of(SCHEME_SVIX)) == NULL;
}

static void judge(struct job *job, const struct dispatch_result *result)
{
    struct engine *engine = job->engine;
    const struct retry_policy *policy =
        retry_choose(&engine->settings->policies, job->delivery.event->policy,
                     job->destination->endpoint->policy);

    int64_t wall_ms = clock_wall_ms();
    int64_t now_ms = clock_monotonic_ms();
    int64_t expires_ms = job->delivery.starts_ms + policy->max_age_ms;
    bool expired = expires_ms <= wall_ms && wall_is_trusted(engine) &&
                   !sched_is_paused(engine->sched, job->delivery.endpoint_key);

    struct outcome outcome = result->outcome;
    outcome.follows_svix = is_sent_svix_headers(engine->settings, job->destination->endpoint);
    outcome.stale_token = oauth2_note_status(job, outcome.status);
    struct verdict verdict = verdict_decide(policy, &outcome, job->delivery.progress, expired,
                                            wall_ms, &engine->attempts->jitter);
    struct sched_effect effect =
        sched_finished(engine->sched, &job->sched, &result->outcome, &verdict, now_ms);

    struct attempt_report report = {job, result, &verdict, &effect, wall_ms, now_ms};
    attempt_log(&report);
    stats_buffer_add(engine, &report);
    metrics_add_attempt(engine, &report);
    tracing_note_attempt(engine, &report);
    alerts_note_attempt(engine, &report);
    settle(job, &report, expires_ms);
}

/* For an event that its endpoint's template cannot render. The delivery's history gets an attempt
 * that says why, but the receiver has had no part in it, so nothing counts against the endpoint. */
static void discard(struct job *job, const struct dispatch_result *result)
{
    struct verdict verdict = {
        .state = DELIVERY_DEAD, .reason = DEATH_UNRENDERABLE, .progress = job->delivery.progress};
    verdict.progress.attempts++;
    struct sched_effect effect = {.breaker = BREAKER_UNCHANGED};
    struct attempt_report report = {job,     result,          &verdict,
                                    &effect, clock_wall_ms(), clock_monotonic_ms()};

    sched_discard(job->engine->sched, &job->sched, report.now_ms);
    attempt_log(&report);
    settle(job, &report, job->delivery.expires_ms);
}

/* For a send that was no attempt. */
static void take_back(struct job *job)
{
    list_remove(&job->sent_link);
    destination_release(job->destination);
    job->destination = NULL;
}

void attempt_defer(struct job *job, int64_t until_ms, int64_t now_ms)
{
    take_back(job);
    sched_defer(job->engine->sched, &job->sched, until_ms, now_ms);
}

void attempt_abandon(struct job *job, const char *cause)
{
    struct engine *engine = job->engine;
    int64_t now_ms = clock_monotonic_ms();

    if (!engine->draining && now_ms >= engine->attempts->next_shortage_log_ms) {
        engine->attempts->next_shortage_log_ms = now_ms + MINUTE_MS;
        log_say(LOG_LEVEL_WARNING, "sending is slowed by a shortage on this machine: %s", cause);
    }
    take_back(job);
    sched_abandon(engine->sched, &job->sched, now_ms);
}

static void on_response(void *context, const struct dispatch_result *result)
{
    struct job *job = context;
    pump_soon(job->engine);
    if (result->unrenderable) {
        discard(job, result);
        return;
    }
    if (result->unprepared) {
        int64_t until_ms = unsendable_add(job->engine, job, result->error);
        attempt_defer(job, until_ms, clock_monotonic_ms());
        return;
    }
    unsendable_remove(job->engine, job->delivery.endpoint_key);
    if (result->outcome.fault == FAULT_LOCAL) {
        attempt_abandon(job, result->error != NULL ? result->error : "no cause given");
    } else {
        judge(job, result);
    }
}

static const char *url_for(const struct engine *engine, const struct job *job)
{
    const struct endpoint *endpoint = job->destination->endpoint;
    const char *own_url =
        endpoint->kind == ENDPOINT_ALERTS ? engine->settings->alerts.url : job->delivery.event->url;
    return own_url != NULL ? own_url : endpoint->url;
}

void attempt_send(struct job *job, bool fresh_connection, const char *bearer)
{
    struct engine *engine = job->engine;
    const struct endpoint *endpoint = job->destination->endpoint;
    struct keyring keyring = engine_keyring(engine, endpoint);
    struct traceparent traceparent;
    struct dispatch_request request = {
        .event = job->delivery.event,
        .endpoint = endpoint,
        .body_template = job->destination->body_template,
        .url = url_for(engine, job),
        .keyring = &keyring,
        .bearer = bearer,
        .attempt = job->delivery.progress.attempts + 1,
        .traceparent = tracing_begin_attempt(job, &traceparent),
        .fresh_connection = fresh_connection,
        .unguarded = endpoint->kind == ENDPOINT_ALERTS,
    };
    dispatch_send(engine->dispatcher, &request, on_response, job);
}

void attempt_start(struct engine *engine, const struct sched_action *action)
{
    struct job *job = CONTAINER_OF(action->job, struct job, sched);
    job->destination = action->details;
    job->destination->references++;
    list_append(&engine->attempts->sent, &job->sent_link);

    if (job->destination->endpoint->oauth2 == NULL) {
        attempt_send(job, action->fresh_connection, NULL);
    } else {
        /* The pump's own time, since the scheduler's must never go back. */
        oauth2_send(job, action->fresh_connection, job->sched.started_ms);
    }
}
