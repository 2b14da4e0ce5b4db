/* A thin layer over one SQLite connection, used by one thread at a time.
 *
 * The first failure sticks: later statements do nothing and find no rows, until sql_recover. So a
 * transaction reads as straight code, and is judged once, at its end. */
#pragma once

#include "hookline/base/buf.h"
#include "hookline/base/error.h"
#include "hookline/base/map.h"

#include <sqlite3.h>

struct sql {
    sqlite3 *connection;
    struct map statements; /* prepared once each, found by the address of their text */
    int failure;           /* an extended result code, or SQLITE_OK */
    struct error error;
};

/* A parameter. Its bytes are borrowed until the statement is finished. */
struct sql_value {
    int type; /* SQLITE_NULL and so on */
    int64_t integer;
    double real;
    struct span bytes;
};

struct sql_values {
    const struct sql_value *items;
    size_t count;
};

/* The parameters ?1, ?2 and so on. */
#define SQL_WITH(...)                                                                              \
    ((struct sql_values){(const struct sql_value[]){__VA_ARGS__},                                  \
                         sizeof((const struct sql_value[]){__VA_ARGS__}) /                         \
                             sizeof(struct sql_value)})
#define SQL_NONE ((struct sql_values){NULL, 0})

static inline struct sql_value sql_null(void)
{
    return (struct sql_value){.type = SQLITE_NULL};
}

static inline struct sql_value sql_int(int64_t integer)
{
    return (struct sql_value){.type = SQLITE_INTEGER, .integer = integer};
}

/* NULL if the integer equals `absent`. */
static inline struct sql_value sql_int_unless(int64_t integer, int64_t absent)
{
    return integer == absent ? sql_null() : sql_int(integer);
}

static inline struct sql_value sql_real(double real)
{
    return (struct sql_value){.type = SQLITE_FLOAT, .real = real};
}

/* These three give NULL for a NULL pointer. */
static inline struct sql_value sql_span(struct span text)
{
    return (struct sql_value){.type = text.data ? SQLITE_TEXT : SQLITE_NULL, .bytes = text};
}

static inline struct sql_value sql_text(const char *text)
{
    return sql_span(span_of(text));
}

static inline struct sql_value sql_blob(struct span bytes)
{
    return (struct sql_value){.type = bytes.data ? SQLITE_BLOB : SQLITE_NULL, .bytes = bytes};
}

/* `flags` are those of sqlite3_open_v2. Call sql_close after a failure too. */
bool sql_open(struct sql *sql, const char *path, int flags);
void sql_close(struct sql *sql);

static inline bool sql_ok(const struct sql *sql)
{
    return sql->failure == SQLITE_OK;
}

/* Records a failure of the caller's own, unless there is one already. */
void sql_fail(struct sql *sql, int code, const char *message);

/* Resets every statement, rolls back any open transaction, and clears the failure. */
void sql_recover(struct sql *sql);

/* Starts a query; NULL after a failure. `text` must be a string constant. Read it to its end with
 * sql_next, or call sql_finish, before starting the same text again. */
sqlite3_stmt *sql_query(struct sql *sql, const char *text, struct sql_values values);

/* As sql_query for text built at run time. The caller passes the result to sqlite3_finalize. */
sqlite3_stmt *sql_query_once(struct sql *sql, const char *text, struct sql_values values);

/* Both take NULL. sql_next finishes the statement when it returns false. */
bool sql_next(struct sql *sql, sqlite3_stmt *row);
void sql_finish(sqlite3_stmt *row);

/* Runs a constant statement, and returns how many rows it changed. */
int64_t sql_run(struct sql *sql, const char *text, struct sql_values values);

/* The first column of the first row, or `absent` if there is no row or it is NULL. */
int64_t sql_scalar(struct sql *sql, const char *text, struct sql_values values, int64_t absent);

/* Runs any number of statements, without keeping them prepared. */
void sql_script(struct sql *sql, const char *text);

/* `mode` is one of SQLITE_CHECKPOINT_*. */
void sql_checkpoint(struct sql *sql, int mode);

/* Columns. Text and spans are valid until the next step, and NULL for NULL. */
int64_t sql_column_int(sqlite3_stmt *row, int column, int64_t absent);
const char *sql_column_text(sqlite3_stmt *row, int column);
struct span sql_column_span(sqlite3_stmt *row, int column);
char *sql_column_copy(sqlite3_stmt *row, int column);
