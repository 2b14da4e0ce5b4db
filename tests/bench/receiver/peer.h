/* One connection to the receiver, plain or TLS, with one request at a time. Only thread. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdint.h>

enum { PEER_BUFFER_BYTES = 64 * 1024 };

enum peer_progress { PEER_INCOMPLETE, PEER_HAS_REQUEST, PEER_GONE };

struct peer {
    int fd;
    SSL *tls;
    bool has_asked; /* a request has come on it */
    struct peer *next_held;
    int64_t held_until_us;

    /* These point into the buffer, once a request's head has come. */
    const char *path;
    const char *id;
    const char *body;

    size_t expected_bytes; /* 0 until the head has come */
    size_t received_bytes;
    char buffer[PEER_BUFFER_BYTES];
};

/* Takes the descriptor. `tls` may be NULL. */
struct peer *peer_open(int fd, SSL_CTX *tls);
void peer_close(struct peer *peer);

enum peer_progress peer_read(struct peer *peer);

/* Sends a short reply and forgets the request. A failure shows at the next read. */
void peer_reply(struct peer *peer, const char *reply);
