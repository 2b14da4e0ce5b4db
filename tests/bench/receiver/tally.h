/* What the receiver has seen, kept in a file that the benchmark maps too. Only thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TALLY_MAX_LATENCIES = 1 << 20 };

/* receiver.py reads this layout. Times are on the monotonic clock. */
struct tally {
    int64_t distinct;
    int64_t repeats;
    int64_t held;
    int64_t refused;
    int64_t connections;
    int64_t resumed; /* connections that resumed a TLS session */
    int64_t last_arrival_us;
    int64_t latency_count;
    int64_t latencies_us[TALLY_MAX_LATENCIES];
};

/* The file must be as large as the structure. NULL, with errno set, on failure. */
struct tally *tally_open(const char *path);

/* Counts a delivery as distinct unless this id has come to this path before. */
void tally_delivery(struct tally *tally, const char *path, const char *id, int64_t now_us);

void tally_latency(struct tally *tally, int64_t latency_us);
