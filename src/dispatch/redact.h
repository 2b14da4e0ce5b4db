/* Makes a receiver's answer, or libcurl's message, safe to log and store. Any thread. */
#pragma once

#include "hookline/base/buf.h"

enum {
    REDACT_EXCERPT_BYTES = 1024,

    /* Looking past the excerpt's end finds a secret that lies across it. */
    REDACT_INPUT_BYTES = REDACT_EXCERPT_BYTES + 64
};

/* Where an attempt's secrets are. Each may be NULL. */
struct redact_sources {
    const char *url;
    const char *headers; /* a block, as in headers.h */
    const char *proxy;
};

/* Appends the first REDACT_EXCERPT_BYTES of `text` as UTF-8, with MASK in place of each secret:
 * userinfo, path, query and the values of credential headers. */
void redact_append(struct buf *out, struct span text, const struct redact_sources *sources);
