/* Retention passes each event once. One that is still needed is not looked at again until one of
 * its deliveries changes, so a large backlog or DLQ costs later passes nothing. Writer thread. */
#include "sweep.h"
#include "counters.h"
#include "credential.h"
#include "family.h"

#include "hookline/base/clock.h"
#include "hookline/base/id.h"
#include "hookline/base/number.h"

struct sweep {
    struct writer *writer;
    struct store_purge *purge;
    struct family family;
};

struct findings {
    int64_t ended_ms; /* NEVER_MS while a delivery is pending or in the DLQ */
    int64_t deliveries[DELIVERY_STATE_COUNT];
    bool has_credentials;
};

static void examine_event(struct sweep *sweep, int64_t key, struct findings *findings)
{
    struct writer *writer = sweep->writer;
    sqlite3_stmt *row = sql_query(&writer->sql,
                                  "SELECT created_ms, idempotency_key IS NOT NULL, has_credentials"
                                  " FROM event WHERE key = ?1",
                                  SQL_WITH(sql_int(key)));
    if (!sql_next(&writer->sql, row)) {
        findings->ended_ms = NEVER_MS;
        return;
    }
    findings->ended_ms = sqlite3_column_int64(row, 0);
    if (sqlite3_column_int(row, 1)) {
        /* Its key must still be recognised for the whole window. */
        findings->ended_ms +=
            number_max(writer->rules.idempotency_window_ms - writer->rules.history_ms, 0);
    }
    findings->has_credentials = sqlite3_column_int(row, 2) != 0;
    sql_finish(row);
}

static void examine_delivery(struct sql *sql, int64_t key, struct findings *findings)
{
    sqlite3_stmt *row =
        sql_query(sql,
                  "SELECT state, iif(state = ?2 AND ?1 IN (SELECT delivery_key FROM dead_letter),"
                  " NULL, finished_ms) FROM delivery WHERE key = ?1 AND state BETWEEN 0 AND 3",
                  SQL_WITH(sql_int(key), sql_int(DELIVERY_DEAD)));
    if (sql_next(sql, row)) {
        findings->deliveries[sqlite3_column_int(row, 0)]++;
        findings->ended_ms = number_max(findings->ended_ms, sql_column_int(row, 1, NEVER_MS));
    }
    sql_finish(row);
}

static struct findings examine(struct sweep *sweep, int64_t key)
{
    struct findings findings = {0};
    examine_event(sweep, key, &findings);
    family_read(sweep->writer, key, &sweep->family);
    for (size_t i = 0; i < sweep->family.count && findings.ended_ms != NEVER_MS; i++) {
        examine_delivery(&sweep->writer->sql, sweep->family.keys[i], &findings);
    }
    return findings;
}

static void remove_event(struct sweep *sweep, int64_t key, const struct findings *findings)
{
    struct writer *writer = sweep->writer;
    for (size_t i = 0; i < sweep->family.count; i++) {
        struct sql_values delivery = SQL_WITH(sql_int(sweep->family.keys[i]));
        sql_run(&writer->sql, "DELETE FROM attempt WHERE delivery_key = ?1", delivery);
        sql_run(&writer->sql, "DELETE FROM delivery WHERE key = ?1", delivery);
    }
    for (enum delivery_state state = 0; state < DELIVERY_STATE_COUNT; state++) {
        writer->ledger.deliveries[state] -= findings->deliveries[state];
    }
    if (findings->has_credentials) {
        credential_remove_request(writer, key);
    }
    sql_run(&writer->sql, "DELETE FROM event WHERE key = ?1", SQL_WITH(sql_int(key)));
    sweep->purge->events++;
}

/* A replay goes to the endpoint of a first delivery, so counting those covers all. */
static void count_kept(struct sweep *sweep, int change)
{
    for (size_t i = 0; i < sweep->family.first_count; i++) {
        sql_run(&sweep->writer->sql,
                "UPDATE endpoint SET kept = kept + ?2"
                " WHERE key = (SELECT endpoint_key FROM delivery WHERE key = ?1)",
                SQL_WITH(sql_int(sweep->family.keys[i]), sql_int(change)));
    }
}

static void judge(struct sweep *sweep, int64_t key, bool was_kept)
{
    struct findings findings = examine(sweep, key);
    bool keep = findings.ended_ms >= sweep->purge->history_cutoff_ms;

    if (keep != was_kept) {
        count_kept(sweep, keep ? 1 : -1);
    }
    if (!keep) {
        remove_event(sweep, key, &findings);
    } else if (findings.ended_ms != NEVER_MS) {
        delivery_ask_revisit(sweep->writer, key, findings.ended_ms);
    }
}

static bool judge_slice(struct writer *writer, struct store_purge *purge, sqlite3_stmt *rows,
                        bool were_kept)
{
    struct sweep sweep = {.writer = writer, .purge = purge};
    struct slice slice = {.count = 0};
    slice_fill(&slice, &writer->sql, rows, NULL);

    int64_t deadline_ms = clock_monotonic_ms() + PURGE_SLICE_MS;
    size_t judged = 0;
    while (judged < slice.count && (judged == 0 || clock_monotonic_ms() < deadline_ms)) {
        int64_t key = slice.keys[judged++];
        if (were_kept) {
            sql_run(&writer->sql, "DELETE FROM revisit WHERE event_key = ?1",
                    SQL_WITH(sql_int(key)));
        } else {
            writer->ledger.swept_key = key;
        }
        judge(&sweep, key, were_kept);
    }
    family_free(&sweep.family);
    return judged < slice.count || slice_is_full(&slice);
}

bool sweep_new(struct writer *writer, struct store_purge *purge)
{
    sqlite3_stmt *rows =
        sql_query(&writer->sql, "SELECT key FROM event WHERE key > ?1 AND key < ?2 ORDER BY key",
                  SQL_WITH(sql_int(writer->ledger.swept_key),
                           sql_int(id_first_key_at(purge->history_cutoff_ms))));
    return judge_slice(writer, purge, rows, false);
}

bool sweep_kept(struct writer *writer, struct store_purge *purge)
{
    sqlite3_stmt *rows =
        sql_query(&writer->sql, "SELECT event_key FROM revisit WHERE ended_ms < ?1",
                  SQL_WITH(sql_int(purge->history_cutoff_ms)));
    return judge_slice(writer, purge, rows, true);
}
