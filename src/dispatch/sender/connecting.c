/* Follows a transfer onto its connection: each socket that libcurl dials, and each time that it is
 * about to send the request. A sender's thread. */
#include "dispatch/fault.h"
#include "dispatch/transfer.h"

#include <errno.h>
#include <string.h>

/* libcurl sends a request again, unasked, when a kept connection closes with no answer or an HTTP/2
 * server turns the stream away. The receiver may have acted on each copy. */
enum { MAX_SENDS = 2 };

static void remember_address(struct attempt *attempt, const struct curl_sockaddr *address)
{
    attempt->address_allowed = true;
    if (address->addrlen <= sizeof attempt->address) {
        memcpy(&attempt->address, &address->addr, address->addrlen);
        attempt->address_size = address->addrlen;
    }
}

/* After a refusal libcurl goes on to the name's next address. */
curl_socket_t connecting_on_open(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    struct transfer *transfer = context;
    struct address peer;
    int port = 0;
    bool readable = address_from_socket(&address->addr, &peer, &port);
    if (!guard_check_address(transfer, readable ? &peer : NULL, port)) {
        transfer->attempt.address_refused = true;
        return CURL_SOCKET_BAD;
    }
    remember_address(&transfer->attempt, address);
    curl_socket_t descriptor = sockets_open(transfer->sockets, address);
    if (descriptor != CURL_SOCKET_BAD) {
        buf_append(&transfer->dialled, &descriptor, sizeof descriptor);
    } else if (shortage_is_errno(errno)) {
        transfer->attempt.shortage_errno = errno;
    }
    return descriptor;
}

/* libcurl races several sockets and does not say which has won. It has closed the others, whose
 * numbers may be in use again. One from the pool was adopted by the attempt that dialled it. */
static void adopt_winner(struct transfer *transfer, const struct socket_ends *ends)
{
    for (size_t at = 0; at < transfer->dialled.size; at += sizeof(curl_socket_t)) {
        curl_socket_t descriptor = CURL_SOCKET_BAD;
        memcpy(&descriptor, transfer->dialled.data + at, sizeof descriptor);
        if (socket_has_ends(descriptor, ends)) {
            sockets_adopt(transfer->sockets, descriptor, transfer->peer, ends->local_port);
            break;
        }
    }
    buf_clear(&transfer->dialled);
}

static bool count_send(struct transfer *transfer)
{
    if (transfer->attempt.sends == MAX_SENDS) {
        return transfer_fail(transfer, FAULT_NETWORK, "the connection closed twice with no answer");
    }
    transfer->attempt.sends++;

    /* Any resend gets a connection of its own. The other kept ones may be just as stale, and a
     * shared one that is about to end would turn it away again. */
    curl_easy_setopt(transfer->easy, CURLOPT_FRESH_CONNECT, 1L);
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature. */
int connecting_on_ready(void *context, char *peer_ip, char *local_ip, int peer_port, int local_port)
{
    (void)local_ip;
    struct transfer *transfer = context;
    struct socket_ends ends = {.peer_port = peer_port, .local_port = local_port};
    bool readable = address_parse(span_of(peer_ip), &ends.peer);
    if (!guard_check_address(transfer, readable ? &ends.peer : NULL, peer_port)) {
        transfer->attempt.own_fault = readable ? FAULT_BLOCKED : FAULT_NETWORK;
        return CURL_PREREQFUNC_ABORT;
    }
    adopt_winner(transfer, &ends);
    if (!count_send(transfer)) {
        return CURL_PREREQFUNC_ABORT;
    }
    transfer->attempt.local_port = local_port;
    transfer->attempt.sent_ms = uv_now(transfer->sockets->loop);
    return CURL_PREREQFUNC_OK;
}
