/* What must hold in a SQLite database between any two transactions. */
#include "rig.h"

#include <sqlite3.h>

#define WAITING "FROM delivery WHERE state = 0 AND lane <> 9"
#define DIFFERENCE(kept, counted)                                                                  \
    "SELECT * FROM (" kept " EXCEPT " counted ") UNION ALL SELECT * FROM (" counted                \
    " EXCEPT " kept ")"

_Static_assert(LANE_BEHIND_KEY == 8 && LANE_DIRECT == 9, "the queries spell them out");

/* Each query must find nothing. */
static const struct {
    const char *fault;
    const char *query;
} checks[] = {
    {"the ledger differs from the rows",
     DIFFERENCE("SELECT pending, delivered, dead, cancelled, dead_letters FROM ledger",
                "SELECT total(state = 0), total(state = 1), total(state = 2), total(state = 3),"
                " (SELECT count(*) FROM dead_letter) FROM delivery")},
    {"backlog differs from the rows",
     DIFFERENCE("SELECT endpoint_key, waiting FROM backlog",
                "SELECT endpoint_key, count(*) " WAITING " GROUP BY 1")},
    {"backlog_age differs from the rows",
     DIFFERENCE("SELECT minute, waiting FROM backlog_age",
                "SELECT starts_ms / 60000, count(*) " WAITING " GROUP BY 1")},
    {"dead_letter_count differs from the rows",
     DIFFERENCE("SELECT endpoint_key, reason, letters FROM dead_letter_count",
                "SELECT endpoint_key, reason, count(*) FROM dead_letter GROUP BY 1, 2")},
    {"a delivery is pending in no lane, or has ended in one",
     "SELECT 1 FROM delivery WHERE (state = 0) <> coalesce(lane IN (0, 1, 2, 3, 8, 9), 0)"},
    {"a pending delivery has no due time",
     "SELECT 1 FROM delivery WHERE state = 0 AND due_ms IS NULL"},
    {"an ordering key is not led by its oldest delivery alone",
     "SELECT 1 FROM delivery WHERE state = 0 AND (lane = 8) = (ordering_key IS NULL OR key IN"
     " (SELECT min(key) FROM delivery WHERE state = 0 GROUP BY endpoint_key, ordering_key))"},
    {"a delivery has lost its event or its endpoint",
     "SELECT 1 FROM delivery WHERE event_key NOT IN (SELECT key FROM event)"
     " OR endpoint_key NOT IN (SELECT key FROM endpoint)"},
    {"a dead letter is not dead", "SELECT 1 FROM dead_letter WHERE delivery_key NOT IN"
                                  " (SELECT key FROM delivery WHERE state = 2)"},
    {"a secret has outlived its owner",
     "SELECT 1 FROM credential WHERE owner_key NOT IN (SELECT key FROM event UNION"
     " SELECT key FROM tenant UNION SELECT key FROM endpoint WHERE state <> 3)"},
    {"a key could be used again",
     "SELECT 1 FROM (SELECT key FROM event UNION SELECT key FROM delivery UNION"
     " SELECT key FROM endpoint UNION SELECT key FROM dead_letter), ledger WHERE key > last_key"},
    {"the file is damaged", "SELECT 1 FROM pragma_integrity_check WHERE integrity_check <> 'ok'"},
};

void audit_database(const char *path)
{
    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        sqlite3_stmt *query = NULL;
        if (sqlite3_prepare_v2(database, checks[i].query, -1, &query, NULL) != SQLITE_OK) {
            fail_msg("%s: %s", checks[i].query, sqlite3_errmsg(database));
        }
        if (sqlite3_step(query) != SQLITE_DONE) {
            fail_msg("%s", checks[i].fault);
        }
        sqlite3_finalize(query);
    }
    sqlite3_close(database);
}
