/* The one connection that writes, and what its transactions share. Writer thread. */
#pragma once

#include "../backend.h"
#include "sql.h"

#include "hookline/base/rng.h"
#include "hookline/crypto/seal.h"
#include "hookline/store/schedule.h"

/* How many rows a long request handles before it lets others have a turn. */
enum { SLICE_ROWS = 500 };

/* Running totals. They change in memory, and are written once, just before the commit. */
struct ledger {
    int64_t last_key;
    int64_t key_lead_ms;
    int64_t deliveries[DELIVERY_STATE_COUNT];
    int64_t dead_letters;
    int64_t swept_key;

    /* Not stored. */
    int64_t direct;
    int64_t next_expiry_ms;
    struct store_vitals vitals;
};

struct writer {
    struct sql sql;
    struct ledger ledger;
    struct ledger committed;
    struct notices notices;
    int64_t now_ms; /* one wall time for the whole transaction */

    struct store_rules rules;
    struct rng nonces;
    bool sealed; /* credentials are encrypted with `key` */
    struct seal_key key;

    int wal_pages;
    bool erased; /* the log holds old copies of what must be gone */
    bool shrunk; /* the file gets smaller only at a checkpoint */
    struct store_summary summary;
};

void writer_begin(struct writer *writer);

/* On failure it rolls back, and the summary says why. */
bool writer_commit(struct writer *writer);

/* Returns false if it failed. One that a reader or a full disk prevents loses nothing. */
bool writer_checkpoint(struct writer *writer, int mode);

/* Runs a batch of requests as one transaction. */
void writer_run(struct writer *writer, struct batch *batch);

/* Takes `count` consecutive new keys, and returns the first. */
int64_t writer_take_keys(struct writer *writer, int64_t count);

/* The loop thread gets the notice if the transaction commits. */
void writer_notify(struct writer *writer, struct store_notice notice);

/* A point that a request can go back to without undoing the others in its transaction. */
struct savepoint {
    struct ledger ledger;
    size_t notice_count;
};

struct savepoint writer_save(struct writer *writer);
void writer_release(struct writer *writer, const struct savepoint *savepoint, bool keep);

/* Keys read ahead of changing their rows, since a change would disturb the walk that found them. */
struct slice {
    int64_t keys[SLICE_ROWS];
    size_t count;
};

/* Adds the first column of each row, but for held keys, until the slice is full. `held` may be
 * NULL. Finishes the statement. */
void slice_fill(struct slice *slice, struct sql *sql, sqlite3_stmt *rows,
                const struct store_held *held);
bool slice_is_full(const struct slice *slice);
bool held_contains(const struct store_held *held, int64_t key);
