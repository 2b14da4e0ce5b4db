/* Borrowed bytes (span) and owned, growing bytes (buf). */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *data;
    size_t size;
};

/* NULL gives {NULL, 0}. */
struct span span_of(const char *text);
bool span_equals(struct span span, const char *text);
bool span_equals_nocase(struct span span, const char *text);
struct span span_trim(struct span span);

/* Cuts the next trimmed, non-empty item off a separated list. False when none is left. */
bool span_next_item(struct span *list, char separator, struct span *item);

/* A zeroed buf is empty. After any append, a NUL follows the data. */
struct buf {
    char *data;
    size_t size;
    size_t capacity;
};

/* The rare half of buf_reserve. The rest is inline, as an event takes some 200 small appends. */
void buf_grow(struct buf *buf, size_t extra);

static inline void buf_reserve(struct buf *buf, size_t extra)
{
    if (buf->data == NULL || extra >= buf->capacity - buf->size) {
        buf_grow(buf, extra);
    }
}

static inline void buf_append(struct buf *buf, const void *data, size_t size)
{
    buf_reserve(buf, size);
    if (size > 0) {
        memcpy(buf->data + buf->size, data, size);
    }
    buf->size += size;
    buf->data[buf->size] = '\0';
}

static inline void buf_append_text(struct buf *buf, const char *text)
{
    buf_append(buf, text, strlen(text));
}

static inline void buf_append_char(struct buf *buf, char character)
{
    buf_append(buf, &character, 1);
}

void buf_append_int(struct buf *buf, int64_t number);
void buf_printf(struct buf *buf, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Appends a quoted JSON string. Bytes that are not UTF-8 become U+FFFD. */
void buf_append_json_string(struct buf *buf, struct span text);

struct span buf_span(const struct buf *buf);

/* Empties the buffer but keeps its memory. */
void buf_clear(struct buf *buf);

/* Drops whatever follows the first `size` bytes. */
void buf_truncate(struct buf *buf, size_t size);

/* Hands the NUL-terminated data to the caller, never NULL, and leaves the buffer zeroed. */
char *buf_take(struct buf *buf);
void buf_free(struct buf *buf);
