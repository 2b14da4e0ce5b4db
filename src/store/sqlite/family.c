/* Lists an event's deliveries, whose first keys follow its own. Writer thread. */
#include "family.h"

#include "hookline/base/mem.h"

#include <stdlib.h>

static void add(struct family *family, int64_t key)
{
    if (family->count == family->capacity) {
        family->capacity = family->capacity * 2 + 8;
        family->keys = mem_resize(family->keys, family->capacity, sizeof key);
    }
    family->keys[family->count++] = key;
}

void family_read(struct writer *writer, int64_t event_key, struct family *family)
{
    struct sql *sql = &writer->sql;
    int64_t first_count = sql_scalar(sql, "SELECT delivery_count FROM event WHERE key = ?1",
                                     SQL_WITH(sql_int(event_key)), 0);
    family->count = 0;
    for (int64_t i = 1; i <= first_count; i++) {
        add(family, event_key + i);
    }
    family->first_count = family->count;

    sqlite3_stmt *replay =
        sql_query(sql, "SELECT key FROM delivery WHERE event_key = ?1 AND replay_of IS NOT NULL",
                  SQL_WITH(sql_int(event_key)));
    while (sql_next(sql, replay)) {
        add(family, sqlite3_column_int64(replay, 0));
    }
}

void family_free(struct family *family)
{
    free(family->keys);
    *family = (struct family){0};
}
