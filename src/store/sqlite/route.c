/* From a URL, an endpoint's id or a tenant's subscriptions to endpoints. Writer thread. */
#include "route.h"
#include "endpoint.h"

#include "hookline/base/mem.h"
#include "hookline/base/text.h"

#define SELECT_TARGETS                                                                             \
    "SELECT key, state, breaker_until_ms, hold_until_ms, policy, tenant, event_types,"             \
    " (SELECT waiting FROM backlog WHERE endpoint_key = key),"                                     \
    " iif(kind = 0, used_key, NULL) FROM endpoint"

enum { COLUMN_TENANT = 5, COLUMN_EVENT_TYPES = 6 };

static void add_target(struct writer *writer, const struct event *event, sqlite3_stmt *row,
                       struct targets *targets)
{
    if (targets->count == targets->capacity) {
        targets->capacity = targets->capacity * 2 + 4;
        targets->items = mem_resize(targets->items, targets->capacity, sizeof *targets->items);
    }
    const struct retry_policy *policy =
        retry_choose(&writer->rules.policies, event->policy, sql_column_text(row, 4));
    targets->items[targets->count++] = (struct target){
        .key = sqlite3_column_int64(row, 0),
        .state = (enum endpoint_state)sqlite3_column_int(row, 1),
        .gated = sqlite3_column_int64(row, 2) != 0 || sqlite3_column_int64(row, 3) > writer->now_ms,
        .waiting = sqlite3_column_int64(row, 7),
        .used_key = sql_column_int(row, 8, INT64_MAX),
        .max_age_ms = policy->max_age_ms,
    };
}

static void find_by_url(struct writer *writer, const struct event *event, const char *url,
                        struct targets *targets)
{
    sqlite3_stmt *row = sql_query(
        &writer->sql, SELECT_TARGETS " WHERE tenant = ?1 AND url = ?2 AND kind = 0 AND state <> 3",
        SQL_WITH(sql_text(event->tenant), sql_text(url)));
    if (sql_next(&writer->sql, row)) {
        add_target(writer, event, row, targets);
    }
    sql_finish(row);
}

static enum store_result find_by_id(struct writer *writer, struct event *event, const char *id,
                                    struct targets *targets)
{
    sqlite3_stmt *row = sql_query(&writer->sql, SELECT_TARGETS " WHERE id = ?1 AND state <> 3",
                                  SQL_WITH(sql_text(id)));
    if (!sql_next(&writer->sql, row)) {
        return STORE_NOT_FOUND;
    }
    if (event->tenant == NULL) {
        event->tenant = sql_column_copy(row, COLUMN_TENANT);
    }
    bool same_tenant = text_equals(event->tenant, sql_column_text(row, COLUMN_TENANT));
    add_target(writer, event, row, targets);
    sql_finish(row);
    return same_tenant ? STORE_OK : STORE_WRONG_TENANT;
}

static void find_subscribers(struct writer *writer, const struct event *event,
                             struct targets *targets)
{
    sqlite3_stmt *row = sql_query(
        &writer->sql, SELECT_TARGETS " WHERE tenant = ?1 AND kind IN (1, 2) AND state <> 3",
        SQL_WITH(sql_text(event->tenant)));
    while (sql_next(&writer->sql, row)) {
        if (endpoint_subscribes(sql_column_text(row, COLUMN_EVENT_TYPES), event->type)) {
            add_target(writer, event, row, targets);
        }
    }
}

enum store_result route_find(struct writer *writer, const struct store_submission *submission,
                             struct targets *targets)
{
    struct event *event = submission->event;
    targets->count = 0;

    switch (submission->route) {
    case ROUTE_URL:
        find_by_url(writer, event, submission->destination, targets);
        break;
    case ROUTE_ENDPOINT:
        if (text_equals(submission->destination, ALERTS_ENDPOINT_ID)) {
            return STORE_NOT_FOUND; /* It is exempt from the address rules. */
        }
        return find_by_id(writer, event, submission->destination, targets);
    case ROUTE_FAN_OUT:
        find_subscribers(writer, event, targets);
        break;
    case ROUTE_ALERTS:
        (void)find_by_id(writer, event, ALERTS_ENDPOINT_ID, targets);
        break;
    }
    return STORE_OK;
}

void route_create_missing(struct writer *writer, const struct store_submission *submission,
                          struct targets *targets)
{
    bool alerts = submission->route == ROUTE_ALERTS;
    if (targets->count > 0 || (submission->route != ROUTE_URL && !alerts)) {
        return;
    }
    int64_t key = endpoint_row_insert(writer, alerts ? ENDPOINT_ALERTS : ENDPOINT_IMPLICIT,
                                      alerts ? ALERTS_ENDPOINT_ID : NULL, submission->event->tenant,
                                      submission->destination);
    if (alerts) {
        writer->ledger.vitals.alerts_key = key;
    }
    (void)route_find(writer, submission, targets);
}
