/* Signs and sends attempts through libcurl's multi interface. It queues nothing: time spent in a
 * queue would count against the receiver's timeout. Loop thread. */
#pragma once

#include "hookline/model/endpoint.h"
#include "hookline/model/event.h"
#include "hookline/model/oauth2.h"
#include "hookline/model/scheme.h"
#include "hookline/model/shaping.h"
#include "hookline/policy/egress.h"
#include "hookline/policy/verdict.h"

#include <uv.h>

struct dispatcher;

/* Each is at least 1. The threads take equal parts of the other two. */
struct dispatch_size {
    int64_t threads;
    int64_t idle_connections;
    int64_t cached_hosts;
};

/* What the pointers lead to is borrowed until the next dispatch_configure. */
struct dispatch_options {
    int64_t timeout_ms;
    int64_t connect_timeout_ms;
    const char *ca_file;
    const char *proxy;
    const char *default_schemes;
    const struct scheme_set *schemes;
    const struct egress *egress;
};

/* `event` and, with it, `endpoint` must stay as they are until the callback, since another thread
 * reads them. The rest is needed only during dispatch_send. */
struct dispatch_request {
    const struct event *event;
    const struct endpoint *endpoint; /* for its headers, schemes, timeout and TLS material */
    const char *url;
    const struct keyring *keyring;
    const char *bearer; /* the endpoint's OAuth2 token, or NULL */

    /* In place of an event, and living as long: ask for a token for this client. */
    const struct oauth2_client *grant;

    int attempt;
    const char *traceparent;                   /* in place of the event's, unless NULL */
    const struct body_template *body_template; /* the endpoint's, compiled; NULL for none */
    bool fresh_connection; /* for a probe, or after a timeout: pooled ones may be dead */
    bool unguarded;        /* for alerts: only Hookline's own listener is refused */
};

/* Valid during the callback. Its texts are UTF-8, with the URL's secrets and credential headers'
 * values masked, even where the receiver echoed them. */
struct dispatch_result {
    struct outcome outcome;
    int64_t duration_us;
    const char *error;    /* the fault, or where a redirect led; otherwise NULL */
    const char *response; /* the start of the body, or NULL */
    bool response_cut;    /* the body was longer than that */
    bool resent; /* it went out a second time, since the first connection closed with no answer */

    /* With FAULT_LOCAL: the request could not be made, as when its scheme has left the settings.
     * That concerns this endpoint only, and lasts until someone repairs what `error` names. */
    bool unprepared;

    /* With FAULT_LOCAL: the endpoint's template can make no body of this one event. */
    bool unrenderable;
    const char *rendered; /* the body, if a template made it */
};

typedef void dispatch_done_fn(void *context, const struct dispatch_result *result);

struct dispatcher *dispatch_open(uv_loop_t *loop, struct dispatch_size size,
                                 const struct dispatch_options *options, struct error *error);
void dispatch_configure(struct dispatcher *dispatcher, const struct dispatch_options *options);

/* `done` is called exactly once, and never before this returns. */
void dispatch_send(struct dispatcher *dispatcher, const struct dispatch_request *request,
                   dispatch_done_fn *done, void *context);

/* The most requests that any thread has yet to start. It grows when one cannot keep up, as in a
 * burst of TLS handshakes, and further requests would then wait against their timeouts. */
int64_t dispatch_unstarted(const struct dispatcher *dispatcher);

/* During the callback: appends the headers as sent, as a JSON object with credentials masked. */
void dispatch_append_sent_headers(const struct dispatch_result *result, struct buf *out);

/* During the callback of a request with a `grant`: reads the token. The error has no secret. */
bool dispatch_read_token(const struct dispatch_result *result, const struct oauth2_client *client,
                         struct oauth2_token *token, struct error *error);

/* Before it returns, every transfer has its callback: with FAULT_LOCAL, unless it had just ended.
 * The dispatcher is freed once the loop has closed its handles. */
void dispatch_close(struct dispatcher *dispatcher);
