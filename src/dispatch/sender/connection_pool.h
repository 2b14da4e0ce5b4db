/* One of libcurl's multi handles, with its connections and the transfers that run on them. A
 * sender's thread. */
#pragma once

#include "dispatch/transfer.h"

struct connection_pool;

/* Gets each transfer once, when it has ended, with its `attempt.code`. */
typedef void connection_pool_ended_fn(void *context, struct transfer *transfer);

/* NULL if libcurl is short of memory or descriptors. */
struct connection_pool *connection_pool_open(uv_loop_t *loop, int64_t max_idle,
                                             connection_pool_ended_fn *ended, void *context);

void connection_pool_start(struct connection_pool *pool, struct transfer *transfer);

/* True if it has a connection to the peer. */
bool connection_pool_has_peer(const struct connection_pool *pool, int64_t peer);

/* Its connections and its transfers together. */
int64_t connection_pool_load(const struct connection_pool *pool);

/* True if no transfer has run for so long that libcurl would use none of its connections. */
bool connection_pool_is_stale(const struct connection_pool *pool);

/* Ends what is running with FAULT_LOCAL. It is freed once the loop has closed its handles. */
void connection_pool_close(struct connection_pool *pool);
