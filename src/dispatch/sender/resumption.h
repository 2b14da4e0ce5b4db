/* Keeps a host's cached TLS session fit to resume. A sender's thread.
 *
 * OpenSSL spoils the session of a connection in two usual cases: when TLS 1.3 has resumed it,
 * though the next one comes only with the answer, and when the server closes with no alert. So no
 * connection works on the very session that is in libcurl's cache. */
#pragma once

#include <openssl/ssl.h>

/* Takes the context that libcurl has just made for a connection. */
void resumption_protect(SSL_CTX *context);
