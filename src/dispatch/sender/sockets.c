/* Watches libcurl's sockets, and retires pooled connections that have gone silent. A sender's
 * thread.
 *
 * libcurl drops its interest in a connection after each request and renews it for the next. Doing
 * as it says would cost several system calls a request, so a pooled connection stays watched for
 * reading until it is closed or makes a sound.
 *
 * That is safe only where libcurl reports the close. It does not for the resolver's descriptors,
 * nor, from 7.88 to 8.1, for a socket that never connected. So until a descriptor is adopted as a
 * connection, its watch lasts no longer than libcurl's interest. */
#include "sockets.h"

#include "hookline/base/mem.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* The connections to one peer. A timeout looks at these, and not at the thousands of others. */
struct group {
    struct map_node node;
    struct list watches;
    struct list suspects; /* those that seem dead but still carry requests */
};

struct watch {
    uv_poll_t poll;
    struct map_node node; /* its key is the descriptor */
    struct sockets *sockets;
    int watched_events;
    bool wanted; /* by libcurl; if not, the connection is idle in the pool */

    struct group *group; /* set once it is adopted, so that we will hear of its close */
    struct list group_link;
    int local_port;
    bool expects_silence; /* idle after an HTTP/1 answer, so any sound is the server leaving */
    uint64_t heard_ms;
    struct list suspect_link;
};

static int descriptor_of(const struct watch *watch)
{
    return (int)watch->node.key;
}

static struct watch *find_watch(const struct sockets *sockets, curl_socket_t descriptor)
{
    struct map_node *node = map_find(&sockets->watches, descriptor);
    return node != NULL ? CONTAINER_OF(node, struct watch, node) : NULL;
}

static struct group *find_group(const struct sockets *sockets, int64_t peer)
{
    struct map_node *node = map_find(&sockets->groups, peer);
    return node != NULL ? CONTAINER_OF(node, struct group, node) : NULL;
}

static void join_group(struct watch *watch, int64_t peer)
{
    struct group *group = find_group(watch->sockets, peer);
    if (group == NULL) {
        group = mem_alloc(sizeof *group);
        group->node.key = peer;
        list_init(&group->watches);
        list_init(&group->suspects);
        map_insert(&watch->sockets->groups, &group->node);
    }
    watch->group = group;
    list_append(&group->watches, &watch->group_link);
}

static void leave_group(struct watch *watch)
{
    struct group *group = watch->group;
    if (group == NULL) {
        return;
    }
    watch->group = NULL;
    list_remove(&watch->suspect_link);
    list_remove(&watch->group_link);
    if (list_is_empty(&group->watches)) {
        map_remove(&watch->sockets->groups, &group->node);
        free(group);
    }
}

/* NULL if the loop cannot watch it. */
static struct watch *add_watch(struct sockets *sockets, curl_socket_t descriptor)
{
    struct watch *watch = mem_alloc(sizeof *watch);
    if (uv_poll_init_socket(sockets->loop, &watch->poll, descriptor) != 0) {
        free(watch);
        return NULL;
    }
    watch->poll.data = watch;
    watch->sockets = sockets;
    watch->node.key = descriptor;
    list_init(&watch->suspect_link);
    map_insert(&sockets->watches, &watch->node);
    return watch;
}

static void free_watch(uv_handle_t *handle)
{
    free(handle->data);
}

static void remove_watch(struct watch *watch)
{
    map_remove(&watch->sockets->watches, &watch->node);
    leave_group(watch);
    uv_close((uv_handle_t *)&watch->poll, free_watch);
}

/* libcurl cannot be told to drop a pooled connection, but it drops one that it finds ended. Unread
 * bytes, such as a parting TLS alert, would make it look alive. */
static void retire(struct watch *watch)
{
    list_remove(&watch->suspect_link);
    shutdown(descriptor_of(watch), SHUT_RDWR);
    (void)recv(descriptor_of(watch), NULL, INT_MAX, MSG_DONTWAIT | MSG_TRUNC);
}

static int curl_events_of(int events)
{
    return ((events & UV_READABLE) != 0 ? CURL_CSELECT_IN : 0) |
           ((events & UV_WRITABLE) != 0 ? CURL_CSELECT_OUT : 0);
}

/* While it handled another socket in this tick, libcurl may have read what an event announces. */
static bool has_nothing_to_read(const struct watch *watch)
{
    char byte = 0;
    return recv(descriptor_of(watch), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

static void watch_for(struct watch *watch, int events);

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct watch *watch = poll->data;
    if (status == 0 && !watch->wanted && has_nothing_to_read(watch)) {
        watch_for(watch, UV_READABLE);
        return;
    }
    if (status < 0 || !watch->wanted) {
        uv_poll_stop(poll);
        watch->watched_events = 0;
    }
    if (!watch->wanted) {
        if (watch->expects_silence) {
            retire(watch);
        }
        return;
    }
    if ((events & UV_READABLE) != 0) {
        watch->heard_ms = uv_now(poll->loop);
        list_remove(&watch->suspect_link);
    }
    /* An answer, or a TLS alert, may be waiting to be read ahead of a socket's error. */
    int ready = status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT : curl_events_of(events);
    watch->sockets->on_ready(watch->sockets, descriptor_of(watch), ready);
}

static void watch_for(struct watch *watch, int events)
{
    if (events != watch->watched_events) {
        watch->watched_events = events;
        uv_poll_start(&watch->poll, events, on_poll);
    }
}

static void lose_interest(struct watch *watch, CURL *easy)
{
    long version = CURL_HTTP_VERSION_NONE;
    curl_easy_getinfo(easy, CURLINFO_HTTP_VERSION, &version);
    watch->expects_silence = version == CURL_HTTP_VERSION_1_0 || version == CURL_HTTP_VERSION_1_1;
    watch->wanted = false;
    if (watch->group == NULL) {
        remove_watch(watch);
    } else if (list_is_linked(&watch->suspect_link)) {
        retire(watch);
    }
}

void sockets_init(struct sockets *sockets, uv_loop_t *loop,
                  void (*on_ready)(struct sockets *, curl_socket_t, int))
{
    *sockets = (struct sockets){.loop = loop, .on_ready = on_ready};
}

void sockets_free(struct sockets *sockets)
{
    struct map_node *node = NULL;
    while ((node = map_next(&sockets->watches, NULL)) != NULL) {
        remove_watch(CONTAINER_OF(node, struct watch, node));
    }
    map_free(&sockets->watches);
    map_free(&sockets->groups);
}

curl_socket_t sockets_open(struct sockets *sockets, const struct curl_sockaddr *address)
{
    int descriptor = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (descriptor < 0) {
        return CURL_SOCKET_BAD;
    }
    /* It may have the number of a socket that libcurl has just closed in silence. libcurl then sees
     * no change to tell us of, but the kernel has dropped the watch. */
    struct watch *inherited = find_watch(sockets, descriptor);
    if (inherited != NULL) {
        uv_poll_start(&inherited->poll, inherited->watched_events, on_poll);
    }
    return descriptor;
}

void sockets_adopt(struct sockets *sockets, curl_socket_t descriptor, int64_t peer, int local_port)
{
    struct watch *watch = find_watch(sockets, descriptor);
    if (watch == NULL) {
        watch = add_watch(sockets, descriptor);
    }
    if (watch != NULL) {
        leave_group(watch);
        join_group(watch, peer);
        watch->local_port = local_port;
    }
}

int sockets_on_close(void *context, curl_socket_t descriptor)
{
    struct watch *watch = find_watch(context, descriptor);
    if (watch != NULL) {
        remove_watch(watch);
    }
    return close(descriptor);
}

void sockets_set_interest(struct sockets *sockets, CURL *easy, curl_socket_t descriptor,
                          int interest)
{
    struct watch *watch = find_watch(sockets, descriptor);
    if (watch == NULL && interest != CURL_POLL_REMOVE) {
        watch = add_watch(sockets, descriptor);
    }
    if (watch == NULL) {
        return;
    }
    if (interest == CURL_POLL_REMOVE) {
        lose_interest(watch, easy);
        return;
    }
    watch->wanted = true;
    watch_for(watch, ((interest & CURL_POLL_IN) != 0 ? UV_READABLE : 0) |
                         ((interest & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0));
}

/* `get_name` is getsockname or getpeername. */
static bool read_end(curl_socket_t descriptor, __typeof__(getsockname) *get_name,
                     struct address *address, int *port)
{
    struct sockaddr_storage end = {0};
    socklen_t size = sizeof end;
    return get_name(descriptor, (struct sockaddr *)&end, &size) == 0 &&
           address_from_socket((struct sockaddr *)&end, address, port);
}

bool socket_has_ends(curl_socket_t descriptor, const struct socket_ends *ends)
{
    struct address address;
    int port = 0;
    return read_end(descriptor, getsockname, &address, &port) && port == ends->local_port &&
           read_end(descriptor, getpeername, &address, &port) && port == ends->peer_port &&
           memcmp(address.bytes, ends->peer.bytes, sizeof address.bytes) == 0;
}

/* An HTTP/2 connection outlives a request that timed out, and its other requests deserve their
 * time. It becomes a suspect, to be cleared by an answer or retired once it is idle. */
void sockets_retire_silent(struct sockets *sockets, int64_t peer, int local_port, uint64_t since_ms)
{
    struct group *group = find_group(sockets, peer);
    if (group == NULL) {
        return;
    }
    LIST_EACH (link, &group->watches) {
        struct watch *watch = CONTAINER_OF(link, struct watch, group_link);
        if (watch->heard_ms > since_ms) {
            continue;
        }
        if (!watch->wanted) {
            retire(watch);
        } else if (watch->local_port == local_port && !list_is_linked(&watch->suspect_link)) {
            list_append(&group->suspects, &watch->suspect_link);
        }
    }
}

bool sockets_has_peer(const struct sockets *sockets, int64_t peer)
{
    return find_group(sockets, peer) != NULL;
}

bool sockets_has_suspect(const struct sockets *sockets, int64_t peer)
{
    const struct group *group = find_group(sockets, peer);
    return group != NULL && !list_is_empty(&group->suspects);
}
