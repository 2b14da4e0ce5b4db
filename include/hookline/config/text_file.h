/* Reads small text files whole: the settings, secrets and certificates. Any thread. */
#pragma once

#include "hookline/base/buf.h"
#include "hookline/base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* Refuses UTF-16 and other binary data. */
bool text_file_check(struct span text, struct error *error);

/* Appends a checked file, less its byte order mark. The error does not name the file, since a
 * secret may have been put where its path belongs. */
bool text_file_read(const char *path, struct buf *out, struct error *error);
