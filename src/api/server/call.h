/* One API request in progress, as its handler sees it. Loop thread.
 *
 * A handler runs once the caller's role is checked and the whole body is in. It answers exactly
 * once: before it returns, or later, typically after call_submit. The call stays valid until it is
 * answered and the running callback returns, even if the client has left meanwhile.
 *
 *     struct pausing { struct store_set_endpoint_state change; };
 *
 *     static void paused(struct call *call, void *state)
 *     {
 *         struct pausing *pausing = state;
 *         if (call_check_result(call, pausing->change.request.result, "endpoint")) {
 *             call_answer_empty(call);
 *         }
 *     }
 *
 *     struct pausing *pausing = call_alloc(call, sizeof *pausing, NULL);
 *     ...
 *     call_submit(call, &pausing->change.request, paused);
 */
#pragma once

#include "hookline/engine/engine.h"
#include "hookline/input/problem.h"
#include "hookline/model/token.h"
#include "hookline/store/audit.h"

/* Who calls. Its texts must last as long as the call. */
struct principal {
    enum role role;
    const char *tenant;  /* NULL for all tenants */
    const char *name;    /* for the audit trail */
    struct token *token; /* if it is a stored one; the call releases it */
};

enum { CALL_MAX_PARAMETERS = 24, CALL_MAX_PATH_PARAMETERS = 4 };

struct path_parameter {
    struct span name;
    char *value;
};

struct call {
    struct engine *engine;
    struct principal principal;
    const char *id;       /* the path parameter {id}, or NULL */
    struct span body;     /* a NUL follows it */
    struct url *last_url; /* shared by all calls; see envelope_context */
    void *dialect_state;  /* NULL until its dialect sets it */

    /* Private to api/server. */
    struct http_request *request;
    struct access_listener *listener;
    struct gate_tenant *counted_for; /* NULL unless it has entered the gate */
    int64_t shown_token_key;         /* of a stored token, valid or not; otherwise 0 */
    struct audit_entry audit;
    const struct dialect *dialect;
    const struct route *route;
    struct path_parameter path[CALL_MAX_PATH_PARAMETERS];
    size_t path_count;
    char *narrowed_scope;
    struct call_block *blocks;
    struct call_timer *timer;
    const char *asked[CALL_MAX_PARAMETERS];
    size_t asked_count;
};

/* What a handler does next, once the store has answered. */
typedef void call_then_fn(struct call *call, void *state);

/* What {name} in the route's pattern matched: decoded, and plain UTF-8. NULL if it has none. */
const char *call_parameter(const struct call *call, const char *name);

/* True on the public listener, and for a portal's token on either. Such a caller is told nothing
 * of the installation, and has a quota. */
bool call_is_customers(const struct call *call);

/* The tenant that the call's store requests are confined to, or NULL. */
const char *call_scope(const struct call *call);

/* The scope, or else DEFAULT_TENANT. */
const char *call_default_tenant(const struct call *call);

/* Confines the call's further store requests to a tenant, as for a path that names one. False if
 * they are confined to another already: answer as if this one did not exist. */
bool call_narrow_scope(struct call *call, const char *tenant);

/* Do not keep the result across a store request: a reload may replace it. */
const struct settings *call_settings(const struct call *call);

/* A request header's value, or NULL. The name's case does not matter. */
const char *call_header(const struct call *call, const char *name);

/* Appends the values of a header that may be repeated, with commas between them. */
void call_join_headers(const struct call *call, const char *name, struct buf *out);

/* Appends the headers whose names start so, as a block of model/headers.h. */
void call_list_headers(const struct call *call, const char *prefix, struct buf *out);

/* Counts memory that is built from the body. If there is no room, answers 503 and returns false. */
bool call_reserve(struct call *call, size_t size);

/* As http_request_expect_prompt_answer. */
void call_expect_prompt_answer(struct call *call);

/* A query parameter's decoded value, or NULL; one without "=" is empty. `name` must outlive the
 * call. Ask for every parameter that the route takes, then call_check_query, and only then use
 * the values. */
const char *call_query(struct call *call, const char *name);

/* Appends every value of the parameters `name` and `name[]`, with commas between them. */
void call_join_query(const struct call *call, const char *name, struct buf *out);

/* Appends the method, the path as it was sent, and the query: all that names what is asked. */
void call_append_target(const struct call *call, struct buf *out);

/* Answers 422 and returns false if a parameter was not asked for, is repeated, or is not plain
 * UTF-8 text. The router does this for a route that takes no query. */
bool call_check_query(struct call *call);

/* Takes the text of a parameter that is true, false or absent. Answers 422 for any other. */
bool call_parse_flag(struct call *call, const char *name, const char *text, bool *flag);

/* Returns zeroed memory that lasts as long as the call. At the end `clean_up`, unless NULL, gets
 * it to release what it points to. */
void *call_alloc(struct call *call, size_t size, void (*clean_up)(void *state));

/* Returns a copy that lasts as long as the call, as a store request needs of a setting. */
const char *call_keep_text(struct call *call, const char *text);

/* Submits a request that is the first member of a call_alloc block, with its `operation` set.
 * Whatever the result, `then` gets that block, and must answer or submit again. The request gets
 * the call's scope. If the route has an action, the first write that succeeds is audited; a
 * route that only reads submits a STORE_NO_CHANGE for that. */
void call_submit(struct call *call, struct store_request *request, call_then_fn *then);

/* As call_submit, for a write that is not the route's own change. It has no scope, and is audited
 * by itself as `action`, unless that is NULL. */
void call_submit_aside(struct call *call, struct store_request *request, const char *action,
                       call_then_fn *then);

/* Runs `then` with this state after a while, or answers 503 if the daemon is stopping by then. */
void call_wait(struct call *call, int64_t delay_ms, void *state, call_then_fn *then);

/* audit.c: a further entry, which has no target or fields, and lasts as long as the call. */
struct audit_entry *call_audit_aside(struct call *call, const char *action);

/* audit.c: the entry that the call's first write will store, or NULL if the route has no action.
 * Its target starts as the last path parameter, and its fields as the body's member names. */
struct audit_entry *call_audit_entry(struct call *call);

/* True for STORE_OK. Otherwise answers with the fitting problem, in which `noun` (such as
 * "endpoint") is what call->id names. Test first for any refusal that you can explain better. */
bool call_check_result(struct call *call, enum store_result result, const char *noun);

/* The problem that call_check_result would answer with, for a result other than STORE_OK. */
void call_explain_result(const struct call *call, enum store_result result, const char *noun,
                         struct problem *problem);

/* True while the engine takes new events. Otherwise answers 503. */
bool call_check_engine(struct call *call);

/* Adds a header to the coming answer. Both texts are copied. */
void call_add_header(struct call *call, const char *name, const char *value);

/* These three take the buffer's memory and leave it zeroed. JSON gains a final newline. */
void call_answer(struct call *call, int status, const char *content_type, struct buf *body);
void call_answer_document(struct call *call, int status, const char *json_type, struct buf *json);
void call_answer_json(struct call *call, int status, struct buf *json);

/* 204. */
void call_answer_empty(struct call *call);

/* Both answer in the dialect's form of error. */
void call_refuse(struct call *call, enum problem_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void call_refuse_with(struct call *call, const struct problem *problem);

/* For the router. */
struct call *call_new(struct engine *engine, struct http_request *request);
void call_free(struct call *call);

/* PostgreSQL only: `then` gets a struct store_request with the result of the next heartbeat. */
void call_await_heartbeat(struct call *call, call_then_fn *then);
