/* Merges the headers of one attempt. Of two with one name the first in this order is sent:
 * Hookline's own, the event's, the endpoint's, the defaults. Any thread. */
#include "request_headers.h"

#include "cloudevents.h"
#include "hookline/base/clock.h"
#include "hookline/base/id.h"
#include "hookline/base/mem.h"
#include "hookline/base/version.h"
#include "hookline/dispatch/signing.h"
#include "hookline/model/headers.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    const char *value;
} DEFAULTS[] = {
    {"Content-Type", "application/json"},
    {"User-Agent", "Hookline/" HOOKLINE_VERSION},
    {"Accept", "*/*"},
};

struct header_sources header_sources_of(const struct dispatch_request *request)
{
    const struct event *event = request->event;
    bool is_cloudevent = request->endpoint->format == FORMAT_CLOUDEVENTS;
    return (struct header_sources){
        .event = event,
        .endpoint = request->endpoint,
        .attempt = request->attempt,
        .sends_payload = request->body_template == NULL,
        .keyring = keyring_copy(request->keyring),
        .bearer = mem_copy_text(request->bearer),
        .traceparent =
            mem_copy_text(request->traceparent != NULL ? request->traceparent : event->traceparent),
        .cloudevent_headers = is_cloudevent ? cloudevents_headers_of(event) : NULL,
    };
}

void header_sources_clear(struct header_sources *sources)
{
    keyring_clear(&sources->keyring);
    free(sources->bearer);
    free(sources->traceparent);
    free(sources->cloudevent_headers);
    *sources = (struct header_sources){0};
}

static void append_header(struct buf *block, struct header header)
{
    buf_append(block, header.name.data, header.name.size);
    buf_append_text(block, ": ");
    buf_append(block, header.value.data, header.value.size);
    buf_append_char(block, '\n');
}

static void append_if_set(struct buf *block, const char *name, const char *value)
{
    if (value != NULL) {
        append_header(block, (struct header){span_of(name), span_of(value)});
    }
}

static void append_envelope(struct buf *block, const struct header_sources *sources, const char *id)
{
    append_if_set(block, "webhook-id", id);
    append_if_set(block, "X-Idempotency-Key", id);
    buf_append_text(block, "X-Webhook-Attempt: ");
    buf_append_int(block, sources->attempt);
    buf_append_char(block, '\n');
    append_if_set(block, "X-Webhook-Event", sources->event->type);
    append_if_set(block, "X-Correlation-Id", sources->event->correlation_id);
    append_if_set(block, "traceparent", sources->traceparent);
}

static bool append_signatures(struct buf *block, const struct dispatch_options *options,
                              const struct header_sources *sources, const char *id,
                              struct span body, struct error *error)
{
    const char *schemes = sources->endpoint->schemes;
    struct signer signer = {
        .schemes = schemes != NULL ? schemes : options->default_schemes,
        .own = options->schemes,
        .keyring = &sources->keyring,
        .wall_ms = clock_wall_ms(),
    };
    struct signing_message message = {
        .id = id,
        .timestamp = signer.wall_ms / SECOND_MS,
        .body = body,
    };
    return signing_append_headers(block, &signer, &message, error);
}

static bool describes_content(struct span name)
{
    size_t size = strlen("Content-");
    return name.size > size && span_equals_nocase((struct span){name.data, size}, "Content-");
}

static void append_missing(struct buf *block, const char *custom, bool with_content_headers)
{
    struct span rest = span_of(custom);
    struct header header;
    while (headers_next(&rest, &header)) {
        if ((with_content_headers || !describes_content(header.name)) &&
            !headers_contain(block->data, header.name)) {
            append_header(block, header);
        }
    }
}

static void append_replaceable(struct buf *block, const struct header_sources *sources)
{
    const struct event *event = sources->event;
    size_t start = block->size;

    /* What an event says of its payload is not true of a template's body. */
    append_missing(block, event->headers, sources->sends_payload);
    if (sources->sends_payload && !headers_contain(event->headers, span_of("Content-Type"))) {
        append_if_set(block, "Content-Type", event->content_type);
    }
    append_missing(block, sources->endpoint->headers, true);

    bool customised = block->size > start;
    for (size_t i = 0; i < COUNT_OF(DEFAULTS); i++) {
        if (!customised || !headers_contain(block->data, span_of(DEFAULTS[i].name))) {
            append_if_set(block, DEFAULTS[i].name, DEFAULTS[i].value);
        }
    }
}

/* The attributes that an event came with win over extra headers. Made-up ones yield to them. */
static void append_as_cloudevent(struct buf *block, const struct header_sources *sources)
{
    if (sources->event->cloudevent != NULL) {
        append_missing(block, sources->cloudevent_headers, true);
        append_replaceable(block, sources);
    } else {
        append_replaceable(block, sources);
        append_missing(block, sources->cloudevent_headers, true);
    }
}

bool request_headers_build(struct request_headers *headers, const struct dispatch_options *options,
                           const struct header_sources *sources, struct span body,
                           struct error *error)
{
    struct id_text id = id_format(ID_EVENT, sources->event->key, sources->event->nonce);
    buf_clear(&headers->block);
    append_envelope(&headers->block, sources, id.text);
    bool signed_all = append_signatures(&headers->block, options, sources, id.text, body, error);
    headers->custom_at = headers->block.size;
    if (sources->bearer != NULL) {
        buf_printf(&headers->block, "Authorization: Bearer %s\n", sources->bearer);
    }
    if (sources->endpoint->format == FORMAT_CLOUDEVENTS) {
        append_as_cloudevent(&headers->block, sources);
    } else {
        append_replaceable(&headers->block, sources);
    }
    return signed_all;
}

void request_headers_clear(struct request_headers *headers)
{
    buf_clear(&headers->block);
    buf_append_text(&headers->block, "");
    headers->custom_at = 0;
}

/* Writes each header as a string of its own and returns their number. To libcurl "Name;" is an
 * empty header, while "Name:" leaves out one that it would have added. */
static size_t write_lines(struct buf *lines, struct span block)
{
    size_t count = 1;
    buf_clear(lines);
    buf_append(lines, "Expect:", sizeof "Expect:");

    struct header header;
    for (; headers_next(&block, &header); count++) {
        buf_append(lines, header.name.data, header.name.size);
        buf_append_text(lines, header.value.size > 0 ? ": " : ";");
        buf_append(lines, header.value.data, header.value.size);
        buf_append_char(lines, '\0');
    }
    return count;
}

/* libcurl only reads the list, so an array can stand in for curl_slist_append's allocations. */
struct curl_slist *request_headers_list(struct request_headers *headers)
{
    size_t count = write_lines(&headers->lines, buf_span(&headers->block));
    if (count > headers->node_capacity) {
        headers->nodes = mem_resize(headers->nodes, count, sizeof *headers->nodes);
        headers->node_capacity = count;
    }
    char *line = headers->lines.data;
    for (size_t i = 0; i < count; i++) {
        headers->nodes[i].data = line;
        headers->nodes[i].next = i + 1 < count ? &headers->nodes[i + 1] : NULL;
        line += strlen(line) + 1;
    }
    return headers->nodes;
}

void request_headers_free(struct request_headers *headers)
{
    buf_free(&headers->block);
    buf_free(&headers->lines);
    free(headers->nodes);
}
