/* What the server's files share. Loop thread. */
#pragma once

#include "hookline/base/list.h"
#include "hookline/base/map.h"
#include "hookline/http/server.h"

#include <microhttpd.h>

enum http_phase { HTTP_SERVING, HTTP_QUIESCING, HTTP_CLOSING };

struct http_server {
    struct http_options options;
    enum http_phase phase;
    struct MHD_Daemon *daemon;

    uv_poll_t daemon_poll;
    uv_timer_t daemon_timer;
    uv_check_t pump;
    uv_idle_t stay_awake; /* keeps the loop from blocking while a pump is due */
    uv_poll_t listener_poll;
    uv_timer_t listener_retry;
    uv_timer_t deadline_timer;
    int open_handles;

    int64_t connections;
    int64_t quiet_until_ms; /* no warning about waiting clients before this */
    struct list reading;    /* connections, by rising deadline */
    struct list suspended;  /* requests that await their answer */
    struct list polled;     /* those that await it unsuspended, which each run asks about */
    struct list abandoned;  /* those of them whose connections have gone */
    int quiet_runs;         /* since a request last did more than wait */
    size_t body_bytes;
    struct map addresses;
    int64_t paid_until_ns; /* of a public server: when it will have rested for its work so far */
    bool is_resting;
};

struct http_connection {
    struct http_server *server;
    int socket;
    struct http_address *address; /* NULL if it is not counted */
    struct http_request *request; /* NULL until a head is in */
    struct list link;             /* in `reading` while it is the client's turn to send */
    int64_t deadline_ms;
};

/* server.c: runs libmicrohttpd once in this tick of the loop, however often it is asked. */
void http_pump_soon(struct http_server *server);

/* server.c: as http_work_begin. */
struct http_work http_server_begin_work(struct http_server *server);

/* listener.c: takes new connections again, unless the server is stopping. */
void http_listener_resume(struct http_server *server);

/* addresses.c */
bool http_address_is_full(const struct http_server *server, const struct sockaddr *peer);
struct http_address *http_address_hold(struct http_server *server, const struct sockaddr *peer);
void http_address_release(struct http_server *server, struct http_address *address);

/* connection.c */
struct http_connection *http_connection_of(struct MHD_Connection *handle);
void http_connection_start_deadline(struct http_connection *connection);
void http_connection_stop_deadline(struct http_connection *connection);
void http_connection_cut_off(struct http_connection *connection);

/* For one in `reading`: how long ago its client last made progress. */
int64_t http_connection_stalled_ms(const struct http_connection *connection);

/* Closes the connection that has been stalled the longest, unless that is only a moment. */
void http_connection_make_room(struct http_server *server);
void http_connection_on_change(void *context, struct MHD_Connection *handle, void **state,
                               enum MHD_ConnectionNotificationCode change);

/* request.c */
enum MHD_Result http_request_on_step(void *context, struct MHD_Connection *handle, const char *path,
                                     const char *method, const char *version, const char *data,
                                     size_t *data_size, void **state);
void http_request_on_end(void *context, struct MHD_Connection *handle, void **state,
                         enum MHD_RequestTerminationCode reason);
void http_request_resume_all(struct http_server *server);

/* Ends the abandoned requests that have been answered, or all of them if the server is closing. */
void http_request_end_abandoned(struct http_server *server);

/* gzip.c */
enum { HTTP_GZIP_SLICE_BYTES = 64 * 1024, HTTP_GZIP_STATE_BYTES = 40 * 1024 };
enum http_gzip_result { HTTP_GZIP_MORE, HTTP_GZIP_DONE, HTTP_GZIP_DAMAGED };

/* Takes the buffer's memory, and leaves it zeroed. */
struct http_gzip *http_gzip_new(struct buf *input);

/* Appends at most HTTP_GZIP_SLICE_BYTES. */
enum http_gzip_result http_gzip_step(struct http_gzip *gzip, struct buf *out);

/* Takes NULL. */
void http_gzip_free(struct http_gzip *gzip);

/* head.c */
struct http_framing {
    bool ambiguous;
    bool awaits_continue;
    uint64_t declared_bytes; /* 0 for a chunked body */
};

struct http_framing http_head_framing(struct MHD_Connection *handle);
void http_head_join(struct MHD_Connection *handle, const char *name, struct buf *out);
void http_head_list(struct MHD_Connection *handle, const char *prefix, struct buf *out);

/* The query's names and values in turn, decoded, each ended by a NUL. */
struct buf http_head_parameters(struct MHD_Connection *handle);

/* Takes the place of libmicrohttpd's decoding, which would turn %2F in a path into a slash. */
size_t http_head_leave_encoded(void *context, struct MHD_Connection *handle, char *text);
