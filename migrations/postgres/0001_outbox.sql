-- The tables of migrations/sqlite, whose comments explain them, then those of the cluster, the
-- views, and the inbox. Programs should use only the views deliveries, outbox, attempts, dlq and
-- refused, and the function enqueue: the rest may change between versions.

CREATE TABLE ledger (
    last_key bigint NOT NULL,
    key_lead_ms bigint NOT NULL,
    pending bigint NOT NULL,
    delivered bigint NOT NULL,
    dead bigint NOT NULL,
    cancelled bigint NOT NULL,
    dead_letters bigint NOT NULL,
    swept_key bigint NOT NULL,
    direct bigint NOT NULL,
    next_expiry_ms bigint NOT NULL,
    alerts_key bigint NOT NULL,
    alerts_pending bigint NOT NULL,
    alerts_dead_letters bigint NOT NULL
) WITH (fillfactor = 10);
INSERT INTO ledger VALUES (0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

CREATE TABLE property (
    name text PRIMARY KEY,
    value bytea NOT NULL
);

CREATE TABLE credential (
    owner_key bigint NOT NULL,
    name text COLLATE "C" NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (owner_key, name)
);
-- Otherwise ANALYZE would copy samples of the secrets into pg_statistic.
ALTER TABLE credential ALTER value SET STATISTICS 0;

CREATE TABLE tenant (
    key bigint PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    grace_until_ms bigint NOT NULL DEFAULT 0
);

CREATE TABLE endpoint (
    key bigint PRIMARY KEY,
    id text COLLATE "C" NOT NULL,
    kind integer NOT NULL,
    state integer NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    url text NOT NULL,
    host text NOT NULL,
    created_ms bigint NOT NULL,
    updated_ms bigint NOT NULL,
    event_types text,
    policy text,
    concurrency bigint,
    rate double precision,
    timeout_ms bigint,
    schemes text,
    grace_until_ms bigint NOT NULL DEFAULT 0,
    resumed_ms bigint NOT NULL DEFAULT 0,
    undeclared integer NOT NULL DEFAULT 0,
    breaker_until_ms bigint NOT NULL DEFAULT 0,
    breaker_cooldown_ms bigint NOT NULL DEFAULT 0,
    hold_until_ms bigint NOT NULL DEFAULT 0,
    used_key bigint NOT NULL DEFAULT 0,
    kept bigint NOT NULL DEFAULT 0,
    description text,
    headers text,
    ca_pem text,
    client_cert_pem text
);
CREATE UNIQUE INDEX endpoint_by_id ON endpoint (id) WHERE state <> 3;
CREATE INDEX endpoint_deleted ON endpoint (id) WHERE state = 3;
CREATE INDEX endpoint_by_url ON endpoint (tenant, hashtextextended(url, 0))
    WHERE kind = 0 AND state <> 3;
CREATE INDEX endpoint_by_tenant ON endpoint (tenant, key) WHERE kind IN (1, 2) AND state <> 3;
CREATE INDEX endpoint_declared ON endpoint (key) WHERE kind = 2;
CREATE INDEX endpoint_forgettable ON endpoint (used_key) WHERE kept = 0 AND
    (state = 3 OR (kind = 0 AND state = 0 AND coalesce(description, policy) IS NULL AND
                   coalesce(concurrency, rate, timeout_ms) IS NULL));
CREATE INDEX endpoint_tripped ON endpoint (key) WHERE breaker_until_ms > 0 AND state <> 3;
CREATE INDEX endpoint_stopped ON endpoint (state) WHERE state IN (1, 2);

CREATE TABLE hurry (
    endpoint_key bigint PRIMARY KEY
);

CREATE TABLE endpoint_stats (
    endpoint_key bigint PRIMARY KEY,
    successes bigint NOT NULL,
    failures bigint NOT NULL,
    duration_ms bigint NOT NULL,
    last_success_ms bigint NOT NULL,
    last_failure_ms bigint NOT NULL,
    last_status integer
) WITH (fillfactor = 50);

CREATE TABLE rollup (
    minute bigint PRIMARY KEY,
    backlog bigint NOT NULL,
    dlq bigint NOT NULL,
    delivered bigint NOT NULL,
    dead bigint NOT NULL,
    response_sum_us bigint NOT NULL,
    response_max_us bigint NOT NULL,
    outcomes text NOT NULL,
    responses text NOT NULL,
    attempts text NOT NULL
);

CREATE TABLE event (
    key bigint PRIMARY KEY,
    nonce bigint NOT NULL,
    created_ms bigint NOT NULL,
    delivery_count bigint NOT NULL,
    deliveries_after bigint,
    tenant text COLLATE "C" NOT NULL,
    type text,
    idempotency_key text COLLATE "C",
    fingerprint bytea,
    correlation_id text COLLATE "C",
    traceparent text,
    ordering_key text COLLATE "C",
    policy text,
    deliver_at_ms bigint,
    url text,
    headers text,
    has_credentials integer NOT NULL,
    content_type text,
    payload bytea
);
-- Compressing would be done while the other nodes wait for their turn. Samples would outlive an
-- erasure.
ALTER TABLE event ALTER payload SET STORAGE EXTERNAL, ALTER payload SET STATISTICS 0,
    ALTER headers SET STATISTICS 0;
CREATE INDEX event_by_idempotency_key ON event (idempotency_key, tenant, key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX event_by_correlation_id ON event (correlation_id, key)
    WHERE correlation_id IS NOT NULL;

-- What has left a lane slows each look at its head until a vacuum, however long the history is.
CREATE TABLE delivery (
    key bigint PRIMARY KEY,
    event_key bigint NOT NULL,
    endpoint_key bigint NOT NULL,
    state integer NOT NULL,
    reason integer NOT NULL,
    attempts integer NOT NULL,
    created_ms bigint NOT NULL,
    finished_ms bigint,
    replay_of bigint,
    lane integer,
    due_ms bigint,
    starts_ms bigint,
    expires_ms bigint,
    tls_failures integer,
    last_delay_ms bigint,
    ordering_key text COLLATE "C"
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000,
        vacuum_index_cleanup = on);
-- A sample is taken while nothing waits, and its plans are used in an outage. They would read any
-- of the indexes below from end to end, believing it empty. The planner's own guesses are safer.
ALTER TABLE delivery ALTER lane SET STATISTICS 0, ALTER due_ms SET STATISTICS 0,
    ALTER expires_ms SET STATISTICS 0, ALTER ordering_key SET STATISTICS 0;
CREATE INDEX delivery_queue ON delivery (lane, endpoint_key, due_ms, key) WHERE lane IS NOT NULL;
CREATE INDEX delivery_by_expiry ON delivery (expires_ms) WHERE lane < 4;
CREATE INDEX delivery_in_order ON delivery (endpoint_key, ordering_key, key)
    WHERE ordering_key IS NOT NULL;
CREATE INDEX delivery_replayed ON delivery (event_key, key) WHERE replay_of IS NOT NULL;

CREATE TABLE attempt (
    delivery_key bigint NOT NULL,
    number integer NOT NULL,
    at_ms bigint NOT NULL,
    duration_ms bigint NOT NULL,
    status integer,
    error text,
    response text,
    url text,
    headers text,
    PRIMARY KEY (delivery_key, number)
);
ALTER TABLE attempt ALTER response SET STATISTICS 0, ALTER headers SET STATISTICS 0;

CREATE TABLE backlog (
    endpoint_key bigint PRIMARY KEY,
    waiting bigint NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE backlog_age (
    minute bigint PRIMARY KEY,
    waiting bigint NOT NULL,
    oldest_ms bigint NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE dead_letter (
    key bigint PRIMARY KEY,
    delivery_key bigint NOT NULL UNIQUE,
    endpoint_key bigint NOT NULL,
    reason integer NOT NULL,
    dead_ms bigint NOT NULL
);
-- If a sample held only one endpoint's, the next one's would be sought among them all.
ALTER TABLE dead_letter ALTER endpoint_key SET STATISTICS 0;
CREATE INDEX dead_letter_by_endpoint ON dead_letter (endpoint_key, key);

CREATE TABLE dead_letter_count (
    endpoint_key bigint NOT NULL,
    reason integer NOT NULL,
    letters bigint NOT NULL,
    PRIMARY KEY (endpoint_key, reason)
) WITH (fillfactor = 50);

CREATE TABLE revisit (
    event_key bigint PRIMARY KEY,
    ended_ms bigint NOT NULL
);
CREATE INDEX revisit_by_time ON revisit (ended_ms);

CREATE TABLE replay (
    key bigint PRIMARY KEY,
    state integer NOT NULL,
    of_dead_letters integer NOT NULL,
    description text NOT NULL,
    rate double precision NOT NULL,
    low_key bigint NOT NULL,
    high_key bigint NOT NULL,
    matched bigint NOT NULL,
    queued bigint NOT NULL DEFAULT 0,
    skipped bigint NOT NULL DEFAULT 0,
    created_ms bigint NOT NULL,
    finished_ms bigint
);
CREATE INDEX replay_by_end ON replay (finished_ms);

CREATE TABLE replay_condition (
    replay_key bigint NOT NULL,
    field integer NOT NULL,
    number bigint NOT NULL,
    text text,
    PRIMARY KEY (replay_key, field)
);

-- The cluster.

-- One row.
CREATE TABLE cluster (
    format integer NOT NULL, -- how many migrations have been applied
    lease_changes bigint NOT NULL -- tells a node to read the leases again
);
INSERT INTO cluster VALUES (0, 0);

-- The running daemons. Their leases last as long as their rows, which others remove once expired.
CREATE TABLE node (
    key bigint PRIMARY KEY,
    host text NOT NULL,
    address text,
    version text NOT NULL,
    pid bigint NOT NULL,
    pid_scope text, -- the same for processes that can see each other's ids
    started_ms bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    leaving boolean NOT NULL,
    sending bigint[] NOT NULL -- the deliveries that await a response, as of a moment ago
) WITH (fillfactor = 10);

-- One row for each partition of the endpoints; see store/cluster.h.
CREATE TABLE lease (
    number integer PRIMARY KEY,
    node_key bigint,
    epoch bigint NOT NULL -- rises each time that it is granted
);
INSERT INTO lease SELECT number, NULL, 0 FROM generate_series(0, 63) AS number;

-- Notices on their way to another node.
CREATE TABLE mail (
    node_key bigint NOT NULL, -- 0 is whichever leads
    position bigint GENERATED ALWAYS AS IDENTITY,
    kind integer NOT NULL, -- as in store/store.h
    endpoint_key bigint NOT NULL,
    delivery_key bigint NOT NULL,
    lane integer NOT NULL,
    due_ms bigint NOT NULL,
    report text,
    PRIMARY KEY (node_key, position)
);

-- Waits until this transaction has the tables to itself. A node that has frozen or been cut off in
-- its turn would stop them all, so at each lock_timeout a silent holder's session is ended.
CREATE FUNCTION take_turn(lock_key bigint, silence_ms bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WHILE NOT pg_try_advisory_xact_lock(lock_key) LOOP
        BEGIN
            PERFORM pg_advisory_xact_lock(lock_key);
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_stat_clear_snapshot();
            PERFORM pg_terminate_backend(pid)
            FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND granted AND database = datid
              AND datname = current_database() AND (classid, objid, objsubid) = (0, lock_key, 1)
              AND wait_event_type = 'Client'
              AND state_change < clock_timestamp() - silence_ms * interval '1 ms';
        END;
    END LOOP;
END
$$;

-- What the daemon's statements use of SQLite's functions.

CREATE FUNCTION iif(boolean, anycompatible, anycompatible) RETURNS anycompatible
LANGUAGE sql IMMUTABLE AS 'SELECT CASE WHEN $1 THEN $2 ELSE $3 END';

CREATE AGGREGATE total(bigint) (sfunc = int8pl, stype = bigint, initcond = '0');

CREATE FUNCTION json_remove(object text, VARIADIC paths text[]) RETURNS text
LANGUAGE sql STABLE RETURN (
    SELECT '{' || coalesce(string_agg(to_json(key)::text || ':' || value::text, ','), '') || '}'
    FROM json_each(object::json) WHERE '$.' || key <> ALL (paths));

CREATE FUNCTION key_id(prefix text, key bigint) RETURNS text
LANGUAGE sql IMMUTABLE RETURN prefix || lpad(to_hex(key), 16, '0');

CREATE FUNCTION event_id(key bigint, nonce bigint) RETURNS text
LANGUAGE sql IMMUTABLE RETURN key_id('evt_', key) || lpad(to_hex(nonce), 8, '0');

-- The views.

CREATE FUNCTION as_time(ms bigint) RETURNS timestamptz
LANGUAGE sql STABLE RETURN timestamptz 'epoch' + ms * interval '1 ms';

-- What is not UTF-8 comes in hex after \x, as psql shows bytes.
CREATE FUNCTION as_text(bytes bytea) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN convert_from(bytes, 'UTF8');
EXCEPTION WHEN character_not_in_repertoire THEN
    RETURN E'\\x' || encode(bytes, 'hex');
END
$$;

CREATE VIEW delivery_detail AS
SELECT d.key, d.event_key, d.endpoint_key, d.lane, d.due_ms, d.created_ms, d.finished_ms,
       d.state AS state_number, d.reason AS reason_number,
       key_id('dlv_', d.key) AS delivery_id,
       event_id(e.key, e.nonce) AS event_id,
       e.tenant, e.type AS event_type, e.idempotency_key, e.correlation_id,
       p.id AS endpoint_id, p.host,
       coalesce(a.url, e.url, p.url) AS url,
       (ARRAY['pending', 'delivered', 'dead', 'cancelled'])[d.state + 1] AS state,
       (ARRAY['rejected', 'exhausted', 'expired', 'tls', 'blocked', 'endpoint_disabled',
              'overflow'])[d.reason] AS reason,
       d.attempts, a.status AS last_status, a.error AS last_error,
       key_id('dlv_', d.replay_of) AS replay_of,
       coalesce(a.headers,
                (coalesce(p.headers, '{}')::jsonb || coalesce(e.headers, '{}')::jsonb)::text)
           AS headers,
       CASE WHEN d.state = 0
            THEN greatest(d.due_ms, d.created_ms, p.breaker_until_ms, p.hold_until_ms) END
           AS next_attempt_ms,
       e.content_type, e.payload
FROM delivery AS d
JOIN event AS e ON e.key = d.event_key
JOIN endpoint AS p ON p.key = d.endpoint_key
LEFT JOIN attempt AS a ON a.delivery_key = d.key AND a.number = d.attempts;

CREATE VIEW deliveries AS
SELECT delivery_id, event_id, tenant, event_type, idempotency_key, correlation_id, endpoint_id,
       url, state, reason, attempts, last_status, as_time(created_ms) AS created_at,
       as_time(finished_ms) AS finished_at, replay_of
FROM delivery_detail;

CREATE VIEW outbox AS
SELECT delivery_id, event_id, tenant, event_type, endpoint_id, url, attempts,
       as_time(created_ms) AS created_at, as_time(next_attempt_ms) AS next_attempt_at,
       as_text(payload) AS payload
FROM delivery_detail
WHERE lane BETWEEN 0 AND 9; -- any lane, in a form that the planner takes to be rare

CREATE VIEW attempts AS
SELECT d.delivery_id, d.event_id, d.endpoint_id, a.number, as_time(a.at_ms) AS at,
       a.status, a.error, a.duration_ms, a.response
FROM attempt AS a
JOIN delivery_detail AS d ON d.key = a.delivery_key;

CREATE VIEW dlq AS
SELECT d.delivery_id, d.event_id, d.tenant, d.event_type, d.endpoint_id, d.url, d.reason,
       d.attempts, d.last_status, d.last_error, as_time(d.created_ms) AS created_at,
       as_time(l.dead_ms) AS dead_at, d.headers::json AS headers, as_text(d.payload) AS payload,
       (SELECT coalesce(json_agg(json_build_object(
                   'number', a.number, 'at', as_time(a.at_ms), 'status', a.status,
                   'error', a.error, 'duration_ms', a.duration_ms, 'response', a.response)
                   ORDER BY a.number), '[]')
        FROM attempt AS a WHERE a.delivery_key = d.key) AS history
FROM dead_letter AS l
JOIN delivery_detail AS d ON d.key = l.delivery_key;

-- hookline.enqueue, by which an application sends an event in its own transaction.
--
-- That transaction may stay open for any time, so the daemon must never wait for it: enqueue locks
-- no row but its own, and never takes a turn.

-- What enqueue needs of the settings. One row, which the daemon keeps true.
CREATE TABLE inbox_rule (
    max_payload_bytes bigint NOT NULL,
    idempotency_window_ms bigint NOT NULL
);
INSERT INTO inbox_rule VALUES (1048576, 86400000);

-- One row for each call, until the leader has made it an event or a refusal.
CREATE TABLE inbox (
    -- The order of the calls. It is no cursor, since a low one may commit late.
    position bigint GENERATED ALWAYS AS IDENTITY,
    waits_for bigint NOT NULL DEFAULT 0, -- the key of an endpoint whose backlog was full
    key bigint NOT NULL, -- with the nonce, the id that the call returned
    nonce bigint NOT NULL,
    is_repeat boolean NOT NULL, -- that id is an earlier call's or an event's
    tenant text COLLATE "C", -- NULL if it named an endpoint that did not exist
    idempotency_key text COLLATE "C",
    envelope text NOT NULL,
    PRIMARY KEY (waits_for, position)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000,
        vacuum_index_cleanup = on, vacuum_truncate = off);
CREATE UNIQUE INDEX inbox_reservation ON inbox (idempotency_key, tenant)
    WHERE idempotency_key IS NOT NULL AND NOT is_repeat;
ALTER TABLE inbox ALTER envelope SET STATISTICS 0;

-- The upper half of a millisecond's keys, in which the daemon starts none; see base/id.h.
CREATE SEQUENCE inbox_counter MINVALUE 524288 MAXVALUE 1048575 CYCLE;

CREATE TABLE refusal (
    key bigint PRIMARY KEY,
    event_key bigint NOT NULL,
    nonce bigint NOT NULL,
    refused_ms bigint NOT NULL,
    code text NOT NULL,
    reason text NOT NULL,
    masked boolean NOT NULL,
    envelope text NOT NULL
);
CREATE INDEX refusal_unsent ON refusal (key) WHERE code <> 'duplicate';
ALTER TABLE refusal ALTER envelope SET STATISTICS 0;

CREATE VIEW refused AS
SELECT event_id(event_key, nonce) AS event_id, as_time(event_key >> 20) AS enqueued_at,
       as_time(refused_ms) AS refused_at, code, reason, masked, envelope
FROM refusal;

-- Raises an error unless the envelope is a JSON object of a fitting size, and finds what its
-- idempotency key is. Anything else that is wrong with it is left for the daemon to explain.
CREATE FUNCTION inspect_envelope(envelope text, max_payload_bytes bigint,
                                 OUT its_tenant text, OUT its_key text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- As for a request's body.
    max_envelope_bytes CONSTANT bigint := max_payload_bytes * 3 + 131072;
    document json;
    fields record;
    payload_bytes bigint;
BEGIN
    IF octet_length(envelope) > max_envelope_bytes THEN
        RAISE program_limit_exceeded USING
            MESSAGE = format('hookline.enqueue: the envelope is over %s bytes', max_envelope_bytes),
            HINT = 'Send less, or raise intake.max_payload.';
    END IF;
    document := envelope::json;
    IF json_typeof(document) IS DISTINCT FROM 'object' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'hookline.enqueue: the envelope must be one JSON object',
            HINT = 'For example: {"type": "invoice.paid", "payload": {"id": 42}}';
    END IF;

    -- A payload may hold \u0000 or half of a surrogate pair, but json_to_record refuses them.
    IF strpos(envelope, E'\\u') > 0 THEN
        document := regexp_replace(
            envelope, E'(\\\\\\\\|\\\\ud[89ab]..\\\\ud[c-f]..)|\\\\u0000|\\\\ud[89a-f]..', E'\\1', 'gi');
    END IF;
    SELECT * INTO fields FROM json_to_record(document) AS given (
        payload json, body text, body_base64 text, tenant text, endpoint text,
        idempotency_key text);

    payload_bytes := coalesce(octet_length(fields.payload::text), octet_length(fields.body),
                              octet_length(rtrim(fields.body_base64, '=')) * 3::bigint / 4);
    IF payload_bytes > max_payload_bytes THEN
        RAISE program_limit_exceeded USING
            MESSAGE = format('hookline.enqueue: the payload has %s bytes, and the limit is %s',
                             payload_bytes, max_payload_bytes),
            HINT = 'Send less, or raise intake.max_payload.';
    END IF;

    -- Longer names might not fit in an index, and the daemon will refuse them.
    IF octet_length(fields.idempotency_key) + coalesce(octet_length(fields.tenant), 0) <= 2000 THEN
        its_key := fields.idempotency_key;
        its_tenant := coalesce(
            fields.tenant, CASE WHEN fields.endpoint IS NULL THEN 'default' END,
            (SELECT tenant FROM endpoint WHERE id = fields.endpoint AND state <> 3),
            (SELECT tenant FROM endpoint WHERE id = fields.endpoint AND state = 3
             ORDER BY +key DESC LIMIT 1));
    END IF;
END
$$;

-- Its plans must use the indexes even if they were made when the tables were empty.
CREATE FUNCTION enqueue(envelope text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, hookline, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    now_ms CONSTANT bigint := floor(extract(epoch FROM clock_timestamp()) * 1000);
    new_key CONSTANT bigint := (now_ms << 20) | nextval('inbox_counter');
    new_nonce CONSTANT bigint := ('x' || left(gen_random_uuid()::text, 8))::bit(32)::bigint;
    rules inbox_rule;
    given record;
    new_position bigint;
    earlier record;
BEGIN
    SELECT * INTO rules FROM inbox_rule;
    given := inspect_envelope(envelope, rules.max_payload_bytes);

    -- A key moves from the inbox to an event, so looking in that order cannot miss it.
    LOOP
        INSERT INTO inbox (key, nonce, is_repeat, tenant, idempotency_key, envelope)
        VALUES (new_key, new_nonce, false, given.its_tenant, given.its_key, enqueue.envelope)
        ON CONFLICT (idempotency_key, tenant) WHERE idempotency_key IS NOT NULL AND NOT is_repeat
        DO NOTHING RETURNING position INTO new_position;
        IF given.its_tenant IS NULL THEN
            RETURN event_id(new_key, new_nonce);
        END IF;

        SELECT key, nonce INTO earlier FROM event
        WHERE idempotency_key = given.its_key AND tenant = given.its_tenant
          AND now_ms - coalesce(deliveries_after >> 20, created_ms) < rules.idempotency_window_ms
        ORDER BY key DESC LIMIT 1;
        EXIT WHEN FOUND;
        IF new_position IS NOT NULL THEN
            RETURN event_id(new_key, new_nonce);
        END IF;

        SELECT key, nonce INTO earlier FROM inbox
        WHERE idempotency_key = given.its_key AND tenant = given.its_tenant AND NOT is_repeat;
        EXIT WHEN FOUND;
    END LOOP;

    -- Only the daemon can tell a repeat from a conflict, so it gets this envelope too.
    IF new_position IS NOT NULL THEN
        DELETE FROM inbox WHERE waits_for = 0 AND position = new_position;
    END IF;
    INSERT INTO inbox (key, nonce, is_repeat, tenant, idempotency_key, envelope)
    VALUES (earlier.key, earlier.nonce, true, given.its_tenant, given.its_key, enqueue.envelope);
    RETURN event_id(earlier.key, earlier.nonce);
END
$$;

REVOKE EXECUTE ON FUNCTION enqueue, inspect_envelope FROM PUBLIC;
