/* Copies a TLS session on its way out of libcurl's cache. A sender's thread. */
#include "resumption.h"

#include <stdbool.h>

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
    bool caches_sessions = SSL_CTX_sess_get_new_cb(context) != NULL;
    if (caches_sessions) {
        /* libcurl turns off TLS 1.2's tickets, which are all that many servers offer. */
        SSL_CTX_clear_options(context, SSL_OP_NO_TICKET);
        SSL_CTX_set_info_callback(context, resume_a_copy);
    }
}
