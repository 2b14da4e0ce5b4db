-- Times are milliseconds since 1970. Every `key` comes from one rising, time-based counter (see
-- base/id.h), so a promptly delivered event touches only the last pages of each table. The numbers
-- in `state`, `reason`, `lane` and `kind` are those of policy/delivery.h and policy/endpoint.h.
-- Programs should read the four views at the end: the tables may change between versions.

-- One row, written with each commit.
CREATE TABLE ledger (
    last_key INTEGER NOT NULL,
    -- The most that a key's time has run ahead of the clock, as it does after a step back. A row
    -- made at time T has a key between those of T and T + key_lead_ms.
    key_lead_ms INTEGER NOT NULL,
    pending INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    dead INTEGER NOT NULL,
    cancelled INTEGER NOT NULL,
    dead_letters INTEGER NOT NULL,
    swept_key INTEGER NOT NULL, -- retention has judged every event up to here
    direct INTEGER NOT NULL, -- the pending deliveries that went straight into memory
    next_expiry_ms INTEGER NOT NULL, -- nothing expires before this
    -- The alerts endpoint, and its share of the totals.
    alerts_key INTEGER NOT NULL,
    alerts_pending INTEGER NOT NULL,
    alerts_dead_letters INTEGER NOT NULL
);
INSERT INTO ledger VALUES (0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

-- Rarely written facts about the whole database.
CREATE TABLE property (
    name TEXT PRIMARY KEY,
    value BLOB NOT NULL
) WITHOUT ROWID;

-- Every secret, encrypted if there is a key file. Other tables hold only masked copies.
CREATE TABLE credential (
    owner_key INTEGER NOT NULL, -- an event, an endpoint or a tenant
    name TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (owner_key, name)
) WITHOUT ROWID;

-- Owns the keys that sign a tenant's implicit endpoints.
CREATE TABLE tenant (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    grace_until_ms INTEGER NOT NULL DEFAULT 0
);

-- A deleted endpoint keeps its row, for its history, but frees its id.
CREATE TABLE endpoint (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    kind INTEGER NOT NULL,
    state INTEGER NOT NULL,
    tenant TEXT NOT NULL,
    url TEXT NOT NULL,
    host TEXT NOT NULL, -- with its port
    created_ms INTEGER NOT NULL,
    updated_ms INTEGER NOT NULL,
    event_types TEXT, -- patterns joined by commas
    policy TEXT,
    concurrency INTEGER,
    rate REAL,
    timeout_ms INTEGER,
    schemes TEXT,
    grace_until_ms INTEGER NOT NULL DEFAULT 0,
    resumed_ms INTEGER NOT NULL DEFAULT 0,
    undeclared INTEGER NOT NULL DEFAULT 0, -- paused because it left the settings file
    breaker_until_ms INTEGER NOT NULL DEFAULT 0, -- 0 is closed; once past, half-open
    breaker_cooldown_ms INTEGER NOT NULL DEFAULT 0,
    hold_until_ms INTEGER NOT NULL DEFAULT 0, -- Retry-After
    -- These two tell, with no index on history, when the last delivery to it is gone.
    used_key INTEGER NOT NULL DEFAULT 0, -- no event for it is newer; implicit and deleted only
    kept INTEGER NOT NULL DEFAULT 0, -- its events that retention has passed and had to keep
    description TEXT,
    headers TEXT, -- a JSON object
    ca_pem TEXT,
    client_cert_pem TEXT
);
CREATE UNIQUE INDEX endpoint_by_id ON endpoint (id) WHERE state <> 3;
CREATE INDEX endpoint_deleted ON endpoint (id) WHERE state = 3;
CREATE UNIQUE INDEX endpoint_by_url ON endpoint (tenant, url) WHERE kind = 0 AND state <> 3;
CREATE INDEX endpoint_by_tenant ON endpoint (tenant) WHERE kind IN (1, 2) AND state <> 3;
CREATE INDEX endpoint_declared ON endpoint (key) WHERE kind = 2;
-- An implicit endpoint that someone has paused or edited is not forgotten.
CREATE INDEX endpoint_forgettable ON endpoint (used_key) WHERE kept = 0 AND
    (state = 3 OR (kind = 0 AND state = 0 AND
                   coalesce(description, policy) IS NULL AND
                   coalesce(concurrency, rate, timeout_ms) IS NULL));
CREATE INDEX endpoint_tripped ON endpoint (key) WHERE breaker_until_ms > 0 AND state <> 3;
CREATE INDEX endpoint_stopped ON endpoint (state) WHERE state IN (1, 2);

-- Endpoints that were resumed or repaired, until all their retries have been made due.
CREATE TABLE hurry (
    endpoint_key INTEGER PRIMARY KEY
);

-- Written about once a second, so a crash may lose the latest counts.
CREATE TABLE endpoint_stats (
    endpoint_key INTEGER PRIMARY KEY,
    successes INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL, -- of all those attempts together
    last_success_ms INTEGER NOT NULL, -- 0 for never
    last_failure_ms INTEGER NOT NULL,
    last_status INTEGER
);

-- What happened in each minute, for charts. A minute with no news has no row.
CREATE TABLE rollup (
    minute INTEGER PRIMARY KEY, -- its start / 60000
    backlog INTEGER NOT NULL, -- these two as the minute left them
    dlq INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    dead INTEGER NOT NULL,
    response_sum_us INTEGER NOT NULL,
    response_max_us INTEGER NOT NULL,
    -- JSON arrays of counts, by class or bucket as in store/activity.h.
    outcomes TEXT NOT NULL,
    responses TEXT NOT NULL,
    attempts TEXT NOT NULL
);

-- Its first deliveries have the keys key + 1 to key + delivery_count.
CREATE TABLE event (
    key INTEGER PRIMARY KEY,
    nonce INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    delivery_count INTEGER NOT NULL,
    deliveries_after INTEGER, -- in place of its key, if that was given out before it was stored
    tenant TEXT NOT NULL,
    type TEXT,
    idempotency_key TEXT,
    fingerprint BLOB, -- of the payload and the destination, if there is an idempotency key
    correlation_id TEXT,
    traceparent TEXT,
    ordering_key TEXT,
    policy TEXT,
    deliver_at_ms INTEGER,
    url TEXT,
    headers TEXT, -- a JSON object
    has_credentials INTEGER NOT NULL,
    content_type TEXT,
    payload -- TEXT if it is UTF-8 with no NUL, else a BLOB; NULL once erased
);
CREATE INDEX event_by_idempotency_key ON event (idempotency_key, tenant)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX event_by_correlation_id ON event (correlation_id) WHERE correlation_id IS NOT NULL;

CREATE TABLE delivery (
    key INTEGER PRIMARY KEY,
    event_key INTEGER NOT NULL,
    endpoint_key INTEGER NOT NULL,
    state INTEGER NOT NULL,
    reason INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    finished_ms INTEGER,
    replay_of INTEGER,
    -- The rest matters only while it is pending.
    lane INTEGER,
    due_ms INTEGER, -- 0 is "at once", whatever the clock does
    starts_ms INTEGER, -- max_age counts from here
    expires_ms INTEGER, -- NULL while it is owed an attempt
    tls_failures INTEGER,
    last_delay_ms INTEGER,
    ordering_key TEXT
);
-- The lane leads, so that direct deliveries share a page or two however many endpoints there are.
CREATE INDEX delivery_queue ON delivery (lane, endpoint_key, due_ms) WHERE lane IS NOT NULL;
CREATE INDEX delivery_by_expiry ON delivery (expires_ms) WHERE lane < 4;
CREATE INDEX delivery_in_order ON delivery (endpoint_key, ordering_key)
    WHERE ordering_key IS NOT NULL;
CREATE INDEX delivery_replayed ON delivery (event_key) WHERE replay_of IS NOT NULL;

CREATE TABLE attempt (
    delivery_key INTEGER NOT NULL,
    number INTEGER NOT NULL,
    at_ms INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    status INTEGER,
    error TEXT,
    response TEXT,
    url TEXT, -- unless it is the event's
    headers TEXT, -- as sent, if the attempt failed
    PRIMARY KEY (delivery_key, number)
) WITHOUT ROWID;

-- Pending deliveries other than direct ones, counted two ways. A row goes when it reaches zero.
CREATE TABLE backlog (
    endpoint_key INTEGER PRIMARY KEY,
    waiting INTEGER NOT NULL
);
CREATE TABLE backlog_age (
    minute INTEGER PRIMARY KEY, -- starts_ms / 60000
    waiting INTEGER NOT NULL,
    oldest_ms INTEGER NOT NULL -- the earliest starts_ms that it has counted
);

-- A dead delivery is here until it is replayed, deleted or too old.
CREATE TABLE dead_letter (
    key INTEGER PRIMARY KEY, -- made at its death
    delivery_key INTEGER NOT NULL UNIQUE,
    endpoint_key INTEGER NOT NULL,
    reason INTEGER NOT NULL,
    dead_ms INTEGER NOT NULL
);
CREATE INDEX dead_letter_by_endpoint ON dead_letter (endpoint_key);

-- The dead letters counted by endpoint and reason. A row goes when it reaches zero.
CREATE TABLE dead_letter_count (
    endpoint_key INTEGER NOT NULL,
    reason INTEGER NOT NULL,
    letters INTEGER NOT NULL,
    PRIMARY KEY (endpoint_key, reason)
) WITHOUT ROWID;

-- Events that retention had to keep, to be judged again once `ended_ms` is old enough.
CREATE TABLE revisit (
    event_key INTEGER PRIMARY KEY,
    ended_ms INTEGER NOT NULL
);
CREATE INDEX revisit_by_time ON revisit (ended_ms);

-- The range of keys and the counts move in the same transaction as the rows that they cover.
CREATE TABLE replay (
    key INTEGER PRIMARY KEY,
    state INTEGER NOT NULL, -- as in store/bulk.h
    of_dead_letters INTEGER NOT NULL, -- else of delivered deliveries
    description TEXT NOT NULL,
    rate REAL NOT NULL,
    low_key INTEGER NOT NULL,
    high_key INTEGER NOT NULL,
    matched INTEGER NOT NULL,
    queued INTEGER NOT NULL DEFAULT 0,
    skipped INTEGER NOT NULL DEFAULT 0,
    created_ms INTEGER NOT NULL,
    finished_ms INTEGER
);
CREATE INDEX replay_by_end ON replay (finished_ms);

-- The filter of a running replay.
CREATE TABLE replay_condition (
    replay_key INTEGER NOT NULL,
    field INTEGER NOT NULL, -- as in store/filter.h
    number INTEGER NOT NULL,
    text TEXT,
    PRIMARY KEY (replay_key, field)
) WITHOUT ROWID;

-- A delivery with its ids and names spelled out: what the public views and the API share.
CREATE VIEW delivery_detail AS
SELECT d.key, d.event_key, d.endpoint_key, d.lane, d.due_ms, d.created_ms, d.finished_ms,
       d.state AS state_number, d.reason AS reason_number,
       printf('dlv_%016x', d.key) AS delivery_id,
       printf('evt_%016x%08x', e.key, e.nonce) AS event_id,
       e.tenant, e.type AS event_type, e.idempotency_key, e.correlation_id,
       p.id AS endpoint_id, p.host,
       coalesce(a.url, e.url, p.url) AS url,
       CASE d.state WHEN 0 THEN 'pending' WHEN 1 THEN 'delivered' WHEN 2 THEN 'dead'
                    WHEN 3 THEN 'cancelled' END AS state,
       CASE d.reason WHEN 1 THEN 'rejected' WHEN 2 THEN 'exhausted' WHEN 3 THEN 'expired'
                     WHEN 4 THEN 'tls' WHEN 5 THEN 'blocked' WHEN 6 THEN 'endpoint_disabled'
                     WHEN 7 THEN 'overflow' END AS reason,
       d.attempts, a.status AS last_status, a.error AS last_error,
       iif(d.replay_of IS NULL, NULL, printf('dlv_%016x', d.replay_of)) AS replay_of,
       coalesce(a.headers, json_patch(coalesce(p.headers, '{}'), coalesce(e.headers, '{}')))
           AS headers,
       -- No attempt comes before the endpoint's breaker and hold allow it.
       iif(d.state = 0,
           max(d.due_ms, d.created_ms, p.breaker_until_ms, p.hold_until_ms), NULL)
           AS next_attempt_ms,
       e.content_type, e.payload
FROM delivery AS d
CROSS JOIN event AS e ON e.key = d.event_key
CROSS JOIN endpoint AS p ON p.key = d.endpoint_key
LEFT JOIN attempt AS a ON a.delivery_key = d.key AND a.number = d.attempts;

CREATE VIEW deliveries AS
SELECT delivery_id, event_id, tenant, event_type, idempotency_key, correlation_id, endpoint_id,
       url, state, reason, attempts, last_status,
       strftime('%Y-%m-%d %H:%M:%f', created_ms / 1000.0, 'unixepoch') AS created_at,
       strftime('%Y-%m-%d %H:%M:%f', finished_ms / 1000.0, 'unixepoch') AS finished_at,
       replay_of
FROM delivery_detail;

CREATE VIEW outbox AS
SELECT delivery_id, event_id, tenant, event_type, endpoint_id, url, attempts,
       strftime('%Y-%m-%d %H:%M:%f', created_ms / 1000.0, 'unixepoch') AS created_at,
       strftime('%Y-%m-%d %H:%M:%f', next_attempt_ms / 1000.0, 'unixepoch') AS next_attempt_at,
       payload
FROM delivery_detail
WHERE lane IS NOT NULL;

CREATE VIEW attempts AS
SELECT d.delivery_id, d.event_id, d.endpoint_id, a.number,
       strftime('%Y-%m-%d %H:%M:%f', a.at_ms / 1000.0, 'unixepoch') AS at,
       a.status, a.error, a.duration_ms, a.response
FROM attempt AS a
CROSS JOIN delivery_detail AS d ON d.key = a.delivery_key;

CREATE VIEW dlq AS
SELECT d.delivery_id, d.event_id, d.tenant, d.event_type, d.endpoint_id, d.url, d.reason,
       d.attempts, d.last_status, d.last_error,
       strftime('%Y-%m-%d %H:%M:%f', d.created_ms / 1000.0, 'unixepoch') AS created_at,
       strftime('%Y-%m-%d %H:%M:%f', l.dead_ms / 1000.0, 'unixepoch') AS dead_at,
       d.headers, d.payload,
       (SELECT json_group_array(json_object(
                   'number', a.number,
                   'at', strftime('%Y-%m-%d %H:%M:%f', a.at_ms / 1000.0, 'unixepoch'),
                   'status', a.status, 'error', a.error, 'duration_ms', a.duration_ms,
                   'response', a.response))
        FROM attempt AS a WHERE a.delivery_key = d.key) AS history
FROM dead_letter AS l
CROSS JOIN delivery_detail AS d ON d.key = l.delivery_key;
