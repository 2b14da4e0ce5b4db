/* The routes that take events in. A 202 follows the store's sync. Loop thread.
 *
 * A failing store is no reason to refuse here: only trying it shows that it works again. */
#include "api/server/flows.h"
#include "hookline/base/clock.h"
#include "hookline/base/id.h"
#include "hookline/base/mem.h"
#include "hookline/input/cloudevents.h"
#include "hookline/input/envelope.h"
#include "hookline/input/fields.h"
#include "hookline/model/trace.h"
#include "read.h"
#include "render.h"
#include "routes.h"

#include <stdlib.h>

#define TEST_EVENT_TYPE "hookline.test"

/* What an event takes in memory beside its text. A batch of tiny ones is mostly this. */
enum { EVENT_OVERHEAD_BYTES = 512 };

struct intake {
    struct accept_flow flow;
    bool batch;
    struct buf tracestate;
};

static void clean_up(void *state)
{
    struct intake *intake = state;
    envelope_clear(&intake->flow.accept);
    buf_free(&intake->tracestate);
}

static void render_receipt(struct json_writer *json, const struct store_submission *item)
{
    json_put_text(json, "id", id_format(ID_EVENT, item->event->key, item->event->nonce).text);
    json_put_bool(json, "duplicate", item->duplicate);
    json_put_int(json, "deliveries", item->deliveries);
}

static void answer_event(struct call *call, const struct store_submission *item)
{
    struct json_writer json = render_begin();
    render_receipt(&json, item);
    render_answer(call, item->duplicate ? 200 : 202, &json);
}

static void answer_batch(struct call *call, const struct store_accept *accept)
{
    struct json_writer json = render_begin();
    json_begin_array(&json, "data");
    for (size_t i = 0; i < accept->count; i++) {
        json_begin_object(&json, NULL);
        render_receipt(&json, &accept->items[i]);
        json_end_object(&json);
    }
    json_end_array(&json);
    render_answer(call, 202, &json);
}

static bool is_about_one_event(enum store_result result)
{
    return result == STORE_NOT_FOUND || result == STORE_WRONG_TENANT || result == STORE_CONFLICT ||
           result == STORE_ENDPOINT_FULL || result == STORE_TENANT_FULL ||
           result == STORE_TENANT_ERASING || result == STORE_RESERVED;
}

static void refuse(struct call *call, const struct intake *intake)
{
    const struct store_accept *accept = &intake->flow.accept;
    enum store_result result = accept->request.result;
    struct problem problem;
    if (result == STORE_CONFLICT || (result == STORE_WRONG_TENANT && call_scope(call) == NULL) ||
        (result == STORE_NOT_FOUND && call->id == NULL)) {
        envelope_explain(&accept->items[accept->refused_item], result, &problem);
    } else {
        call_explain_result(call, result, "endpoint", &problem);
    }
    if (intake->batch && is_about_one_event(result)) {
        problem_locate(&problem, accept->refused_item + 1, 0);
    }
    call_refuse_with(call, &problem);
}

static void on_stored(struct call *call, void *state)
{
    struct intake *intake = state;
    if (intake->flow.accept.request.result != STORE_OK) {
        refuse(call, intake);
    } else if (intake->batch) {
        answer_batch(call, &intake->flow.accept);
    } else {
        answer_event(call, &intake->flow.accept.items[0]);
    }
}

static struct envelope_context context_of(const struct call *call, struct intake *intake)
{
    const char *traceparent = call_header(call, "traceparent");
    if (traceparent != NULL) {
        struct buf given = {0};
        call_join_headers(call, "tracestate", &given);
        trace_append_state(&intake->tracestate, buf_span(&given));
        buf_free(&given);
    }
    const char *key = call_header(call, "Idempotency-Key");
    return (struct envelope_context){
        .settings = call_settings(call),
        .last_url = call->last_url,
        .now_ms = clock_wall_ms(),
        .default_tenant = call_scope(call),
        .idempotency_key = key != NULL ? key : call_header(call, "X-Idempotency-Key"),
        .correlation_id = call_header(call, "X-Correlation-Id"),
        .traceparent = traceparent,
        .tracestate = intake->tracestate.data,
    };
}

static void store_parsed(struct call *call, struct intake *intake)
{
    if (intake->flow.accept.count == 0) {
        answer_batch(call, &intake->flow.accept);
    } else if (call_reserve(call, intake->flow.accept.count * EVENT_OVERHEAD_BYTES)) {
        flow_accept(call, &intake->flow, on_stored);
        call_expect_prompt_answer(call);
    } else {
        envelope_clear(&intake->flow.accept);
    }
}

static void take_in(struct call *call, bool batch)
{
    if (!call_check_engine(call)) {
        return;
    }
    struct intake *intake = call_alloc(call, sizeof *intake, clean_up);
    intake->batch = batch;
    struct envelope_context context = context_of(call, intake);
    struct problem problem;
    bool parsed = batch
                      ? envelope_parse_batch(call->body, &context, &intake->flow.accept, &problem)
                      : envelope_parse_event(call->body, &context, &intake->flow.accept, &problem);
    if (parsed) {
        store_parsed(call, intake);
    } else {
        call_refuse_with(call, &problem);
    }
}

void intake_event(struct call *call)
{
    take_in(call, false);
}

void intake_batch(struct call *call)
{
    take_in(call, true);
}

void intake_cloudevents(struct call *call)
{
    const char *tenant = call_query(call, "tenant");
    if (!call_check_query(call) || !call_check_engine(call)) {
        return;
    }
    struct buf headers = {0};
    call_list_headers(call, CLOUDEVENTS_HEADER_PREFIX, &headers);
    struct cloudevents_request request = {call_header(call, "Content-Type"), buf_span(&headers),
                                          call->body};
    struct intake *intake = call_alloc(call, sizeof *intake, clean_up);
    intake->batch = cloudevents_is_batch(&request);
    struct envelope_context context = context_of(call, intake);
    if (tenant != NULL) {
        context.default_tenant = tenant;
    }
    struct problem problem;
    if (cloudevents_parse(&request, &context, &intake->flow.accept, &problem)) {
        store_parsed(call, intake);
    } else {
        call_refuse_with(call, &problem);
    }
    buf_free(&headers);
}

static struct buf test_payload(const char *endpoint_id)
{
    struct json_writer json = {0};
    json_begin_object(&json, NULL);
    json_put_text(&json, "type", TEST_EVENT_TYPE);
    json_put_time(&json, "timestamp", clock_wall_ms());
    json_begin_object(&json, "data");
    json_put_text(&json, "endpoint", endpoint_id);
    json_end_object(&json);
    json_end_object(&json);
    return json_finish(&json);
}

/* Takes the payload. */
static void send_test(struct call *call, const char *type, struct buf payload)
{
    struct intake *intake = call_alloc(call, sizeof *intake, clean_up);
    struct store_submission *item = envelope_add(&intake->flow.accept);
    item->target_kind = TARGET_ENDPOINT;
    item->destination = mem_copy_text(call->id);
    item->event->type = mem_copy_text(type);
    item->event->body_size = payload.size;
    item->event->body = buf_take(&payload);
    flow_accept(call, &intake->flow, on_stored);
}

static void on_type_found(struct call *call, void *state)
{
    const struct store_read_event_types *read = state;
    if (read->request.result == STORE_NOT_FOUND) {
        call_refuse(call, PROBLEM_INVALID_FIELD,
                    "type: the catalogue has no \"%.255s\"; see GET /v1/event-types", read->name);
        return;
    }
    if (!call_check_result(call, read->request.result, "event type")) {
        return;
    }
    struct span example = event_type_example(read->items);
    if (example.data == NULL) {
        call_refuse(call, PROBLEM_INVALID_FIELD,
                    "type: \"%s\" has no example in the catalogue; add one, or leave type out",
                    read->name);
        return;
    }
    struct buf payload = {0};
    buf_append(&payload, example.data, example.size);
    send_test(call, read->name, payload);
}

/* Only an object's `type` counts. Callers from before there was a catalogue may send any body. */
static bool parse_test(struct span body, char **type, struct problem *problem)
{
    struct fields fields = {
        .names = (const char *const[]){"type"}, .count = 1, .ignores_unknown = true};
    return !fields_parse(&fields, body, problem) ||
           field_read_line(fields_get(&fields, 0, problem), FIELD_MAX_NAME_BYTES, type);
}

void intake_test(struct call *call)
{
    const char *in_query = call_query(call, "type");
    if (!call_check_query(call) || !call_check_engine(call)) {
        return;
    }
    struct store_read_event_types *read = read_new_event_types(call);
    struct problem problem;
    char *in_body = NULL;
    bool parsed = parse_test(call->body, &in_body, &problem);
    pool_adopt(&read->pool, in_body, free);
    read->name = in_body != NULL ? in_body : in_query;

    if (!parsed) {
        call_refuse_with(call, &problem);
    } else if (read->name != NULL) {
        call_submit(call, &read->request, on_type_found);
    } else {
        send_test(call, TEST_EVENT_TYPE, test_payload(call->id));
    }
}
