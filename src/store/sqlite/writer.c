/* Group commit: one transaction around a batch, with its totals, keys and notices. */
#include "operations.h"

#include "hookline/base/clock.h"
#include "hookline/base/id.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"

#include <string.h>

int64_t writer_take_keys(struct writer *writer, int64_t count)
{
    struct ledger *ledger = &writer->ledger;
    int64_t first = id_next_key(ledger->last_key, writer->now_ms);
    ledger->last_key = first + count - 1;
    ledger->key_lead_ms =
        number_max(ledger->key_lead_ms, (ledger->last_key >> ID_COUNTER_BITS) - writer->now_ms);
    return first;
}

void writer_notify(struct writer *writer, struct store_notice notice)
{
    struct notices *notices = &writer->notices;
    if (notices->count == notices->capacity) {
        notices->capacity = notices->capacity * 2 + 64;
        notices->items = mem_resize(notices->items, notices->capacity, sizeof notice);
    }
    notices->items[notices->count++] = notice;
}

struct savepoint writer_save(struct writer *writer)
{
    sql_run(&writer->sql, "SAVEPOINT request", SQL_NONE);
    return (struct savepoint){writer->ledger, writer->notices.count};
}

void writer_release(struct writer *writer, const struct savepoint *savepoint, bool keep)
{
    if (!keep) {
        sql_run(&writer->sql, "ROLLBACK TO request", SQL_NONE);
        writer->ledger = savepoint->ledger;
        writer->notices.count = savepoint->notice_count;
    }
    sql_run(&writer->sql, "RELEASE request", SQL_NONE);
}

void writer_begin(struct writer *writer)
{
    if (writer->summary.broken) {
        sql_fail(&writer->sql, SQLITE_IOERR, writer->summary.failure.text);
    }
    /* A plain BEGIN would fail, rather than wait, if a shell wrote after our first read. */
    sql_run(&writer->sql, "BEGIN IMMEDIATE", SQL_NONE);
    writer->now_ms = clock_wall_ms();
}

static void write_ledger(struct writer *writer)
{
    const struct ledger *ledger = &writer->ledger;
    if (memcmp(ledger, &writer->committed, offsetof(struct ledger, direct)) == 0) {
        return;
    }
    sql_run(&writer->sql,
            "UPDATE ledger SET last_key = ?1, key_lead_ms = ?2, pending = ?3, delivered = ?4,"
            " dead = ?5, cancelled = ?6, dead_letters = ?7, swept_key = ?8",
            SQL_WITH(sql_int(ledger->last_key), sql_int(ledger->key_lead_ms),
                     sql_int(ledger->deliveries[DELIVERY_PENDING]),
                     sql_int(ledger->deliveries[DELIVERY_DELIVERED]),
                     sql_int(ledger->deliveries[DELIVERY_DEAD]),
                     sql_int(ledger->deliveries[DELIVERY_CANCELLED]), sql_int(ledger->dead_letters),
                     sql_int(ledger->swept_key)));
}

/* After a failed sync, memory and disk may disagree about what was committed, and only a restart
 * settles it. Writing on in a corrupt file would destroy what can still be rescued. */
static bool is_beyond_retry(int failure)
{
    return failure == SQLITE_IOERR_FSYNC || failure == SQLITE_IOERR_DIR_FSYNC ||
           (failure & 0xff) == SQLITE_CORRUPT || failure == SQLITE_NOTADB;
}

static void roll_back(struct writer *writer)
{
    writer->summary.failing = true;
    writer->summary.broken |= is_beyond_retry(writer->sql.failure);
    writer->summary.failure = writer->sql.error;
    writer->ledger = writer->committed;
    writer->notices.count = 0;
    sql_recover(&writer->sql);
}

static void publish_ledger(struct writer *writer)
{
    struct store_summary *summary = &writer->summary;
    writer->committed = writer->ledger;
    memcpy(summary->deliveries, writer->ledger.deliveries, sizeof summary->deliveries);
    summary->dead_letters = writer->ledger.dead_letters;
    summary->vitals = writer->ledger.vitals;
    summary->next_expiry_ms = writer->ledger.next_expiry_ms;
}

bool writer_commit(struct writer *writer)
{
    int64_t started_us = clock_monotonic_us();
    writer->wal_pages = 0;
    writer->summary.commit_us = 0;

    write_ledger(writer);
    sql_run(&writer->sql, "COMMIT", SQL_NONE);
    if (!sql_ok(&writer->sql)) {
        roll_back(writer);
        return false;
    }

    /* SQLite reports the log's size only after a commit that wrote to it. */
    if (writer->wal_pages > 0) {
        writer->summary.failing = false;
        writer->summary.commit_us = number_max(clock_monotonic_us() - started_us, 1);
    }
    publish_ledger(writer);
    return true;
}

/* A failed sync is final here too. It may drop pages that an earlier, partial checkpoint copied and
 * that SQLite would not copy again. The next start copies the whole log. */
bool writer_checkpoint(struct writer *writer, int mode)
{
    sql_checkpoint(&writer->sql, mode);
    bool succeeded = sql_ok(&writer->sql);
    if (is_beyond_retry(writer->sql.failure)) {
        roll_back(writer);
    }
    sql_recover(&writer->sql);
    return succeeded;
}

void writer_run(struct writer *writer, struct batch *batch)
{
    bool was_broken = writer->summary.broken;

    writer_begin(writer);
    LIST_EACH (link, &batch->requests) {
        operations_run(writer, CONTAINER_OF(link, struct store_request, link));
    }
    if (!writer_commit(writer)) {
        bool unknown = writer->summary.broken && !was_broken;
        LIST_EACH (link, &batch->requests) {
            CONTAINER_OF(link, struct store_request, link)->result =
                unknown ? STORE_COMMIT_UNKNOWN : STORE_UNAVAILABLE;
        }
    }

    batch->summary = writer->summary;
    batch->notices = writer->notices;
    writer->notices = (struct notices){0};
}
