/* The byte-level steps shared by everything that checks or escapes text. Any thread. */
#pragma once

#include <stddef.h>

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The size of the character that starts `data`, or 0 if it is not well formed. `size` is not 0. */
size_t utf8_character_size(const char *data, size_t size);

/* How many leading bytes a JSON string can hold as they are: well-formed characters other than the
 * quote, the backslash and the C0 controls. */
size_t utf8_json_safe_size(const char *data, size_t size);

/* Counts the leading ASCII bytes, eight at a time. */
size_t utf8_ascii_size(const char *data, size_t size);
