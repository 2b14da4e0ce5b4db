/* Addresses to listen on. No name is ever looked up. Any thread. */
#pragma once

#include "hookline/base/error.h"

#include <sys/socket.h>

/* What bind() takes. */
struct listen_address {
    struct sockaddr_storage socket;
    socklen_t size;
};

/* Takes "127.0.0.1:PORT", "[::1]:PORT", "localhost:PORT" (which is 127.0.0.1) or "unix:PATH". */
bool listen_parse(const char *text, struct listen_address *address, struct error *error);

/* True for loopback and for a Unix socket: no other machine can connect. */
bool listen_is_local(const struct listen_address *address);

struct listen_text {
    char text[128];
};

/* Gives what listen_parse reads, so that an address from getsockname() can be shown. */
struct listen_text listen_format(const struct listen_address *address);
