/* UTF-8 as RFC 3629 defines it, and the fast walk over a JSON string's content. Any thread. */
#include "utf8.h"

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
static bool second_byte_fits(unsigned char first, unsigned char second)
{
    switch (first) {
    case 0xe0:
        return second >= 0xa0;
    case 0xed:
        return second <= 0x9f;
    case 0xf0:
        return second >= 0x90;
    case 0xf4:
        return second <= 0x8f;
    default:
        return true;
    }
}

size_t utf8_character_size(const char *data, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)data;
    if (bytes[0] < 0x80) {
        return 1;
    }
    size_t needed = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || size < needed) {
        return 0;
    }
    for (size_t i = 1; i < needed; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
    }
    return second_byte_fits(bytes[0], bytes[1]) ? needed : 0;
}

size_t utf8_ascii_size(const char *data, size_t size)
{
    size_t at = 0;
    for (uint64_t word = 0; size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, data + at, sizeof word);
        if ((word & EACH_BYTE(0x80)) != 0) {
            break;
        }
    }
    while (at < size && (unsigned char)data[at] < 0x80) {
        at++;
    }
    return at;
}

/* Sets the top bit of each byte that is a control, a quote, a backslash or not ASCII. A borrow can
 * mark a later byte wrongly, but never one before the first true mark. */
static uint64_t mark_special_bytes(uint64_t word)
{
    uint64_t controls = word - EACH_BYTE(' ');
    uint64_t quotes = (word ^ EACH_BYTE('"')) - EACH_BYTE(1);
    uint64_t backslashes = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);
    return (word | controls | quotes | backslashes) & EACH_BYTE(0x80);
}

/* Counts the leading bytes that are not special, eight at a time. */
static size_t plain_size(const char *data, size_t size)
{
    size_t at = 0;
    for (uint64_t word = 0; size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, data + at, sizeof word);
        uint64_t marks = mark_special_bytes(le64toh(word));
        if (marks != 0) {
            return at + (size_t)__builtin_ctzll(marks) / 8;
        }
    }
    while (at < size && (mark_special_bytes((unsigned char)data[at]) & 0x80) == 0) {
        at++;
    }
    return at;
}

size_t utf8_json_safe_size(const char *data, size_t size)
{
    size_t at = 0;
    while (at < size) {
        at += plain_size(data + at, size - at);
        size_t wide = at < size ? utf8_character_size(data + at, size - at) : 0;
        if (wide < 2) {
            break;
        }
        at += wide;
    }
    return at;
}
