/* Keeps a host's cached TLS session fit to resume. A sender's thread.
 *
 * OpenSSL spoils a session once TLS 1.3 has resumed it, though the next one may come only with the
 * answer. Connections that start meanwhile would get whole handshakes, so each resumes a copy. */
#pragma once

#include <openssl/ssl.h>

/* Takes the context that libcurl has just made for a connection. */
void resumption_protect(SSL_CTX *context);
