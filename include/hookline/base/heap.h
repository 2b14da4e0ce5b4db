/* An intrusive min-heap of deadlines. A zeroed heap is empty, and a zeroed node is in none. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct heap_node {
    int64_t at_ms;
    size_t position; /* from 1; 0 while outside the heap */
};

struct heap {
    struct heap_node **nodes;
    size_t count;
    size_t capacity;
};

/* Adds the node, or moves it if it is in the heap already. */
void heap_set(struct heap *heap, struct heap_node *node, int64_t at_ms);

/* Harmless on a node that is outside the heap. */
void heap_remove(struct heap *heap, struct heap_node *node);

/* The earliest node, or NULL. */
struct heap_node *heap_first(const struct heap *heap);
void heap_free(struct heap *heap);
