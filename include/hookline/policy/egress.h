/* The address guard: where deliveries may go. No I/O. */
#pragma once

#include "hookline/policy/url.h"

#include <sys/socket.h>

/* IPv4 is held in its IPv4-mapped IPv6 form. */
struct address {
    unsigned char bytes[16];
};

/* Takes an IPv4 or IPv6 literal, the latter with or without brackets. */
bool address_parse(struct span text, struct address *address);
bool address_from_socket(const struct sockaddr *socket, struct address *address, int *port);
bool address_is_loopback(const struct address *address);
bool address_is_unspecified(const struct address *address);

/* Also judges an IPv4 address that an IPv6 one embeds (NAT64, 6to4). */
bool address_is_global(const struct address *address);

/* A range, or a host name, where "*.example.com" covers the names below it. */
struct egress_rule {
    char *host; /* NULL for a range */
    struct address network;
    int prefix_bits; /* of the 128 */
};

/* A zeroed list is empty. */
struct egress_list {
    struct egress_rule *rules;
    size_t count;
};

/* Adds one CIDR, address or host name. */
bool egress_list_add(struct egress_list *list, struct span text, struct error *error);
void egress_list_clear(struct egress_list *list);

struct egress {
    struct egress_list allow;
    struct egress_list deny; /* wins over `allow` */
    bool https_only;

    /* Hookline's own listener, which nothing allows. Port 0 if it is not on TCP. If it listens on
     * every address, `own_addresses` lists the machine's; loopback is always covered. */
    struct address listener;
    int listener_port;
    struct egress_list own_addresses;
};

/* Judges what a URL shows by itself: its scheme, a denied name, a literal address, "localhost".
 * The error names the setting to change. */
bool egress_check_url(const struct egress *egress, const struct url *url, struct error *error);

/* Judges the address that `host` led to. The error names the setting to change. */
bool egress_check_address(const struct egress *egress, const char *host,
                          const struct address *address, int port, struct error *error);

/* Refuses only Hookline's own listener: the one rule that also binds alerts. */
bool egress_check_listener(const struct egress *egress, const struct address *address, int port,
                           struct error *error);
