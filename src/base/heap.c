/* A binary min-heap whose nodes know their place. The owner's thread only. */
#include "hookline/base/heap.h"

#include "hookline/base/mem.h"

#include <stdlib.h>

enum { MIN_CAPACITY = 16 };

static struct heap_node *node_at(const struct heap *heap, size_t position)
{
    return heap->nodes[position - 1];
}

static void place(struct heap *heap, struct heap_node *node, size_t position)
{
    heap->nodes[position - 1] = node;
    node->position = position;
}

/* Zero if it has no child. */
static size_t earlier_child(const struct heap *heap, size_t position)
{
    size_t left = position * 2;
    if (left < heap->count && node_at(heap, left + 1)->at_ms < node_at(heap, left)->at_ms) {
        return left + 1;
    }
    return left <= heap->count ? left : 0;
}

/* Moves the gap at `position` up or down to where `node` belongs, and puts the node there. */
static void settle(struct heap *heap, struct heap_node *node, size_t position)
{
    while (position > 1 && node->at_ms < node_at(heap, position / 2)->at_ms) {
        place(heap, node_at(heap, position / 2), position);
        position /= 2;
    }
    size_t child = earlier_child(heap, position);
    while (child != 0 && node_at(heap, child)->at_ms < node->at_ms) {
        place(heap, node_at(heap, child), position);
        position = child;
        child = earlier_child(heap, position);
    }
    place(heap, node, position);
}

void heap_set(struct heap *heap, struct heap_node *node, int64_t at_ms)
{
    if (node->position == 0) {
        if (heap->count == heap->capacity) {
            heap->capacity = heap->capacity == 0 ? MIN_CAPACITY : heap->capacity * 2;
            heap->nodes = mem_resize(heap->nodes, heap->capacity, sizeof(struct heap_node *));
        }
        node->position = ++heap->count;
    }
    node->at_ms = at_ms;
    settle(heap, node, node->position);
}

void heap_remove(struct heap *heap, struct heap_node *node)
{
    if (node->position == 0) {
        return;
    }
    struct heap_node *last = node_at(heap, heap->count);
    heap->count--;
    if (last != node) {
        settle(heap, last, node->position);
    }
    node->position = 0;
}

struct heap_node *heap_first(const struct heap *heap)
{
    return heap->count == 0 ? NULL : node_at(heap, 1);
}

void heap_free(struct heap *heap)
{
    free(heap->nodes);
    *heap = (struct heap){0};
}
