/* Choosing a retry policy, and its backoff. No I/O. */
#include "hookline/policy/retry.h"

#include "hookline/base/number.h"

#include <math.h>
#include <string.h>

enum { DECORRELATED_GROWTH = 3 };

const struct retry_policy *retry_find(const struct retry_policies *policies, const char *name)
{
    for (size_t i = 0; name != NULL && i < policies->count; i++) {
        if (strcmp(policies->items[i].name, name) == 0) {
            return &policies->items[i];
        }
    }
    return NULL;
}

const struct retry_policy *retry_choose(const struct retry_policies *policies,
                                        const char *event_policy, const char *endpoint_policy)
{
    const char *name = event_policy != NULL ? event_policy : endpoint_policy;
    const struct retry_policy *policy = retry_find(policies, name);
    return policy != NULL ? policy : &policies->items[0];
}

/* In floating point, where a late attempt grows towards infinity instead of wrapping to zero. */
static double growth(const struct retry_policy *policy, int attempt)
{
    if (policy->strategy == RETRY_EXPONENTIAL) {
        return pow(policy->multiplier, attempt - 1);
    }
    return policy->strategy == RETRY_LINEAR ? attempt : 1;
}

static int64_t formula_ms(const struct retry_policy *policy, int attempt)
{
    double cap_ms = (double)policy->cap_ms;
    return (int64_t)fmin((double)policy->base_ms * fmin(growth(policy, attempt), cap_ms), cap_ms);
}

static int64_t add_jitter(enum retry_jitter jitter, int64_t delay_ms, struct rng *rng)
{
    switch (jitter) {
    case JITTER_FULL:
        return rng_between(rng, 0, delay_ms);
    case JITTER_EQUAL:
        return rng_between(rng, delay_ms - (delay_ms / 2), delay_ms);
    case JITTER_DECORRELATED:
        return rng_between(rng, delay_ms, DECORRELATED_GROWTH * delay_ms);
    default:
        return delay_ms;
    }
}

static int64_t decorrelated_ms(const struct retry_policy *policy, int64_t last_delay_ms,
                               struct rng *rng)
{
    int64_t previous_ms = number_max(policy->base_ms, number_min(last_delay_ms, policy->cap_ms));
    int64_t delay_ms = rng_between(rng, policy->base_ms, DECORRELATED_GROWTH * previous_ms);
    return number_min(delay_ms, policy->cap_ms);
}

int64_t retry_backoff_ms(const struct retry_policy *policy, int attempt, int64_t last_delay_ms,
                         struct rng *rng)
{
    const struct retry_schedule *schedule = &policy->schedule;
    if (schedule->count > 0) {
        int64_t step = number_min(number_max(attempt, 1), (int64_t)schedule->count);
        return add_jitter(policy->jitter, schedule->delays_ms[step - 1], rng);
    }
    if (policy->jitter == JITTER_DECORRELATED) {
        return decorrelated_ms(policy, last_delay_ms, rng);
    }
    return add_jitter(policy->jitter, formula_ms(policy, attempt), rng);
}
