/* The durable state, behind whole transactions. Call it from the loop thread only.
 *
 * One thread does every write, and commits together whatever queued during its last sync. Requests
 * run and complete in the order of submission, with two exceptions. A long one runs in slices, each
 * behind what queued meanwhile. And once a transaction has written its share of rows, intake and
 * bulk work are put off to the next. Read queries run on a second, read-only thread. */
#pragma once

#include "hookline/base/error.h"
#include "hookline/base/id.h"
#include "hookline/base/list.h"
#include "hookline/model/delivery.h"
#include "hookline/model/event.h"

#include <uv.h>

struct store;

/* Each has a struct in a header beside this one, whose first member is the store_request. */
enum store_operation {
    STORE_ACCEPT,
    STORE_FETCH,
    STORE_SETTLE,
    STORE_LIST_BACKLOGS,
    STORE_EXPIRE,
    STORE_RETRY_NOW,
    STORE_CONFIGURE,
    STORE_WRITE_STATS,
    STORE_CREATE_ENDPOINT,
    STORE_EDIT_ENDPOINT,
    STORE_SET_ENDPOINT_STATE,
    STORE_DECLARE_ENDPOINTS,
    STORE_SET_ALERTS_URL,
    STORE_SECRETS,
    STORE_REVIEW_HEALTH,
    STORE_CANCEL,
    STORE_PURGE_DLQ,
    STORE_CANCEL_EVENT,
    STORE_RESEND,
    STORE_ERASE_MESSAGES,
    STORE_ERASE_RESPONSE,
    STORE_START_REPLAY,
    STORE_LOAD_REPLAY,
    STORE_ADVANCE_REPLAY,
    STORE_CANCEL_REPLAY,
    STORE_RETENTION,
    STORE_INDEX, /* a bare request, which brings the index of history up to date */
    STORE_HEARTBEAT,
    STORE_TAKE_INBOX,
    STORE_CREATE_TOKEN,
    STORE_REVOKE_TOKEN,
    STORE_END_VISITS,
    STORE_CLAIM_ANSWER,
    STORE_KEEP_ANSWER,
    STORE_RELEASE_ANSWER,
    STORE_SAVE_TENANT,
    STORE_ERASE_TENANT,
    STORE_TEND_TENANTS,
    STORE_SAVE_EVENT_TYPE,
    STORE_DELETE_EVENT_TYPE,
    STORE_IMPORT_EVENT_TYPES,
    STORE_NO_CHANGE,       /* a bare store_request, to store its audit entry or to await a commit */
    STORE_EXPAND_FAN_OUTS, /* the store's own */

    /* These only read, and keep no order with the others. */
    STORE_QUERY,
    STORE_COUNT,
    STORE_SELECT,
    STORE_READ_MESSAGES,
    STORE_LIST_TOKENS,
    STORE_LIST_AUDIT,
    STORE_COUNT_HEALTH,
    STORE_READ_TENANTS,
    STORE_COUNT_TENANT,
    STORE_READ_ERASURE,
    STORE_READ_EVENT_TYPES,
    STORE_BACKUP,
    STORE_OPERATION_COUNT
};

enum store_result {
    STORE_OK,

    /* Refusals. Nothing was changed. */
    STORE_NOT_FOUND,
    STORE_CONFLICT,           /* an idempotency key or an id is taken */
    STORE_NOT_EDITABLE,       /* the endpoint's kind forbids it */
    STORE_WRONG_TENANT,       /* the named endpoint is another tenant's */
    STORE_BACKLOG_FULL,       /* intake.max_backlog */
    STORE_ENDPOINT_FULL,      /* intake.max_endpoint_backlog */
    STORE_TENANT_FULL,        /* the tenant's max_backlog */
    STORE_TOO_MANY_ENDPOINTS, /* the tenant's max_endpoints */
    STORE_TOO_MANY_REPLAYS,   /* the request's quota */
    STORE_TOO_MANY_FILTERS,   /* a batch's events would take too long to test against them */
    STORE_TENANT_ERASING,     /* the tenant is being erased */
    STORE_RESERVED,           /* a row that is still in the inbox has the idempotency key */
    STORE_UNFIT_SECRET,       /* the endpoint's schemes cannot sign with its secret */

    STORE_UNAVAILABLE,   /* away, locked, full or failing; nothing was changed, so try later */
    STORE_COMMIT_UNKNOWN /* the sync or the connection failed: the change may be there, or not */
};

struct audit_entry;
struct store_request;
typedef void store_done_fn(struct store_request *request);

/* The most that a customer's request may bring its tenant to. 0 is no limit. */
struct store_quota {
    int64_t endpoints; /* where the tenant has no limit, of its own or by default */
    int64_t running_replays;
};

/* The caller owns a request and all it points to, and leaves them alone until `done`. */
struct store_request {
    enum store_operation operation;
    store_done_fn *done; /* called exactly once, after the sync, never during store_submit */
    enum store_result result;

    /* The scope: if not NULL, the request sees and changes only this tenant's objects. Another
     * tenant's are STORE_NOT_FOUND, and filters do not match them. */
    const char *tenant;

    struct store_quota quota;

    /* A write gives the result that it would have, and is then undone. */
    bool dry_run;

    /* Nothing is held up by this write, so it may wait a moment to share another's sync. */
    bool may_wait;

    /* If not NULL, a write that succeeds commits this with its first change; see audit.h. */
    struct audit_entry *audit;

    /* The store's own. */
    struct list link;
    size_t notices_end;
    bool unfinished;
    bool continued; /* an earlier slice of it has committed */
};

/* Which part of a list is wanted, newest first. */
struct store_page {
    int64_t limit;
    int64_t from_key; /* the previous page's `next_key`, or 0 */
    int64_t next_key; /* result: 0 on the last page */
};

/* A pending delivery, ready to be sent. */
struct store_delivery {
    int64_t key;
    int64_t endpoint_key;
    int64_t epoch; /* of the lease under which it may be sent */
    struct event *event;
    enum lane lane;
    struct delivery_progress progress;
    int64_t starts_ms;  /* max_age counts from here */
    int64_t expires_ms; /* NEVER_MS while it is owed an attempt */
    int64_t replay_key; /* the replay that queued it, if that has a rate; otherwise both are 0 */
    double replay_rate;
};

/* The numbers pass between nodes, so add new ones at the end. */
enum store_notice_kind {
    NOTICE_DIRECT,           /* a new LANE_DIRECT delivery: send it or settle it into a lane */
    NOTICE_WAITING,          /* a delivery joined `lane`, due at `due_ms` */
    NOTICE_CANCELLED,        /* a delivery was cancelled: drop any copy in memory */
    NOTICE_DIED,             /* a delivery entered the DLQ for `reason` */
    NOTICE_REPLAY_STARTED,   /* there is a new replay to load */
    NOTICE_ENDPOINT_CHANGED, /* fetch it again; key 0 means every endpoint */
    NOTICE_ENDPOINT_REVIVED, /* likewise, and its breaker and hold are lifted */
    NOTICE_REPORT,           /* another node's `report`, for the leader */
    NOTICE_SHARE_GAINED,     /* serve `partitions`, trusting nothing that memory holds of them */
    NOTICE_SHARE_LOST,       /* start no more sends in `partitions` */
    NOTICE_KIND_COUNT
};

/* Tells of a committed change, whichever request made it. Only the keys and the fields that its
 * kind names are set. `delivery.event` is borrowed. */
struct store_notice {
    enum store_notice_kind kind;
    struct store_delivery delivery;
    int64_t due_ms;
    enum death_reason reason;
    struct id_text event_id; /* NOTICE_DIED without an attempt */
    bool attempted;          /* NOTICE_DIED: an attempt's outcome killed it, and was logged */
    uint64_t partitions;
    char *report;

    /* The store's own. */
    bool owns_event;
    int64_t event_key; /* NOTICE_DIED, until it has its `event_id` */
};

/* For metrics and alerts. */
struct store_gauges {
    int64_t events_accepted;   /* since the opening, without alerts */
    int64_t events_unmatched;  /* those of them that no endpoint subscribed to */
    int64_t oldest_pending_ms; /* as of the last STORE_WRITE_STATS; NEVER_MS for none */
    int64_t last_backup_ms;    /* 0 for never */

    /* As of a few seconds ago; see inbox.h. */
    int64_t inbox_oldest_age_ms;
    int64_t inbox_refused;

    /* The alerts endpoint's key, 0 before the first alert, and its share of the totals. */
    int64_t alerts_key;
    int64_t alerts_pending;
    int64_t alerts_dead_letters;
};

/* This node's part of the work; see cluster.h. */
struct store_share {
    bool clustered; /* there may be other nodes */
    int64_t node_key;
    uint64_t serving;
    uint64_t releasing;
    int64_t send_until_ms; /* monotonic: after this, its leases may lapse unseen */
};

enum { STORE_OLD_TRANSACTION_MS = 30000 };

/* On PostgreSQL, someone's transaction that has been open for at least that long. */
struct store_old_transaction {
    int64_t since_ms;    /* when this node first saw it; 0 if there is none */
    struct error holder; /* whose it is, in words */
};

/* The state after the latest commit. */
struct store_summary {
    int64_t deliveries[DELIVERY_STATE_COUNT];
    int64_t dead_letters;
    int64_t fan_outs;        /* events whose deliveries have not all been made yet */
    int64_t next_expiry_ms;  /* nothing expires before this */
    int64_t clock_behind_ms; /* at the start, how far the clock was behind that of earlier runs */
    int64_t commits;         /* how many have written something */
    int64_t commit_us;       /* how long the commit took; 0 if it wrote nothing */
    bool erasing_tenants;
    bool finding_tenants; /* some that have only old events may have no record yet */
    bool failing;         /* writes fail, for the reason in `failure` */
    bool broken; /* a sync failed or the file is corrupt, and nothing more will be written */
    struct error failure;
    struct store_gauges gauges;
    struct store_share share;
    struct store_old_transaction old_transaction;
};

enum { STORE_USUAL_LEASE_MS = 15000 };

struct store_options {
    const char *path;     /* or a URL that database_url_check has passed */
    const char *key_file; /* NULL keeps secrets in plain text */
    const char *previous_key_file;
    int64_t lease_ms;          /* PostgreSQL only; 0 is STORE_USUAL_LEASE_MS */
    const char *address;       /* likewise: where the node listens, for people; may be NULL */
    bool follows_server_clock; /* likewise: corrects the process's wall clock, if it is far off */

    /* A request's notices come before its `done`; `on_commit` comes before both. */
    void (*on_notice)(void *context, const struct store_notice *notice);
    void (*on_commit)(void *context);
    void *context;
};

/* Locks, opens and migrates the database, and blocks meanwhile. NULL on failure. */
struct store *store_open(uv_loop_t *loop, const struct store_options *options, struct error *error);

void store_submit(struct store *store, struct store_request *request);

const struct store_summary *store_summary(const struct store *store);

/* Sizes in bytes, read from the file system now. PostgreSQL's `database_bytes` is a few seconds
 * old, and its other two are STORE_SIZE_UNKNOWN. */
#define STORE_SIZE_UNKNOWN INT64_MAX

struct store_disk {
    int64_t database_bytes;
    int64_t wal_bytes;
    int64_t free_bytes;
    bool moved; /* SQLite's files are no longer at their paths, so every write fails */
};

struct store_disk store_disk(const struct store *store);

/* Completes what is queued, cutting long requests short with STORE_UNAVAILABLE, and blocks
 * meanwhile. The store is freed once the loop has closed its handles. */
void store_close(struct store *store);
