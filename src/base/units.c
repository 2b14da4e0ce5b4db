/* Quantities as people write them. Errors never repeat the text, which could be a secret that was
 * put in the wrong place. Any thread. */
#include "hookline/base/units.h"

#include "ascii.h"
#include "hookline/base/clock.h"
#include "hookline/base/mem.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define MAX_DURATION_MS (36525 * DAY_MS)
#define MAX_SIZE_BYTES 0x1p63

/* Past these a rate cannot be printed back; a tiny one would show as 0, which means no limit. */
#define MIN_RATE 1e-9
#define MAX_RATE 1e15

enum { MAX_RATE_DECIMALS = 18 };

/* Each table runs from the largest unit to the smallest, and ends with a NULL name. */
struct unit {
    const char *name;
    int64_t factor;
};

static const struct unit DURATION_UNITS[] = {
    {"d", DAY_MS}, {"h", HOUR_MS}, {"m", MINUTE_MS}, {"s", SECOND_MS}, {"ms", 1}, {NULL, 0},
};
static const struct unit SIZE_UNITS[] = {
    {"TiB", INT64_C(1) << 40}, {"GiB", 1 << 30}, {"MiB", 1 << 20},
    {"KiB", 1 << 10},          {"B", 1},         {NULL, 0},
};
static const struct unit RATE_UNITS[] = {{"/h", 3600}, {"/m", 60}, {"/s", 1}, {NULL, 0}};

static struct span take(struct span *rest, size_t size)
{
    struct span taken = {rest->data, size};
    if (size > 0) {
        rest->data += size;
        rest->size -= size;
    }
    return taken;
}

static bool take_character(struct span *rest, char character)
{
    return rest->size > 0 && rest->data[0] == character && take(rest, 1).size > 0;
}

/* True if the sign is a minus. */
static bool take_sign(struct span *rest)
{
    return !take_character(rest, '+') && take_character(rest, '-');
}

/* Takes the leading run of digits, or of anything else. */
static struct span take_run(struct span *rest, bool of_digits)
{
    size_t size = 0;
    while (size < rest->size && ascii_is_digit(rest->data[size]) == of_digits) {
        size++;
    }
    return take(rest, size);
}

static long double append_digits(long double number, struct span digits)
{
    for (size_t i = 0; i < digits.size; i++) {
        number = number * 10 + (digits.data[i] - '0');
    }
    return number;
}

/* strtod would follow the locale, and take "inf", "0x1p3" and more. */
static bool take_decimal(struct span *rest, double *number)
{
    struct span whole = take_run(rest, true);
    bool has_point = take_character(rest, '.');
    struct span fraction = take_run(rest, true);
    long double scaled = append_digits(append_digits(0, whole), fraction);
    *number = (double)(scaled / powl(10, (long double)fraction.size));
    return (has_point ? fraction.size : whole.size) > 0 && isfinite(*number);
}

/* Zero if the name is unknown. Case matters only for durations, where "1M" could be a month. */
static int64_t factor_of(const struct unit *units, struct span name)
{
    name = span_trim(name);
    for (const struct unit *unit = units; unit->name != NULL; unit++) {
        if (units == DURATION_UNITS ? span_equals(name, unit->name)
                                    : span_equals_nocase(name, unit->name)) {
            return unit->factor;
        }
    }
    return 0;
}

/* Reads a number and an optional unit, and gives the unit's factor, or 0 on failure. */
static int64_t parse_quantity(struct span text, const struct unit *units, double *number)
{
    struct span rest = span_trim(text);
    if (!take_decimal(&rest, number)) {
        return 0;
    }
    return rest.size == 0 ? 1 : factor_of(units, rest);
}

bool units_parse_integer(struct span text, int64_t *number, struct error *error)
{
    struct span rest = span_trim(text);
    int sign = take_sign(&rest) ? -1 : 1;
    struct span digits = take_run(&rest, true);
    if (digits.size == 0 || rest.size > 0) {
        return error_set(error, "expected a whole number such as 10");
    }
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, sign * (digits.data[i] - '0'), &value)) {
            return error_set(error, "the number has too many digits");
        }
    }
    *number = value;
    return true;
}

bool units_parse_decimal(struct span text, double *number, struct error *error)
{
    struct span rest = span_trim(text);
    bool negative = take_sign(&rest);
    double value = 0;
    if (!take_decimal(&rest, &value) || rest.size > 0) {
        return error_set(error, "expected a number such as 2 or 0.5");
    }
    *number = negative ? -value : value;
    return true;
}

/* Adds up the parts of "1h30m". Their units must fall, which catches slips such as "1m30m". */
static bool sum_duration(struct span rest, double *total_ms)
{
    int64_t previous = INT64_MAX;
    do {
        double count = 0;
        if (!take_decimal(&rest, &count)) {
            return false;
        }
        int64_t factor = factor_of(DURATION_UNITS, take_run(&rest, false));
        if (factor == 0 || factor >= previous) {
            return false;
        }
        *total_ms += count * (double)factor;
        previous = factor;
    } while (rest.size > 0);
    return true;
}

bool units_parse_duration(struct span text, int64_t *duration_ms, struct error *error)
{
    double total_ms = 0;
    text = span_trim(text);
    if (!span_equals(text, "0") && !sum_duration(text, &total_ms)) {
        return error_set(error, "expected a duration with a unit, such as 500ms, 30s, 1h30m or 3d");
    }
    if (total_ms > (double)MAX_DURATION_MS) {
        return error_set(error, "a duration can be at most 100 years (36525d)");
    }
    /* Zero often means "off", so a tiny duration must not round to it. */
    if (total_ms > 0 && total_ms < 1) {
        return error_set(error, "a duration must be 0, or at least 1ms");
    }
    *duration_ms = llround(total_ms);
    return true;
}

bool units_parse_size(struct span text, int64_t *size_bytes, struct error *error)
{
    double count = 0;
    int64_t factor = parse_quantity(text, SIZE_UNITS, &count);
    double total_bytes = count * (double)factor;
    if (factor == 0 || (factor == 1 && count != floor(count))) {
        return error_set(error, "expected a size such as 512B, 64KiB, 1MiB or 2GiB");
    }
    if (total_bytes >= MAX_SIZE_BYTES) {
        return error_set(error, "the size is too large");
    }
    *size_bytes = (int64_t)ceil(total_bytes);
    return true;
}

bool units_parse_rate(struct span text, double *per_second, struct error *error)
{
    double count = 0;
    int64_t seconds = parse_quantity(text, RATE_UNITS, &count);
    if (seconds == 0) {
        return error_set(error, "expected a rate such as 5/s, 30/m or 100/h");
    }
    double rate = count / (double)seconds;
    if (rate > MAX_RATE || (count > 0 && rate < MIN_RATE)) {
        return error_set(error, "the rate is too %s; 0 means no limit",
                         rate > MAX_RATE ? "large" : "small");
    }
    *per_second = rate;
    return true;
}

/* Appends less than a minute, as "500ms" or "1.5s". */
static void append_seconds(struct buf *out, int rest_ms)
{
    if (rest_ms < SECOND_MS) {
        buf_printf(out, "%dms", rest_ms);
        return;
    }
    buf_printf(out, "%d%s", rest_ms / 1000, rest_ms % 1000 == 0 ? "" : ".");
    for (int fraction = rest_ms % 1000; fraction > 0; fraction = fraction % 100 * 10) {
        buf_append_int(out, fraction / 100);
    }
    buf_append_char(out, 's');
}

struct units_text units_format_duration(int64_t duration_ms)
{
    struct buf text = {0};
    buf_append_text(&text, duration_ms < 0 ? "-" : "");
    uint64_t rest_ms = duration_ms < 0 ? -(uint64_t)duration_ms : (uint64_t)duration_ms;
    for (const struct unit *unit = DURATION_UNITS; unit->factor >= MINUTE_MS; unit++) {
        uint64_t count = rest_ms / (uint64_t)unit->factor;
        rest_ms %= (uint64_t)unit->factor;
        if (count > 0) {
            buf_printf(&text, "%" PRIu64 "%s", count, unit->name);
        }
    }
    if (rest_ms > 0) {
        append_seconds(&text, (int)rest_ms);
    }
    struct units_text result;
    snprintf(result.text, sizeof result.text, "%s", duration_ms == 0 ? "0" : text.data);
    buf_free(&text);
    return result;
}

struct units_text units_format_size(int64_t size_bytes)
{
    struct units_text result = {"0"};
    const struct unit *unit = SIZE_UNITS;
    while (size_bytes % unit->factor != 0) {
        unit++;
    }
    if (size_bytes != 0) {
        snprintf(result.text, sizeof result.text, "%" PRId64 "%s", size_bytes / unit->factor,
                 unit->name);
    }
    return result;
}

/* Prints the digits and the point apart, since "%f" would follow the locale. */
static struct units_text print_rate(double per_second, const struct unit *unit, int decimals)
{
    struct units_text result;
    long double scale = powl(10, decimals);
    long double scaled = roundl((long double)per_second * (long double)unit->factor * scale);
    snprintf(result.text, sizeof result.text, "%.0Lf%s%.*" PRId64 "%s", floorl(scaled / scale),
             decimals > 0 ? "." : "", decimals, (int64_t)llroundl(fmodl(scaled, scale)),
             unit->name);
    return result;
}

struct units_text units_format_rate(double per_second)
{
    if (per_second == 0) {
        return (struct units_text){"0"};
    }
    const struct unit *smallest = &RATE_UNITS[COUNT_OF(RATE_UNITS) - 2];
    for (int decimals = 0; decimals < MAX_RATE_DECIMALS; decimals++) {
        for (size_t i = COUNT_OF(RATE_UNITS) - 1; i-- > 0;) {
            struct units_text text = print_rate(per_second, &RATE_UNITS[i], decimals);
            struct error error;
            double parsed = 0;
            if (units_parse_rate(span_of(text.text), &parsed, &error) && parsed == per_second) {
                return text;
            }
        }
    }
    return print_rate(per_second, smallest, MAX_RATE_DECIMALS);
}
