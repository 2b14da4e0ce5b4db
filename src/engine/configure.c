/* Turns the settings into each part's rules, at start and at each reload. Loop thread. */
#include "state.h"

#include "hookline/store/endpoints.h"

#include <stdlib.h>

/* A thread's event loop takes a few, which must stay a small part of the whole. */
enum { LEAST_DESCRIPTORS_PER_THREAD = 64 };

/* A request needs a descriptor, and a second while its name is being resolved. */
static int64_t affordable_concurrency(const struct engine *engine)
{
    return number_min(engine->settings->delivery.concurrency,
                      number_max(engine->descriptors / 2, 1));
}

/* Idle connections get what requests cannot need. Where that is little they still get a quarter,
 * since few requests are resolving a name at any moment. They never get over half, which a reload
 * may give to requests. */
static int64_t affordable_idle_connections(const struct engine *engine)
{
    int64_t spare = engine->descriptors - 2 * affordable_concurrency(engine);
    int64_t share = number_min(number_max(spare, engine->descriptors / 4), engine->descriptors / 2);
    return number_min(engine->settings->delivery.idle_connections, share);
}

struct dispatch_size configure_dispatch_size(const struct engine *engine)
{
    const struct settings *settings = engine->settings;
    int64_t threads =
        settings->delivery.threads > 0 ? settings->delivery.threads : uv_available_parallelism();
    int64_t affordable_threads = number_max(engine->descriptors / LEAST_DESCRIPTORS_PER_THREAD, 1);
    return (struct dispatch_size){
        .threads = number_min(threads, affordable_threads),
        .idle_connections = affordable_idle_connections(engine),
        .cached_hosts = settings->delivery.cached_hosts,
    };
}

struct sched_rules configure_sched_rules(const struct engine *engine)
{
    const struct settings *settings = engine->settings;
    int64_t concurrency = affordable_concurrency(engine);
    if (concurrency < settings->delivery.concurrency) {
        log_say(LOG_LEVEL_WARNING,
                "the limit on open files allows only %d requests at once; raise it (ulimit -n, or "
                "LimitNOFILE) to reach delivery.concurrency",
                (int)concurrency);
    }
    return (struct sched_rules){
        .concurrency = concurrency,
        .rate = settings->delivery.rate,
        .bytes_in_flight = settings->delivery.bytes_in_flight,
        .host_concurrency = settings->delivery.host_concurrency,
        .host_rate = settings->delivery.host_rate,
        .endpoint_concurrency = settings->delivery.endpoint_concurrency,
        .endpoint_rate = settings->delivery.endpoint_rate,
        .tenant_concurrency = settings->tenants.concurrency,
        .tenant_rate = settings->tenants.rate,
        .breaker = settings->breaker,
    };
}

struct dispatch_options configure_dispatch_options(const struct engine *engine)
{
    const struct settings *settings = engine->settings;
    return (struct dispatch_options){
        .timeout_ms = settings->delivery.timeout_ms,
        .connect_timeout_ms = settings->delivery.connect_timeout_ms,
        .ca_file = settings->delivery.ca_file,
        .proxy = settings->proxy,
        .default_schemes = settings->signing.schemes,
        .schemes = &settings->schemes,
        .egress = &settings->egress,
    };
}

static void free_request(struct store_request *request)
{
    free(request);
}

static void submit_rules(struct engine *engine)
{
    const struct settings *settings = engine->settings;
    struct store_configure *configure = mem_alloc(sizeof *configure);

    configure->request = (struct store_request){.operation = STORE_CONFIGURE, .done = free_request};
    configure->rules.max_backlog = settings->intake.max_backlog;
    configure->rules.max_endpoint_backlog = settings->intake.max_endpoint_backlog;
    configure->rules.max_tenant_backlog = settings->tenants.max_backlog;
    configure->rules.max_tenant_endpoints = settings->tenants.max_endpoints;
    configure->rules.max_payload_bytes = settings->intake.max_payload_bytes;
    configure->rules.idempotency_window_ms = settings->intake.idempotency_window_ms;
    configure->rules.history_ms = settings->retention.delivered_ms;
    configure->rules.policies = settings->policies;
    store_submit(engine->store, &configure->request);
}

struct declaring {
    struct store_declare_endpoints declare;
    struct engine *engine;
    bool postponed;
};

static void submit_declared_endpoints(struct engine *engine);

static void warn_of_each(struct span ids, const char *message)
{
    for (struct span id; span_next_item(&ids, ',', &id);) {
        log_say(LOG_LEVEL_WARNING, "endpoint %.*s %s", (int)id.size, id.data, message);
    }
}

static void on_declared(struct store_request *request)
{
    struct declaring *declaring = CONTAINER_OF(request, struct declaring, declare.request);
    struct store_declare_endpoints *declare = &declaring->declare;
    struct engine *engine = declaring->engine;

    if (request->result == STORE_OK) {
        warn_of_each(buf_span(&declare->dropped),
                     "is no longer in the settings, so it is paused; declare it again, or resume "
                     "or remove it");
        warn_of_each(buf_span(&declare->taken_over),
                     "was managed through the API, and is now declared in the settings, which "
                     "replace its fields");
        warn_of_each(buf_span(&declare->refused),
                     "belongs to another tenant, so its section in the settings is ignored; choose "
                     "another id, or first move it with 'hookline endpoint edit --tenant'");
    }
    buf_free(&declare->dropped);
    buf_free(&declare->taken_over);
    buf_free(&declare->refused);
    if (postpone_if_failed(engine, request)) {
        declaring->postponed = true;
        return;
    }
    if (declaring->postponed && !engine->closing) {
        submit_declared_endpoints(engine); /* It may have undone a later reload's. */
    }
    for (size_t i = 0; i < declare->count; i++) {
        endpoint_free(declare->items[i]);
    }
    free(declare->items);
    free(declaring);

    if (!engine->ready && !engine->draining) {
        engine->ready = true;
        engine->hooks.on_ready(engine->hooks.context);
    }
}

/* The request gets copies, since another reload may free the settings before it has run. */
static void submit_declared_endpoints(struct engine *engine)
{
    struct declaring *declaring = mem_alloc(sizeof *declaring);
    struct store_declare_endpoints *declare = &declaring->declare;

    declaring->engine = engine;
    declare->request =
        (struct store_request){.operation = STORE_DECLARE_ENDPOINTS, .done = on_declared};
    declare->count = engine->settings->endpoints.count;
    declare->items = mem_resize(NULL, declare->count + 1, sizeof(struct endpoint *));
    for (size_t i = 0; i < declare->count; i++) {
        declare->items[i] = endpoint_copy(engine->settings->endpoints.items[i]);
    }
    store_submit(engine->store, &declare->request);
}

void configure_store(struct engine *engine)
{
    submit_rules(engine);
    submit_declared_endpoints(engine);
}
