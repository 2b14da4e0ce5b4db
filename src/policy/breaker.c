/* The circuit breaker's triggers and transitions. No I/O. */
#include "hookline/policy/breaker.h"

#include "hookline/base/number.h"

#include <string.h>

enum {
    RECENT_CAPACITY = BREAKER_MAX_WINDOW * BREAKER_BUSY_FACTOR,
    BUSY_OUTCOMES = 100,
    P95_ONE_IN = 20 /* the 95th percentile is slow once more than one in twenty is */
};

enum breaker_state breaker_state_at(const struct breaker *breaker, int64_t now_ms)
{
    if (!breaker->tripped) {
        return BREAKER_CLOSED;
    }
    return now_ms < breaker->open_until_ms ? BREAKER_OPEN : BREAKER_HALF_OPEN;
}

const char *breaker_state_name(enum breaker_state state)
{
    static const char *const names[] = {
        [BREAKER_CLOSED] = "closed",
        [BREAKER_OPEN] = "open",
        [BREAKER_HALF_OPEN] = "half_open",
    };
    return names[state];
}

bool breaker_admits(const struct breaker *breaker, int64_t now_ms)
{
    return breaker_state_at(breaker, now_ms) != BREAKER_OPEN && !breaker->probing;
}

uint32_t breaker_begin(struct breaker *breaker)
{
    breaker->probing = breaker->tripped;
    return breaker->generation;
}

void breaker_abandon(struct breaker *breaker, uint32_t generation)
{
    if (generation == breaker->generation) {
        breaker->probing = false;
    }
}

void breaker_reset(struct breaker *breaker)
{
    *breaker = (struct breaker){.generation = breaker->generation + 1};
}

void breaker_restore(struct breaker *breaker, int64_t open_until_ms, int64_t cooldown_ms)
{
    breaker_reset(breaker);
    breaker->tripped = true;
    breaker->open_until_ms = open_until_ms;
    breaker->cooldown_ms = cooldown_ms;
}

/* The bounds apply at every opening, since a reload may have moved them. */
static void open_for(struct breaker *breaker, const struct breaker_rules *rules, int64_t wanted_ms,
                     int64_t now_ms)
{
    int64_t cooldown_ms =
        number_max(rules->cooldown_ms, number_min(wanted_ms, rules->max_cooldown_ms));
    breaker_restore(breaker, now_ms + cooldown_ms, cooldown_ms);
}

static void remember_recent(struct breaker *breaker, bool failed)
{
    uint64_t *word = &breaker->recent[breaker->recent_next / 64];
    uint64_t bit = UINT64_C(1) << (breaker->recent_next % 64);
    *word = failed ? *word | bit : *word & ~bit;
    breaker->recent_next = (uint16_t)((breaker->recent_next + 1) % RECENT_CAPACITY);
    if (breaker->recent_count < RECENT_CAPACITY) {
        breaker->recent_count++;
    }
}

static int64_t count_recent_failures(const struct breaker *breaker, int64_t window)
{
    int64_t failures = 0;
    for (int64_t age = number_min(window, breaker->recent_count); age > 0; age--) {
        int64_t index = (breaker->recent_next + RECENT_CAPACITY - age) % RECENT_CAPACITY;
        failures += (int64_t)((breaker->recent[index / 64] >> (index % 64)) & 1);
    }
    return failures;
}

/* Buckets are placed by their age, not by a number derived from the period, so they go on ageing
 * when a reload changes it. */
static void age_buckets(struct breaker *breaker, int64_t period_ms, int64_t now_ms)
{
    int64_t width_ms = number_max(1, period_ms / BREAKER_BUCKETS);
    int64_t steps = (now_ms - breaker->newest_bucket_ms) / width_ms;
    if (steps <= 0) {
        return;
    }
    size_t fresh = (size_t)number_min(steps, BREAKER_BUCKETS);
    struct breaker_bucket *buckets = breaker->buckets;
    memmove(buckets + fresh, buckets, (BREAKER_BUCKETS - fresh) * sizeof *buckets);
    memset(buckets, 0, fresh * sizeof *buckets);
    breaker->newest_bucket_ms += steps * width_ms;
}

static struct breaker_bucket sum_period(const struct breaker *breaker)
{
    struct breaker_bucket sum = {0};
    for (size_t i = 0; i < BREAKER_BUCKETS; i++) {
        sum.outcomes += breaker->buckets[i].outcomes;
        sum.failures += breaker->buckets[i].failures;
        sum.slow += breaker->buckets[i].slow;
    }
    return sum;
}

static bool window_trips(const struct breaker *breaker, const struct breaker_rules *rules,
                         struct breaker_bucket period)
{
    int64_t scale = period.outcomes > BUSY_OUTCOMES ? BREAKER_BUSY_FACTOR : 1;
    return count_recent_failures(breaker, rules->window * scale) >= rules->failures * scale;
}

static bool period_trips(const struct breaker_rules *rules, struct breaker_bucket period)
{
    if (period.outcomes < rules->min_requests) {
        return false;
    }
    bool failing = (double)period.failures / period.outcomes > rules->failure_rate;
    /* Among fewer than twenty, the slowest answer would be the percentile all by itself. */
    int64_t tolerated = number_max(period.outcomes / P95_ONE_IN, 1);
    bool slow = rules->p95_latency_ms > 0 && period.slow > tolerated;
    return failing || slow;
}

static enum breaker_change record_while_closed(struct breaker *breaker,
                                               const struct breaker_rules *rules, bool failed,
                                               int64_t latency_ms, int64_t now_ms)
{
    remember_recent(breaker, failed);
    age_buckets(breaker, rules->period_ms, now_ms);
    breaker->buckets[0].outcomes++;
    breaker->buckets[0].failures += failed;
    breaker->buckets[0].slow += rules->p95_latency_ms > 0 && latency_ms > rules->p95_latency_ms;

    struct breaker_bucket period = sum_period(breaker);
    if ((failed && window_trips(breaker, rules, period)) || period_trips(rules, period)) {
        open_for(breaker, rules, rules->cooldown_ms, now_ms);
        return BREAKER_OPENED;
    }
    return BREAKER_UNCHANGED;
}

static enum breaker_change record_probe(struct breaker *breaker, const struct breaker_rules *rules,
                                        enum breaker_signal signal, int64_t now_ms)
{
    if (signal == BREAKER_SUCCESS || !rules->enabled) {
        breaker_reset(breaker);
        return BREAKER_RECOVERED;
    }
    int64_t factor = signal == BREAKER_FAILURE ? 2 : 1;
    open_for(breaker, rules, breaker->cooldown_ms * factor, now_ms);
    return BREAKER_REOPENED;
}

enum breaker_change breaker_record(struct breaker *breaker, const struct breaker_rules *rules,
                                   uint32_t generation, enum breaker_signal signal,
                                   int64_t latency_ms, int64_t now_ms)
{
    if (generation != breaker->generation) {
        return BREAKER_UNCHANGED;
    }
    if (breaker->tripped) {
        return record_probe(breaker, rules, signal, now_ms);
    }
    if (!rules->enabled || signal == BREAKER_UNCOUNTED) {
        return BREAKER_UNCHANGED;
    }
    return record_while_closed(breaker, rules, signal == BREAKER_FAILURE, latency_ms, now_ms);
}
