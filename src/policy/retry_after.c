/* Reads Retry-After. libcurl's own reading takes an ISO time's year for a number of seconds, and
 * differs between versions. Any thread. */
#include "hookline/policy/retry.h"

#include "hookline/base/clock.h"
#include "hookline/base/number.h"
#include "hookline/base/timestamp.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>

enum { MAX_DATE_BYTES = 64 };

/* Digits, perhaps with a fraction. It stops counting past `max_ms`, so no length overflows. */
static bool read_seconds(struct span text, int64_t max_ms, int64_t *wait_ms)
{
    size_t at = 0;
    *wait_ms = 0;
    for (; at < text.size && isdigit((unsigned char)text.data[at]); at++) {
        *wait_ms = number_min((*wait_ms * 10) + ((text.data[at] - '0') * SECOND_MS), max_ms);
    }
    if (at < text.size && text.data[at] == '.') {
        int64_t place_ms = SECOND_MS;
        for (at++; at < text.size && isdigit((unsigned char)text.data[at]); at++) {
            place_ms /= 10;
            *wait_ms += (text.data[at] - '0') * place_ms;
        }
    }
    return at == text.size;
}

/* An ISO time without an offset is taken as UTC, like every other time in HTTP. */
static bool read_iso_time(struct span text, int64_t *at_ms)
{
    struct error ignored;
    char in_utc[MAX_DATE_BYTES + sizeof "Z"];
    (void)snprintf(in_utc, sizeof in_utc, "%.*sZ", (int)text.size, text.data);
    return timestamp_parse(text, at_ms, &ignored) ||
           timestamp_parse(span_of(in_utc), at_ms, &ignored);
}

/* Gives a time long past if the value is no date. */
static int64_t read_date_ms(const char *value)
{
    struct span text = span_trim(span_of(value));
    int64_t at_ms = 0;
    if (text.size > MAX_DATE_BYTES || read_iso_time(text, &at_ms)) {
        return at_ms;
    }
    /* Every HTTP date opens with a weekday. libcurl would find one in "-20301021" too. */
    int64_t at_s = isalpha((unsigned char)text.data[0]) ? curl_getdate(value, NULL) : 0;

    /* It also takes a year of ten digits. */
    return number_max(0, number_min(at_s, INT64_MAX / SECOND_MS)) * SECOND_MS;
}

int64_t retry_after_ms(const char *value, int64_t wall_ms, int64_t max_ms)
{
    int64_t wait_ms = 0;
    if (value != NULL && !read_seconds(span_trim(span_of(value)), max_ms, &wait_ms)) {
        wait_ms = read_date_ms(value) - wall_ms;
    }
    return number_max(0, number_min(wait_ms, max_ms));
}
