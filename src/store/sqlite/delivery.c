/* A delivery's row and its transitions. Writer thread. */
#include "counters.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"

static const enum lane EVERY_LANE[] = {
    /* Those behind a key go first, so that ending the others promotes none. */
    LANE_BEHIND_KEY, LANE_DIRECT, LANE_FRESH, LANE_SCHEDULED, LANE_RETRY, LANE_REPLAY};

bool delivery_read(struct writer *writer, int64_t key, struct delivery_row *row)
{
    sqlite3_stmt *found = sql_query(
        &writer->sql,
        "SELECT event_key, endpoint_key, replay_of, state, reason, attempts, tls_failures,"
        " last_delay_ms, lane, due_ms, starts_ms, expires_ms, ordering_key IS NOT NULL"
        " FROM delivery WHERE key = ?1",
        SQL_WITH(sql_int(key)));
    if (!sql_next(&writer->sql, found)) {
        return false;
    }
    *row = (struct delivery_row){
        .key = key,
        .event_key = sqlite3_column_int64(found, 0),
        .endpoint_key = sqlite3_column_int64(found, 1),
        .replay_of = sqlite3_column_int64(found, 2),
        .state = (enum delivery_state)sqlite3_column_int(found, 3),
        .reason = (enum death_reason)sqlite3_column_int(found, 4),
        .progress = {sqlite3_column_int(found, 5), sqlite3_column_int(found, 6),
                     sqlite3_column_int64(found, 7)},
        .lane = (enum lane)sqlite3_column_int(found, 8),
        .due_ms = sqlite3_column_int64(found, 9),
        .starts_ms = sqlite3_column_int64(found, 10),
        .expires_ms = sql_column_int(found, 11, NEVER_MS),
        .ordered = sqlite3_column_int(found, 12) != 0,
    };
    sql_finish(found);
    return true;
}

static struct sql_value while_pending(const struct delivery_row *row, int64_t value)
{
    return row->state == DELIVERY_PENDING ? sql_int_unless(value, NEVER_MS) : sql_null();
}

static struct sql_value finished_at(const struct writer *writer, const struct delivery_row *row)
{
    return row->state == DELIVERY_PENDING ? sql_null() : sql_int(writer->now_ms);
}

static struct store_notice notice_about(enum store_notice_kind kind, const struct delivery_row *row)
{
    return (struct store_notice){
        .kind = kind,
        .delivery = {.key = row->key, .endpoint_key = row->endpoint_key, .lane = row->lane},
        .due_ms = row->due_ms,
        .reason = row->reason,
    };
}

static void enter_dlq(struct writer *writer, const struct delivery_row *row, bool attempted)
{
    sql_run(&writer->sql, "INSERT INTO dead_letter VALUES (?1, ?2, ?3, ?4, ?5)",
            SQL_WITH(sql_int(writer_take_keys(writer, 1)), sql_int(row->key),
                     sql_int(row->endpoint_key), sql_int(row->reason), sql_int(writer->now_ms)));
    counters_move_dead_letter(writer, row->endpoint_key, row->reason, true);

    struct store_notice notice = notice_about(NOTICE_DIED, row);
    notice.attempted = attempted;
    writer_notify(writer, notice);
}

bool delivery_leave_dlq(struct writer *writer, int64_t key)
{
    struct delivery_row row;
    if (!delivery_read(writer, key, &row) ||
        sql_run(&writer->sql, "DELETE FROM dead_letter WHERE delivery_key = ?1",
                SQL_WITH(sql_int(key))) == 0) {
        return false;
    }
    counters_move_dead_letter(writer, row.endpoint_key, row.reason, false);
    return true;
}

/* Does what follows from a row's having just taken its state. */
static void announce(struct writer *writer, const struct delivery_row *row, bool attempted)
{
    if (row->state == DELIVERY_DEAD) {
        enter_dlq(writer, row, attempted);
    } else if (row->state == DELIVERY_CANCELLED) {
        writer_notify(writer, notice_about(NOTICE_WITHDRAWN, row));
    } else if (row->state == DELIVERY_PENDING && row->lane < LANE_COUNT) {
        writer->ledger.next_expiry_ms = number_min(writer->ledger.next_expiry_ms, row->expires_ms);
        writer_notify(writer, notice_about(NOTICE_WAITING, row));
    }
}

static bool key_is_busy(struct writer *writer, int64_t endpoint_key, const char *ordering_key)
{
    return sql_scalar(&writer->sql,
                      "SELECT 1 FROM delivery WHERE endpoint_key = ?1 AND ordering_key = ?2",
                      SQL_WITH(sql_int(endpoint_key), sql_text(ordering_key)), 0) != 0;
}

void delivery_insert(struct writer *writer, struct delivery_row *row, const char *ordering_key)
{
    row->ordered = ordering_key != NULL && row->state == DELIVERY_PENDING;
    if (row->ordered && key_is_busy(writer, row->endpoint_key, ordering_key)) {
        row->lane = LANE_BEHIND_KEY;
    }
    sql_run(&writer->sql,
            "INSERT INTO delivery (key, event_key, endpoint_key, state, reason, attempts,"
            " created_ms, finished_ms, replay_of, lane, due_ms, starts_ms, expires_ms,"
            " ordering_key) VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
            SQL_WITH(sql_int(row->key), sql_int(row->event_key), sql_int(row->endpoint_key),
                     sql_int(row->state), sql_int(row->reason), sql_int(writer->now_ms),
                     finished_at(writer, row), sql_int_unless(row->replay_of, 0),
                     while_pending(row, row->lane), while_pending(row, row->due_ms),
                     while_pending(row, row->starts_ms), while_pending(row, row->expires_ms),
                     sql_text(row->ordered ? ordering_key : NULL)));
    counters_move(writer, NULL, row);
    announce(writer, row, false);
}

static void rewrite(struct writer *writer, const struct delivery_row *before,
                    const struct delivery_row *after)
{
    if (before->state == DELIVERY_DEAD && after->state != DELIVERY_DEAD) {
        delivery_leave_dlq(writer, before->key);
    }
    sql_run(&writer->sql,
            "UPDATE delivery SET state = ?2, reason = ?3, attempts = ?4, finished_ms = ?5,"
            " lane = ?6, due_ms = ?7, starts_ms = ?8, expires_ms = ?9, tls_failures = ?10,"
            " last_delay_ms = ?11, ordering_key = CASE WHEN ?6 IS NOT NULL THEN ordering_key END"
            " WHERE key = ?1",
            SQL_WITH(sql_int(after->key), sql_int(after->state), sql_int(after->reason),
                     sql_int(after->progress.attempts), finished_at(writer, after),
                     while_pending(after, after->lane), while_pending(after, after->due_ms),
                     while_pending(after, after->starts_ms),
                     while_pending(after, after->expires_ms),
                     while_pending(after, after->progress.tls_failures),
                     while_pending(after, after->progress.last_delay_ms)));
    counters_move(writer, before, after);
    if (before->state == DELIVERY_PENDING) {
        announce(writer, after, after->progress.attempts > before->progress.attempts);
    }
}

static void promote_successor(struct writer *writer, const struct delivery_row *ended)
{
    int64_t key = sql_scalar(&writer->sql,
                             "SELECT key FROM delivery WHERE endpoint_key = ?1"
                             " AND ordering_key = (SELECT ordering_key FROM event WHERE key = ?2)"
                             " ORDER BY key LIMIT 1",
                             SQL_WITH(sql_int(ended->endpoint_key), sql_int(ended->event_key)), 0);
    struct delivery_row before;
    if (key == 0 || !delivery_read(writer, key, &before) || before.lane != LANE_BEHIND_KEY) {
        return;
    }
    struct delivery_row after = before;
    after.lane = before.replay_of != 0 ? LANE_REPLAY : LANE_FRESH;
    after.expires_ms = NEVER_MS; /* The wait was not its fault, so it is owed an attempt. */
    rewrite(writer, &before, &after);
}

void delivery_update(struct writer *writer, const struct delivery_row *before,
                     const struct delivery_row *after)
{
    rewrite(writer, before, after);
    if (before->ordered && after->state != DELIVERY_PENDING) {
        promote_successor(writer, before);
    }
}

bool delivery_end(struct writer *writer, int64_t key, enum delivery_state state,
                  enum death_reason reason)
{
    struct delivery_row before;
    if (!delivery_read(writer, key, &before) || before.state != DELIVERY_PENDING) {
        return false;
    }
    struct delivery_row after = before;
    after.state = state;
    after.reason = reason;
    delivery_update(writer, &before, &after);
    return true;
}

bool delivery_drain(struct writer *writer, int64_t endpoint_key, enum endpoint_state state,
                    const struct store_held *held)
{
    struct slice slice = {.count = 0};
    for (size_t i = 0; i < COUNT_OF(EVERY_LANE); i++) {
        /* A direct delivery is held by definition. The engine settles it into a lane. */
        if (EVERY_LANE[i] == LANE_DIRECT && held != NULL) {
            continue;
        }
        sqlite3_stmt *rows = sql_query(
            &writer->sql, "SELECT key FROM delivery WHERE lane = ?1 AND endpoint_key = ?2",
            SQL_WITH(sql_int(EVERY_LANE[i]), sql_int(endpoint_key)));
        slice_fill(&slice, &writer->sql, rows, held);
    }

    bool deleted = state == ENDPOINT_DELETED;
    for (size_t i = 0; i < slice.count; i++) {
        delivery_end(writer, slice.keys[i], deleted ? DELIVERY_CANCELLED : DELIVERY_DEAD,
                     deleted ? DEATH_NONE : DEATH_ENDPOINT_DISABLED);
    }
    return slice_is_full(&slice);
}

void delivery_park(struct writer *writer, int64_t key)
{
    struct delivery_row before;
    if (delivery_read(writer, key, &before) && before.state == DELIVERY_PENDING &&
        before.lane == LANE_DIRECT) {
        struct delivery_row after = before;
        after.lane = LANE_FRESH;
        delivery_update(writer, &before, &after);
    }
}
