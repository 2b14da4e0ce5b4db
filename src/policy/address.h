/* What the address guard needs to know of addresses, beyond egress.h. */
#pragma once

#include "hookline/policy/egress.h"

enum { ADDRESS_BITS = 128, ADDRESS_IPV4_OFFSET_BITS = 96 };

struct address_text {
    char text[48];
};

bool address_is_ipv4(const struct address *address);
bool address_in_range(const struct address *address, const struct address *network,
                      int prefix_bits);

/* The IPv4 address that a NAT64 or 6to4 one leads to. Any other is returned as it is. */
struct address address_unwrap(const struct address *address);

struct address_text address_format(const struct address *address);
