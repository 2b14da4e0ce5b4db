/* A thread that signs and sends, for its part of the hosts. A transfer belongs to one thread at a
 * time. Call these from the loop thread, after curl_global_init. */
#pragma once

#include "dispatch/transfer.h"

struct sender;

/* The limits are this sender's own, and at least 1. `on_finished` is woken when there are transfers
 * to take. NULL if descriptors are short. */
struct sender *sender_start(int64_t idle_connections, int64_t cached_hosts,
                            uv_async_t *on_finished);

/* Prepared transfers gather until they are handed over, which wakes the thread. */
void sender_add(struct sender *sender, struct transfer *transfer);
void sender_hand_over(struct sender *sender);

/* How many have been added and not yet started. */
int64_t sender_unstarted(const struct sender *sender);

/* Moves the ended transfers to the end of a list. */
void sender_take_finished(struct sender *sender, struct list *transfers);

/* Ends the thread and frees the sender. Every transfer that it still had is added to the list; one
 * that had not ended has FAULT_LOCAL. */
void sender_stop(struct sender *sender, struct list *transfers);
