/* An HTTP/1.1 server on the libuv loop that reads whole bodies and can answer later. Loop thread.
 */
#pragma once

#include "hookline/base/buf.h"
#include "hookline/base/error.h"

#include <uv.h>

struct http_server;
struct http_request;

/* Why a request's body will not be handed over. */
enum http_fault {
    HTTP_FAULT_FRAMING,   /* its headers leave the body's length in doubt */
    HTTP_FAULT_TOO_LARGE, /* past the limit given to http_request_limit_body */
    HTTP_FAULT_GZIP,      /* it was to be inflated, and is not whole gzip data */
    HTTP_FAULT_BUSY       /* other requests' bodies fill `body_memory_bytes` */
};

/* Each request gets on_head, then one of on_body and on_fault unless it is answered or abandoned
 * first, and always on_end. */
struct http_handlers {
    /* The headers are in. It may answer at once. Returns the `state` for the other three. */
    void *(*on_head)(void *context, struct http_request *request);

    /* It answers now or later: until then the request lasts, even if the client leaves. A NUL
     * follows the body, which is valid until on_end. */
    void (*on_body)(void *state, struct span body);

    /* It must answer before it returns. */
    void (*on_fault)(void *state, enum http_fault fault);

    /* Never called during http_request_answer. */
    void (*on_end)(void *state);
    void *context;
};

struct http_options {
    int listener; /* a listening stream socket, which the server closes, even if it fails to open */
    int64_t max_connections;  /* further clients wait, or take a stalled one's place */
    size_t body_memory_bytes; /* for all bodies together; a lone request may exceed it */
    unsigned idle_timeout_s;  /* closes a silent connection */

    /* Closes a connection that only dribbles: this is the time for a request's head, and then for
     * each HTTP_PROGRESS_BYTES of its body. */
    int64_t deadline_ms;

    /* For clients that nobody vouches for. An answer then has the same deadline, and counts as a
     * body does. The server also rests, so as to take at most a quarter of the loop's time. */
    bool is_public;
    int64_t address_connections; /* from one address, or one /64 of IPv6; 0 is no limit */

    const char *tls_cert_pem; /* NULL for plain HTTP; both are needed only during the opening */
    const char *tls_key_pem;
    struct http_handlers handlers;
};

enum { HTTP_PROGRESS_BYTES = 256 * 1024 };

/* NULL on failure. */
struct http_server *http_server_open(uv_loop_t *loop, const struct http_options *options,
                                     struct error *error);

/* Closes the listener, and each connection after its next answer. */
void http_server_quiesce(struct http_server *server);

/* Sends the answers that are ready and drops the rest. Only on_end is called meanwhile, and nothing
 * afterwards. The server is freed once the loop has closed its handles. */
void http_server_close(struct http_server *server);

const char *http_request_method(const struct http_request *request);

/* As it was sent, without the query. Split it before decoding, as a segment may hold %2F. */
const char *http_request_path(const struct http_request *request);

/* Drops the first bytes of the path. */
void http_request_skip_path(struct http_request *request, size_t size);

/* Returns a percent-decoded copy for the caller to free. Here and in the query's parameters, %00
 * gives the byte 0xff, so that a text is never cut short and fails any check for UTF-8. */
char *http_decode(struct span text);

struct http_peer {
    char text[48];
};

/* The client's IP address, or "unix". */
struct http_peer http_request_peer(const struct http_request *request);

/* The first header of that name, in any case, or NULL. */
const char *http_request_header(const struct http_request *request, const char *name);

/* Appends the values of all the headers of that name, with commas between them. */
void http_request_join_headers(const struct http_request *request, const char *name,
                               struct buf *out);

/* Appends a line "Name: value" for each header whose name starts so, in any case. */
void http_request_list_headers(const struct http_request *request, const char *prefix,
                               struct buf *out);

struct http_parameter {
    const char *name;
    const char *value; /* empty if there was no "=" */
};

/* Gives the query's parameter at `index`, decoded. False past the last one. */
bool http_request_parameter(const struct http_request *request, size_t index,
                            struct http_parameter *parameter);

/* For on_head. Without it, no body is allowed. */
void http_request_limit_body(struct http_request *request, size_t max_bytes);

/* For on_head: the body is gzip data, and on_body gets it inflated. The limit holds for both. */
void http_request_inflate_body(struct http_request *request);

/* For on_body: counts what is built from the body against `body_memory_bytes`, until on_end. If
 * there is no room it calls on_fault, which answers, and returns false; the body is then gone. */
bool http_request_reserve(struct http_request *request, size_t size);

/* For on_body: the answer will soon follow, and nothing more will be read of the path,
 * the headers or the peer. That spares the request three of its five system calls. */
void http_request_expect_prompt_answer(struct http_request *request);

/* Put these around work for a request that is done outside the handlers, so that it counts toward
 * a public server's share of the loop's time. */
struct http_work {
    struct http_server *server; /* NULL if it is not counted */
    int64_t thread_ns;
    int64_t from_ns;
};

struct http_work http_work_begin(const struct http_request *request);
void http_work_end(struct http_work work);

/* Adds a header to the coming answer. Both texts are copied. */
void http_request_add_header(struct http_request *request, const char *name, const char *value);

/* In place of http_request_answer: sends a whole file, and closes the descriptor. */
void http_request_answer_file(struct http_request *request, const char *content_type,
                              int descriptor, int64_t size_bytes);

/* Call it once. It takes the buffer's memory and leaves it zeroed. `content_type` may be NULL. */
void http_request_answer(struct http_request *request, int status, const char *content_type,
                         struct buf *body);

/* For on_end: the answer's body has gone out to its last byte. */
bool http_request_was_sent_whole(const struct http_request *request);
