/* One pass of retention, as steps that each go a slice at a time. Writer thread. */
#include "archive.h"
#include "delivery.h"
#include "operations.h"
#include "rollup.h"
#include "sweep.h"

#include "hookline/base/clock.h"
#include "hookline/base/id.h"
#include "hookline/base/mem.h"

/* Only what stayed free for a whole interval, and so goes first: in a steady flow the pages that
 * one pass frees are used again before the next, and giving them back would be wasted work. */
static bool give_space_back(struct writer *writer, struct store_purge *purge)
{
    (void)purge;
    struct sql *sql = &writer->sql;
    if (sql_scalar(sql, "PRAGMA auto_vacuum", SQL_NONE, 0) == 0) {
        return false;
    }
    /* Each page costs a search of the free list, so a fixed number could take very long. */
    int64_t deadline_ms = clock_monotonic_ms() + PURGE_SLICE_MS;
    while (sql_scalar(sql, "PRAGMA freelist_count", SQL_NONE, 0) > 0) {
        sql_script(sql, "PRAGMA incremental_vacuum(16)");
        writer->shrunk = true;
        if (clock_monotonic_ms() >= deadline_ms) {
            return true;
        }
    }
    return false;
}

static bool expire_dead_letters(struct writer *writer, struct store_purge *purge)
{
    struct slice letters = {.count = 0};
    slice_fill(&letters, &writer->sql,
               sql_query(&writer->sql, "SELECT key FROM dead_letter WHERE key < ?1 ORDER BY key",
                         SQL_WITH(sql_int(id_first_key_at(purge->dlq_cutoff_ms)))),
               NULL);
    if (letters.count == 0) {
        return false;
    }
    if (purge->archive_dir != NULL &&
        !archive_append(writer, purge->archive_dir, &letters, &purge->archive_error)) {
        purge->archive_failed = true;
        return false;
    }
    for (size_t i = 0; i < letters.count; i++) {
        purge->dead_letters +=
            delivery_leave_dlq(writer, delivery_of_dead_letter(writer, letters.keys[i]));
    }
    return true;
}

/* The sweeps have by now removed, or counted as kept, every event from before the cutoff. */
static bool forget_endpoints(struct writer *writer, struct store_purge *purge)
{
    struct slice unused = {.count = 0};
    slice_fill(&unused, &writer->sql,
               sql_query(&writer->sql,
                         "SELECT key FROM endpoint INDEXED BY endpoint_forgettable"
                         " WHERE used_key < ?1 AND kept = 0 AND (state = 3 OR (kind = 0"
                         " AND state = 0 AND coalesce(description, policy, concurrency, rate,"
                         " timeout_ms) IS NULL))",
                         SQL_WITH(sql_int(id_first_key_at(purge->history_cutoff_ms)))),
               NULL);
    for (size_t i = 0; i < unused.count; i++) {
        struct sql_values key = SQL_WITH(sql_int(unused.keys[i]));
        sql_run(&writer->sql, "DELETE FROM endpoint_stats WHERE endpoint_key = ?1", key);
        sql_run(&writer->sql, "DELETE FROM endpoint WHERE key = ?1", key);
    }
    return slice_is_full(&unused);
}

static bool forget_replays(struct writer *writer, struct store_purge *purge)
{
    return sql_run(&writer->sql,
                   "DELETE FROM replay WHERE key IN"
                   " (SELECT key FROM replay WHERE finished_ms < ?1 LIMIT ?2)",
                   SQL_WITH(sql_int(purge->history_cutoff_ms), sql_int(SLICE_ROWS))) == SLICE_ROWS;
}

static bool forget_rollup(struct writer *writer, struct store_purge *purge)
{
    (void)purge;
    return rollup_forget(writer);
}

/* Each returns true if it has more to do. */
static bool (*const STEPS[])(struct writer *writer, struct store_purge *purge) = {
    give_space_back,  expire_dead_letters, sweep_new,     sweep_kept,
    forget_endpoints, forget_replays,      forget_rollup,
};

void purge_run(struct writer *writer, struct store_request *request)
{
    struct store_purge *purge = (struct store_purge *)request;
    while (purge->step < COUNT_OF(STEPS) && !STEPS[purge->step](writer, purge)) {
        purge->step++;
    }
    request->unfinished = purge->step < COUNT_OF(STEPS);
}
