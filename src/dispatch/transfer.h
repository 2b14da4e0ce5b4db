/* One attempt in libcurl's hands. A transfer is used again and again, for its easy handle and its
 * buffers. The loop thread prepares it and reads its result; in between it is a sender's. */
#pragma once

#include "dispatch/message/message.h"
#include "dispatch/sender/client_auth.h"
#include "dispatch/sender/sockets.h"
#include "hookline/base/list.h"

#include <pthread.h>

/* Reading an answer to its end keeps the connection. Past this, a new one is cheaper. */
enum { TRANSFER_MAX_ANSWER_BYTES = 64 * 1024 };

/* What all of a dispatcher's transfers share. */
struct transfer_commons {
    /* The loop thread changes `options` under this, and senders read them under it. */
    pthread_rwlock_t lock;
    struct dispatch_options options;
    int64_t configured_us; /* when `options` last changed, on the monotonic clock */
};

/* What is known of the current attempt. Each starts with this zeroed. */
struct attempt {
    int64_t started_us;
    bool unguarded;
    bool proxied;
    bool has_client_certificate;
    bool wants_fresh_connection;
    bool wants_http1;  /* the endpoint's choice */
    bool unrenderable; /* message_prepare failed */
    bool unprepared;   /* message_sign failed */

    /* Set by peers.c. */
    bool trusts_http2; /* when it began, the peer's last answer had come by HTTP/2 */
    bool fell_back;    /* to HTTP/1.1, since HTTP/2 had failed with this peer */
    bool causes_fallback;
    CURLSH *cache; /* the peer's address and TLS sessions, while it runs */

    enum fault own_fault; /* found by us rather than by libcurl; `own_error` explains it */
    bool address_refused; /* by the guard; `own_error` says why */
    bool address_allowed;
    int shortage_errno;              /* what we lacked to open a socket */
    struct sockaddr_storage address; /* the last that was dialled */
    socklen_t address_size;

    int sends;        /* how often libcurl had a connection to send the request on */
    int local_port;   /* of the last such connection */
    uint64_t sent_ms; /* on the sender's clock */
    size_t received_bytes;
    size_t kept_bytes; /* the most of them that go into `answer` */

    CURLcode code;
    int64_t ended_us;      /* 0 if it never reached the sender */
    bool awaits_judgement; /* as client_auth had it at the end */
};

struct transfer {
    struct list link;
    struct list dropped_link; /* the sender's: see resume_dialling */
    dispatch_done_fn *done;
    void *context;

    struct transfer_commons *commons;
    struct sockets *sockets; /* of the pool that it runs in */
    CURL *easy;
    int64_t configured_us; /* names the options that the handle was made with */
    bool has_tls_material; /* the handle holds an endpoint's CA or client certificate */

    struct message message;
    struct buf url;    /* the one that the easy handle has */
    CURLU *parsed_url; /* NULL until `url` is used a second time */
    struct url target; /* of an earlier URL, maybe: only its scheme, host and port are current */
    int64_t peer;      /* a key for those, and for the endpoint's trust and identity */

    struct curl_slist removal; /* of that host from libcurl's cache of names */
    struct buf removal_text;

    struct attempt attempt;
    struct buf dialled;             /* the descriptors of the sockets that it is dialling */
    struct client_auth client_auth; /* of a connection that this attempt opened */
    struct error own_error;
    char curl_error[CURL_ERROR_SIZE];
    struct buf answer; /* the start of the response's body */

    struct dispatch_result result;
    struct buf error_text;
    struct buf response_text;
};

struct transfer *transfer_new(struct transfer_commons *commons);
void transfer_free(struct transfer *transfer);

/* False if its easy handle must not serve another attempt. */
bool transfer_is_reusable(const struct transfer *transfer);

/* These two ready the easy handle: first on the loop thread, and then on the sender's, which signs.
 * False if the attempt has already failed. */
bool transfer_prepare(struct transfer *transfer, const struct dispatch_request *request);
bool transfer_sign(struct transfer *transfer);

/* One of libcurl's numbers about the attempt, or 0. */
long transfer_info(const struct transfer *transfer, CURLINFO info);

/* Ends the attempt with a fault of our own finding. Returns false. */
bool transfer_fail(struct transfer *transfer, enum fault fault, const char *reason);

/* guard.c: applies the address rules at each point where a transfer shows where it is going. */

/* Judges the URL alone, which is all that can be judged through a proxy. False ends the attempt. */
bool guard_check_target(struct transfer *transfer);

/* Judges where a socket leads. `address` is NULL if it could not be read. */
bool guard_check_address(struct transfer *transfer, const struct address *address, int port);

/* connecting.c: CURLOPT_OPENSOCKETFUNCTION and CURLOPT_PREREQFUNCTION. `context` is the transfer.
 */

curl_socket_t connecting_on_open(void *context, curlsocktype purpose,
                                 struct curl_sockaddr *address);
int connecting_on_ready(void *context, char *peer_ip, char *local_ip, int peer_port,
                        int local_port);

/* result.c: turns a finished transfer into its result. */

/* `code` is ignored if the attempt has a fault of our own finding. The result lives until the
 * transfer's next attempt. */
const struct dispatch_result *result_build(struct transfer *transfer);
