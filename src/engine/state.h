/* What the engine's parts share, and what each offers to the others. Loop thread. */
#pragma once

#include "engine/alerts/alerts.h"
#include "hookline/base/check.h"
#include "hookline/base/clock.h"
#include "hookline/base/map.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"
#include "hookline/dispatch/dispatch.h"
#include "hookline/engine/engine.h"
#include "hookline/engine/metrics.h"
#include "hookline/engine/tracing.h"
#include "hookline/sched/sched.h"
#include "hookline/store/schedule.h"

/* An endpoint as it was when fetched. An attempt keeps its own, whatever is edited meanwhile. */
struct destination {
    int references;
    struct endpoint *endpoint;
    char *host;      /* "host:port" */
    char *shown_url; /* masked; NULL where each event has its own */

    /* The endpoint's template, compiled. NULL if it has none, or one that was damaged by hand. */
    const struct body_template *body_template;
    struct pool pool;
};

/* A delivery in memory. */
struct job {
    struct sched_job sched;
    struct engine *engine;
    struct store_delivery delivery;

    /* From the send until the outcome is stored. */
    struct list sent_link;
    struct destination *destination;
    int64_t token_serial; /* of the OAuth2 token that it was sent with */
    bool token_was_on_trial;
    struct store_settle settle;
    uint64_t span_id; /* 0 unless the attempt is traced */
};

enum { ENGINE_MAX_PARTS = 32 };

/* What the engine frees at its end, once the loop has closed the handles. */
struct engine_property {
    void *parts[ENGINE_MAX_PARTS];
    size_t part_count;
    uv_handle_t *handles[ENGINE_MAX_PARTS];
    size_t handle_count;
};

struct engine {
    const struct settings *settings;
    struct reload_failure reload_failure; /* `at_ms` is 0 if there is none */
    struct engine_hooks hooks;
    uv_loop_t *loop;
    int64_t descriptors;

    struct store *store;
    struct sched *sched;
    struct dispatcher *dispatcher; /* NULL once the grace period is over */

    /* Its life. Each of these is set once, and stays so. */
    bool ready;
    bool draining;
    bool closing;
    uv_timer_t grace_timer;

    /* Each part's state is private to the file that starts it. */
    struct attempts *attempts;
    struct backlogs *backlogs;
    struct clock_watch *clock;
    struct cluster *cluster;
    struct indexing *indexing;
    struct health_watch *health;
    struct oauth2_tokens *oauth2;
    struct postponed *postponed;
    struct pump *pump;
    struct replays *replays;
    struct retention *retention;
    struct stats_buffer *stats_buffer;
    struct tending *tending;
    struct tracing *tracing; /* NULL until it is first turned on */
    struct unsendable *unsendable;
    struct upkeep *upkeep;
    struct alerts alerts;
    struct metrics metrics;

    struct engine_property property;
};

/* engine.c: zeroed memory for a part's state, which lasts as long as the engine. */
void *engine_new_part(struct engine *engine, size_t size);

/* Both make the engine the handle's `data`, and close the handle at the end. */
void engine_adopt_handle(struct engine *engine, uv_handle_t *handle);
void engine_init_timer(struct engine *engine, uv_timer_t *timer);

/* Ends a drain once nothing is in flight. */
void engine_check_drained(struct engine *engine);

/* pump.c: carries out what the scheduler asks for, once in each tick of the loop. */
void pump_start(struct engine *engine);
void pump_soon(struct engine *engine);
bool pump_may_send(const struct engine *engine);

/* job.c */
struct job *job_new(struct engine *engine, const struct store_delivery *delivery);
void job_free(struct sched_job *sched_job);

/* Takes a job out of memory, first moving it to the fresh lane if it is direct. */
void job_evict(struct job *job);

/* destination.c. destination_new takes the endpoint. */
struct destination *destination_new(struct endpoint *endpoint);
void destination_release(void *details);

/* What the scheduler calls the tenant. No one can choose a name that has another's key. */
int64_t destination_tenant_key(const char *tenant);

/* fetching.c */
void fetching_open(struct engine *engine);
void fetching_start(struct engine *engine, const struct sched_fetch *wanted);

/* Tells the scheduler of the next endpoints with a backlog, if it is ready for more. */
void fetching_continue_listing(struct engine *engine);
void fetching_restart_listing(struct engine *engine);

/* cluster.c. On SQLite a daemon always leads, and its lease never ends. */
void cluster_start(struct engine *engine);
bool cluster_leads(const struct engine *engine);
bool cluster_has_lease(const struct engine *engine);
void cluster_change_share(struct engine *engine, uint64_t partitions, bool gained);

/* attempt.c */
void attempts_open(struct engine *engine);
void attempt_start(struct engine *engine, const struct sched_action *action);

/* A job that has been started goes on by one of these. `bearer` is an OAuth2 token, or NULL. The
 * other two give the job back to the scheduler, as sched_defer and sched_abandon do. */
void attempt_send(struct job *job, bool fresh_connection, const char *bearer);
void attempt_defer(struct job *job, int64_t until_ms, int64_t now_ms);
void attempt_abandon(struct job *job, const char *cause);

/* Lists the keys of the deliveries that are sent and not yet recorded, or with `unanswered_only` of
 * those that await a response. They are in rising order, and the caller frees them. */
struct store_held attempts_list(const struct engine *engine, bool unanswered_only);

/* Likewise the endpoint of each delivery that is sent and not yet recorded. */
struct store_held attempts_list_endpoints(const struct engine *engine);

/* What is known once an attempt has ended. */
struct attempt_report {
    const struct job *job;
    const struct dispatch_result *result;
    const struct verdict *verdict;
    const struct sched_effect *effect;
    int64_t wall_ms;
    int64_t now_ms;
};

/* attempt_log.c */
void attempt_log(const struct attempt_report *report);
void attempt_log_disabled(const struct destination *destination);
void attempt_log_unsendable(const struct destination *destination, const char *error);
void attempt_log_unattempted_death(const struct store_notice *notice);

/* unsendable.c: the endpoints for which no request can be prepared. */
void unsendable_open(struct engine *engine);
void unsendable_free(struct engine *engine);

/* Notes that this job's request could not be prepared, and returns when to try again. */
int64_t unsendable_add(struct engine *engine, const struct job *job, const char *error);
void unsendable_remove(struct engine *engine, int64_t endpoint_key);
void unsendable_forget_quiet(struct engine *engine);

/* After a reload, which may have repaired them. */
void unsendable_retry_all(struct engine *engine);

/* oauth2.c: the tokens of endpoints that use OAuth2. */
void oauth2_open(struct engine *engine);
void oauth2_free(struct engine *engine);
void oauth2_forget_unused(struct engine *engine);

/* Sends a started job with a token, which it gets first if need be. */
void oauth2_send(struct job *job, bool fresh_connection, int64_t now_ms);

/* Takes the status of any attempt. True for a 401 that a new token may cure. */
bool oauth2_note_status(const struct job *job, int status);

/* After a reload, which may have opened the way to their token servers. */
void oauth2_retry_all(struct engine *engine);

/* notices.c: the store's callbacks. */
void notices_on_notice(void *context, const struct store_notice *notice);
void notices_on_commit(void *context);

/* Makes retries due now, for one endpoint or, with key 0, for all. */
void notices_retry_now(struct engine *engine, int64_t endpoint_key);

/* tenants.c: starts a slice of the store's work on tenants, if there is any. */
void tenants_tend(struct engine *engine);

/* postpone.c: for a request of the engine's own that must not be lost. If it failed, this submits
 * it again shortly and returns true. At closing time it gives up. */
bool postpone_if_failed(struct engine *engine, struct store_request *request);
void postpone_start(struct engine *engine);
bool postpone_has_failed_requests(const struct engine *engine);
void postpone_submit_awaiting_heartbeat(struct engine *engine);
void postpone_submit_all(struct engine *engine);

/* configure.c: hands each part its share of the settings. */
struct sched_rules configure_sched_rules(const struct engine *engine);
struct dispatch_size configure_dispatch_size(const struct engine *engine);
struct dispatch_options configure_dispatch_options(const struct engine *engine);
void configure_store(struct engine *engine);

/* wall.c: the store's wall times against the scheduler's monotonic ones. NEVER_MS stays so. */
void wall_start(struct engine *engine);
int64_t wall_to_monotonic_ms(int64_t wall_ms);
int64_t wall_from_monotonic_ms(int64_t monotonic_ms);

/* False for a day after the clock has jumped ahead, when nothing may expire or be purged. */
bool wall_is_trusted(struct engine *engine);
void wall_handle_step(struct engine *engine);

/* upkeep.c: what is looked at once a second. */
void upkeep_start(struct engine *engine);
bool upkeep_is_disk_low(const struct engine *engine);

/* Logs each change in the store's health, and stops the daemon if the store is broken. */
void upkeep_check_store(struct engine *engine);

/* replays.c: runs the stored replays at their pace. */
void replays_open(struct engine *engine);
void replays_look_for_new(struct engine *engine);
void replays_restart(struct engine *engine);
void replays_free(struct engine *engine);

/* retention.c. Call retention_configure after a reload. */
void retention_start(struct engine *engine);
void retention_configure(struct engine *engine);

/* Has the store end the deliveries that outlive max_age while nothing fetches them. */
void retention_expire_if_due(struct engine *engine);

/* indexing.c: keeps the index of history up to date, while this node leads. */
void indexing_open(struct engine *engine);
void indexing_run_if_due(struct engine *engine);
void indexing_run_soon(struct engine *engine);

/* health.c: counts endpoints by their health, and acts on the settings in [health]. */
void health_start(struct engine *engine);
void health_count_if_due(struct engine *engine);

/* stats_buffer.c: endpoints' statistics, and the statistics by minute. */
void stats_buffer_start(struct engine *engine);
void stats_buffer_add_death(struct engine *engine);
void stats_buffer_add(struct engine *engine, const struct attempt_report *report);
void stats_buffer_add_token_failure(const struct job *job, const char *error, int64_t pace_ms);
void stats_buffer_write(struct engine *engine);

/* metrics.c: the counts behind the metrics. */
void metrics_start(struct engine *engine);
void metrics_add_attempt(struct engine *engine, const struct attempt_report *report);
void metrics_add_commit(struct engine *engine);
void metrics_free(struct engine *engine);

/* tracing/spans.c. Call tracing_configure at start and at each reload. */
void tracing_configure(struct engine *engine);
void tracing_stop(struct engine *engine);

struct traceparent {
    char text[56];
};

/* If the attempt is traced, writes and returns the header that names its span. Otherwise NULL. */
const char *tracing_begin_attempt(struct job *job, struct traceparent *traceparent);
void tracing_note_attempt(struct engine *engine, const struct attempt_report *report);

/* alerts/alerts.c. Call alerts_configure at start and at each reload. */
void alerts_configure(struct engine *engine);
void alerts_note_attempt(struct engine *engine, const struct attempt_report *report);
void alerts_note_settled(struct engine *engine, const struct job *job);
void alerts_note_death(struct engine *engine, const struct store_notice *notice);
void alerts_send_due(struct engine *engine);

/* At closing time, so that what waits for a quiet time to end is not lost. */
void alerts_send_held(struct engine *engine);
