/* Outcomes counted by name, such as an endpoint's, in bounded memory however many names there are.
 * No I/O. Times are monotonic.
 *
 * The first SERIES_MAX names each get a series. After that a new name takes the place of one that
 * has been idle for SERIES_IDLE_MS or, if it is failing, of one that has not failed for that long.
 * Failing that it is counted in `other`. */
#pragma once

#include "hookline/base/clock.h"
#include "hookline/base/list.h"
#include "hookline/base/map.h"
#include "hookline/policy/verdict.h"

enum { SERIES_MAX = 200 };

#define SERIES_IDLE_MS (10 * MINUTE_MS)
#define SERIES_OTHER "other"

struct series {
    char *name;
    char *detail; /* NULL, or a second part of the name */
    int64_t outcomes[OUTCOME_CLASS_COUNT];

    struct map_node node;
    struct list use_link;
    struct list failure_link;
    int64_t used_until_ms;
    int64_t failing_until_ms;
};

struct series_set {
    struct map by_name;
    struct list by_use; /* both the longest ago first */
    struct list by_failure;
    int64_t other[OUTCOME_CLASS_COUNT];
};

struct series_sample {
    const char *name;
    const char *detail;
    enum outcome_class outcome;
    bool failed;
};

void series_init(struct series_set *set);
void series_count(struct series_set *set, const struct series_sample *sample, int64_t now_ms);
void series_free(struct series_set *set);
