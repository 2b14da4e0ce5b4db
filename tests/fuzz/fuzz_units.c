/* Durations, sizes and rates print back to the same value; numbers agree with the C library. */
#include "fuzz.h"
#include "hookline/base/mem.h"
#include "hookline/base/units.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static void check_round_trip(struct span text,
                             bool (*parse)(struct span, int64_t *, struct error *),
                             struct units_text (*format)(int64_t))
{
    struct error error;
    int64_t value = 0;
    int64_t again = 0;
    if (!parse(text, &value, &error)) {
        fuzz_check_error(&error);
        return;
    }
    REQUIRE(value >= 0);
    REQUIRE(parse(span_of(format(value).text), &again, &error) && again == value);
}

static bool is_close(double left, double right)
{
    return fabs(left - right) <= 1e-14 * fabs(left) + 1e-300;
}

static void check_rate(struct span text)
{
    struct error error;
    double rate = 0;
    double again = 0;
    if (units_parse_rate(text, &rate, &error)) {
        REQUIRE(rate >= 0 && isfinite(rate));
        REQUIRE(units_parse_rate(span_of(units_format_rate(rate).text), &again, &error));

        /* Zero means no limit, so no other rate may print as it. */
        REQUIRE((again == 0) == (rate == 0));
        REQUIRE(is_close(rate, again) || fabs(rate - again) < 1e-18);
    }
}

static void check_numbers(struct span text)
{
    struct error error;
    struct span trimmed = span_trim(text);
    char *copy = mem_copy(trimmed.data, trimmed.size);
    char *end = NULL;
    int64_t integer = 0;
    if (units_parse_integer(text, &integer, &error)) {
        errno = 0;
        REQUIRE(strtoll(copy, &end, 10) == integer && errno == 0 && end == copy + trimmed.size);
    }
    double decimal = 0;
    if (units_parse_decimal(text, &decimal, &error)) {
        REQUIRE(is_close(strtod(copy, &end), decimal) && end == copy + trimmed.size);
    }
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = {(const char *)data, size};
    check_round_trip(text, units_parse_duration, units_format_duration);
    check_round_trip(text, units_parse_size, units_format_size);
    check_rate(text);
    check_numbers(text);
    return 0;
}
