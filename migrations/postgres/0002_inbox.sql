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
        its_tenant := coalesce(fields.tenant, CASE
            WHEN fields.endpoint IS NULL THEN 'default'
            ELSE (SELECT tenant FROM endpoint WHERE id = fields.endpoint AND state <> 3) END);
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
