/* A chained hash table whose size is a power of two. The owner's thread only. */
#include "hookline/base/map.h"

#include "hookline/base/mem.h"
#include "hookline/base/rng.h"

#include <stdlib.h>

enum { MIN_BUCKETS = 16, SHRINK_RATIO = 8 };

/* Keys made from times share their low bits, so they are scrambled first. */
static size_t bucket_of(const struct map *map, int64_t key)
{
    struct rng scrambler = {(uint64_t)key};
    return (size_t)rng_next(&scrambler) & (map->bucket_count - 1);
}

static void link_node(struct map *map, struct map_node *node)
{
    struct map_node **bucket = &map->buckets[bucket_of(map, node->key)];
    node->next = *bucket;
    *bucket = node;
}

static void resize(struct map *map, size_t bucket_count)
{
    struct map old = *map;
    map->buckets = mem_alloc(bucket_count * sizeof(struct map_node *));
    map->bucket_count = bucket_count;
    for (size_t i = 0; i < old.bucket_count; i++) {
        while (old.buckets[i] != NULL) {
            struct map_node *node = old.buckets[i];
            old.buckets[i] = node->next;
            link_node(map, node);
        }
    }
    free(old.buckets);
}

void map_insert(struct map *map, struct map_node *node)
{
    if (map->count == map->bucket_count) {
        resize(map, map->bucket_count == 0 ? MIN_BUCKETS : map->bucket_count * 2);
    }
    link_node(map, node);
    map->count++;
}

void map_remove(struct map *map, struct map_node *node)
{
    struct map_node **link = &map->buckets[bucket_of(map, node->key)];
    while (*link != node) {
        link = &(*link)->next;
    }
    *link = node->next;
    node->next = NULL;
    map->count--;
    if (map->bucket_count > MIN_BUCKETS && map->count < map->bucket_count / SHRINK_RATIO) {
        resize(map, map->bucket_count / 2);
    }
}

struct map_node *map_find(const struct map *map, int64_t key)
{
    struct map_node *node = map->count == 0 ? NULL : map->buckets[bucket_of(map, key)];
    while (node != NULL && node->key != key) {
        node = node->next;
    }
    return node;
}

struct map_node *map_next(const struct map *map, const struct map_node *node)
{
    if (node != NULL && node->next != NULL) {
        return node->next;
    }
    for (size_t i = node == NULL ? 0 : bucket_of(map, node->key) + 1; i < map->bucket_count; i++) {
        if (map->buckets[i] != NULL) {
            return map->buckets[i];
        }
    }
    return NULL;
}

void map_free(struct map *map)
{
    free(map->buckets);
    *map = (struct map){0};
}

/* FNV-1a. */
int64_t map_key_of(struct span text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < text.size; i++) {
        hash = (hash ^ (unsigned char)text.data[i]) * UINT64_C(0x100000001b3);
    }
    return (int64_t)hash;
}

void map_free_with_nodes(struct map *map)
{
    struct map_node *next = map_next(map, NULL);
    while (next != NULL) {
        struct map_node *node = next;
        next = map_next(map, node);
        free(node);
    }
    map_free(map);
}
