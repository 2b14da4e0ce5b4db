/* An intrusive hash table over 64-bit keys. A zeroed map is empty. It grows and shrinks. */
#pragma once

#include "hookline/base/buf.h"

struct map_node {
    struct map_node *next;
    int64_t key;
};

struct map {
    struct map_node **buckets;
    size_t bucket_count;
    size_t count;
};

/* The node's key must be set, and not be in the map yet. */
void map_insert(struct map *map, struct map_node *node);
void map_remove(struct map *map, struct map_node *node);
struct map_node *map_find(const struct map *map, int64_t key);

/* The node after `node` in no particular order; NULL starts and ends the walk. The map must not
 * change meanwhile, but a node may be freed once its successor is known, on the way to map_free. */
struct map_node *map_next(const struct map *map, const struct map_node *node);

/* Frees the table, not the nodes, and leaves the map empty. */
void map_free(struct map *map);

/* Frees the nodes too. Each must be the first member of what was allocated. */
void map_free_with_nodes(struct map *map);

/* A key for a text, where a rare collision does no harm. */
int64_t map_key_of(struct span text);
