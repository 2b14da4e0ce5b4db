/* Owned, growing bytes. Any thread. */
#include "hookline/base/buf.h"

#include "ascii.h"
#include "hookline/base/mem.h"
#include "utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_CAPACITY = 64 };

void buf_grow(struct buf *buf, size_t extra)
{
    /* On overflow, ask for the impossible, so that the allocator aborts. */
    size_t needed = extra < SIZE_MAX - buf->size ? buf->size + extra + 1 : SIZE_MAX;
    size_t doubled = buf->capacity < MIN_CAPACITY ? MIN_CAPACITY : buf->capacity * 2;
    buf->capacity = needed > doubled ? needed : doubled;
    buf->data = mem_resize(buf->data, buf->capacity, 1);
    buf->data[buf->size] = '\0';
}

void buf_append_int(struct buf *buf, int64_t number)
{
    char digits[sizeof "-9223372036854775808"];
    size_t start = sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0) {
        digits[--start] = '-';
    }
    buf_append(buf, digits + start, sizeof digits - start);
}

void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    buf_reserve(buf, 0);
    size_t room = buf->capacity - buf->size;
    int printed = vsnprintf(buf->data + buf->size, room, format, arguments);
    size_t size = printed > 0 ? (size_t)printed : 0;
    if (size >= room) {
        buf_reserve(buf, size);
        vsnprintf(buf->data + buf->size, size + 1, format, again);
    }
    va_end(again);
    buf->size += size;
    buf->data[buf->size] = '\0';
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

static void append_json_escape(struct buf *buf, unsigned char byte)
{
    static const char *const SHORT_FORMS[0x80] = {
        ['"'] = "\\\"", ['\\'] = "\\\\", ['\n'] = "\\n", ['\r'] = "\\r", ['\t'] = "\\t",
    };
    if (byte >= 0x80) {
        buf_append_text(buf, UTF8_REPLACEMENT);
    } else if (SHORT_FORMS[byte] != NULL) {
        buf_append_text(buf, SHORT_FORMS[byte]);
    } else {
        buf_append_text(buf, "\\u00");
        buf_append_char(buf, ASCII_HEX_DIGITS[byte >> 4]);
        buf_append_char(buf, ASCII_HEX_DIGITS[byte & 0xf]);
    }
}

void buf_append_json_string(struct buf *buf, struct span text)
{
    buf_reserve(buf, text.size + 2);
    buf_append_char(buf, '"');
    size_t at = 0;
    while (at < text.size) {
        size_t safe = utf8_json_safe_size(text.data + at, text.size - at);
        buf_append(buf, text.data + at, safe);
        at += safe;
        if (at < text.size) {
            append_json_escape(buf, (unsigned char)text.data[at++]);
        }
    }
    buf_append_char(buf, '"');
}

struct span buf_span(const struct buf *buf)
{
    return (struct span){buf->data, buf->size};
}

void buf_clear(struct buf *buf)
{
    buf_truncate(buf, 0);
}

void buf_truncate(struct buf *buf, size_t size)
{
    if (size < buf->size) {
        buf->size = size;
        buf->data[size] = '\0';
    }
}

char *buf_take(struct buf *buf)
{
    buf_reserve(buf, 0);
    char *data = buf->data;
    *buf = (struct buf){0};
    return data;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
