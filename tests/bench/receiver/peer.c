/* Reads just enough HTTP to find a request's path, id and end. Only thread. */

#include "peer.h"

#include <errno.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void forget_request(struct peer *peer)
{
    peer->path = peer->id = peer->body = "";
    peer->expected_bytes = peer->received_bytes = 0;
}

struct peer *peer_open(int fd, SSL_CTX *tls)
{
    struct peer *peer = malloc(sizeof *peer);
    if (!peer) {
        abort();
    }
    peer->fd = fd;
    peer->has_asked = false;
    peer->tls = tls ? SSL_new(tls) : NULL;
    if (peer->tls) {
        SSL_set_fd(peer->tls, fd);
        SSL_set_accept_state(peer->tls);
    }
    forget_request(peer);
    return peer;
}

void peer_close(struct peer *peer)
{
    if (peer->tls) {
        SSL_shutdown(peer->tls);
    }
    SSL_free(peer->tls);
    close(peer->fd);
    free(peer);
}

/* The number of bytes added, 0 if there are none yet, or -1 at the end or with a full buffer. */
static ssize_t receive(struct peer *peer)
{
    char *space = peer->buffer + peer->received_bytes;
    size_t space_bytes = sizeof peer->buffer - 1 - peer->received_bytes;
    if (!peer->tls) {
        ssize_t count = recv(peer->fd, space, space_bytes, 0);
        return count > 0 ? count : (count < 0 && errno == EAGAIN ? 0 : -1);
    }
    ERR_clear_error();
    int count = SSL_read(peer->tls, space, (int)space_bytes);
    return count > 0 ? count : (SSL_get_error(peer->tls, count) == SSL_ERROR_WANT_READ ? 0 : -1);
}

static const char *value_after(const char *line, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncasecmp(line, prefix, length) == 0 ? line + length : NULL;
}

/* Cuts the head into lines, in place. */
static void parse_head(struct peer *peer, const char *blank_line)
{
    size_t body_bytes = 0;
    for (char *line = peer->buffer; line < blank_line;) {
        char *end = strchr(line, '\r');
        *end = '\0';
        const char *path = value_after(line, "POST ");
        const char *id = value_after(line, "webhook-id: ");
        const char *length = value_after(line, "content-length: ");
        peer->path = path ? path : peer->path;
        peer->id = id ? id : peer->id;
        body_bytes = length ? strtoul(length, NULL, 10) : body_bytes;
        line = end + strlen("\r\n");
    }
    peer->body = blank_line + strlen("\r\n\r\n");
    peer->expected_bytes = (size_t)(peer->body - peer->buffer) + body_bytes;
}

enum peer_progress peer_read(struct peer *peer)
{
    for (;;) {
        ssize_t count = receive(peer);
        if (count <= 0) {
            return count == 0 ? PEER_INCOMPLETE : PEER_GONE;
        }
        peer->received_bytes += (size_t)count;
        peer->buffer[peer->received_bytes] = '\0';
        char *blank_line = peer->expected_bytes == 0 ? strstr(peer->buffer, "\r\n\r\n") : NULL;
        if (blank_line) {
            parse_head(peer, blank_line);
        }
        if (peer->expected_bytes > 0 && peer->received_bytes >= peer->expected_bytes) {
            return PEER_HAS_REQUEST;
        }
    }
}

void peer_reply(struct peer *peer, const char *reply)
{
    if (peer->tls) {
        SSL_write(peer->tls, reply, (int)strlen(reply));
    } else {
        send(peer->fd, reply, strlen(reply), 0);
    }
    forget_request(peer);
}
