/* Remembers the peers that were used last. A sender's thread. */
#include "peers.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"

#include <stdlib.h>
#include <string.h>

enum { DNS_CACHE_SECONDS = 60 };

/* Resuming a session skips the check of the certificate, and each resumption brings a new session.
 * So a peer has to show its certificate again after this long. */
static const int64_t MAX_CACHE_AGE_US = HOUR_MS * 1000;

/* How long a peer gets whole handshakes after one that may have been resumed has failed. */
static const int64_t NO_RESUMING_US = 6 * HOUR_MS * 1000;

enum protocol {
    PROTOCOL_UNKNOWN,     /* HTTP/2 is offered, but has not been taken */
    PROTOCOL_HTTP2,       /* its last answer came by HTTP/2 */
    PROTOCOL_HTTP2_BROKE, /* since that answer, a connection has broken */
    PROTOCOL_HTTP1_TRIAL, /* HTTP/2 has failed, and HTTP/1.1 has yet to do better */
    PROTOCOL_HTTP1        /* HTTP/1.1 did better */
};

struct peer {
    struct map_node node;
    struct list link;
    enum protocol protocol;
    bool lookup_failed;

    /* libcurl's own caches would not do: that of sessions has a few places in each easy handle, and
     * that of names is walked after every request. */
    CURLSH *cache;
    int64_t cache_made_us;
    int64_t cache_configured_us; /* names the options, and so the authorities, that it is for */
    bool may_have_session;       /* a connection has been made with this cache */
    int64_t no_resuming_until_us;
};

/* libcurl refuses to free a cache that a transfer still uses, so the last of those frees it. */
static void drop_cache(struct peer *peer)
{
    curl_share_cleanup(peer->cache);
    peer->cache = NULL;
    peer->may_have_session = false;
}

static void forget_oldest(struct peers *peers)
{
    struct peer *oldest = CONTAINER_OF(list_pop(&peers->by_use), struct peer, link);
    map_remove(&peers->by_key, &oldest->node);
    drop_cache(oldest);
    free(oldest);
}

static struct peer *add_peer(struct peers *peers, int64_t key)
{
    if (peers->by_key.count == peers->capacity) {
        forget_oldest(peers);
    }
    struct peer *peer = mem_alloc(sizeof *peer);
    peer->node.key = key;
    list_init(&peer->link);
    map_insert(&peers->by_key, &peer->node);
    return peer;
}

static struct peer *use_peer(struct peers *peers, int64_t key)
{
    struct map_node *node = map_find(&peers->by_key, key);
    struct peer *peer = node != NULL ? CONTAINER_OF(node, struct peer, node) : add_peer(peers, key);
    list_remove(&peer->link);
    list_append(&peers->by_use, &peer->link);
    return peer;
}

void peers_init(struct peers *peers, size_t capacity)
{
    *peers = (struct peers){.capacity = capacity};
    list_init(&peers->by_use);
}

void peers_free(struct peers *peers)
{
    while (!list_is_empty(&peers->by_use)) {
        forget_oldest(peers);
    }
    map_free(&peers->by_key);
}

/* Even a plain peer's has room for sessions. Otherwise libcurl would give the easy handle a cache
 * of its own, which it leaks when the handle is next lent one. */
static void make_cache(struct peer *peer, const struct transfer *transfer)
{
    peer->cache = curl_share_init();
    peer->cache_made_us = transfer->attempt.started_us;
    peer->cache_configured_us = transfer->configured_us;
    curl_share_setopt(peer->cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
    curl_share_setopt(peer->cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
}

static void drop_cache_if_old(struct peer *peer, int64_t now_us)
{
    if (now_us - peer->cache_made_us > MAX_CACHE_AGE_US) {
        drop_cache(peer);
    }
}

void peers_drop_old_caches(struct peers *peers, int64_t now_us)
{
    LIST_EACH (link, &peers->by_use) {
        drop_cache_if_old(CONTAINER_OF(link, struct peer, link), now_us);
    }
}

static void lend_cache(struct peer *peer, struct transfer *transfer)
{
    struct attempt *attempt = &transfer->attempt;
    drop_cache_if_old(peer, attempt->started_us);
    if (peer->cache == NULL || peer->cache_configured_us != transfer->configured_us) {
        drop_cache(peer);
        make_cache(peer, transfer);
    }
    attempt->cache = peer->cache;
    curl_easy_setopt(transfer->easy, CURLOPT_SHARE, peer->cache);
    curl_easy_setopt(transfer->easy, CURLOPT_SSL_SESSIONID_CACHE,
                     (long)(attempt->started_us >= peer->no_resuming_until_us));
}

/* A session may be why a handshake failed. Some servers issue ones that they then choke on. */
static void judge_cache(struct peer *peer, const struct attempt *attempt)
{
    if (attempt->code == CURLE_SSL_CONNECT_ERROR && peer->may_have_session) {
        peer->no_resuming_until_us = attempt->started_us + NO_RESUMING_US;
    }
    if (attempt->sends > 0) {
        peer->may_have_session = true;
    } else if (attempt->code == CURLE_SSL_CONNECT_ERROR ||
               attempt->code == CURLE_PEER_FAILED_VERIFICATION ||
               (attempt->code == CURLE_OPERATION_TIMEDOUT && peer->may_have_session)) {
        drop_cache(peer);
    }
}

static void take_back_cache(struct peer *peer, struct transfer *transfer)
{
    struct attempt *attempt = &transfer->attempt;
    curl_easy_setopt(transfer->easy, CURLOPT_SHARE, NULL);
    if (attempt->cache == peer->cache) {
        judge_cache(peer, attempt);
    } else {
        curl_share_cleanup(attempt->cache);
    }
    attempt->cache = NULL;
}

static bool avoids_http2(enum protocol protocol)
{
    return protocol == PROTOCOL_HTTP1_TRIAL || protocol == PROTOCOL_HTTP1;
}

static void advise_protocol(struct transfer *transfer, enum protocol protocol)
{
    struct attempt *attempt = &transfer->attempt;
    attempt->fell_back = avoids_http2(protocol);
    attempt->trusts_http2 = protocol == PROTOCOL_HTTP2;
    bool offers_http2 = transfer->target.https && !attempt->wants_http1 && !attempt->fell_back;
    curl_easy_setopt(transfer->easy, CURLOPT_HTTP_VERSION,
                     (long)(offers_http2 ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_1_1));

    /* Waiting for another transfer's handshake saves a connection, if that one can be shared. If it
     * cannot, libcurl 8.10 and later leave the others waiting, while their timeouts run. */
    curl_easy_setopt(transfer->easy, CURLOPT_PIPEWAIT,
                     (long)(offers_http2 && protocol != PROTOCOL_UNKNOWN));
}

/* libcurl 8.16 and later cache a failed lookup for 30 s, which would turn one lost packet into many
 * failed attempts. So that entry is removed. With a proxy, its name is all that the cache holds. */
static void advise_lookup(struct transfer *transfer, bool failed)
{
    bool proxied = transfer->attempt.proxied;
    struct curl_slist *removal = NULL;
    if (failed && !proxied) {
        buf_clear(&transfer->removal_text);
        buf_printf(&transfer->removal_text, "-%s", transfer->target.authority);
        transfer->removal = (struct curl_slist){.data = transfer->removal_text.data};
        removal = &transfer->removal;
    }
    curl_easy_setopt(transfer->easy, CURLOPT_RESOLVE, removal);
    curl_easy_setopt(transfer->easy, CURLOPT_DNS_CACHE_TIMEOUT,
                     failed && proxied ? 0L : (long)DNS_CACHE_SECONDS);
}

void peers_advise(struct peers *peers, struct transfer *transfer)
{
    struct peer *peer = use_peer(peers, transfer->peer);
    lend_cache(peer, transfer);
    advise_protocol(transfer, peer->protocol);
    advise_lookup(transfer, peer->lookup_failed);
}

/* The fallback lasts only once it has worked, since a few servers speak nothing but HTTP/2. */
static enum protocol judge_fallback(const struct transfer *transfer, enum protocol before)
{
    if (transfer_info(transfer, CURLINFO_RESPONSE_CODE) / 100 == 2) {
        return PROTOCOL_HTTP1;
    }
    return before == PROTOCOL_HTTP1_TRIAL ? PROTOCOL_UNKNOWN : before;
}

/* libcurl 7.88 also gives such a code, with a status and no message, when a server answers before
 * it has read the whole request. That is allowed, and costs nothing. */
static bool failed_in_http2(const struct transfer *transfer)
{
    CURLcode code = transfer->attempt.code;
    return (code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM) &&
           (transfer->curl_error[0] != '\0' ||
            transfer_info(transfer, CURLINFO_RESPONSE_CODE) == 0);
}

/* libcurl gives those codes also when a server merely restarts. That is forgiven once. */
static bool may_be_closed_connection(const struct transfer *transfer)
{
    return transfer->attempt.code == CURLE_HTTP2 ||
           strstr(transfer->curl_error, "end of the underlying") != NULL;
}

static enum protocol judge_protocol(const struct transfer *transfer, enum protocol before)
{
    const struct attempt *attempt = &transfer->attempt;
    if (attempt->fell_back) {
        return judge_fallback(transfer, before);
    }
    if (avoids_http2(before)) {
        return before; /* This attempt began before the fallback did. */
    }
    if (failed_in_http2(transfer)) {
        return attempt->trusts_http2 && may_be_closed_connection(transfer) ? PROTOCOL_HTTP2_BROKE
                                                                           : PROTOCOL_HTTP1_TRIAL;
    }
    long version = transfer_info(transfer, CURLINFO_HTTP_VERSION);
    if (version == CURL_HTTP_VERSION_NONE) {
        return before;
    }
    return version == CURL_HTTP_VERSION_2_0 ? PROTOCOL_HTTP2 : PROTOCOL_UNKNOWN;
}

void peers_learn(struct peers *peers, struct transfer *transfer)
{
    struct attempt *attempt = &transfer->attempt;
    struct peer *peer = use_peer(peers, transfer->peer);
    take_back_cache(peer, transfer);
    peer->lookup_failed =
        attempt->code == CURLE_COULDNT_RESOLVE_HOST || attempt->code == CURLE_COULDNT_RESOLVE_PROXY;
    if (transfer->target.https && !attempt->wants_http1) {
        peer->protocol = judge_protocol(transfer, peer->protocol);
        attempt->causes_fallback = failed_in_http2(transfer) && avoids_http2(peer->protocol);
    }
}
