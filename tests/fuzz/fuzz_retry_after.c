/* Retry-After: the wait is within its bounds, seconds agree with strtod, and an HTTP date with
 * strptime. */
#include "fuzz.h"
#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/base/number.h"
#include "hookline/policy/retry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define HTTP_DATE "%a, %d %b %Y %H:%M:%S GMT"
#define NOW_MS INT64_C(1700000000000)
#define MAX_MS (36525 * DAY_MS)

static void check_seconds(const char *value, int64_t wait_ms)
{
    char *end = NULL;
    double seconds = strtod(value, &end);
    if (*end == '\0' && strspn(value, "0123456789.") == strlen(value)) {
        REQUIRE(fabs(fmin(seconds * 1000, (double)MAX_MS) - (double)wait_ms) < 1.01);
    }
}

/* Judges only dates that print back the same, as strptime takes much that is no HTTP date. */
static void check_date(const char *value, int64_t wait_ms)
{
    struct tm parts = {0};
    if (strptime(value, HTTP_DATE, &parts) == NULL || parts.tm_year < 0) {
        return;
    }
    int64_t at_ms = timegm(&parts) * SECOND_MS;
    char printed[64];
    if (strftime(printed, sizeof printed, HTTP_DATE, &parts) > 0 && strcmp(printed, value) == 0) {
        REQUIRE(wait_ms == number_max(0, number_min(at_ms - NOW_MS, MAX_MS)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *value = mem_copy(data, size);
    int64_t wait_ms = retry_after_ms(value, NOW_MS, MAX_MS);
    REQUIRE(wait_ms >= 0 && wait_ms <= MAX_MS);
    REQUIRE(retry_after_ms(value, NOW_MS, HOUR_MS) == number_min(wait_ms, HOUR_MS));
    check_seconds(value, wait_ms);
    check_date(value, wait_ms);
    free(value);
    return 0;
}
