/* Counts of values by bucket. Any thread. */
#include "hookline/base/histogram.h"

#include "hookline/base/number.h"

static size_t bucket_of(const struct histogram_scale *scale, int64_t value)
{
    size_t bucket = 0;
    while (scale->bounds[bucket] != 0 && value > scale->bounds[bucket]) {
        bucket++;
    }
    return bucket;
}

size_t histogram_bound_count(const struct histogram_scale *scale)
{
    return bucket_of(scale, INT64_MAX);
}

void histogram_add(struct histogram *histogram, const struct histogram_scale *scale, int64_t value)
{
    histogram->counts[bucket_of(scale, value)]++;
    histogram->sum += number_max(value, 0);
    histogram->max = number_max(histogram->max, value);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (size_t i = 0; i < HISTOGRAM_MAX_BUCKETS; i++) {
        into->counts[i] += from->counts[i];
    }
    into->sum += from->sum;
    into->max = number_max(into->max, from->max);
}

int64_t histogram_count(const struct histogram *histogram)
{
    int64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_MAX_BUCKETS; i++) {
        count += histogram->counts[i];
    }
    return count;
}

double histogram_quantile(const struct histogram *histogram, const struct histogram_scale *scale,
                          double share)
{
    double rank = share * (double)histogram_count(histogram);
    size_t last = histogram_bound_count(scale);
    int64_t low = 0;

    for (size_t i = 0; i <= last; i++) {
        double count = (double)histogram->counts[i];
        int64_t high = i < last ? number_min(scale->bounds[i], histogram->max) : histogram->max;
        if (count > 0 && rank <= count) {
            /* As if the bucket's values were evenly spread. */
            return (double)low + (double)(high - low) * rank / count;
        }
        rank -= count;
        low = high;
    }
    return (double)histogram->max;
}
