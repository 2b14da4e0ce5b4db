/* Allocation that cannot fail: it aborts instead. Everything accepted is already on disk, so a
 * restart is the safest answer to an exhausted heap. Release with free(). Any thread. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Suits the allocator to a daemon's traffic. Call it before any thread starts. */
void mem_tune(void);

/* Returns zeroed memory. */
void *mem_alloc(size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Copies `size` bytes and adds a NUL after them. */
char *mem_copy(const void *data, size_t size) __attribute__((returns_nonnull));

/* Copies a string. NULL stays NULL. */
char *mem_copy_text(const char *text);
