/* libcurl's sockets on the event loop. A sender's thread. */
#pragma once

#include "hookline/base/list.h"
#include "hookline/base/map.h"
#include "hookline/policy/egress.h"

#include <curl/curl.h>
#include <uv.h>

struct sockets {
    uv_loop_t *loop;

    /* `events` holds CURL_CSELECT_ bits. */
    void (*on_ready)(struct sockets *sockets, curl_socket_t descriptor, int events);

    struct map watches; /* by descriptor */
    struct map groups;  /* each peer's connections, by its key */
};

/* What tells one TCP connection from another. */
struct socket_ends {
    struct address peer;
    int peer_port;
    int local_port;
};

/* False also if the descriptor is closed, or is no connected socket. */
bool socket_has_ends(curl_socket_t descriptor, const struct socket_ends *ends);

void sockets_init(struct sockets *sockets, uv_loop_t *loop,
                  void (*on_ready)(struct sockets *, curl_socket_t, int));

/* Call it after curl_multi_cleanup. */
void sockets_free(struct sockets *sockets);

/* Opens a socket to dial with. On failure it returns CURL_SOCKET_BAD and leaves errno set. */
curl_socket_t sockets_open(struct sockets *sockets, const struct curl_sockaddr *address);

/* Call it once a socket has connected. `peer` stands for the host and port. */
void sockets_adopt(struct sockets *sockets, curl_socket_t descriptor, int64_t peer, int local_port);

/* CURLOPT_CLOSESOCKETFUNCTION. `context` is the struct sockets. */
int sockets_on_close(void *context, curl_socket_t descriptor);

/* Takes what CURLMOPT_SOCKETFUNCTION is told. */
void sockets_set_interest(struct sockets *sockets, CURL *easy, curl_socket_t descriptor,
                          int interest);

/* After a failure on the connection with this local port: takes out of use the connections to
 * `peer` that have been silent since `since_ms`, on the loop's clock. */
void sockets_retire_silent(struct sockets *sockets, int64_t peer, int local_port,
                           uint64_t since_ms);

/* True if a connection to `peer` is open. */
bool sockets_has_peer(const struct sockets *sockets, int64_t peer);

/* True while the pool may offer a connection to `peer` that seems dead. */
bool sockets_has_suspect(const struct sockets *sockets, int64_t peer);
