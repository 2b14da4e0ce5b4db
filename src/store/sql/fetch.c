/* Brings waiting deliveries into memory. Writer thread. */
#include "counters.h"
#include "credential.h"
#include "endpoint.h"
#include "expire.h"
#include "operations.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"

#include <stdlib.h>

/* A text for each lane, so that all can be under way at once. */
#define QUEUE_OF(lane)                                                                             \
    "SELECT key, due_ms FROM delivery WHERE lane = " #lane " AND endpoint_key = ?1"                \
    " ORDER BY due_ms, key LIMIT ?2"

static const char *const QUEUES[LANE_COUNT] = {QUEUE_OF(0), QUEUE_OF(1), QUEUE_OF(2), QUEUE_OF(3)};

#define CARGO_COLUMNS                                                                              \
    DELIVERY_COLUMNS ", e.nonce, e.created_ms, e.tenant, e.type, e.correlation_id, e.traceparent," \
                     " e.ordering_key, e.policy, e.url, e.content_type, e.has_credentials,"        \
                     " e.payload IS NULL"

enum { HAS_CREDENTIALS = DELIVERY_COLUMN_COUNT + 10, IS_ERASED, PAYLOAD };

/* SQLite reads a row only when it is asked for it. */
static const char SQLITE_CARGO[] =
    "SELECT " CARGO_COLUMNS ", e.payload FROM json_each(?1) AS wanted"
    " CROSS JOIN delivery AS d ON d.key = wanted.value"
    " LEFT JOIN event AS e ON e.key = d.event_key";

/* PostgreSQL sends them all, so it leaves out the payloads that come after ?2 bytes. */
static const char POSTGRES_CARGO[] =
    "SELECT " CARGO_COLUMNS ", CASE WHEN coalesce(sum(octet_length(e.payload)) OVER earlier, 0)"
    " <= ?2 THEN e.payload END FROM delivery AS d LEFT JOIN event AS e ON e.key = d.event_key"
    " WHERE d.key = ANY(?1) WINDOW earlier AS"
    " (ORDER BY d.due_ms, d.key ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    " ORDER BY d.due_ms, d.key";

/* One fetch under way. */
struct haul {
    struct writer *writer;
    struct store_fetch *fetch;
    size_t bytes;
    struct slice overdue;
    struct slice erased;
};

static struct event *read_event(struct writer *writer, struct sql_row *row, int64_t key)
{
    int column = DELIVERY_COLUMN_COUNT;
    struct event *event = event_new();
    event->key = key;
    event->nonce = (uint32_t)sql_column_int(row, column++);
    event->created_ms = sql_column_int(row, column++);
    event->tenant = sql_column_copy(row, column++);
    event->type = sql_column_copy(row, column++);
    event->correlation_id = sql_column_copy(row, column++);
    event->traceparent = sql_column_copy(row, column++);
    event->ordering_key = sql_column_copy(row, column++);
    event->policy = sql_column_copy(row, column++);
    event->url = sql_column_copy(row, column++);
    event->content_type = sql_column_copy(row, column);

    struct span body = sql_column_span(row, PAYLOAD);
    event->body = mem_copy(body.data, body.size);
    event->body_size = body.size;
    if (sql_column_int(row, HAS_CREDENTIALS) != 0) {
        credential_get_request(writer, key, &event->url, &event->headers);
    }
    return event;
}

static void take(struct haul *haul, struct sql_row *row, const struct delivery_row *delivery)
{
    struct event *event = read_event(haul->writer, row, delivery->event_key);
    haul->bytes += event->body_size;
    haul->fetch->deliveries[haul->fetch->count++] = (struct store_delivery){
        .key = delivery->key,
        .endpoint_key = delivery->endpoint_key,
        .epoch = share_epoch(&haul->writer->share, delivery->endpoint_key),
        .event = event,
        .lane = delivery->lane,
        .progress = delivery->progress,
        .starts_ms = delivery->starts_ms,
        .expires_ms = delivery->expires_ms,
    };
}

/* Returns the list for a delivery that cannot be sent, or NULL if it can. */
static struct slice *obstacle_of(struct haul *haul, struct sql_row *row,
                                 const struct delivery_row *delivery)
{
    if (sql_column_int(row, IS_ERASED) != 0) {
        return &haul->erased;
    }
    bool overdue = haul->fetch->may_expire && delivery->expires_ms <= haul->writer->now_ms;
    return overdue ? &haul->overdue : NULL;
}

/* Adds the delivery to the results, or sets it aside. False if there is no room for either. */
static bool load_one(struct haul *haul, struct sql_row *row, const struct delivery_row *delivery,
                     bool is_first)
{
    struct slice *aside = obstacle_of(haul, row, delivery);
    if (aside != NULL) {
        bool has_room = !slice_is_full(aside);
        if (has_room) {
            aside->keys[aside->count++] = delivery->key;
        }
        return has_room;
    }
    bool fits =
        (is_first || haul->bytes < haul->fetch->max_bytes) && !sql_column(row, PAYLOAD).null;
    if (fits) {
        take(haul, row, delivery);
    }
    return fits;
}

static void load_lane(struct haul *haul, enum lane lane, struct sql_value keys)
{
    struct sql *sql = haul->writer->sql;
    struct store_fetch *fetch = haul->fetch;
    size_t room_bytes = fetch->max_bytes > haul->bytes ? fetch->max_bytes - haul->bytes : 0;
    size_t first = fetch->count;

    struct sql_row *row = sql_query(
        sql, sql_either(sql, SQLITE_CARGO, POSTGRES_CARGO),
        SQL_WITH(keys, sql_int((int64_t)(room_bytes < INT32_MAX ? room_bytes : INT32_MAX))));
    while (sql_next(sql, row)) {
        struct delivery_row delivery = delivery_from_columns(row);
        if (!load_one(haul, row, &delivery, fetch->count == first)) {
            fetch->next_due_ms[lane] = delivery.due_ms;
            break;
        }
    }
    sql_finish(row);
}

static void fetch_lane(struct haul *haul, enum lane lane, struct sql_row *queue)
{
    struct store_fetch *fetch = haul->fetch;
    int64_t *due = mem_resize(NULL, fetch->limits[lane] + 1, sizeof *due);
    size_t count = 0;

    while (sql_next(haul->writer->sql, queue)) {
        int64_t key = sql_column_int(queue, 0);
        int64_t due_ms = sql_column_int(queue, 1);
        if (held_contains(&fetch->held, key)) {
            continue;
        }
        if (due_ms > haul->writer->now_ms || count == fetch->limits[lane]) {
            fetch->next_due_ms[lane] = due_ms;
            break;
        }
        due[count++] = key;
    }
    sql_finish(queue);
    if (count > 0) {
        load_lane(haul, lane, sql_keys(due, count));
    }
    free(due);
}

static void fetch_lanes(struct writer *writer, struct store_fetch *fetch, struct sql_row **queues)
{
    struct haul haul = {.writer = writer, .fetch = fetch};
    size_t most = 1;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        most += fetch->limits[lane];
    }
    fetch->deliveries = mem_resize(NULL, most, sizeof *fetch->deliveries);

    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        fetch_lane(&haul, lane, queues[lane]);
    }
    /* One that is spared raises a notice, which brings the engine back for it. */
    for (size_t i = 0; i < haul.overdue.count; i++) {
        expire_delivery(writer, haul.overdue.keys[i]);
    }
    for (size_t i = 0; i < haul.erased.count; i++) {
        delivery_cancel(writer, haul.erased.keys[i]);
    }
}

static void fetch_or_drain(struct writer *writer, struct store_fetch *fetch)
{
    struct sql_value endpoint_key = sql_int(fetch->endpoint_key);
    struct sql_row *queues[LANE_COUNT];
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        int64_t most = (int64_t)(fetch->held.count + fetch->limits[lane]) + 1;
        queues[lane] = sql_query(writer->sql, QUEUES[lane], SQL_WITH(endpoint_key, sql_int(most)));
    }
    enum endpoint_state state =
        (enum endpoint_state)sql_scalar(writer->sql, "SELECT state FROM endpoint WHERE key = ?1",
                                        SQL_WITH(endpoint_key), ENDPOINT_DELETED);
    if (state == ENDPOINT_ACTIVE || state == ENDPOINT_PAUSED) {
        fetch_lanes(writer, fetch, queues);
        return;
    }
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        sql_finish(queues[lane]);
    }
    if (delivery_drain(writer, fetch->endpoint_key, state, &fetch->held)) {
        fetch->next_due_ms[LANE_FRESH] = 0;
    }
}

static void load_endpoint(struct writer *writer, struct store_fetch *fetch)
{
    fetch->endpoint = endpoint_row_load(writer, fetch->endpoint_key, &fetch->gate);
    if (fetch->endpoint == NULL) {
        fetch->endpoint = endpoint_new();
        fetch->endpoint->state = ENDPOINT_DELETED;
    }
}

void fetch_run(struct writer *writer, struct store_request *request)
{
    struct store_fetch *fetch = (struct store_fetch *)request;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        fetch->next_due_ms[lane] = NEVER_MS;
    }
    if (fetch->want_endpoint) {
        load_endpoint(writer, fetch);
    }
    fetch->elsewhere = !share_serves(&writer->share, fetch->endpoint_key);
    if (!fetch->elsewhere) {
        fetch_or_drain(writer, fetch);
    }
}

void survey_run(struct writer *writer, struct store_request *request)
{
    struct store_survey *survey = (struct store_survey *)request;
    counters_write(writer);

    struct sql_row *row =
        sql_query(writer->sql,
                  "SELECT endpoint_key FROM backlog WHERE endpoint_key > ?1"
                  " AND " IN_PARTITIONS("endpoint_key", "?2") " ORDER BY 1 LIMIT ?3",
                  SQL_WITH(sql_int(survey->after_key), sql_int((int64_t)writer->share.serving),
                           sql_int(STORE_SURVEY_PAGE)));
    survey->count = 0;
    while (sql_next(writer->sql, row)) {
        survey->keys[survey->count++] = sql_column_int(row, 0);
    }
}
