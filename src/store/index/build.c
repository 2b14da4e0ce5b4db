/* Adds rows to the index in batches, and builds stale segments again. Writer thread. */
#include "index.h"
#include "store/txn/operations.h"

#include "hookline/base/check.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"

#include <stdlib.h>

/* Counted in each table. Fewer new rows than the least are quicker to walk than to index. */
enum { BATCH_ROWS = 4096, LEAST_NEW_ROWS = 1024 };

/* Each term costs a batch one write, so only a batch with more than these grows past the least. */
enum { FEW_TERMS = 64 };

/* A larger segment would spread a batch over more pages. With smaller ones, a search for a rare
 * term would have more of them to look into. */
enum { SEGMENT_ROWS = 262144, SEGMENT_BYTES = 2 << 20, POSTING_OVERHEAD_BYTES = 24 };

/* A row of index_segment, which the migration describes. */
struct segment {
    int64_t low_key;
    int64_t built_key;
    int64_t high_key;
    int64_t batches;
    int64_t row_count;
    int64_t dead_letters;
    int64_t size_bytes;
    bool behind;
    bool stale;
};

#define SELECT_SEGMENT                                                                             \
    "SELECT low_key, built_key, high_key, batches, row_count, dead_letters, size_bytes, behind,"   \
    " stale FROM index_segment"

static bool read_segment(struct sql *sql, const char *query, struct sql_values values,
                         struct segment *segment)
{
    struct sql_row *row = sql_query(sql, query, values);
    if (!sql_next(sql, row)) {
        return false;
    }
    *segment = (struct segment){.low_key = sql_column_int(row, 0),
                                .built_key = sql_column_int(row, 1),
                                .high_key = sql_column_int(row, 2),
                                .batches = sql_column_int(row, 3),
                                .row_count = sql_column_int(row, 4),
                                .dead_letters = sql_column_int(row, 5),
                                .size_bytes = sql_column_int(row, 6),
                                .behind = sql_column_int(row, 7) != 0,
                                .stale = sql_column_int(row, 8) != 0};
    sql_finish(row);
    return true;
}

static void write_segment(struct sql *sql, const struct segment *segment)
{
    sql_run(sql,
            "UPDATE index_segment SET built_key = ?2, high_key = ?3, batches = ?4, row_count = ?5,"
            " dead_letters = ?6, size_bytes = ?7, behind = ?8, stale = ?9 WHERE low_key = ?1",
            SQL_WITH(sql_int(segment->low_key), sql_int(segment->built_key),
                     sql_int(segment->high_key), sql_int(segment->batches),
                     sql_int(segment->row_count), sql_int(segment->dead_letters),
                     sql_int(segment->size_bytes), sql_int(segment->behind),
                     sql_int(segment->stale)));
}

/* True if it holds this many times what a segment should. */
static bool holds(const struct segment *segment, int64_t times)
{
    return segment->row_count + segment->dead_letters >= times * SEGMENT_ROWS ||
           segment->size_bytes >= times * SEGMENT_BYTES;
}

/* Batches: the postings of some rows of one segment. */

struct posting {
    struct map_node node; /* its term */
    int64_t last_key;
    struct buf steps;
};

struct batch {
    struct sql *sql;
    struct segment *segment;
    struct map postings;
};

/* Each gives rising keys, with a tenant, a type, an endpoint's id and tags. */
#define SELECT_EVENTS "SELECT key, tenant, type, NULL, tags FROM event"
#define JOIN_EVENT_AND_ENDPOINT                                                                    \
    " LEFT JOIN event AS e ON e.key = d.event_key"                                                 \
    " LEFT JOIN endpoint AS p ON p.key = d.endpoint_key"

static const char *const SOURCES[] = {
    [ROWS_EVENTS] = SELECT_EVENTS " WHERE key > ?1 AND key <= ?2 ORDER BY key",
    [ROWS_DELIVERIES] = "SELECT d.key, e.tenant, e.type, p.id, NULL"
                        " FROM delivery AS d" JOIN_EVENT_AND_ENDPOINT
                        " WHERE d.key > ?1 AND d.key <= ?2 ORDER BY d.key",
    [ROWS_DEAD_LETTERS] =
        "SELECT l.key, e.tenant, e.type, p.id, NULL FROM dead_letter AS l"
        " LEFT JOIN delivery AS d ON d.key = l.delivery_key" JOIN_EVENT_AND_ENDPOINT
        " WHERE l.key > ?1 AND l.key <= ?2 ORDER BY l.key",
};

static void add_key(struct batch *batch, int64_t term, int64_t key)
{
    struct posting *posting = (struct posting *)(void *)map_find(&batch->postings, term);
    if (posting == NULL) {
        posting = mem_alloc(sizeof *posting);
        *posting = (struct posting){.node.key = term, .last_key = batch->segment->low_key};
        map_insert(&batch->postings, &posting->node);
    }
    posting_append_step(&posting->steps, key - posting->last_key);
    posting->last_key = key;
}

static void add_row(struct batch *batch, enum filter_rows rows, struct sql_row *row)
{
    static const enum index_field FIELDS[] = {INDEX_TENANT, INDEX_TYPE, INDEX_ENDPOINT};
    int64_t key = sql_column_int(row, 0);

    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        struct span value = sql_column_span(row, 1 + (int)i);
        if (value.data != NULL) {
            add_key(batch, index_term(rows, FIELDS[i], value), key);
        }
    }
    struct span tags = sql_column_span(row, 1 + COUNT_OF(FIELDS));
    for (struct span tag; span_next_item(&tags, ',', &tag);) {
        add_key(batch, index_term(rows, INDEX_TAG, tag), key);
    }
}

static void add_rows(struct batch *batch, enum filter_rows rows, struct sql_row *row)
{
    struct segment *segment = batch->segment;
    while (sql_next(batch->sql, row)) {
        add_row(batch, rows, row);
        *(rows == ROWS_DEAD_LETTERS ? &segment->dead_letters : &segment->row_count) += 1;
    }
}

static const struct sql_bulk INSERT_POSTING =
    SQL_BULK_INSERT("index_posting (segment_key, term, batch, steps)", "?1, ?2, ?3, ?4", "");

/* Writes the postings in the table's order, so that each page is visited once, and frees them. */
static void finish_batch(struct batch *batch)
{
    struct segment *segment = batch->segment;
    struct key_list terms = {0};

    for (struct map_node *node = NULL; (node = map_next(&batch->postings, node)) != NULL;) {
        key_list_add(&terms, node->key);
    }
    if (terms.count > 0) {
        qsort(terms.items, terms.count, sizeof *terms.items, number_compare);
        segment->batches++;
    }
    for (size_t i = 0; i < terms.count; i++) {
        struct posting *posting = (void *)map_find(&batch->postings, terms.items[i]);
        sql_run_bulk(batch->sql, &INSERT_POSTING,
                     SQL_WITH(sql_int(segment->low_key), sql_int(terms.items[i]),
                              sql_int(segment->batches), sql_blob(buf_span(&posting->steps))));
        segment->size_bytes += POSTING_OVERHEAD_BYTES + (int64_t)posting->steps.size;
        buf_free(&posting->steps);
    }
    map_free_with_nodes(&batch->postings);
    free(terms.items);
}

/* Building. */

/* The key up to which the segment can be built now. Only late events will come below it, so it
 * stops short of the deliveries that a fan-out has yet to make. */
static int64_t find_horizon(struct writer *writer, const struct segment *segment)
{
    int64_t horizon = number_min(segment->high_key, writer->totals.last_key);
    if (writer->totals.fan_outs == 0) {
        return horizon;
    }
    return number_min(horizon,
                      sql_scalar(writer->sql, "SELECT key + made FROM fan_out ORDER BY key LIMIT 1",
                                 SQL_NONE, horizon));
}

#define NTH_KEY(table)                                                                             \
    "(SELECT key FROM " table " WHERE key > ?1 AND key <= ?2 ORDER BY key LIMIT 1 OFFSET ?3)"

/* The key at which one of the tables has `count` unbuilt rows, or 0 if none has so many. */
static int64_t find_end(struct sql *sql, const struct segment *segment, int64_t horizon,
                        int64_t count)
{
    return sql_scalar(sql,
                      "WITH ends (key) AS (VALUES (" NTH_KEY("event") "), (" NTH_KEY(
                          "delivery") "), (" NTH_KEY("dead_letter") ")) SELECT min(key) FROM ends",
                      SQL_WITH(sql_int(segment->built_key), sql_int(horizon), sql_int(count - 1)),
                      0);
}

/* Makes what is not built a segment of its own. */
static void split(struct sql *sql, struct segment *segment)
{
    sql_run(sql,
            "INSERT INTO index_segment (low_key, built_key, high_key, behind)"
            " VALUES (?1 + 1, ?1, ?2, ?3)",
            SQL_WITH(sql_int(segment->built_key), sql_int(segment->high_key),
                     sql_int(segment->behind)));
    segment->high_key = segment->built_key;
    segment->behind = false;
}

/* Gives an empty segment's range to the one before, if there is one and it is whole. */
static void join_to_previous(struct sql *sql, const struct segment *segment)
{
    struct sql_values range = SQL_WITH(sql_int(segment->low_key), sql_int(segment->high_key));
    if (sql_change(sql,
                   "UPDATE index_segment SET built_key = ?2, high_key = ?2 WHERE low_key ="
                   " (SELECT max(low_key) FROM index_segment WHERE low_key < ?1)"
                   " AND built_key = high_key",
                   range) > 0) {
        sql_run(sql, "DELETE FROM index_segment WHERE low_key = ?1", range);
    }
}

/* Reads so few rows that their pages stay in the cache from one query to the next. */
static void extend_batch(struct batch *batch, int64_t horizon)
{
    struct segment *segment = batch->segment;
    int64_t full_at = find_end(batch->sql, segment, horizon, LEAST_NEW_ROWS);
    int64_t end = full_at != 0 ? full_at : horizon;
    struct sql_values range = SQL_WITH(sql_int(segment->built_key), sql_int(end));

    for (enum filter_rows rows = 0; rows < COUNT_OF(SOURCES); rows++) {
        add_rows(batch, rows, sql_query(batch->sql, SOURCES[rows], range));
    }
    segment->built_key = end;
}

static void add_batch(struct writer *writer, struct segment *segment)
{
    struct sql *sql = writer->sql;
    struct batch batch = {.sql = sql, .segment = segment};
    int64_t horizon = number_max(find_horizon(writer, segment), segment->built_key);

    int64_t read = 0;
    do {
        extend_batch(&batch, horizon);
        read += LEAST_NEW_ROWS;
    } while (read < BATCH_ROWS && segment->built_key < horizon && batch.postings.count > FEW_TERMS);
    finish_batch(&batch);

    int64_t end = segment->built_key;
    segment->behind = segment->behind && end < horizon;

    if (end < segment->high_key && holds(segment, 1)) {
        split(sql, segment);
    }
    write_segment(sql, segment);
    if (segment->batches == 0 && end == segment->high_key) {
        join_to_previous(sql, segment);
    }
}

/* Deletes a slice of what an earlier build left, and returns false if there was nothing. */
static bool clear_postings(struct sql *sql, const struct segment *segment)
{
    return sql_change(
               sql,
               "DELETE FROM index_posting WHERE segment_key = ?1 AND term <= coalesce("
               "(SELECT term FROM index_posting WHERE segment_key = ?1"
               " ORDER BY term LIMIT 1 OFFSET ?2), ?3)",
               SQL_WITH(sql_int(segment->low_key), sql_int(BATCH_ROWS), sql_int(INT64_MAX))) > 0;
}

static void advance(struct writer *writer, struct segment *segment)
{
    if (segment->stale) {
        sql_run(writer->sql, "UPDATE index_segment SET removed = 0 WHERE low_key = ?1",
                SQL_WITH(sql_int(segment->low_key)));
        write_segment(writer->sql, &(struct segment){.low_key = segment->low_key,
                                                     .built_key = segment->low_key - 1,
                                                     .high_key = segment->high_key,
                                                     .behind = true});
    } else if (segment->built_key >= segment->low_key || !clear_postings(writer->sql, segment)) {
        add_batch(writer, segment);
    }
}

/* New rows come first. Stale segments are taken one at a time, since each is walked meanwhile. */
bool index_step(struct writer *writer)
{
    struct sql *sql = writer->sql;
    struct segment segment;

    bool has_work =
        read_segment(sql, SELECT_SEGMENT " ORDER BY low_key DESC LIMIT 1", SQL_NONE, &segment) &&
        !segment.stale &&
        find_end(sql, &segment, find_horizon(writer, &segment), LEAST_NEW_ROWS) != 0;
    has_work = has_work || read_segment(sql,
                                        SELECT_SEGMENT " WHERE behind + stale > 0 ORDER BY"
                                                       " behind DESC, low_key DESC LIMIT 1",
                                        SQL_NONE, &segment);
    if (has_work) {
        advance(writer, &segment);
    }
    return has_work && sql_ok(sql);
}

void index_run(struct writer *writer, struct store_request *request)
{
    request->unfinished = share_leads(&writer->share) && index_step(writer);
}

void index_add_late_events(struct writer *writer, const int64_t *keys, size_t count)
{
    struct sql *sql = writer->sql;
    struct segment segment;
    int64_t low_key = INT64_MAX;
    int64_t high_key = 0;

    for (size_t i = 0; i < count; i++) {
        low_key = number_min(low_key, keys[i]);
        high_key = number_max(high_key, keys[i]);
    }
    while (low_key <= high_key &&
           read_segment(sql,
                        SELECT_SEGMENT " WHERE low_key <= ?2 AND built_key >= ?1"
                                       " ORDER BY low_key DESC LIMIT 1",
                        SQL_WITH(sql_int(low_key), sql_int(high_key)), &segment)) {
        struct batch batch = {.sql = sql, .segment = &segment};
        add_rows(&batch, ROWS_EVENTS,
                 sql_query(sql,
                           SELECT_EVENTS " WHERE key" SQL_IN_KEYS(
                               "?1") " AND +key BETWEEN ?2 AND ?3 ORDER BY key",
                           SQL_WITH(sql_keys(keys, count), sql_int(segment.low_key),
                                    sql_int(segment.built_key))));
        finish_batch(&batch);
        segment.stale |= holds(&segment, 2); /* Building it again will split it. */
        write_segment(sql, &segment);
        high_key = segment.low_key - 1;
    }
}
