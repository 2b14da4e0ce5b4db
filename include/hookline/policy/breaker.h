/* One endpoint's circuit breaker. No I/O. Times are monotonic. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { BREAKER_MAX_WINDOW = 100, BREAKER_BUSY_FACTOR = 10, BREAKER_BUCKETS = 6 };

struct breaker_rules {
    bool enabled;
    int64_t failures;
    int64_t window;
    double failure_rate;
    int64_t period_ms;
    int64_t min_requests;
    int64_t p95_latency_ms; /* 0 turns that trigger off */
    int64_t cooldown_ms;
    int64_t max_cooldown_ms;
};

enum breaker_state { BREAKER_CLOSED, BREAKER_OPEN, BREAKER_HALF_OPEN };
enum breaker_signal { BREAKER_SUCCESS, BREAKER_FAILURE, BREAKER_UNCOUNTED };
enum breaker_change { BREAKER_UNCHANGED, BREAKER_OPENED, BREAKER_REOPENED, BREAKER_RECOVERED };

struct breaker_bucket {
    uint32_t outcomes;
    uint32_t failures;
    uint32_t slow;
};

/* A zeroed breaker is closed. */
struct breaker {
    bool tripped; /* open until `open_until_ms`, half-open from then */
    bool probing;
    uint32_t generation; /* grows at each change, so that late results are ignored */
    int64_t open_until_ms;
    int64_t cooldown_ms;

    /* The latest outcomes, as a ring of bits. */
    uint64_t recent[(BREAKER_MAX_WINDOW * BREAKER_BUSY_FACTOR + 63) / 64];
    uint16_t recent_next;
    uint16_t recent_count;

    /* The outcomes of the last period, newest first. */
    struct breaker_bucket buckets[BREAKER_BUCKETS];
    int64_t newest_bucket_ms; /* when the first began */
};

enum breaker_state breaker_state_at(const struct breaker *breaker, int64_t now_ms);
const char *breaker_state_name(enum breaker_state state);

/* True if closed, or half-open with no probe under way. */
bool breaker_admits(const struct breaker *breaker, int64_t now_ms);

/* Starts an admitted attempt, as the probe if half-open. Returns the generation that exactly one
 * breaker_record or breaker_abandon must bring back. */
uint32_t breaker_begin(struct breaker *breaker);

/* Pass 0 as `latency_ms` for an endpoint that is exempt from the latency trigger. */
enum breaker_change breaker_record(struct breaker *breaker, const struct breaker_rules *rules,
                                   uint32_t generation, enum breaker_signal signal,
                                   int64_t latency_ms, int64_t now_ms);

/* The attempt was not made, by our own fault. A probe's slot is freed. */
void breaker_abandon(struct breaker *breaker, uint32_t generation);

/* Closes it and forgets its outcomes. */
void breaker_reset(struct breaker *breaker);

/* Opens it as it was before a restart. */
void breaker_restore(struct breaker *breaker, int64_t open_until_ms, int64_t cooldown_ms);
