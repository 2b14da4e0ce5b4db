/* Checks and repairs for text that comes from outside. Any thread. */
#include "hookline/base/text.h"

#include "ascii.h"
#include "hookline/base/number.h"
#include "utf8.h"

#include <string.h>

enum { DISTANCE_MAX_BYTES = 64 };

bool text_is_utf8(struct span text)
{
    size_t at = utf8_ascii_size(text.data, text.size);
    while (at < text.size) {
        size_t size = utf8_character_size(text.data + at, text.size - at);
        if (size == 0) {
            return false;
        }
        at += size;
        at += utf8_ascii_size(text.data + at, text.size - at);
    }
    return true;
}

bool text_has_control(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (ascii_is_control(text.data[i])) {
            return true;
        }
    }
    return false;
}

bool text_equals(const char *left, const char *right)
{
    return left == NULL || right == NULL ? left == right : strcmp(left, right) == 0;
}

void text_append_repaired(struct buf *out, struct span text)
{
    buf_reserve(out, text.size);
    for (size_t at = 0; at < text.size;) {
        size_t size = text.data[at] == 0 ? 0 : utf8_character_size(text.data + at, text.size - at);
        if (size == 0) {
            buf_append_text(out, UTF8_REPLACEMENT);
            at++;
        } else {
            buf_append(out, text.data + at, size);
            at += size;
        }
    }
}

static void append_control(struct buf *out, unsigned char code)
{
    static const char *const SHORT_FORMS[' '] = {['\n'] = "\\n", ['\r'] = "\\r", ['\t'] = "\\t"};
    if (code < ' ' && SHORT_FORMS[code] != NULL) {
        buf_append_text(out, SHORT_FORMS[code]);
    } else {
        buf_append_text(out, "\\x");
        text_append_hex(out, &code, 1);
    }
}

void text_append_printable(struct buf *out, struct span text)
{
    buf_reserve(out, text.size);
    for (size_t at = 0; at < text.size;) {
        const unsigned char *bytes = (const unsigned char *)text.data + at;
        size_t size = utf8_character_size(text.data + at, text.size - at);
        bool is_c1 = size == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0;
        if (size == 0) {
            buf_append_text(out, UTF8_REPLACEMENT);
            size = 1;
        } else if (is_c1 || ascii_is_control(bytes[0])) {
            append_control(out, bytes[size - 1]);
        } else {
            buf_append(out, bytes, size);
        }
        at += size;
    }
}

void text_append_hex(struct buf *out, const void *data, size_t size)
{
    const unsigned char *bytes = data;
    buf_reserve(out, size * 2);
    for (size_t i = 0; i < size; i++) {
        out->data[out->size++] = ASCII_HEX_DIGITS[bytes[i] >> 4];
        out->data[out->size++] = ASCII_HEX_DIGITS[bytes[i] & 0xf];
    }
    out->data[out->size] = '\0';
}

bool text_decode_hex(struct buf *out, struct span text)
{
    size_t start = out->size;
    for (size_t at = 0; at < text.size; at += 2) {
        int high = ascii_hex_value(text.data[at]);
        int low = at + 1 < text.size ? ascii_hex_value(text.data[at + 1]) : -1;
        if (high < 0 || low < 0) {
            buf_truncate(out, start);
            return false;
        }
        buf_append_char(out, (char)(high << 4 | low));
    }
    return true;
}

/* Levenshtein's algorithm, keeping one row of the table. */
int text_distance(const char *left, const char *right)
{
    int left_size = (int)strnlen(left, DISTANCE_MAX_BYTES);
    int right_size = (int)strnlen(right, DISTANCE_MAX_BYTES);
    int row[DISTANCE_MAX_BYTES + 1];
    for (int j = 0; j <= DISTANCE_MAX_BYTES; j++) {
        row[j] = j;
    }
    for (int i = 0; i < left_size; i++) {
        int diagonal = row[0];
        row[0] = i + 1;
        for (int j = 0; j < right_size; j++) {
            int replaced = diagonal + (ascii_lower(left[i]) != ascii_lower(right[j]));
            diagonal = row[j + 1];
            row[j + 1] = (int)number_min(replaced, number_min(row[j], row[j + 1]) + 1);
        }
    }
    return row[right_size];
}
