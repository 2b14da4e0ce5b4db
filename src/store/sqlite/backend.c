/* The SQLite back end: its two connections, and recovery at start. */
#include "backup.h"
#include "counters.h"
#include "credential.h"
#include "delivery.h"
#include "expire.h"
#include "files.h"
#include "hurry.h"
#include "migrate.h"
#include "query.h"
#include "reserve.h"
#include "rollup.h"
#include "select.h"

#include "hookline/base/id.h"
#include "hookline/base/log.h"
#include "hookline/base/mem.h"
#include "hookline/crypto/crypto.h"

#include <stdlib.h>

/* 1 MiB. Small, frequent checkpoints keep the slowest commits short. */
enum { CHECKPOINT_PAGES = 128 };

/* The first two take effect only in a new file, and only before it has a write-ahead log. */
static const char NEW_FILE_SETUP[] = "PRAGMA page_size = 8192;"
                                     "PRAGMA auto_vacuum = INCREMENTAL;";

static const char WRITER_SETUP[] = "PRAGMA synchronous = FULL;"
                                   "PRAGMA journal_size_limit = 8388608;"
                                   "PRAGMA secure_delete = FAST;"
                                   "PRAGMA cache_size = -2048;";

/* How long a shell's write lock may delay a transaction before it fails. */
enum { BUSY_TIMEOUT_MS = 2000 };

struct backend {
    struct files files;
    struct writer writer;
    struct sql reader;
    atomic_bool interrupted;
};

/* Replaces SQLite's own checkpoint, which would run before the commit's results go out. */
static int note_wal_size(void *context, sqlite3 *connection, const char *name, int pages)
{
    (void)connection;
    (void)name;
    ((struct writer *)context)->wal_pages = pages;
    return SQLITE_OK;
}

static void use_wal(struct sql *sql)
{
    sqlite3_stmt *row = sql_query(sql, "PRAGMA journal_mode = WAL", SQL_NONE);
    while (sql_next(sql, row)) {
        if (!span_equals(sql_column_span(row, 0), "wal")) {
            sql_fail(sql, SQLITE_CANTOPEN, "its file system cannot hold a write-ahead log");
        }
    }
}

/* SQLite notices missing pages, but reads the missing end of the last one as zeros. */
static bool check_length(struct sql *sql, const struct files *files, struct error *error)
{
    int64_t needed_bytes = sql_scalar(sql, "PRAGMA page_count", SQL_NONE, 0) *
                           sql_scalar(sql, "PRAGMA page_size", SQL_NONE, 0);
    struct store_disk disk = files_measure(files);
    return disk.wal_bytes > 0 || disk.database_bytes >= needed_bytes ||
           error_set(error, "its end is missing; restore a backup");
}

/* Otherwise closing copies the log into the file, and deletes it. */
static void leave_as_it_is(struct sql *sql)
{
    sqlite3_db_config(sql->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

static bool open_writer(struct writer *writer, const struct files *files, struct error *error)
{
    struct sql *sql = &writer->sql;
    if (!sql_open(sql, files->path, SQLITE_OPEN_READWRITE)) {
        return error_set(error, "%s", sql->error.text);
    }
    sqlite3_busy_timeout(sql->connection, BUSY_TIMEOUT_MS);
    if (!migrate_check(sql, error) || !check_length(sql, files, error)) {
        leave_as_it_is(sql);
        return false;
    }
    if (sql_scalar(sql, "PRAGMA page_count", SQL_NONE, 0) == 0) {
        sql_script(sql, NEW_FILE_SETUP);
    }
    use_wal(sql);
    sql_script(sql, WRITER_SETUP);
    sqlite3_wal_hook(sql->connection, note_wal_size, writer);
    crypto_random(&writer->nonces, sizeof writer->nonces);
    return sql_ok(sql) || error_set(error, "%s", sql->error.text);
}

static void read_ledger(struct writer *writer)
{
    sqlite3_stmt *row = sql_query(&writer->sql,
                                  "SELECT last_key, key_lead_ms, pending, delivered, dead,"
                                  " cancelled, dead_letters, swept_key FROM ledger",
                                  SQL_NONE);
    if (!sql_next(&writer->sql, row)) {
        sql_fail(&writer->sql, SQLITE_CORRUPT, "its ledger is missing; restore a backup");
        return;
    }
    writer->ledger = (struct ledger){
        .last_key = sqlite3_column_int64(row, 0),
        .key_lead_ms = sqlite3_column_int64(row, 1),
        .deliveries = {sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
                       sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5)},
        .dead_letters = sqlite3_column_int64(row, 6),
        .swept_key = sqlite3_column_int64(row, 7),
    };
    writer->committed = writer->ledger;
    sql_finish(row);
}

/* The last run had these in memory. Those that it was sending need no more: a send writes nothing.
 */
static void park_direct_deliveries(struct writer *writer)
{
    struct slice slice;
    do {
        slice.count = 0;
        slice_fill(&slice, &writer->sql,
                   sql_query(&writer->sql, "SELECT key FROM delivery WHERE lane = ?1",
                             SQL_WITH(sql_int(LANE_DIRECT))),
                   NULL);
        for (size_t i = 0; i < slice.count; i++) {
            delivery_park(writer, slice.keys[i]);
        }
        writer->notices.count = 0; /* The engine learns of them from its survey. */
    } while (slice_is_full(&slice));
    writer->ledger.direct = 0;
}

/* The last key tells the time of the last run, and a new one tells the next run ours. */
static void compare_clocks(struct writer *writer)
{
    writer->summary.clock_behind_ms = (writer->ledger.last_key >> ID_COUNTER_BITS) - writer->now_ms;
    writer_take_keys(writer, 1);
}

static bool recover(struct writer *writer, const struct files *files, struct error *error)
{
    writer_begin(writer);
    if (sql_ok(&writer->sql) && !files_rewrite_log(files, error)) {
        leave_as_it_is(&writer->sql);
        return false;
    }
    migrate_apply(&writer->sql);
    read_ledger(writer);
    compare_clocks(writer);
    park_direct_deliveries(writer);
    hurry_recover(writer);
    expire_find_next(writer);
    counters_find_vitals(writer);
    rollup_add(writer, &(struct activity){0}); /* A crash may have left its gauges behind. */
    return writer_commit(writer) || error_set(error, "%s", writer->summary.failure.text);
}

static bool open_reader(struct sql *sql, const char *path, struct error *error)
{
    if (sql_open(sql, path, SQLITE_OPEN_READONLY)) {
        sqlite3_busy_timeout(sql->connection, BUSY_TIMEOUT_MS);
        /* The read opens the log now, while descriptors are sure to be free. */
        sql_script(sql, "PRAGMA cache_size = -1024; SELECT 1 FROM ledger");
    }
    return sql_ok(sql) || error_set(error, "%s", sql->error.text);
}

struct backend *backend_open(const struct store_options *options, struct store_summary *summary,
                             struct error *error)
{
    /* The statistics would put a global lock around each of SQLite's allocations. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

    struct backend *backend = mem_alloc(sizeof *backend);
    struct writer *writer = &backend->writer;
    bool opened = files_claim(&backend->files, options->path, error) &&
                  open_writer(writer, &backend->files, error) &&
                  recover(writer, &backend->files, error) &&
                  credential_unlock(writer, options, error) &&
                  open_reader(&backend->reader, backend->files.path, error);
    if (!opened) {
        error_prefix(error, "cannot use the database %s", options->path);
        backend_close(backend);
        return NULL;
    }
    *summary = writer->summary;
    return backend;
}

void backend_close(struct backend *backend)
{
    if (backend->writer.summary.broken) {
        leave_as_it_is(&backend->writer.sql);
    }
    /* The writer goes last, since the last connection does the final checkpoint. */
    sql_close(&backend->reader);
    sql_close(&backend->writer.sql);
    free(backend->writer.notices.items);
    files_release(&backend->files);
    free(backend);
}

void backend_write(struct backend *backend, struct batch *batch)
{
    writer_run(&backend->writer, batch);
}

/* A reader can prevent it, and is not waited for: this is tried again after the next commit. */
static void wipe_log(struct writer *writer)
{
    sqlite3 *connection = writer->sql.connection;
    sqlite3_busy_timeout(connection, 0);
    writer->erased = !writer_checkpoint(writer, SQLITE_CHECKPOINT_TRUNCATE);
    sqlite3_busy_timeout(connection, BUSY_TIMEOUT_MS);
}

void backend_tidy(struct backend *backend)
{
    struct writer *writer = &backend->writer;
    reserve_adjust(&backend->files, writer->summary.failing);
    if (writer->erased && !writer->summary.broken) {
        wipe_log(writer);
    }
    /* After a failure too: on a full disk, a log that can start over needs no new space. */
    if (!writer->summary.broken &&
        (writer->wal_pages >= CHECKPOINT_PAGES || writer->shrunk || writer->summary.failing)) {
        writer->shrunk = false;
        writer_checkpoint(writer, SQLITE_CHECKPOINT_PASSIVE);
    }
}

static void (*const READS[STORE_OPERATION_COUNT])(struct sql *, struct store_request *) = {
    [STORE_QUERY] = query_run,
    [STORE_COUNT] = select_count,
    [STORE_SELECT] = select_slice,
};

void backend_read(struct backend *backend, struct batch *batch)
{
    struct sql *sql = &backend->reader;
    LIST_EACH (link, &batch->requests) {
        struct store_request *request = CONTAINER_OF(link, struct store_request, link);
        request->result = STORE_OK;
        request->unfinished = false;
        sql_run(sql, "BEGIN", SQL_NONE);
        READS[request->operation](sql, request);
        if (!sql_ok(sql)) {
            log_say(LOG_LEVEL_ERROR, "a query failed: %s", sql->error.text);
            request->result = STORE_UNAVAILABLE;
        }
        sql_recover(sql);
    }
}

void backend_copy(struct backend *backend, struct batch *batch)
{
    LIST_EACH (link, &batch->requests) {
        struct store_backup *backup = CONTAINER_OF(link, struct store_backup, request.link);
        bool made = backup_make(&backend->files, &backend->interrupted, backup);
        backup->request.result = made ? STORE_OK : STORE_UNAVAILABLE;
        backup->request.unfinished = false;
    }
}

void backend_interrupt(struct backend *backend)
{
    atomic_store(&backend->interrupted, true);
}

struct store_disk backend_disk(const struct backend *backend)
{
    return files_measure(&backend->files);
}
