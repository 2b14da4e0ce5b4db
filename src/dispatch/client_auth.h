/* Notices connections that end while the server is judging our certificate. Loop thread.
 *
 * In TLS 1.3 the client finishes its handshake before that judgement. The server's alert is lost if
 * libcurl writes before it reads, and some servers send none, so a refusal can look like any broken
 * connection. What sets it apart: the server asked for a certificate, and never went on to issue a
 * session ticket. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The latest such connection. It is looked up as soon as it has closed, so one is enough. */
struct client_auth_doubt {
    int64_t peer;
    int64_t closed_us; /* on the monotonic clock */
};

/* True if libcurl's TLS library is the one that client_auth_follow speaks to. */
bool client_auth_is_supported(void);

/* Follows a new connection, given its SSL_CTX. `latest` must outlive the connection. */
void client_auth_follow(void *ssl_context, int64_t peer, struct client_auth_doubt *latest);
