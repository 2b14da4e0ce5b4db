/* The benchmark's receiver, which must cost little: it shares the cores. Only thread.
 *
 * usage: receiver TALLY_FILE PORT HOSTS [CHAIN_AND_KEY_FILE TICKETS]
 *
 * It listens on HOSTS loopback addresses, 250 to each of 127.0.0.x, 127.0.1.x and so on. The start
 * of a request's path chooses the answer: see `routes`. Each TLS connection is given TICKETS
 * session tickets, so with 0 none can be resumed. */

#include "peer.h"
#include "tally.h"

#include <err.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>

enum { HOSTS_PER_NETWORK = 250, MAX_EVENTS = 256, MAX_DESCRIPTORS = 1 << 16 };

static const char NO_CONTENT[] = "HTTP/1.1 204 No Content\r\n\r\n";
static const char STAMP_FIELD[] = "\"sent_us\":\"";

static int poller;
static SSL_CTX *tls;
static struct tally *tally;
static struct peer *peers[MAX_DESCRIPTORS]; /* NULL for a listener */

/* The holds of one queue are equally long, which keeps it in order. */
struct holds {
    int64_t duration_us;
    struct peer *first;
    struct peer *last;
};

enum { SLOW, STEADY, BUSY, FIRST_DISTANT };

static struct holds queues[] = {
    [SLOW] = {.duration_us = 4000000}, [STEADY] = {.duration_us = 1200000},
    [BUSY] = {.duration_us = 100000},  [FIRST_DISTANT] = {.duration_us = 200000},
    {.duration_us = 300000},           {.duration_us = 400000},
    {.duration_us = 500000},           {.duration_us = 600000},
    {.duration_us = 700000},           {.duration_us = 800000},
};

enum { QUEUE_COUNT = sizeof queues / sizeof queues[0] };

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void watch(int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    if (fd >= MAX_DESCRIPTORS || epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) != 0) {
        errx(1, "cannot watch descriptor %d", fd);
    }
}

static void answer_at_once(struct peer *peer)
{
    tally_delivery(tally, peer->path, peer->id, now_us());
    peer_reply(peer, NO_CONTENT);
}

static void time_answer(const struct peer *peer, int64_t answer_us)
{
    const char *stamp = strstr(peer->body, STAMP_FIELD);
    if (stamp) {
        tally_latency(tally, answer_us - strtoll(stamp + strlen(STAMP_FIELD), NULL, 10));
    }
}

static void answer_and_time(struct peer *peer)
{
    time_answer(peer, now_us());
    answer_at_once(peer);
}

/* The client does the closing. */
static void answer_once(struct peer *peer)
{
    tally_delivery(tally, peer->path, peer->id, now_us());
    peer_reply(peer, "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
}

static void hold(struct holds *holds, struct peer *peer)
{
    epoll_ctl(poller, EPOLL_CTL_DEL, peer->fd, NULL);
    peer->held_until_us = now_us() + holds->duration_us;
    peer->next_held = NULL;
    *(holds->first ? &holds->last->next_held : &holds->first) = peer;
    holds->last = peer;
}

static void answer_late(struct peer *peer)
{
    tally->held++;
    hold(&queues[SLOW], peer);
}

static void answer_soon(struct peer *peer)
{
    tally_delivery(tally, peer->path, peer->id, now_us());
    hold(&queues[BUSY], peer);
}

/* Requests take each of the distant queues in turn. */
static void answer_from_afar(struct peer *peer)
{
    tally_delivery(tally, peer->path, peer->id, now_us());
    hold(&queues[FIRST_DISTANT + tally->distinct % (QUEUE_COUNT - FIRST_DISTANT)], peer);
}

static void answer_steadily(struct peer *peer)
{
    time_answer(peer, now_us() + queues[STEADY].duration_us);
    hold(&queues[STEADY], peer);
}

/* It stays watched, so that it is closed when the client gives up. */
static void hang(struct peer *peer)
{
    (void)peer;
    tally->held++;
}

static void refuse(struct peer *peer)
{
    tally->refused++;
    peer_reply(peer, "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n");
}

static const struct {
    const char *prefix;
    void (*answer)(struct peer *peer);
} routes[] = {
    {"/timed", answer_and_time},    {"/close", answer_once},
    {"/slow", answer_late},         {"/busy", answer_soon},
    {"/distant", answer_from_afar}, {"/dead", refuse},
    {"/steady", answer_steadily},   {"/hang", hang},
    {"", answer_at_once},
};

static void answer(struct peer *peer)
{
    size_t at = 0;
    while (strncmp(peer->path, routes[at].prefix, strlen(routes[at].prefix)) != 0) {
        at++;
    }
    routes[at].answer(peer);
}

/* Returns the milliseconds until the next is due, or INT_MAX if none is held. */
static int release_held(struct holds *holds)
{
    while (holds->first) {
        int64_t left_us = holds->first->held_until_us - now_us();
        if (left_us > 0) {
            return (int)(left_us / 1000) + 1;
        }
        peer_reply(holds->first, NO_CONTENT);
        watch(holds->first->fd);
        holds->first = holds->first->next_held;
    }
    return INT_MAX;
}

static int release_all_held(void)
{
    int soonest_ms = INT_MAX;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        int left_ms = release_held(&queues[i]);
        soonest_ms = left_ms < soonest_ms ? left_ms : soonest_ms;
    }
    return soonest_ms;
}

static void accept_peer(int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    if (fd >= 0) {
        watch(fd);
        peers[fd] = peer_open(fd, tls);
        tally->connections++;
    }
}

static void serve(struct peer *peer)
{
    enum peer_progress progress = peer_read(peer);
    if (progress == PEER_HAS_REQUEST) {
        tally->resumed += !peer->has_asked && peer->tls && SSL_session_reused(peer->tls);
        peer->has_asked = true;
        answer(peer);
    } else if (progress == PEER_GONE) {
        peer_close(peer);
    }
}

static void listen_on(uint32_t host, uint16_t port)
{
    uint32_t offset = (host / HOSTS_PER_NETWORK << 8) + host % HOSTS_PER_NETWORK;
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK + offset)};
    int on = 1;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0) {
        err(1, "cannot listen on port %u", port);
    }
    watch(fd);
}

static void set_up_tls(const char *path, size_t tickets)
{
    tls = SSL_CTX_new(TLS_server_method());
    if (!tls || SSL_CTX_use_certificate_chain_file(tls, path) != 1 ||
        SSL_CTX_use_PrivateKey_file(tls, path, SSL_FILETYPE_PEM) != 1) {
        errx(1, "cannot load a certificate and its key from %s", path);
    }
    SSL_CTX_set_num_tickets(tls, tickets);
    SSL_CTX_set_mode(tls, SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_read_ahead(tls, 1);
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 6) {
        errx(2, "usage: receiver TALLY_FILE PORT HOSTS [CHAIN_AND_KEY_FILE TICKETS]");
    }
    (void)signal(SIGPIPE, SIG_IGN);
    poller = epoll_create1(0);
    tally = tally_open(argv[1]);
    if (!tally) {
        err(1, "%s", argv[1]);
    }
    if (argc > 4) {
        set_up_tls(argv[4], strtoul(argv[5], NULL, 10));
    }
    /* 127.0.0.1 comes last: once it answers, all do. */
    for (uint32_t host = (uint32_t)strtoul(argv[3], NULL, 10); host > 0; host--) {
        listen_on(host - 1, (uint16_t)strtoul(argv[2], NULL, 10));
    }
    for (;;) {
        struct epoll_event events[MAX_EVENTS];
        int count = epoll_wait(poller, events, MAX_EVENTS, release_all_held());
        for (int i = 0; i < count; i++) {
            int fd = events[i].data.fd;
            if (peers[fd]) {
                serve(peers[fd]);
            } else {
                accept_peer(fd);
            }
        }
    }
}
