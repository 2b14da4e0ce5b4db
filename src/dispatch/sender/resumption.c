/* Copies a TLS session on its way into libcurl's cache, and on its way out. A sender's thread. */
#include "resumption.h"

/* Returns 1 if it keeps the caller's reference to the session. */
typedef int session_fn(SSL *ssl, SSL_SESSION *session);

static _Thread_local session_fn *cache_in_libcurl;

static int cache_a_copy(SSL *ssl, SSL_SESSION *session)
{
    SSL_SESSION *copy = SSL_SESSION_dup(session);
    if (copy != NULL && cache_in_libcurl(ssl, copy) == 0) {
        SSL_SESSION_free(copy);
    }
    return 0;
}

static void resume_a_copy(const SSL *ssl, int step, int value)
{
    (void)value;
    if (step == SSL_CB_HANDSHAKE_START && SSL_in_before(ssl) && SSL_get_session(ssl) != NULL) {
        SSL_SESSION *copy = SSL_SESSION_dup(SSL_get_session(ssl));
        SSL_set_session((SSL *)ssl, copy);
        SSL_SESSION_free(copy);
    }
}

void resumption_protect(SSL_CTX *context)
{
    session_fn *cache = SSL_CTX_sess_get_new_cb(context);
    if (cache != NULL) {
        /* libcurl turns off TLS 1.2's tickets, which are all that many servers offer. */
        SSL_CTX_clear_options(context, SSL_OP_NO_TICKET);
        cache_in_libcurl = cache;
        SSL_CTX_sess_set_new_cb(context, cache_a_copy);
        SSL_CTX_set_info_callback(context, resume_a_copy);
    }
}
