/* Checks and repairs for text that comes from outside. Any thread. */
#pragma once

#include "hookline/base/buf.h"

bool text_is_utf8(struct span text);

/* True if it holds a C0 control character, NUL and tab included, or DEL. */
bool text_has_control(struct span text);

/* NULL equals only NULL. */
bool text_equals(const char *left, const char *right);

/* Appends valid UTF-8 with no NUL: each other byte becomes U+FFFD. */
void text_append_repaired(struct buf *out, struct span text);

/* As text_append_repaired, but shows control characters, C1 included, as escapes such as \n and
 * \x1b, so that the text cannot steer a terminal or forge a line. */
void text_append_printable(struct buf *out, struct span text);

/* Appends lower-case hex digits. */
void text_append_hex(struct buf *out, const void *data, size_t size);

/* Takes pairs of hex digits in either case. On false nothing is appended. */
bool text_decode_hex(struct buf *out, struct span text);

/* Edit distance, ignoring case, for "did you mean" hints. Looks at the first 64 bytes only. */
int text_distance(const char *left, const char *right);
