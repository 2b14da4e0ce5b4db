/* The headers of one attempt. Any thread. */
#pragma once

#include "hookline/dispatch/dispatch.h"

#include <curl/curl.h>

/* What the headers are made from, in a form that can wait for a sender. */
struct header_sources {
    const struct event *event;
    const struct endpoint *endpoint;
    int attempt;
    bool sends_payload; /* and not a template's body */

    /* These are its own. */
    struct keyring keyring;
    char *bearer;
    char *traceparent;
    char *cloudevent_headers; /* NULL unless the endpoint takes CloudEvents */
};

/* Loop thread. */
struct header_sources header_sources_of(const struct dispatch_request *request);
void header_sources_clear(struct header_sources *sources);

/* Zeroed, it is empty. Its memory is reused from one attempt to the next. */
struct request_headers {
    struct buf block; /* as in headers.h */
    size_t custom_at; /* where the headers that users can set begin */

    /* The same lines in libcurl's form. */
    struct buf lines;
    struct curl_slist *nodes;
    size_t node_capacity;
};

/* Signs `body` and merges the attempt's headers. Fails if it cannot be signed. */
bool request_headers_build(struct request_headers *headers, const struct dispatch_options *options,
                           const struct header_sources *sources, struct span body,
                           struct error *error);

void request_headers_clear(struct request_headers *headers);

/* Valid until the next build. */
struct curl_slist *request_headers_list(struct request_headers *headers);
void request_headers_free(struct request_headers *headers);
