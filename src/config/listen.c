/* Reads and writes addresses to listen on. Any thread. */
#include "hookline/config/listen.h"

#include "hookline/base/units.h"
#include "hookline/policy/egress.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>

#define UNIX_PREFIX "unix:"
#define EXAMPLES "such as 127.0.0.1:8470, [::1]:8470 or unix:/run/hookline/api.sock"

static bool parse_unix(const char *path, struct listen_address *address, struct error *error)
{
    struct sockaddr_un *socket = (struct sockaddr_un *)&address->socket;
    size_t size = strlen(path);
    if (size == 0 || size >= sizeof socket->sun_path) {
        return error_set(error, "a socket's path must have 1 to %zu bytes",
                         sizeof socket->sun_path - 1);
    }
    socket->sun_family = AF_UNIX;
    memcpy(socket->sun_path, path, size + 1);
    address->size = sizeof *socket;
    return true;
}

static bool read_ip(int family, struct span host, void *bytes)
{
    char text[INET6_ADDRSTRLEN] = "";
    if (host.size >= sizeof text) {
        return false;
    }
    memcpy(text, host.data, host.size);
    return inet_pton(family, text, bytes) == 1;
}

static bool parse_ipv4(struct span host, uint16_t port, struct listen_address *address)
{
    struct sockaddr_in *socket = (struct sockaddr_in *)&address->socket;
    socket->sin_family = AF_INET;
    socket->sin_port = htons(port);
    address->size = sizeof *socket;
    bool named = span_equals_nocase(host, "localhost");
    return read_ip(AF_INET, named ? span_of("127.0.0.1") : host, &socket->sin_addr);
}

static bool parse_ipv6(struct span host, uint16_t port, struct listen_address *address)
{
    if (host.size < 2 || host.data[0] != '[' || host.data[host.size - 1] != ']') {
        return false;
    }
    struct sockaddr_in6 *socket = (struct sockaddr_in6 *)&address->socket;
    *socket = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    address->size = sizeof *socket;
    return read_ip(AF_INET6, (struct span){host.data + 1, host.size - 2}, &socket->sin6_addr);
}

bool listen_parse(const char *text, struct listen_address *address, struct error *error)
{
    *address = (struct listen_address){0};
    if (strncasecmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0) {
        return parse_unix(text + strlen(UNIX_PREFIX), address, error);
    }
    const char *colon = strrchr(text, ':');
    int64_t port = 0;
    if (colon == NULL || !units_parse_integer(span_of(colon + 1), &port, error)) {
        return error_set(error, "expected an address and a port, " EXAMPLES);
    }
    if (port < 0 || port > UINT16_MAX) {
        return error_set(error, "the port must be from 0 to %d", UINT16_MAX);
    }
    struct span host = {text, (size_t)(colon - text)};
    if (!parse_ipv4(host, (uint16_t)port, address) && !parse_ipv6(host, (uint16_t)port, address)) {
        return error_set(error, "expected an IP address or localhost before the port, " EXAMPLES
                                "; 0.0.0.0 stands for every address");
    }
    return true;
}

bool listen_is_local(const struct listen_address *address)
{
    struct address ip;
    int port = 0;
    return address->socket.ss_family == AF_UNIX ||
           (address_from_socket((const struct sockaddr *)&address->socket, &ip, &port) &&
            address_is_loopback(&ip));
}

struct listen_text listen_format(const struct listen_address *address)
{
    struct listen_text out = {""};
    char host[INET6_ADDRSTRLEN] = "";
    if (address->socket.ss_family == AF_UNIX) {
        const struct sockaddr_un *socket = (const struct sockaddr_un *)&address->socket;
        (void)snprintf(out.text, sizeof out.text, UNIX_PREFIX "%.*s", (int)sizeof socket->sun_path,
                       socket->sun_path);
    } else if (address->socket.ss_family == AF_INET6) {
        const struct sockaddr_in6 *socket = (const struct sockaddr_in6 *)&address->socket;
        inet_ntop(AF_INET6, &socket->sin6_addr, host, sizeof host);
        (void)snprintf(out.text, sizeof out.text, "[%s]:%d", host, ntohs(socket->sin6_port));
    } else {
        const struct sockaddr_in *socket = (const struct sockaddr_in *)&address->socket;
        inet_ntop(AF_INET, &socket->sin_addr, host, sizeof host);
        (void)snprintf(out.text, sizeof out.text, "%s:%d", host, ntohs(socket->sin_port));
    }
    return out;
}
