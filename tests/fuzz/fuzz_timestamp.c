/* Times agree with strptime and timegm to the second, and print back to the same value. */
#include "fuzz.h"
#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/base/timestamp.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define YEAR_0_MS INT64_C(-62167219200000)
#define YEAR_10000_MS INT64_C(253402300800000)

static int64_t whole_seconds_by_libc(struct span text)
{
    char *copy = mem_copy(text.data, text.size);
    struct tm parts = {0};
    const char *rest = strptime(copy, "%Y-%m-%d", &parts);
    REQUIRE(rest != NULL);
    rest = strptime(rest + 1, "%H:%M:%S", &parts);
    REQUIRE(rest != NULL);
    rest += strspn(rest, ".,0123456789 ");
    REQUIRE(*rest == 'z' || strptime(rest, "%z", &parts) != NULL);
    free(copy);
    int64_t offset = parts.tm_gmtoff;
    return timegm(&parts) - offset;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = {(const char *)data, size};
    struct error error;
    int64_t at_ms = 0;
    if (!timestamp_parse(text, &at_ms, &error)) {
        fuzz_check_error(&error);
        return 0;
    }
    int64_t fraction_ms = at_ms - whole_seconds_by_libc(span_trim(text)) * SECOND_MS;
    REQUIRE(fraction_ms >= 0 && fraction_ms < SECOND_MS);

    /* An offset can carry a time past the years that have four digits. */
    int64_t again_ms = 0;
    REQUIRE(timestamp_parse(span_of(timestamp_format(at_ms).text), &again_ms, &error));
    REQUIRE(again_ms == at_ms || at_ms < YEAR_0_MS || at_ms >= YEAR_10000_MS);
    return 0;
}
