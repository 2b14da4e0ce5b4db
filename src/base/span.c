/* Comparing and cutting borrowed bytes. Any thread. */
#include "hookline/base/buf.h"

#include "ascii.h"

#include <string.h>

struct span span_of(const char *text)
{
    return (struct span){text, text == NULL ? 0 : strlen(text)};
}

bool span_equals(struct span span, const char *text)
{
    return span.size == strlen(text) && (span.size == 0 || memcmp(span.data, text, span.size) == 0);
}

bool span_equals_nocase(struct span span, const char *text)
{
    if (span.size != strlen(text)) {
        return false;
    }
    for (size_t i = 0; i < span.size; i++) {
        if (ascii_lower(span.data[i]) != ascii_lower(text[i])) {
            return false;
        }
    }
    return true;
}

struct span span_trim(struct span span)
{
    while (span.size > 0 && ascii_is_space(span.data[0])) {
        span.data++;
        span.size--;
    }
    while (span.size > 0 && ascii_is_space(span.data[span.size - 1])) {
        span.size--;
    }
    return span;
}

bool span_next_item(struct span *list, char separator, struct span *item)
{
    while (list->size > 0) {
        const char *end = memchr(list->data, separator, list->size);
        size_t size = end == NULL ? list->size : (size_t)(end - list->data);
        size_t taken = end == NULL ? size : size + 1;
        *item = span_trim((struct span){list->data, size});
        list->data += taken;
        list->size -= taken;
        if (item->size > 0) {
            return true;
        }
    }
    return false;
}
