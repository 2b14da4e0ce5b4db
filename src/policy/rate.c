/* A rate limit kept as one time: each start is paid for with one interval, and a burst may run
 * that far ahead of the clock. No I/O. */
#include "hookline/policy/rate.h"

#include "hookline/base/number.h"

#include <math.h>

enum { US_PER_MS = 1000 };

static const double US_PER_SECOND = 1e6;
static const double MAX_INTERVAL_US = 1e15; /* decades: it only keeps the sums in range */

static int64_t interval_us(double per_second)
{
    return (int64_t)ceil(fmin(US_PER_SECOND / per_second, MAX_INTERVAL_US));
}

static int64_t burst_of(double per_second)
{
    return number_max(1, (int64_t)fmin(per_second, US_PER_SECOND));
}

static int64_t round_up_to_ms(int64_t at_us)
{
    return (number_max(at_us, 0) + US_PER_MS - 1) / US_PER_MS;
}

int64_t rate_next_ms(const struct rate_limiter *limiter, double per_second)
{
    if (per_second <= 0) {
        return 0;
    }
    int64_t credit_us = (burst_of(per_second) - 1) * interval_us(per_second);
    return round_up_to_ms(limiter->paid_until_us - credit_us);
}

void rate_take(struct rate_limiter *limiter, double per_second, int64_t now_ms)
{
    if (per_second > 0) {
        int64_t from_us = number_max(limiter->paid_until_us, now_ms * US_PER_MS);
        limiter->paid_until_us = from_us + interval_us(per_second);
    }
}

void rate_adopt(struct rate_limiter *limiter, double per_second, int64_t now_ms)
{
    int64_t most_us = per_second > 0 ? burst_of(per_second) * interval_us(per_second) : 0;
    limiter->paid_until_us = number_min(limiter->paid_until_us, (now_ms * US_PER_MS) + most_us);
}

int64_t rate_rested_ms(const struct rate_limiter *limiter)
{
    return round_up_to_ms(limiter->paid_until_us);
}
