/* Brings waiting deliveries into memory. Writer thread. */
#include "credential.h"
#include "delivery.h"
#include "endpoint.h"
#include "expire.h"
#include "operations.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"

/* One fetch under way. */
struct haul {
    struct writer *writer;
    struct store_fetch *fetch;
    size_t bytes;
    struct slice unsendable; /* overdue, or with no payload left */
};

static void read_envelope(sqlite3_stmt *row, struct event *event)
{
    event->nonce = (uint32_t)sqlite3_column_int64(row, 0);
    event->created_ms = sqlite3_column_int64(row, 1);
    event->tenant = sql_column_copy(row, 2);
    event->type = sql_column_copy(row, 3);
    event->correlation_id = sql_column_copy(row, 4);
    event->traceparent = sql_column_copy(row, 5);
    event->ordering_key = sql_column_copy(row, 6);
    event->policy = sql_column_copy(row, 7);
    event->url = sql_column_copy(row, 8);
    event->content_type = sql_column_copy(row, 9);
}

/* NULL if the event is missing or erased. */
static struct event *load_event(struct writer *writer, int64_t key)
{
    sqlite3_stmt *row = sql_query(
        &writer->sql,
        "SELECT nonce, created_ms, tenant, type, correlation_id, traceparent, ordering_key, policy,"
        " url, content_type, has_credentials, payload FROM event"
        " WHERE key = ?1 AND payload IS NOT NULL",
        SQL_WITH(sql_int(key)));
    if (!sql_next(&writer->sql, row)) {
        return NULL;
    }
    struct event *event = event_new();
    event->key = key;
    read_envelope(row, event);
    struct span body = sql_column_span(row, 11);
    event->body = mem_copy(body.data, body.size);
    event->body_size = body.size;
    if (sqlite3_column_int(row, 10)) {
        credential_get_request(writer, key, &event->url, &event->headers);
    }
    sql_finish(row);
    return event;
}

/* Adds a due delivery to the results, or sets it aside if it cannot be sent. */
static bool take(struct haul *haul, int64_t key)
{
    struct delivery_row row;
    if (!delivery_read(haul->writer, key, &row)) {
        return false;
    }
    bool overdue = haul->fetch->may_expire && row.expires_ms <= haul->writer->now_ms;
    struct event *event = overdue ? NULL : load_event(haul->writer, row.event_key);
    if (event == NULL) {
        haul->unsendable.keys[haul->unsendable.count++] = key;
        return false;
    }
    haul->bytes += event->body_size;
    haul->fetch->deliveries[haul->fetch->count++] = (struct store_delivery){
        .key = key,
        .endpoint_key = row.endpoint_key,
        .event = event,
        .lane = row.lane,
        .progress = row.progress,
        .starts_ms = row.starts_ms,
        .expires_ms = row.expires_ms,
    };
    return true;
}

static bool has_room(const struct haul *haul, enum lane lane, size_t taken)
{
    return taken < haul->fetch->limits[lane] && !slice_is_full(&haul->unsendable) &&
           (taken == 0 || haul->bytes < haul->fetch->max_bytes);
}

static void fetch_lane(struct haul *haul, enum lane lane)
{
    struct sql *sql = &haul->writer->sql;
    struct store_fetch *fetch = haul->fetch;
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT key, due_ms FROM delivery"
                                  " WHERE lane = ?1 AND endpoint_key = ?2 ORDER BY due_ms, key",
                                  SQL_WITH(sql_int(lane), sql_int(fetch->endpoint_key)));
    size_t taken = 0;
    while (sql_next(sql, row)) {
        int64_t key = sqlite3_column_int64(row, 0);
        int64_t due_ms = sqlite3_column_int64(row, 1);
        if (held_contains(&fetch->held, key)) {
            continue;
        }
        if (due_ms > haul->writer->now_ms || !has_room(haul, lane, taken)) {
            fetch->next_due_ms[lane] = due_ms;
            break;
        }
        taken += take(haul, key);
    }
    sql_finish(row);
}

static bool has_payload(struct writer *writer, int64_t delivery_key)
{
    return sql_scalar(&writer->sql,
                      "SELECT typeof(e.payload) <> 'null' FROM delivery AS d"
                      " JOIN event AS e ON e.key = d.event_key WHERE d.key = ?1",
                      SQL_WITH(sql_int(delivery_key)), 0) != 0;
}

static void fetch_lanes(struct writer *writer, struct store_fetch *fetch)
{
    struct haul haul = {.writer = writer, .fetch = fetch};
    size_t most = 1;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        most += fetch->limits[lane];
    }
    fetch->deliveries = mem_resize(NULL, most, sizeof *fetch->deliveries);

    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        fetch_lane(&haul, lane);
    }
    /* One that is spared raises a notice, which brings the engine back for it. */
    for (size_t i = 0; i < haul.unsendable.count; i++) {
        if (has_payload(writer, haul.unsendable.keys[i])) {
            expire_delivery(writer, haul.unsendable.keys[i]);
        } else {
            delivery_cancel(writer, haul.unsendable.keys[i]);
        }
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

    enum endpoint_state state =
        (enum endpoint_state)sql_scalar(&writer->sql, "SELECT state FROM endpoint WHERE key = ?1",
                                        SQL_WITH(sql_int(fetch->endpoint_key)), ENDPOINT_DELETED);
    if (state == ENDPOINT_ACTIVE || state == ENDPOINT_PAUSED) {
        fetch_lanes(writer, fetch);
    } else if (delivery_drain(writer, fetch->endpoint_key, state, &fetch->held)) {
        fetch->next_due_ms[LANE_FRESH] = 0;
    }
}

void survey_run(struct writer *writer, struct store_request *request)
{
    struct store_survey *survey = (struct store_survey *)request;
    sqlite3_stmt *row =
        sql_query(&writer->sql,
                  "SELECT endpoint_key FROM backlog WHERE endpoint_key > ?1 ORDER BY 1 LIMIT ?2",
                  SQL_WITH(sql_int(survey->after_key), sql_int(STORE_SURVEY_PAGE)));
    survey->count = 0;
    while (sql_next(&writer->sql, row)) {
        survey->keys[survey->count++] = sqlite3_column_int64(row, 0);
    }
}
