/* Knows when the server is judging our certificate. A sender's thread.
 *
 * In TLS 1.3 the client finishes its handshake before that judgement. The server's alert is lost if
 * libcurl writes before it reads, and some servers send none, so a refusal can look like any broken
 * connection. What sets it apart: the server asked for a certificate, and never went on to issue a
 * session ticket. */
#pragma once

#include <stdbool.h>

/* Zeroed, it follows no connection. */
struct client_auth {
    void *ssl_context; /* libcurl makes an SSL_CTX for each connection */
    bool awaits_judgement;
};

/* True if libcurl's TLS library is the one that client_auth_follow speaks to. */
bool client_auth_is_supported(void);

/* Keeps `auth` up to date with a new connection, until that closes or `auth` is reset. */
void client_auth_follow(struct client_auth *auth, void *ssl_context);
void client_auth_reset(struct client_auth *auth);
