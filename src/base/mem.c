/* Allocation that aborts when the heap is exhausted. Any thread. */
#include "hookline/base/mem.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_MIMALLOC
#include <mimalloc.h>
#endif

static void *require(void *memory)
{
    if (memory == NULL) {
        fputs("hookline: out of memory\n", stderr);
        abort();
    }
    return memory;
}

#ifdef WITH_MIMALLOC
/* mimalloc gives free pages back within milliseconds, and each wave of TLS handshakes would then
 * fault them in again. */
void mem_tune(void)
{
    const long keep_ms = 5000;
#if MI_MALLOC_VERSION < 212
    mi_option_set_default(mi_option_decommit_delay, keep_ms);
#else
    mi_option_set_default(mi_option_purge_delay, keep_ms);
#endif
}
#else
/* glibc sweeps its "fast bins" whenever a large block comes or goes, which here is several times an
 * event. Its cache for each thread serves small blocks as well without them. */
void mem_tune(void)
{
    (void)mallopt(M_MXFAST, 0);
}
#endif

void *mem_alloc(size_t size)
{
    return require(calloc(1, size > 0 ? size : 1));
}

void *mem_resize(void *memory, size_t count, size_t size)
{
    /* A size of zero would free the memory and look like a failure. */
    if (count == 0 || size == 0) {
        return require(realloc(memory, 1));
    }
    return require(reallocarray(memory, count, size));
}

char *mem_copy(const void *data, size_t size)
{
    char *copy = require(malloc(size + 1));
    if (size > 0) {
        memcpy(copy, data, size);
    }
    copy[size] = '\0';
    return copy;
}

char *mem_copy_text(const char *text)
{
    return text == NULL ? NULL : mem_copy(text, strlen(text));
}
