/* A rate limit whose burst is one second's worth, and at least one. No I/O. Times are monotonic
 * and never negative. A rate of 0 is no limit. */
#pragma once

#include <stdint.h>

/* A zeroed limiter has its whole burst. */
struct rate_limiter {
    int64_t paid_until_us;
};

/* The earliest time for the next start. It may be in the past. */
int64_t rate_next_ms(const struct rate_limiter *limiter, double per_second);
void rate_take(struct rate_limiter *limiter, double per_second, int64_t now_ms);

/* For a changed rate: drops what is owed beyond one burst at the new one. */
void rate_adopt(struct rate_limiter *limiter, double per_second, int64_t now_ms);

/* From this time on the limiter is as good as new, and may be forgotten. */
int64_t rate_rested_ms(const struct rate_limiter *limiter);
