/* The compiled-in migrations. `user_version` counts those applied. */
#include "migrate.h"

#include "hookline/base/mem.h"

#include <inttypes.h>

/* "HkLn", in the file's header. */
enum { APPLICATION_ID = 0x486b4c6e };

static const struct {
    const char *name;
    const unsigned char *script;
    size_t size;
} MIGRATIONS[] = {
#include "sqlite_migrations.inc"
};

static int64_t version_of(struct sql *sql)
{
    return sql_scalar(sql, "PRAGMA user_version", SQL_NONE, 0);
}

bool migrate_check(struct sql *sql, struct error *error)
{
    int64_t application = sql_scalar(sql, "PRAGMA application_id", SQL_NONE, 0);
    int64_t version = version_of(sql);
    int64_t objects = sql_scalar(sql, "SELECT count(*) FROM sqlite_schema", SQL_NONE, 0);

    if (!sql_ok(sql)) {
        return error_set(error, "%s", sql->error.text);
    }
    bool is_empty = application == 0 && version == 0 && objects == 0;
    if (!is_empty && (application != APPLICATION_ID || version < 1)) {
        return error_set(error, "it is not a Hookline database; point store.db at another file");
    }
    if (version > (int64_t)COUNT_OF(MIGRATIONS)) {
        return error_set(error,
                         "a newer Hookline wrote it (format %" PRId64 "; this one reads up to %zu);"
                         " upgrade, or restore a backup from before the upgrade",
                         version, COUNT_OF(MIGRATIONS));
    }
    return true;
}

void migrate_apply(struct sql *sql)
{
    for (size_t next = (size_t)version_of(sql); next < COUNT_OF(MIGRATIONS); next++) {
        struct buf stamp = {0};
        buf_printf(&stamp, "PRAGMA application_id = %d; PRAGMA user_version = %zu", APPLICATION_ID,
                   next + 1);
        sql_script(sql, (const char *)MIGRATIONS[next].script);
        sql_script(sql, stamp.data);
        buf_free(&stamp);
    }
}
