/* Shares out the slots: tiers take turns, hosts within a tier, and endpoints within a host. */
#include "state.h"

#include <stdlib.h>

/* The same rules hold on each host and overall. An eighth of the slots is kept for endpoints known
 * to be fast, so that they get through even if many others stall at once, and half of that for
 * their first request. Slow endpoints share half. One that has yet to answer gets more than one
 * slot only in quiet times. */
static bool has_room(const struct pool *pool, int64_t slots, enum tier tier)
{
    int64_t unproven = pool->used[PACE_NEW] + pool->used[PACE_SLOW];
    int64_t used = unproven + pool->used[PACE_FAST];
    int64_t reserved = slots / 8;
    int64_t unreserved = slots - reserved;

    switch (tier) {
    case TIER_FAST_MORE:
        return used < unreserved + reserved / 2;
    case TIER_NEW_FIRST:
        return used < slots && unproven < unreserved;
    case TIER_NEW_MORE:
        return used < slots / 4;
    case TIER_SLOW:
        return used < slots && unproven < unreserved &&
               pool->used[PACE_SLOW] < number_max(slots / 2, 1);
    default:
        return used < slots;
    }
}

static enum tier tier_of(const struct sched_endpoint *endpoint)
{
    if (endpoint->pace == PACE_SLOW) {
        return TIER_SLOW;
    }
    if (endpoint->pace == PACE_NEW) {
        return endpoint->slots == 0 ? TIER_NEW_FIRST : TIER_NEW_MORE;
    }
    return endpoint->slots == 0 ? TIER_FAST_FIRST : TIER_FAST_MORE;
}

static struct host *find_or_add_host(struct sched *sched, int64_t key)
{
    struct map_node *node = map_find(&sched->hosts, key);
    if (node != NULL) {
        return CONTAINER_OF(node, struct host, node);
    }
    struct host *host = mem_alloc(sizeof *host);
    host->node.key = key;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        list_init(&host->turns[tier].link);
        list_init(&host->turns[tier].endpoints);
        host->turns[tier].host = host;
    }
    map_insert(&sched->hosts, &host->node);
    return host;
}

void slots_join_host(struct sched *sched, struct sched_endpoint *endpoint, int64_t host_key,
                     int64_t now_ms)
{
    if (endpoint->host != NULL && endpoint->host->node.key == host_key) {
        return;
    }
    slots_leave_host(sched, endpoint, now_ms);
    endpoint->host = find_or_add_host(sched, host_key);
    endpoint->host->endpoints++;
    endpoint->host->pool.used[endpoint->pace] += endpoint->slots;
}

void slots_leave_host(struct sched *sched, struct sched_endpoint *endpoint, int64_t now_ms)
{
    struct host *host = endpoint->host;
    if (host == NULL) {
        return;
    }
    list_remove(&endpoint->turn_link);
    endpoint->host = NULL;
    host->pool.used[endpoint->pace] -= endpoint->slots;
    host->endpoints--;
    slots_review_host(sched, host, now_ms);
}

void slots_adopt_rates(struct sched *sched, int64_t now_ms)
{
    rate_adopt(&sched->pool.limiter, sched->rules.rate, now_ms);
    for (struct map_node *node = NULL; (node = map_next(&sched->hosts, node)) != NULL;) {
        struct host *host = CONTAINER_OF(node, struct host, node);
        rate_adopt(&host->pool.limiter, sched->rules.host_rate, now_ms);
    }
}

void slots_free_hosts(struct sched *sched)
{
    struct map_node *next = map_next(&sched->hosts, NULL);
    while (next != NULL) {
        struct host *host = CONTAINER_OF(next, struct host, node);
        next = map_next(&sched->hosts, next);
        free(host);
    }
    map_free(&sched->hosts);
}

void slots_add(struct sched *sched, struct sched_endpoint *endpoint, int32_t change)
{
    endpoint->slots += change;
    endpoint->host->pool.used[endpoint->pace] += change;
    sched->pool.used[endpoint->pace] += change;
}

void slots_set_pace(struct sched *sched, struct sched_endpoint *endpoint, enum pace pace)
{
    int32_t slots = endpoint->slots;
    if (slots == 0) {
        endpoint->pace = pace;
        return;
    }
    slots_add(sched, endpoint, -slots);
    endpoint->pace = pace;
    slots_add(sched, endpoint, slots);
}

void slots_set_waiting(struct sched_endpoint *endpoint, bool waiting)
{
    enum tier tier = tier_of(endpoint);
    if (waiting && tier == endpoint->tier && list_is_linked(&endpoint->turn_link)) {
        return; /* It keeps its place. */
    }
    list_remove(&endpoint->turn_link);
    if (waiting) {
        endpoint->tier = tier;
        list_append(&endpoint->host->turns[tier].endpoints, &endpoint->turn_link);
    }
}

/* Forgetting a rate limiter that is still in debt would allow a second burst. */
static void retire_host(struct sched *sched, struct host *host, int64_t now_ms)
{
    int64_t forgettable_ms = rate_rested_ms(&host->pool.limiter);
    if (forgettable_ms > now_ms) {
        heap_set(&sched->host_timers, &host->timer, forgettable_ms);
        return;
    }
    map_remove(&sched->hosts, &host->node);
    free(host);
}

void slots_review_host(struct sched *sched, struct host *host, int64_t now_ms)
{
    int64_t allowed_ms = rate_next_ms(&host->pool.limiter, sched->rules.host_rate);
    bool held_by_rate = false;

    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        struct host_turn *turn = &host->turns[tier];
        bool ready = !list_is_empty(&turn->endpoints) &&
                     has_room(&host->pool, sched->rules.host_concurrency, tier);
        held_by_rate |= ready && allowed_ms > now_ms;
        if (!ready || allowed_ms > now_ms) {
            list_remove(&turn->link);
        } else if (!list_is_linked(&turn->link)) {
            list_append(&sched->tiers[tier], &turn->link);
        }
    }

    if (held_by_rate) {
        heap_set(&sched->host_timers, &host->timer, allowed_ms);
    } else {
        heap_remove(&sched->host_timers, &host->timer);
    }
    if (host->endpoints == 0) {
        retire_host(sched, host, now_ms);
    }
}

void slots_move_to_front(struct sched *sched, struct sched_endpoint *endpoint)
{
    if (!list_is_linked(&endpoint->turn_link)) {
        return;
    }
    struct host_turn *turn = &endpoint->host->turns[endpoint->tier];
    list_remove(&endpoint->turn_link);
    list_insert_after(&turn->endpoints, &endpoint->turn_link);
    if (list_is_linked(&turn->link)) {
        list_remove(&turn->link);
        list_insert_after(&sched->tiers[endpoint->tier], &turn->link);
    }
}

/* The next tier in rotation that has a host waiting and room for it, or TIER_COUNT. */
static enum tier next_tier(const struct sched *sched)
{
    /* Sending on while outcomes cannot be stored would only add to what a crash repeats. */
    if (sched->unrecorded >= 2 * sched->rules.concurrency) {
        return TIER_COUNT;
    }
    for (unsigned step = 1; step <= TIER_COUNT; step++) {
        enum tier tier = (sched->last_tier + step) % TIER_COUNT;
        if (!list_is_empty(&sched->tiers[tier]) &&
            has_room(&sched->pool, sched->rules.concurrency, tier)) {
            return tier;
        }
    }
    return TIER_COUNT;
}

/* Other hosts' traffic sets the phase of the overall rotation, and could hand every start that a
 * host's rate allows to the same tier. So such a host has a rotation of its own. */
static struct host_turn *rotate_within_host(const struct sched *sched, struct host *host)
{
    do {
        host->last_tier = (host->last_tier + 1) % TIER_COUNT;
    } while (!list_is_linked(&host->turns[host->last_tier].link) ||
             !has_room(&sched->pool, sched->rules.concurrency, host->last_tier));
    return &host->turns[host->last_tier];
}

struct sched_endpoint *slots_next_turn(struct sched *sched, int64_t now_ms)
{
    enum tier tier = next_tier(sched);
    if (tier == TIER_COUNT || rate_next_ms(&sched->pool.limiter, sched->rules.rate) > now_ms) {
        return NULL;
    }
    sched->last_tier = tier;
    struct host_turn *turn = CONTAINER_OF(sched->tiers[tier].next, struct host_turn, link);
    if (sched->rules.host_rate > 0) {
        turn = rotate_within_host(sched, turn->host);
    }
    list_remove(&turn->link);
    return CONTAINER_OF(list_pop(&turn->endpoints), struct sched_endpoint, turn_link);
}

int64_t slots_rate_wake_ms(const struct sched *sched, int64_t now_ms)
{
    if (next_tier(sched) == TIER_COUNT) {
        return NEVER_MS;
    }
    return number_max(now_ms, rate_next_ms(&sched->pool.limiter, sched->rules.rate));
}
