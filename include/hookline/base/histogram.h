/* Counts of values by bucket, in fixed memory. Plain data: a zeroed histogram is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HISTOGRAM_MAX_BUCKETS = 24 };

/* Each bucket's highest value, in rising order and ended by a 0. One more bucket takes the rest. */
struct histogram_scale {
    int64_t bounds[HISTOGRAM_MAX_BUCKETS];
};

struct histogram {
    int64_t counts[HISTOGRAM_MAX_BUCKETS];
    int64_t sum;
    int64_t max;
};

/* How many buckets have a bound, which is also the index of the last one. */
size_t histogram_bound_count(const struct histogram_scale *scale);

/* A negative value counts as 0. */
void histogram_add(struct histogram *histogram, const struct histogram_scale *scale, int64_t value);
void histogram_merge(struct histogram *into, const struct histogram *from);
int64_t histogram_count(const struct histogram *histogram);

/* Estimates the value that `share` of the values do not exceed. It is in the right bucket, and at
 * most the largest value. 0 if there are none. */
double histogram_quantile(const struct histogram *histogram, const struct histogram_scale *scale,
                          double share);
