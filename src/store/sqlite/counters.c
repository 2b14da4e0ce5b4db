/* Totals and backlog counts. A direct delivery touches no table here. Writer thread. */
#include "counters.h"
#include "endpoint.h"

#include "hookline/base/clock.h"

static bool is_pending_alert(const struct ledger *ledger, const struct delivery_row *row)
{
    return row != NULL && row->state == DELIVERY_PENDING &&
           row->endpoint_key == ledger->vitals.alerts_key;
}

static bool is_direct(const struct delivery_row *row)
{
    return row != NULL && row->state == DELIVERY_PENDING && row->lane == LANE_DIRECT;
}

static bool is_waiting(const struct delivery_row *row)
{
    return row != NULL && row->state == DELIVERY_PENDING && row->lane != LANE_DIRECT;
}

static void join_backlog(struct sql *sql, const struct delivery_row *row)
{
    sql_run(sql,
            "INSERT INTO backlog VALUES (?1, 1) ON CONFLICT DO UPDATE SET waiting = waiting + 1",
            SQL_WITH(sql_int(row->endpoint_key)));
    sql_run(sql,
            "INSERT INTO backlog_age VALUES (?1, 1, ?2)"
            " ON CONFLICT DO UPDATE SET waiting = waiting + 1, oldest_ms = min(oldest_ms, ?2)",
            SQL_WITH(sql_int(row->starts_ms / MINUTE_MS), sql_int(row->starts_ms)));
}

/* Runs `lower`, which spares a count of one, and `remove` if that is what it found. */
static void count_down(struct sql *sql, const char *lower, const char *remove,
                       struct sql_values key)
{
    if (sql_run(sql, lower, key) == 0) {
        sql_run(sql, remove, key);
    }
}

static void leave_backlog(struct sql *sql, const struct delivery_row *row)
{
    count_down(sql,
               "UPDATE backlog SET waiting = waiting - 1 WHERE endpoint_key = ?1 AND waiting > 1",
               "DELETE FROM backlog WHERE endpoint_key = ?1", SQL_WITH(sql_int(row->endpoint_key)));
    count_down(
        sql, "UPDATE backlog_age SET waiting = waiting - 1 WHERE minute = ?1 AND waiting > 1",
        "DELETE FROM backlog_age WHERE minute = ?1", SQL_WITH(sql_int(row->starts_ms / MINUTE_MS)));
}

void counters_move(struct writer *writer, const struct delivery_row *before,
                   const struct delivery_row *after)
{
    struct ledger *ledger = &writer->ledger;
    if (before != NULL) {
        ledger->deliveries[before->state]--;
    }
    if (after != NULL) {
        ledger->deliveries[after->state]++;
    }
    ledger->direct += (int)is_direct(after) - (int)is_direct(before);
    ledger->vitals.alerts_pending +=
        (int)is_pending_alert(ledger, after) - (int)is_pending_alert(ledger, before);

    if (is_waiting(after) && !is_waiting(before)) {
        join_backlog(&writer->sql, after);
    } else if (is_waiting(before) && !is_waiting(after)) {
        leave_backlog(&writer->sql, before);
    }
}

void counters_move_dead_letter(struct writer *writer, int64_t endpoint_key,
                               enum death_reason reason, bool enters)
{
    struct sql_values key = SQL_WITH(sql_int(endpoint_key), sql_int(reason));

    writer->ledger.dead_letters += enters ? 1 : -1;
    if (endpoint_key == writer->ledger.vitals.alerts_key) {
        writer->ledger.vitals.alerts_dead_letters += enters ? 1 : -1;
    }
    if (enters) {
        sql_run(&writer->sql,
                "INSERT INTO dead_letter_count VALUES (?1, ?2, 1)"
                " ON CONFLICT DO UPDATE SET letters = letters + 1",
                key);
        return;
    }
    count_down(&writer->sql,
               "UPDATE dead_letter_count SET letters = letters - 1"
               " WHERE endpoint_key = ?1 AND reason = ?2 AND letters > 1",
               "DELETE FROM dead_letter_count WHERE endpoint_key = ?1 AND reason = ?2", key);
}

int64_t counters_direct(struct writer *writer, int64_t endpoint_key)
{
    return sql_scalar(&writer->sql,
                      "SELECT count(*) FROM delivery WHERE lane = ?1 AND endpoint_key = ?2",
                      SQL_WITH(sql_int(LANE_DIRECT), sql_int(endpoint_key)), 0);
}

int64_t counters_pending(struct writer *writer, int64_t endpoint_key)
{
    return counters_direct(writer, endpoint_key) +
           sql_scalar(&writer->sql, "SELECT waiting FROM backlog WHERE endpoint_key = ?1",
                      SQL_WITH(sql_int(endpoint_key)), 0);
}

/* Direct deliveries are few, and the first to be made is the oldest. */
void counters_find_oldest(struct writer *writer)
{
    writer->ledger.vitals.oldest_pending_ms =
        sql_scalar(&writer->sql,
                   "SELECT min(oldest_ms) FROM (SELECT oldest_ms FROM backlog_age"
                   " WHERE minute = (SELECT min(minute) FROM backlog_age)"
                   " UNION ALL SELECT starts_ms FROM delivery WHERE key ="
                   " (SELECT min(key) FROM delivery INDEXED BY delivery_queue WHERE lane = 9))",
                   SQL_NONE, NEVER_MS);
}

void counters_find_vitals(struct writer *writer)
{
    struct store_vitals *vitals = &writer->ledger.vitals;

    vitals->alerts_key = endpoint_row_find(writer, ALERTS_ENDPOINT_ID);
    vitals->alerts_pending = counters_pending(writer, vitals->alerts_key);
    vitals->alerts_dead_letters = sql_scalar(
        &writer->sql, "SELECT sum(letters) FROM dead_letter_count WHERE endpoint_key = ?1",
        SQL_WITH(sql_int(vitals->alerts_key)), 0);
    counters_find_oldest(writer);
}
