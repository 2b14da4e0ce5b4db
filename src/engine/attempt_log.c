/* The log's lines about deliveries. They name a host, never a URL, whose path or query may be a
 * secret. Loop thread. */
#include "state.h"

#include "hookline/base/id.h"
#include "hookline/base/text.h"
#include "hookline/crypto/crypto.h"

static void add_destination(struct log_line *line, const struct destination *destination)
{
    log_add_text(line, "endpoint_id", destination->endpoint->id);
    log_add_text(line, "host", destination->host);
}

static void add_subject(struct log_line *line, const struct job *job)
{
    const struct event *event = job->delivery.event;
    log_add_word(line, "event_id", id_format(ID_EVENT, event->key, event->nonce).text);
    log_add_word(line, "delivery_id", id_format(ID_DELIVERY, job->delivery.key, 0).text);
    add_destination(line, job->destination);
    log_add_text(line, "tenant", event->tenant);
    log_add_text(line, "type", event->type);
    log_add_text(line, "correlation_id", event->correlation_id);
    log_add_text(line, "traceparent", event->traceparent);
}

static void add_outcome(struct log_line *line, const struct attempt_report *report)
{
    const struct dispatch_result *result = report->result;
    const struct verdict *verdict = report->verdict;
    bool retries = verdict->state == DELIVERY_PENDING;

    log_add_int(line, "attempt", verdict->progress.attempts);
    if (result->outcome.status != 0) {
        log_add_int(line, "status", result->outcome.status);
    }
    log_add_int(line, "duration_ms", result->outcome.duration_ms);
    log_add_text(line, "error", result->error);
    log_add_text(line, "response", result->response);
    log_add_word(line, "next", retries ? "retry" : delivery_state_name(verdict->state));
    if (retries) {
        log_add_int(line, "retry_in_ms", verdict->delay_ms);
    }
    log_add_text(line, "reason", delivery_reason_name(verdict->reason));
}

static void add_payload(struct log_line *line, const struct attempt_report *report)
{
    struct event *event = report->job->delivery.event;
    struct span body = {event->body, event->body_size};
    struct crypto_digest digest = event_body_sha256(event);
    struct buf text = {0};

    text_append_hex(&text, digest.bytes, sizeof digest.bytes);
    log_add_word(line, "payload_sha256", text.data);
    log_add_int(line, "payload_bytes", (int64_t)body.size);

    if (report->job->engine->settings->log.payloads) {
        buf_clear(&text);
        dispatch_append_sent_headers(report->result, &text);
        log_add_json(line, "headers", text.data);
        log_add_span(line, "payload", body);
    }
    buf_free(&text);
}

static void log_breaker(const struct attempt_report *report)
{
    static const struct {
        enum log_level level;
        const char *message;
    } LINES[] = {
        [BREAKER_OPENED] = {LOG_LEVEL_WARNING, "breaker opened"},
        [BREAKER_REOPENED] = {LOG_LEVEL_INFO, "breaker reopened"},
        [BREAKER_RECOVERED] = {LOG_LEVEL_INFO, "breaker closed"},
    };
    const struct sched_effect *effect = report->effect;
    struct log_line line;

    if (effect->breaker != BREAKER_UNCHANGED &&
        log_begin(&line, LINES[effect->breaker].level, LINES[effect->breaker].message)) {
        add_destination(&line, report->job->destination);
        if (effect->gate.tripped) {
            log_add_int(&line, "cooldown_ms", effect->gate.breaker_cooldown_ms);
        }
        log_end(&line);
    }
}

void attempt_log(const struct attempt_report *report)
{
    bool delivered = report->verdict->state == DELIVERY_DELIVERED;
    struct log_line line;

    if (log_begin(&line, delivered ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, "attempt")) {
        add_subject(&line, report->job);
        add_outcome(&line, report);
        add_payload(&line, report);
        log_end(&line);
    }
    log_breaker(report);
}

void attempt_log_disabled(const struct destination *destination)
{
    struct log_line line;
    if (log_begin(&line, LOG_LEVEL_WARNING, "endpoint disabled")) {
        add_destination(&line, destination);
        log_add_text(&line, "cause",
                     "it answered 410 Gone, or asked to be disabled; resume it to send again");
        log_end(&line);
    }
}

void attempt_log_unsendable(const struct destination *destination, const char *error)
{
    struct log_line line;
    if (log_begin(&line, LOG_LEVEL_ERROR, "endpoint unsendable")) {
        add_destination(&line, destination);
        log_add_text(&line, "error", error);
        log_end(&line);
    }
}

void attempt_log_unattempted_death(const struct store_notice *notice)
{
    struct log_line line;
    if (log_begin(&line, LOG_LEVEL_WARNING, "dead letter")) {
        log_add_text(&line, "event_id", notice->event_id.text);
        log_add_text(&line, "delivery_id", id_format(ID_DELIVERY, notice->delivery.key, 0).text);
        log_add_text(&line, "reason", delivery_reason_name(notice->reason));
        log_end(&line);
    }
}
