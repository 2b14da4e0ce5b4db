/* Gives a bounded number of names a series of their own. Loop thread. */
#include "hookline/engine/series.h"

#include "hookline/base/mem.h"
#include "hookline/base/text.h"

#include <stdlib.h>

void series_init(struct series_set *set)
{
    *set = (struct series_set){0};
    list_init(&set->by_use);
    list_init(&set->by_failure);
}

static void drop(struct series_set *set, struct series *series)
{
    map_remove(&set->by_name, &series->node);
    list_remove(&series->use_link);
    list_remove(&series->failure_link);
    free(series->name);
    free(series->detail);
    free(series);
}

/* For a full set. NULL if every series has a better claim than the newcomer. */
static struct series *least_needed(const struct series_set *set, bool failed, int64_t now_ms)
{
    struct series *idlest = CONTAINER_OF(set->by_use.next, struct series, use_link);
    struct series *healthiest = CONTAINER_OF(set->by_failure.next, struct series, failure_link);

    if (idlest->used_until_ms <= now_ms) {
        return idlest;
    }
    return failed && healthiest->failing_until_ms <= now_ms ? healthiest : NULL;
}

/* NULL if there is no room. */
static struct series *admit(struct series_set *set, const struct series_sample *sample, int64_t key,
                            int64_t now_ms)
{
    if (sample->detail == NULL && text_equals(sample->name, SERIES_OTHER)) {
        return NULL; /* It could not be told from the shared series. */
    }
    if (set->by_name.count == SERIES_MAX) {
        struct series *leaving = least_needed(set, sample->failed, now_ms);
        if (leaving == NULL) {
            return NULL;
        }
        drop(set, leaving);
    }
    struct series *series = mem_alloc(sizeof *series);
    series->name = mem_copy_text(sample->name);
    series->detail = mem_copy_text(sample->detail);
    series->node.key = key;
    map_insert(&set->by_name, &series->node);
    list_append(&set->by_use, &series->use_link);
    list_insert_after(&set->by_failure, &series->failure_link);
    return series;
}

static int64_t key_of(const struct series_sample *sample)
{
    uint64_t name = (uint64_t)map_key_of(span_of(sample->name));
    uint64_t detail = (uint64_t)map_key_of(span_of(sample->detail));
    return (int64_t)(name * 31 + detail);
}

static void move_to_end(struct list *head, struct list *link)
{
    list_remove(link);
    list_append(head, link);
}

void series_count(struct series_set *set, const struct series_sample *sample, int64_t now_ms)
{
    int64_t key = key_of(sample);
    struct map_node *node = map_find(&set->by_name, key);
    struct series *series =
        node != NULL ? CONTAINER_OF(node, struct series, node) : admit(set, sample, key, now_ms);

    if (series == NULL) {
        set->other[sample->outcome]++;
        return;
    }
    series->outcomes[sample->outcome]++;
    series->used_until_ms = now_ms + SERIES_IDLE_MS;
    move_to_end(&set->by_use, &series->use_link);
    if (sample->failed) {
        series->failing_until_ms = now_ms + SERIES_IDLE_MS;
        move_to_end(&set->by_failure, &series->failure_link);
    }
}

void series_free(struct series_set *set)
{
    for (struct list *link; (link = list_pop(&set->by_use)) != NULL;) {
        drop(set, CONTAINER_OF(link, struct series, use_link));
    }
    map_free(&set->by_name);
}
