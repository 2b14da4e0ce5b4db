/* RFC 3339 times as milliseconds since 1970, whatever the time zone or locale. Any thread. */
#pragma once

#include "hookline/base/buf.h"
#include "hookline/base/error.h"

struct timestamp_text {
    char text[32];
};

/* Gives "2026-10-21T07:28:00.000Z". */
struct timestamp_text timestamp_format(int64_t at_ms);

/* Takes any offset, a fraction, and a space or "t" for the "T". A time without an offset is
 * ambiguous and is refused. */
bool timestamp_parse(struct span text, int64_t *at_ms, struct error *error);
