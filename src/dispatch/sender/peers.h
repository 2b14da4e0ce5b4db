/* What attempts have shown about each peer, that is, each host and port as seen with one trust and
 * identity: its address, its TLS sessions, and whether it speaks HTTP/2 correctly. A sender's
 * thread. */
#pragma once

#include "dispatch/transfer.h"

struct peers {
    struct map by_key;
    struct list by_use; /* the least recently used first */
    size_t capacity;    /* a peer that is forgotten is only learnt again */
};

void peers_init(struct peers *peers, size_t capacity);

/* Call it once no transfer runs. */
void peers_free(struct peers *peers);

/* Frees the addresses and sessions that are too old to be used. */
void peers_drop_old_caches(struct peers *peers, int64_t now_us);

/* Sets the options that depend on the transfer's peer. Call it before the transfer starts. */
void peers_advise(struct peers *peers, struct transfer *transfer);

/* Takes each advised transfer once it has ended, with its `attempt.code`. */
void peers_learn(struct peers *peers, struct transfer *transfer);
