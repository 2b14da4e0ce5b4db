/* Checks the key file at start, and moves the secrets from one key to another. */
#include "credential.h"

#include "hookline/base/log.h"

#include <stdlib.h>

/* A known text under the key in use. It shows a wrong key before any secret is needed. */
static const struct credential_place KEY_CHECK = {0, "key_check"};

static bool key_fits(struct writer *writer, const struct seal_key *key)
{
    sqlite3_stmt *row =
        sql_query(&writer->sql, "SELECT value FROM property WHERE name = 'key_check'", SQL_NONE);
    if (!sql_next(&writer->sql, row)) {
        return key == NULL;
    }
    struct buf plain = {0};
    bool fits = key != NULL && credential_decode(key, KEY_CHECK, sql_column_span(row, 0), &plain);
    sql_finish(row);
    buf_free(&plain);
    return fits;
}

static void write_key_check(struct writer *writer, const struct seal_key *key)
{
    sql_script(&writer->sql, "DELETE FROM property WHERE name = 'key_check'");
    if (key != NULL) {
        struct buf stored = {0};
        credential_encode(key, KEY_CHECK, span_of("hookline"), &stored);
        sql_run(&writer->sql, "INSERT INTO property VALUES ('key_check', ?1)",
                SQL_WITH(sql_blob(buf_span(&stored))));
        buf_free(&stored);
    }
}

struct key_change {
    const struct seal_key *from;
    const struct seal_key *to;
};

/* The SQL function recode(owner_key, name, value). */
static void recode(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const struct key_change *change = sqlite3_user_data(call);
    struct credential_place place = {sqlite3_value_int64(arguments[0]),
                                     (const char *)sqlite3_value_text(arguments[1])};
    const char *bytes = sqlite3_value_blob(arguments[2]);
    struct span stored = {bytes != NULL ? bytes : "", (size_t)sqlite3_value_bytes(arguments[2])};
    struct buf plain = {0};
    struct buf recoded = {0};

    if (credential_decode(change->from, place, stored, &plain)) {
        credential_encode(change->to, place, buf_span(&plain), &recoded);
        size_t size = recoded.size;
        sqlite3_result_blob64(call, buf_take(&recoded), size, free);
    } else {
        sqlite3_result_error(call, "a stored secret is damaged and does not decrypt", -1);
    }
    buf_free(&plain);
}

static bool change_key(struct writer *writer, struct key_change change, struct error *error)
{
    sqlite3 *connection = writer->sql.connection;
    int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;

    sqlite3_create_function(connection, "recode", 3, flags, &change, recode, NULL, NULL);
    writer_begin(writer);
    sql_script(&writer->sql, "UPDATE credential SET value = recode(owner_key, name, value);"
                             "INSERT OR REPLACE INTO property VALUES ('needs_scrub', 1)");
    write_key_check(writer, change.to);
    bool committed = writer_commit(writer);
    sqlite3_create_function(connection, "recode", 3, flags, NULL, NULL, NULL, NULL);

    if (!committed) {
        return error_set(error, "cannot apply store.key_file: %s", writer->summary.failure.text);
    }
    log_say(LOG_LEVEL_INFO, change.to != NULL ? "secrets are now encrypted with store.key_file"
                                              : "secrets are no longer encrypted");
    return true;
}

/* Old copies of the secrets linger in free pages and in the log until both files are rewritten.
 * The mark outlives a crash, so that the next start finishes the job. */
static bool scrub_if_needed(struct sql *sql, struct error *error)
{
    if (sql_scalar(sql, "SELECT 1 FROM property WHERE name = 'needs_scrub'", SQL_NONE, 0) != 0) {
        sql_script(sql, "VACUUM");
        if (sql_scalar(sql, "PRAGMA wal_checkpoint(TRUNCATE)", SQL_NONE, 0) != 0) {
            sql_fail(sql, SQLITE_BUSY, "another program is reading it");
        }
        sql_script(sql, "DELETE FROM property WHERE name = 'needs_scrub'");
    }
    if (!sql_ok(sql)) {
        return error_set(error,
                         "cannot rewrite the database after a change of key: %s; this needs free "
                         "space of twice its size, and no other program using it",
                         sql->error.text);
    }
    return true;
}

static bool read_key(const char *setting, const char *path, struct seal_key *key,
                     struct error *error)
{
    return path == NULL || seal_read_key(path, key, error) || error_wrap(error, "%s", setting);
}

static bool explain_misfit(const struct store_options *options, struct error *error)
{
    if (options->key_file == NULL) {
        return error_set(error, "its secrets are encrypted; set store.key_file to their key");
    }
    return error_set(error,
                     "store.key_file (%s) is the wrong key for its secrets; restore the right "
                     "one, or to change keys name the old one in store.previous_key_file",
                     options->key_file);
}

bool credential_unlock(struct writer *writer, const struct store_options *options,
                       struct error *error)
{
    struct seal_key previous;
    if (!read_key("store.key_file", options->key_file, &writer->key, error) ||
        !read_key("store.previous_key_file", options->previous_key_file, &previous, error)) {
        return false;
    }
    writer->sealed = options->key_file != NULL;

    struct key_change change = {.to = writer->sealed ? &writer->key : NULL};
    if (!key_fits(writer, change.to) && sql_ok(&writer->sql)) {
        if (options->previous_key_file != NULL && key_fits(writer, &previous)) {
            change.from = &previous;
        } else if (!key_fits(writer, NULL)) {
            return explain_misfit(options, error);
        }
        if (!change_key(writer, change, error)) {
            return false;
        }
    }
    return scrub_if_needed(&writer->sql, error);
}
