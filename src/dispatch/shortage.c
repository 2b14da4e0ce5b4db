/* Asks the kernel what libcurl's errors leave open. Only failed attempts pay for it. Any thread. */
#include "shortage.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Well over what one lookup needs, since the failed lookups have given theirs back by now. */
enum { SPARE_DESCRIPTORS = 16 };

bool shortage_is_errno(int number)
{
    return number == EMFILE || number == ENFILE || number == ENOBUFS || number == ENOMEM;
}

bool shortage_of_descriptors(void)
{
    int spare[SPARE_DESCRIPTORS];
    int count = 0;
    while (count < SPARE_DESCRIPTORS && (spare[count] = eventfd(0, EFD_CLOEXEC)) >= 0) {
        count++;
    }
    bool lacking = count < SPARE_DESCRIPTORS && shortage_is_errno(errno);
    while (count > 0) {
        close(spare[--count]);
    }
    return lacking;
}

/* EADDRNOTAVAIL also means that this machine has no address to reach the peer from, which lasts.
 * Connecting a datagram socket tells the two apart, and sends nothing. */
bool shortage_of_ports(int number, const struct sockaddr *peer, socklen_t peer_size)
{
    if (number != EADDRNOTAVAIL) {
        return false;
    }
    int probe = socket(peer->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0) {
        return shortage_is_errno(errno);
    }
    bool has_route = connect(probe, peer, peer_size) == 0;
    close(probe);
    return has_route;
}
