/* Recognises passing shortages of our own, for which no endpoint is to blame. Any thread. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

bool shortage_is_errno(int number);

/* True if too few descriptors are free to look up a name. */
bool shortage_of_descriptors(void);

/* True if connect() to `peer` failed with `number` because no local port was free. */
bool shortage_of_ports(int number, const struct sockaddr *peer, socklen_t peer_size);
