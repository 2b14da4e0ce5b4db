/* Sets up libcurl's easy handle for an attempt. Loop thread, but transfer_sign and the callbacks
 * run on a sender's. */
#include "transfer.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"
#include "hookline/base/text.h"
#include "hookline/crypto/crypto.h"
#include "redact.h"
#include "sender/resumption.h"
#include "url_parts.h"

#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CA_CACHE_SECONDS = 3600 };

static size_t on_body(char *data, size_t item_size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t size = item_size * count;
    size_t room = transfer->attempt.kept_bytes - transfer->answer.size;
    buf_append(&transfer->answer, data, size < room ? size : room);
    transfer->attempt.received_bytes += size;
    return transfer->attempt.received_bytes <= TRANSFER_MAX_ANSWER_BYTES ? size : 0;
}

static CURLcode on_new_tls(CURL *easy, void *ssl_context, void *context)
{
    (void)easy;
    SSL_CTX_set_mode(ssl_context, SSL_MODE_RELEASE_BUFFERS); /* 33 KiB of each idle connection */
    resumption_protect(ssl_context);
    client_auth_follow(context, ssl_context);
    return CURLE_OK;
}

static void set_callbacks(struct transfer *transfer)
{
    CURL *easy = transfer->easy;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->curl_error);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, connecting_on_open);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, connecting_on_ready);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, sockets_on_close);
    if (client_auth_is_supported()) {
        curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, on_new_tls);
        curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, &transfer->client_auth);
    }
}

/* The value for CURLOPT_CAPATH. NULL is best: with any folder set, libcurl parses the whole bundle
 * again for every connection. But from 8.21 NULL means the system's folder, which a private
 * authority has to shut out. */
static const char *ca_folder(bool has_private_authority)
{
    bool null_is_none =
        curl_version_info(CURLVERSION_NOW)->version_num < CURL_VERSION_BITS(8, 21, 0);
    return has_private_authority && !null_is_none ? "/dev/null" : NULL;
}

static void set_lasting_options(CURL *easy, const struct dispatch_options *options)
{
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)options->connect_timeout_ms);

    /* Otherwise a timeout during a slow lookup waits for the resolver, and the loop with it. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);

    /* Empty strings keep libcurl from consulting the environment. */
    curl_easy_setopt(easy, CURLOPT_PROXY, options->proxy != NULL ? options->proxy : "");
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");

    if (options->ca_file != NULL) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, options->ca_file);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, options->ca_file);
    }
    curl_easy_setopt(easy, CURLOPT_CAPATH, ca_folder(options->ca_file != NULL));
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, ca_folder(options->ca_file != NULL));
}

static void set_pem(CURL *easy, CURLoption option, char *pem)
{
    struct curl_blob blob = {.data = pem, .len = span_of(pem).size, .flags = CURL_BLOB_COPY};
    curl_easy_setopt(easy, option, pem != NULL ? &blob : NULL);
}

/* libcurl compares the CA and the certificate before it reuses a connection or a TLS session, so
 * no endpoint borrows another's trust or identity. */
static void set_tls_material(struct transfer *transfer, const struct endpoint *endpoint)
{
    bool has_material = endpoint->ca_pem != NULL || endpoint->client_cert_pem != NULL;
    if (has_material || transfer->has_tls_material) {
        set_pem(transfer->easy, CURLOPT_CAINFO_BLOB, endpoint->ca_pem);
        set_pem(transfer->easy, CURLOPT_SSLCERT_BLOB, endpoint->client_cert_pem);
        set_pem(transfer->easy, CURLOPT_SSLKEY_BLOB, endpoint->client_key_pem);
        bool is_private = endpoint->ca_pem != NULL || transfer->commons->options.ca_file != NULL;
        curl_easy_setopt(transfer->easy, CURLOPT_CAPATH, ca_folder(is_private));
    }
    transfer->has_tls_material = has_material;
}

/* A cached CA bundle may be no older than the options, so that a reload reads the file again. */
static long ca_cache_seconds(const struct transfer *transfer)
{
    int64_t age_ms = (transfer->attempt.started_us - transfer->commons->configured_us) / 1000;
    return (long)number_min(number_max(age_ms / SECOND_MS, 1), MAX_CA_CACHE_SECONDS);
}

static void set_connection_options(struct transfer *transfer,
                                   const struct dispatch_request *request)
{
    if (transfer->target.https) {
        curl_easy_setopt(transfer->easy, CURLOPT_CA_CACHE_TIMEOUT, ca_cache_seconds(transfer));
    }
    set_tls_material(transfer, request->endpoint);
}

static void set_request_options(struct transfer *transfer, const struct dispatch_request *request)
{
    CURL *easy = transfer->easy;
    struct message *message = &transfer->message;
    int64_t timeout_ms = request->endpoint->timeout_ms > 0 ? request->endpoint->timeout_ms
                                                           : transfer->commons->options.timeout_ms;
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, message->method);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)message->body.size);

    /* Given NULL, libcurl would read the body from standard input. */
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, message->body.size > 0 ? message->body.data : "");
}

static bool has_same_root(const char *url, const char *other)
{
    struct span left = url_parts_of(url).root;
    struct span right = url_parts_of(other).root;
    return left.size == right.size && memcmp(left.data, right.data, left.size) == 0;
}

/* Parsing is expensive, and a transfer often goes where it went last. A URL can fail here only if
 * it was stored under laxer rules. */
static bool find_target(struct transfer *transfer, const char *url)
{
    struct url *target = &transfer->target;
    if (target->text != NULL && has_same_root(url, target->text)) {
        return true;
    }
    url_clear(target);
    if (!url_parse(url, target, &transfer->own_error)) {
        transfer->attempt.own_fault = FAULT_BLOCKED;
        return error_wrap(&transfer->own_error, "url");
    }
    return true;
}

/* An endpoint with its own authority or certificate is a peer apart, which shares no session. */
static int64_t peer_key_of(const struct url *target, const struct endpoint *endpoint)
{
    int64_t material = 0;
    if (endpoint->ca_pem != NULL || endpoint->client_cert_pem != NULL) {
        struct span parts[] = {
            span_of(endpoint->ca_pem), {"", 1}, span_of(endpoint->client_cert_pem)};
        memcpy(&material, crypto_sha256(parts, COUNT_OF(parts)).bytes, sizeof material);
    }
    return map_key_of(span_of(target->authority)) ^ material ^ target->https;
}

/* NULL leaves the parsing to each attempt. libcurl 7.88 loses an IPv6 address's zone when it copies
 * a parsed URL. */
static CURLU *parse_for_reuse(const char *url)
{
    CURLU *parsed = strchr(url, '[') == NULL ? curl_url() : NULL;
    if (parsed != NULL && curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK) {
        curl_url_cleanup(parsed);
        return NULL;
    }
    return parsed;
}

/* libcurl parses a URL's text for every request, so one that recurs is given to it parsed. */
static void set_url(struct transfer *transfer, const char *url)
{
    if (!text_equals(transfer->url.data, url)) {
        buf_clear(&transfer->url);
        buf_append_text(&transfer->url, url);
        curl_easy_setopt(transfer->easy, CURLOPT_CURLU, NULL);
        curl_easy_setopt(transfer->easy, CURLOPT_URL, url);
        curl_url_cleanup(transfer->parsed_url);
        transfer->parsed_url = NULL;
    } else if (transfer->parsed_url == NULL) {
        transfer->parsed_url = parse_for_reuse(url);
        if (transfer->parsed_url != NULL) {
            curl_easy_setopt(transfer->easy, CURLOPT_CURLU, transfer->parsed_url);
        }
    }
}

static void begin_attempt(struct transfer *transfer, const struct dispatch_request *request)
{
    const char *proxy = transfer->commons->options.proxy;
    transfer->attempt = (struct attempt){
        .started_us = clock_monotonic_us(),
        .unguarded = request->unguarded,
        .kept_bytes = request->grant != NULL ? TRANSFER_MAX_ANSWER_BYTES : REDACT_INPUT_BYTES,
        .has_client_certificate = request->endpoint->client_cert_pem != NULL,
        .wants_fresh_connection = request->fresh_connection,
        .wants_http1 = request->endpoint->http_version == HTTP_VERSION_1_1,
        .proxied = proxy != NULL && proxy[0] != '\0',
    };
    transfer->curl_error[0] = '\0';
    buf_clear(&transfer->answer);
    buf_clear(&transfer->dialled);
}

struct transfer *transfer_new(struct transfer_commons *commons)
{
    struct transfer *transfer = mem_alloc(sizeof *transfer);
    list_init(&transfer->link);
    list_init(&transfer->dropped_link);
    transfer->commons = commons;
    transfer->configured_us = commons->configured_us;
    transfer->easy = curl_easy_init();
    if (transfer->easy != NULL) {
        set_callbacks(transfer);
        set_lasting_options(transfer->easy, &commons->options);
    }
    return transfer;
}

void transfer_free(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->easy);
    buf_free(&transfer->url);
    curl_url_cleanup(transfer->parsed_url);
    url_clear(&transfer->target);
    message_free(&transfer->message);
    buf_free(&transfer->removal_text);
    buf_free(&transfer->dialled);
    buf_free(&transfer->answer);
    buf_free(&transfer->error_text);
    buf_free(&transfer->response_text);
    free(transfer);
}

/* Before 8.17 libcurl counts resends over a handle's whole life, and fails every sixth. Any attempt
 * that sent its request and then failed may have begun one. */
bool transfer_is_reusable(const struct transfer *transfer)
{
    bool was_answered_at_once = transfer->attempt.sends == 1 && transfer->attempt.code == CURLE_OK;
    return transfer->easy != NULL && transfer->configured_us == transfer->commons->configured_us &&
           (transfer->attempt.sends == 0 || was_answered_at_once);
}

bool transfer_prepare(struct transfer *transfer, const struct dispatch_request *request)
{
    begin_attempt(transfer, request);
    if (!message_prepare(&transfer->message, request, &transfer->own_error)) {
        transfer->attempt.own_fault = FAULT_LOCAL;
        transfer->attempt.unrenderable = true;
        return false;
    }
    if (!find_target(transfer, request->url)) {
        return false;
    }
    if (transfer->easy == NULL) {
        return transfer_fail(transfer, FAULT_LOCAL, "out of memory");
    }
    transfer->peer = peer_key_of(&transfer->target, request->endpoint);
    set_url(transfer, transfer->message.url.data);
    set_connection_options(transfer, request);
    set_request_options(transfer, request);
    return true;
}

bool transfer_sign(struct transfer *transfer)
{
    struct transfer_commons *commons = transfer->commons;
    struct message *message = &transfer->message;
    pthread_rwlock_rdlock(&commons->lock);
    bool is_signed = message_sign(message, &commons->options, &transfer->own_error);
    pthread_rwlock_unlock(&commons->lock);
    if (!is_signed) {
        transfer->attempt.own_fault = FAULT_LOCAL;
        transfer->attempt.unprepared = true;
        return false;
    }
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, request_headers_list(&message->headers));
    return true;
}

long transfer_info(const struct transfer *transfer, CURLINFO info)
{
    long value = 0;
    curl_easy_getinfo(transfer->easy, info, &value);
    return value;
}

bool transfer_fail(struct transfer *transfer, enum fault fault, const char *reason)
{
    transfer->attempt.own_fault = fault;
    return error_set(&transfer->own_error, "%s", reason);
}
