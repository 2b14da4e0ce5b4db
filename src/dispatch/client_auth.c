/* Follows OpenSSL's handshake as far as client certificates go. Loop thread. */
#include "client_auth.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"

#include <curl/curl.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

/* Owned by an SSL_CTX, of which libcurl makes one for each connection. */
struct follower {
    int64_t peer;
    struct client_auth_doubt *latest;
    bool awaits_judgement;
};

static void on_context_freed(void *context, void *item, CRYPTO_EX_DATA *items, int index,
                             long number, void *pointer)
{
    (void)context;
    (void)items;
    (void)index;
    (void)number;
    (void)pointer;
    struct follower *follower = item;
    if (follower != NULL && follower->awaits_judgement) {
        *follower->latest = (struct client_auth_doubt){follower->peer, clock_monotonic_us()};
    }
    free(follower);
}

static int follower_index(void)
{
    static int index = -1;
    if (index < 0) {
        index = SSL_CTX_get_ex_new_index(0, NULL, NULL, NULL, on_context_freed);
    }
    return index;
}

static void on_progress(const SSL *ssl, int event, int value)
{
    (void)event;
    (void)value;
    struct follower *follower = SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), follower_index());
    OSSL_HANDSHAKE_STATE state = SSL_get_state(ssl);
    if (state == TLS_ST_CR_CERT_REQ) {
        follower->awaits_judgement = SSL_version(ssl) >= TLS1_3_VERSION;
    } else if (state == TLS_ST_CR_SESSION_TICKET) {
        follower->awaits_judgement = false;
    }
}

bool client_auth_is_supported(void)
{
    const char *library = curl_version_info(CURLVERSION_NOW)->ssl_version;
    return library != NULL && strncmp(library, "OpenSSL/", strlen("OpenSSL/")) == 0;
}

void client_auth_follow(void *ssl_context, int64_t peer, struct client_auth_doubt *latest)
{
    struct follower *follower = mem_alloc(sizeof *follower);
    *follower = (struct follower){.peer = peer, .latest = latest};
    if (SSL_CTX_set_ex_data(ssl_context, follower_index(), follower) == 1) {
        SSL_CTX_set_info_callback(ssl_context, on_progress);
    } else {
        free(follower);
    }
}
