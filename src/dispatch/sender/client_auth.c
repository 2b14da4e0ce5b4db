/* Follows OpenSSL's handshake as far as client certificates go. A sender's thread. */
#include "client_auth.h"

#include <curl/curl.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <string.h>

static void on_context_freed(void *context, void *item, CRYPTO_EX_DATA *items, int index,
                             long number, void *pointer)
{
    (void)context;
    (void)items;
    (void)index;
    (void)number;
    (void)pointer;
    struct client_auth *auth = item;
    if (auth != NULL) {
        auth->ssl_context = NULL;
    }
}

static int claimed_index;

static void claim_index(void)
{
    claimed_index = SSL_CTX_get_ex_new_index(0, NULL, NULL, NULL, on_context_freed);
}

static int follower_index(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, claim_index);
    return claimed_index;
}

/* It goes by the types of the messages, which TLS fixes. OpenSSL's numbers for the states of a
 * handshake differ between versions that share a soname. */
static void on_message(int is_outgoing, int version, int content_type, const void *message,
                       size_t size, SSL *ssl, void *unused)
{
    (void)version;
    (void)unused;
    if (is_outgoing || content_type != SSL3_RT_HANDSHAKE || size == 0) {
        return;
    }
    struct client_auth *auth = SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), follower_index());
    if (auth == NULL) {
        return;
    }
    unsigned char type = *(const unsigned char *)message;
    if (type == SSL3_MT_CERTIFICATE_REQUEST) {
        auth->awaits_judgement = SSL_version(ssl) >= TLS1_3_VERSION;
    } else if (type == SSL3_MT_NEWSESSION_TICKET) {
        auth->awaits_judgement = false;
    }
}

bool client_auth_is_supported(void)
{
    const char *library = curl_version_info(CURLVERSION_NOW)->ssl_version;
    return library != NULL && strncmp(library, "OpenSSL/", strlen("OpenSSL/")) == 0;
}

void client_auth_follow(struct client_auth *auth, void *ssl_context)
{
    client_auth_reset(auth);
    if (SSL_CTX_set_ex_data(ssl_context, follower_index(), auth) == 1) {
        auth->ssl_context = ssl_context;
        SSL_CTX_set_msg_callback(ssl_context, on_message);
    }
}

void client_auth_reset(struct client_auth *auth)
{
    if (auth->ssl_context != NULL) {
        SSL_CTX_set_ex_data(auth->ssl_context, follower_index(), NULL);
    }
    *auth = (struct client_auth){0};
}
