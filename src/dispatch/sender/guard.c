/* The address guard's three checks: on the URL, before each connect, and before each request, as a
 * pooled connection may have been opened under other rules. A sender's thread. */
#include "dispatch/transfer.h"

bool guard_check_address(struct transfer *transfer, const struct address *address, int port)
{
    struct transfer_commons *commons = transfer->commons;
    struct error *error = &transfer->own_error;
    if (transfer->attempt.proxied) {
        return true; /* it is the proxy's, which the operator chose */
    }
    if (address == NULL) {
        return error_set(error, "the address is neither IPv4 nor IPv6");
    }
    /* A reload frees the old rules once it has put the new ones in place. */
    pthread_rwlock_rdlock(&commons->lock);
    const struct egress *egress = commons->options.egress;
    bool allowed = transfer->attempt.unguarded
                       ? egress_check_listener(egress, address, port, error)
                       : egress_check_address(egress, transfer->target.host, address, port, error);
    pthread_rwlock_unlock(&commons->lock);
    return allowed;
}

bool guard_check_target(struct transfer *transfer)
{
    struct transfer_commons *commons = transfer->commons;
    pthread_rwlock_rdlock(&commons->lock);
    bool allowed =
        transfer->attempt.unguarded ||
        egress_check_url(commons->options.egress, &transfer->target, &transfer->own_error);
    pthread_rwlock_unlock(&commons->lock);
    if (!allowed) {
        transfer->attempt.own_fault = FAULT_BLOCKED;
        return error_wrap(&transfer->own_error, "url");
    }
    return true;
}
