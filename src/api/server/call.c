/* What handlers use to read a request, ask the store and answer. Loop thread. */
#include "call.h"
#include "access.h"
#include "discretion.h"
#include "gate.h"

#include "hookline/base/check.h"
#include "hookline/base/mem.h"
#include "hookline/base/text.h"
#include "hookline/http/server.h"
#include "hookline/model/secret.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CUSTOMER_REPLAYS = 20 };

/* Precedes a handler's state, so that a finished store request leads back to its call. */
struct call_block {
    struct call_block *next;
    struct call *call;
    void (*clean_up)(void *state);
    call_then_fn *then;
    struct gate_turn turn;
    alignas(max_align_t) char state[];
};

/* It outlives its call, until the loop has closed it. */
struct call_timer {
    uv_timer_t handle;
    struct call *call;
    void *state;
    call_then_fn *then;
};

struct refusal {
    enum problem_kind kind;
    const char *detail;
};

static const struct refusal STORE_REFUSALS[] = {
    [STORE_CONFLICT] = {PROBLEM_CONFLICT, "this conflicts with what is already stored"},
    [STORE_NOT_EDITABLE] = {PROBLEM_NOT_EDITABLE, "this cannot be changed through the API"},
    [STORE_WRONG_TENANT] = {PROBLEM_FORBIDDEN, "tenant: this request may name only its own"},
    [STORE_BACKLOG_FULL] = {PROBLEM_BACKLOG_FULL,
                            "the backlog is at intake.max_backlog; try again later, or raise it"},
    [STORE_ENDPOINT_FULL] = {PROBLEM_ENDPOINT_BACKLOG_FULL,
                             "the endpoint's backlog is at intake.max_endpoint_backlog; try again "
                             "later, or raise it"},
    [STORE_UNFIT_SECRET] = {PROBLEM_INVALID_FIELD, "secret: " SECRET_UNFIT},
    [STORE_TENANT_FULL] =
        {PROBLEM_TENANT_BACKLOG_FULL,
         "the tenant's backlog is at its max_backlog; try again later, or raise it"},
    [STORE_TOO_MANY_FILTERS] = {PROBLEM_TOO_LARGE,
                                "the batch has too many events to test against its endpoints' "
                                "filters at once; send smaller batches"},
    [STORE_TOO_MANY_ENDPOINTS] =
        {PROBLEM_TOO_MANY_ENDPOINTS,
         "the tenant has as many endpoints as its max_endpoints allows; remove one first"},
    [STORE_TOO_MANY_REPLAYS] = {PROBLEM_RATE_LIMITED,
                                "too many replays are under way; try again when one has ended"},
    [STORE_TENANT_ERASING] =
        {PROBLEM_TENANT_ERASING,
         "tenant: it is being erased; its name can be used again once that is complete"},
    [STORE_RESERVED] =
        {PROBLEM_BUSY,
         "idempotency_key: an enqueued event has it, and is still in the inbox; try again later"},
    [STORE_UNAVAILABLE] = {PROBLEM_STORE_UNAVAILABLE,
                           "the store is unreachable, locked, full or failing; try again later, "
                           "and see the log for the cause"},
    [STORE_COMMIT_UNKNOWN] = {PROBLEM_COMMIT_UNKNOWN,
                              "the commit was not confirmed, so this may or may not be stored; "
                              "try again later, with the same idempotency key if there is one"},
};

static const struct refusal ENGINE_REFUSALS[] = {
    [ENGINE_STARTING] = {PROBLEM_NOT_READY, "Hookline is starting; try again shortly"},
    [ENGINE_STOPPING] = {PROBLEM_NOT_READY, "Hookline is stopping; try again shortly"},
    [ENGINE_DISK_LOW] = {PROBLEM_DISK_LOW,
                         "free disk space is below store.min_free_disk; make room, then try again"},
    [ENGINE_CUT_OFF] = {PROBLEM_STORE_UNAVAILABLE,
                        "the database does not answer; try again shortly"},
};

struct call *call_new(struct engine *engine, struct http_request *request)
{
    struct call *call = mem_alloc(sizeof *call);
    call->engine = engine;
    call->request = request;
    return call;
}

static void on_timer_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct call_timer, handle));
}

void call_free(struct call *call)
{
    if (call->timer != NULL) {
        uv_close((uv_handle_t *)&call->timer->handle, on_timer_closed);
    }
    while (call->blocks != NULL) {
        struct call_block *block = call->blocks;
        call->blocks = block->next;
        if (block->clean_up != NULL) {
            block->clean_up(block->state);
        }
        free(block);
    }
    for (size_t i = 0; i < call->path_count; i++) {
        free(call->path[i].value);
    }
    gate_leave(call->listener->gate, call);
    free(call->narrowed_scope);
    token_release(call->principal.token);
    audit_entry_clear(&call->audit);
    free(call);
}

const char *call_parameter(const struct call *call, const char *name)
{
    for (size_t i = 0; i < call->path_count; i++) {
        if (span_equals(call->path[i].name, name)) {
            return call->path[i].value;
        }
    }
    return NULL;
}

bool call_is_customers(const struct call *call)
{
    const struct token *token = call->principal.token;
    return call->listener->gate != NULL || (token != NULL && token->kind == TOKEN_PORTAL);
}

const char *call_scope(const struct call *call)
{
    return call->principal.tenant != NULL ? call->principal.tenant : call->narrowed_scope;
}

const char *call_default_tenant(const struct call *call)
{
    return call_scope(call) != NULL ? call_scope(call) : DEFAULT_TENANT;
}

bool call_narrow_scope(struct call *call, const char *tenant)
{
    if (call_scope(call) == NULL) {
        call->narrowed_scope = mem_copy_text(tenant);
    }
    return text_equals(call_scope(call), tenant);
}

const struct settings *call_settings(const struct call *call)
{
    return engine_settings(call->engine);
}

void call_expect_prompt_answer(struct call *call)
{
    http_request_expect_prompt_answer(call->request);
}

bool call_reserve(struct call *call, size_t size)
{
    return http_request_reserve(call->request, size);
}

const char *call_header(const struct call *call, const char *name)
{
    return http_request_header(call->request, name);
}

void call_join_headers(const struct call *call, const char *name, struct buf *out)
{
    http_request_join_headers(call->request, name, out);
}

void call_list_headers(const struct call *call, const char *prefix, struct buf *out)
{
    http_request_list_headers(call->request, prefix, out);
}

/* The index of the first parameter with this name, or of the end. */
static size_t find_parameter(const struct call *call, const char *name, const char **value)
{
    struct http_parameter parameter;
    size_t index = 0;
    *value = NULL;
    for (; http_request_parameter(call->request, index, &parameter); index++) {
        if (strcmp(parameter.name, name) == 0) {
            *value = parameter.value;
            break;
        }
    }
    return index;
}

static bool was_asked(const struct call *call, const char *name)
{
    for (size_t i = 0; i < call->asked_count; i++) {
        if (strcmp(call->asked[i], name) == 0) {
            return true;
        }
    }
    return false;
}

const char *call_query(struct call *call, const char *name)
{
    if (!was_asked(call, name)) {
        CHECK(call->asked_count < CALL_MAX_PARAMETERS);
        call->asked[call->asked_count++] = name;
    }
    const char *value = NULL;
    find_parameter(call, name, &value);
    return value;
}

void call_join_query(const struct call *call, const char *name, struct buf *out)
{
    size_t size = strlen(name);
    struct http_parameter parameter;
    for (size_t index = 0; http_request_parameter(call->request, index, &parameter); index++) {
        const char *rest = strncmp(parameter.name, name, size) == 0 ? parameter.name + size : NULL;
        if (text_equals(rest, "") || text_equals(rest, "[]")) {
            buf_printf(out, "%s%s", out->size > 0 ? "," : "", parameter.value);
        }
    }
}

void call_append_target(const struct call *call, struct buf *out)
{
    buf_printf(out, "%s %s", http_request_method(call->request), http_request_path(call->request));
    struct http_parameter parameter;
    for (size_t index = 0; http_request_parameter(call->request, index, &parameter); index++) {
        buf_printf(out, "%c%s=%s", index == 0 ? '?' : '&', parameter.name, parameter.value);
    }
}

static bool check_parameter(const struct call *call, const char *name, size_t index,
                            struct problem *problem)
{
    if (!was_asked(call, name)) {
        return problem_set_unknown(problem, PROBLEM_UNKNOWN_PARAMETER, name, call->asked,
                                   call->asked_count);
    }
    const char *value = NULL;
    if (find_parameter(call, name, &value) != index) {
        return problem_set(problem, PROBLEM_INVALID_PARAMETER, "%s: is repeated; give it once",
                           name);
    }
    if (!text_is_utf8(span_of(value)) || text_has_control(span_of(value))) {
        return problem_set(problem, PROBLEM_INVALID_PARAMETER,
                           "%s: must be UTF-8 text without control characters", name);
    }
    return true;
}

bool call_check_query(struct call *call)
{
    struct http_parameter parameter;
    for (size_t index = 0; http_request_parameter(call->request, index, &parameter); index++) {
        struct problem problem;
        if (!check_parameter(call, parameter.name, index, &problem)) {
            call_refuse_with(call, &problem);
            return false;
        }
    }
    return true;
}

void *call_alloc(struct call *call, size_t size, void (*clean_up)(void *state))
{
    struct call_block *block = mem_alloc(sizeof *block + size);
    block->next = call->blocks;
    block->call = call;
    block->clean_up = clean_up;
    call->blocks = block;
    return block->state;
}

static void on_store_done(struct store_request *request)
{
    struct call_block *block = CONTAINER_OF(request, struct call_block, state);
    if (block->turn.request != NULL) {
        gate_end_turn(block->call->listener->gate, &block->turn);
    }
    if (request->audit != NULL && request->result != STORE_OK) {
        request->audit->key = 0; /* It may not have been committed. */
    }
    struct http_work work = http_work_begin(block->call->request);
    if (request->operation == STORE_QUERY && request->result == STORE_OK &&
        call_is_customers(block->call)) {
        discreet_results(CONTAINER_OF(request, struct store_query, request));
    }
    block->then(block->call, block->state);
    http_work_end(work);
}

static void submit(struct call *call, struct store_request *request, call_then_fn *then)
{
    struct call_block *block = CONTAINER_OF(request, struct call_block, state);
    struct store *store = engine_store(call->engine);
    block->then = then;
    request->done = on_store_done;
    if (call_is_customers(call)) {
        request->quota =
            (struct store_quota){call_settings(call)->portal.max_endpoints, CUSTOMER_REPLAYS};
    }
    if (call->listener->gate != NULL) {
        block->turn =
            (struct gate_turn){.tenant = call->counted_for, .store = store, .request = request};
        gate_submit(call->listener->gate, &block->turn);
    } else {
        store_submit(store, request);
    }
}

void call_submit(struct call *call, struct store_request *request, call_then_fn *then)
{
    request->tenant = call_scope(call);
    request->audit = call->audit.key == 0 ? call_audit_entry(call) : NULL;
    submit(call, request, then);
}

void call_submit_aside(struct call *call, struct store_request *request, const char *action,
                       call_then_fn *then)
{
    request->audit = action != NULL ? call_audit_aside(call, action) : NULL;
    submit(call, request, then);
}

static void on_timer(uv_timer_t *handle)
{
    const struct call_timer *timer = CONTAINER_OF(handle, struct call_timer, handle);
    if (engine_refusal(timer->call->engine) != ENGINE_STOPPING || call_check_engine(timer->call)) {
        timer->then(timer->call, timer->state);
    }
}

void call_wait(struct call *call, int64_t delay_ms, void *state, call_then_fn *then)
{
    if (call->timer == NULL) {
        call->timer = mem_alloc(sizeof *call->timer);
        call->timer->call = call;
        uv_timer_init(engine_loop(call->engine), &call->timer->handle);
    }
    call->timer->state = state;
    call->timer->then = then;
    uv_timer_start(&call->timer->handle, on_timer, (uint64_t)delay_ms, 0);
}

void call_await_heartbeat(struct call *call, call_then_fn *then)
{
    struct store_request *request = call_alloc(call, sizeof *request, NULL);
    *request = (struct store_request){.operation = STORE_NO_CHANGE, .done = on_store_done};
    CONTAINER_OF(request, struct call_block, state)->then = then;
    engine_submit_with_heartbeat(call->engine, request);
}

bool call_parse_flag(struct call *call, const char *name, const char *text, bool *flag)
{
    *flag = text_equals(text, "true");
    bool known = *flag || text == NULL || text_equals(text, "false");
    if (!known) {
        call_refuse(call, PROBLEM_INVALID_PARAMETER, "%s: expected true or false", name);
    }
    return known;
}

const char *call_keep_text(struct call *call, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(call_alloc(call, size, NULL), text, size);
}

void call_explain_result(const struct call *call, enum store_result result, const char *noun,
                         struct problem *problem)
{
    if (result != STORE_NOT_FOUND) {
        CHECK(result < COUNT_OF(STORE_REFUSALS) && STORE_REFUSALS[result].detail != NULL);
        problem_set(problem, STORE_REFUSALS[result].kind, "%s", STORE_REFUSALS[result].detail);
    } else if (call->id != NULL) {
        problem_set(problem, PROBLEM_NOT_FOUND, "there is no %s with the id \"%.128s\"", noun,
                    call->id);
    } else {
        problem_set(problem, PROBLEM_NOT_FOUND, "there is no such %s", noun);
    }
}

bool call_check_result(struct call *call, enum store_result result, const char *noun)
{
    if (result != STORE_OK) {
        struct problem problem;
        call_explain_result(call, result, noun, &problem);
        call_refuse_with(call, &problem);
    }
    return result == STORE_OK;
}

bool call_check_engine(struct call *call)
{
    enum engine_refusal refusal = engine_refusal(call->engine);
    if (refusal != ENGINE_READY) {
        call_refuse(call, ENGINE_REFUSALS[refusal].kind, "%s", ENGINE_REFUSALS[refusal].detail);
    }
    return refusal == ENGINE_READY;
}

void call_add_header(struct call *call, const char *name, const char *value)
{
    http_request_add_header(call->request, name, value);
}

void call_answer(struct call *call, int status, const char *content_type, struct buf *body)
{
    http_request_answer(call->request, status, content_type, body);
}

void call_answer_document(struct call *call, int status, const char *json_type, struct buf *json)
{
    /* No cache keeps the answer to a POST, so intake is spared the header. */
    if (strcmp(http_request_method(call->request), "POST") != 0) {
        call_add_header(call, "Cache-Control", "no-store");
    }
    buf_append_char(json, '\n');
    call_answer(call, status, json_type, json);
}

void call_answer_json(struct call *call, int status, struct buf *json)
{
    call_answer_document(call, status, "application/json", json);
}

void call_answer_empty(struct call *call)
{
    call_answer(call, 204, NULL, &(struct buf){0});
}

void call_refuse_with(struct call *call, const struct problem *problem)
{
    bool is_customers = call_is_customers(call);
    struct problem shown = is_customers ? discreet_problem(problem) : *problem;
    const char *retry_after = problem_retry_after(shown.kind);
    if (retry_after != NULL) {
        call_add_header(call, "Retry-After", retry_after);
    }
    if (shown.kind == PROBLEM_UNAUTHORIZED) {
        call_add_header(call, "WWW-Authenticate",
                        is_customers ? "Bearer realm=\"portal\"" : "Bearer realm=\"hookline\"");
    }
    call->dialect->refuse(call, &shown);
}

void call_refuse(struct call *call, enum problem_kind kind, const char *format, ...)
{
    struct problem problem = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(problem.detail.text, sizeof problem.detail.text, format, arguments);
    va_end(arguments);
    call_refuse_with(call, &problem);
}
