/* Prepared statements and sticky failures over one SQLite connection. */
#include "sql.h"

#include "hookline/base/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct prepared {
    struct map_node node;
    sqlite3_stmt *statement;
};

void sql_fail(struct sql *sql, int code, const char *message)
{
    if (sql_ok(sql)) {
        sql->failure = code;
        error_write(&sql->error, "%s", message);
    }
}

/* What SQLite's own message leaves out. */
static const char *explain(sqlite3 *connection, int code)
{
    int cause = sqlite3_system_errno(connection);
    switch (code & 0xff) {
    case SQLITE_BUSY:
        return "another program, such as a sqlite3 shell, must end its transaction";
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return "restore a backup, or point store.db at another file";
    case SQLITE_IOERR:
        if (cause == ENOSPC) {
            return "the disk is full";
        }
        return cause != 0 ? strerror(cause) : NULL;
    default:
        return NULL;
    }
}

static bool check(struct sql *sql, int code)
{
    if (code != SQLITE_OK && sql_ok(sql)) {
        const char *more = explain(sql->connection, code);
        sql->failure = code;
        error_write(&sql->error, "%s%s%s", sqlite3_errmsg(sql->connection),
                    more != NULL ? "; " : "", more != NULL ? more : "");
    }
    return code == SQLITE_OK;
}

bool sql_open(struct sql *sql, const char *path, int flags)
{
    *sql = (struct sql){0};
    flags |= SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;
    return check(sql, sqlite3_open_v2(path, &sql->connection, flags, NULL));
}

void sql_close(struct sql *sql)
{
    struct map_node *next = map_next(&sql->statements, NULL);
    while (next != NULL) {
        struct prepared *prepared = CONTAINER_OF(next, struct prepared, node);
        next = map_next(&sql->statements, next);
        sqlite3_finalize(prepared->statement);
        free(prepared);
    }
    map_free(&sql->statements);
    sqlite3_close(sql->connection);
    sql->connection = NULL;
}

void sql_checkpoint(struct sql *sql, int mode)
{
    check(sql, sqlite3_wal_checkpoint_v2(sql->connection, NULL, mode, NULL, NULL));
}

void sql_recover(struct sql *sql)
{
    sqlite3_stmt *statement = NULL;
    while ((statement = sqlite3_next_stmt(sql->connection, statement)) != NULL) {
        sqlite3_reset(statement);
    }
    /* Some errors have rolled the transaction back already. */
    if (!sqlite3_get_autocommit(sql->connection)) {
        sqlite3_exec(sql->connection, "ROLLBACK", NULL, NULL, NULL);
    }
    sql->failure = SQLITE_OK;
}

static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, index, value->bytes.data, value->bytes.size,
                                   SQLITE_STATIC, SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, value->bytes.data, value->bytes.size,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static bool bind_values(struct sql *sql, sqlite3_stmt *statement, struct sql_values values)
{
    for (size_t i = 0; i < values.count; i++) {
        if (!check(sql, bind_value(statement, (int)i + 1, &values.items[i]))) {
            return false;
        }
    }
    return true;
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text, unsigned flags)
{
    sqlite3_stmt *statement = NULL;
    if (sql_ok(sql)) {
        check(sql, sqlite3_prepare_v3(sql->connection, text, -1, flags, &statement, NULL));
    }
    return statement;
}

static sqlite3_stmt *find_prepared(struct sql *sql, const char *text)
{
    int64_t key = (int64_t)(intptr_t)text;
    struct map_node *found = map_find(&sql->statements, key);
    if (found != NULL) {
        return CONTAINER_OF(found, struct prepared, node)->statement;
    }

    sqlite3_stmt *statement = prepare(sql, text, SQLITE_PREPARE_PERSISTENT);
    if (statement != NULL) {
        struct prepared *prepared = mem_alloc(sizeof *prepared);
        *prepared = (struct prepared){.node.key = key, .statement = statement};
        map_insert(&sql->statements, &prepared->node);
    }
    return statement;
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, struct sql_values values)
{
    sqlite3_stmt *statement = sql_ok(sql) ? find_prepared(sql, text) : NULL;
    return statement != NULL && bind_values(sql, statement, values) ? statement : NULL;
}

sqlite3_stmt *sql_query_once(struct sql *sql, const char *text, struct sql_values values)
{
    sqlite3_stmt *statement = prepare(sql, text, 0);
    if (statement != NULL && !bind_values(sql, statement, values)) {
        sqlite3_finalize(statement);
        return NULL;
    }
    return statement;
}

bool sql_next(struct sql *sql, sqlite3_stmt *row)
{
    if (row != NULL && sql_ok(sql)) {
        int code = sqlite3_step(row);
        if (code == SQLITE_ROW) {
            return true;
        }
        check(sql, code == SQLITE_DONE ? SQLITE_OK : code);
    }
    sql_finish(row);
    return false;
}

void sql_finish(sqlite3_stmt *row)
{
    sqlite3_reset(row);
}

int64_t sql_run(struct sql *sql, const char *text, struct sql_values values)
{
    sqlite3_stmt *statement = sql_query(sql, text, values);
    while (sql_next(sql, statement)) {
        /* A pragma may report rows as it works. */
    }
    return sql_ok(sql) ? sqlite3_changes64(sql->connection) : 0;
}

int64_t sql_scalar(struct sql *sql, const char *text, struct sql_values values, int64_t absent)
{
    sqlite3_stmt *row = sql_query(sql, text, values);
    int64_t value = sql_next(sql, row) ? sql_column_int(row, 0, absent) : absent;
    sql_finish(row);
    return value;
}

void sql_script(struct sql *sql, const char *text)
{
    if (sql_ok(sql)) {
        check(sql, sqlite3_exec(sql->connection, text, NULL, NULL, NULL));
    }
}

int64_t sql_column_int(sqlite3_stmt *row, int column, int64_t absent)
{
    sqlite3_value *value = sqlite3_column_value(row, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? absent : sqlite3_value_int64(value);
}

const char *sql_column_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

struct span sql_column_span(sqlite3_stmt *row, int column)
{
    if (sqlite3_column_type(row, column) == SQLITE_NULL) {
        return (struct span){NULL, 0};
    }
    const char *data = sqlite3_column_blob(row, column);
    return (struct span){data != NULL ? data : "", (size_t)sqlite3_column_bytes(row, column)};
}

char *sql_column_copy(sqlite3_stmt *row, int column)
{
    struct span bytes = sql_column_span(row, column);
    return bytes.data != NULL ? mem_copy(bytes.data, bytes.size) : NULL;
}
