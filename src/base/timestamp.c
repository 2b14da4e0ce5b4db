/* RFC 3339 times. The calendar is computed here because gmtime_r takes a lock and reads the time
 * zone's files. Any thread. */
#include "hookline/base/timestamp.h"

#include "hookline/base/clock.h"
#include "hookline/base/number.h"

#include <string.h>

enum { LAST_YEAR = 9999, DAYS_IN_400_YEARS = 146097, DAYS_BEFORE_1970 = 719528 };

struct date {
    int year;
    int month;
    int day;
};

static int days_in_month(int year, int month)
{
    static const int DAYS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return DAYS[month - 1] + (month == 2 && leap);
}

/* Days count from the start of year 0, which was a leap year. */
static int days_before_year(int year)
{
    return year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
}

static int days_of(struct date date)
{
    int days = days_before_year(date.year) + date.day - 1;
    for (int month = 1; month < date.month; month++) {
        days += days_in_month(date.year, month);
    }
    return days;
}

static struct date date_of(int days)
{
    struct date date = {.year = (int)((int64_t)days * 400 / DAYS_IN_400_YEARS) + 1, .month = 1};
    while (days_before_year(date.year) > days) {
        date.year--;
    }
    date.day = days - days_before_year(date.year) + 1;
    while (date.month < 12 && date.day > days_in_month(date.year, date.month)) {
        date.day -= days_in_month(date.year, date.month++);
    }
    return date;
}

static char *write_field(char *out, int64_t value, int digits, char separator)
{
    for (int i = digits - 1; i >= 0; i--, value /= 10) {
        out[i] = (char)('0' + value % 10);
    }
    out[digits] = separator;
    return out + digits + 1;
}

struct timestamp_text timestamp_format(int64_t at_ms)
{
    const int64_t epoch_ms = DAYS_BEFORE_1970 * DAY_MS;
    const int64_t latest_ms = days_before_year(LAST_YEAR + 1) * DAY_MS - 1 - epoch_ms;
    int64_t total_ms = number_max(-epoch_ms, number_min(at_ms, latest_ms)) + epoch_ms;
    struct date date = date_of((int)(total_ms / DAY_MS));

    struct timestamp_text result = {{0}};
    char *out = write_field(result.text, date.year, 4, '-');
    out = write_field(out, date.month, 2, '-');
    out = write_field(out, date.day, 2, 'T');
    out = write_field(out, total_ms % DAY_MS / HOUR_MS, 2, ':');
    out = write_field(out, total_ms % HOUR_MS / MINUTE_MS, 2, ':');
    out = write_field(out, total_ms % MINUTE_MS / SECOND_MS, 2, '.');
    write_field(out, total_ms % SECOND_MS, 3, 'Z');
    return result;
}

static bool take_one_of(struct span *rest, const char *characters)
{
    if (rest->size == 0 || rest->data[0] == '\0' || strchr(characters, rest->data[0]) == NULL) {
        return false;
    }
    rest->data++;
    rest->size--;
    return true;
}

static bool take_field(struct span *rest, int digits, int highest, int *value)
{
    *value = 0;
    for (int i = 0; i < digits; i++) {
        if (!take_one_of(rest, "0123456789")) {
            return false;
        }
        *value = *value * 10 + (rest->data[-1] - '0');
    }
    return *value <= highest;
}

static bool take_date(struct span *rest, struct date *date)
{
    return take_field(rest, 4, LAST_YEAR, &date->year) && take_one_of(rest, "-") &&
           take_field(rest, 2, 12, &date->month) && date->month > 0 && take_one_of(rest, "-") &&
           take_field(rest, 2, days_in_month(date->year, date->month), &date->day) && date->day > 0;
}

/* Digits past the third are dropped. */
static bool take_fraction(struct span *rest, int64_t *time_ms)
{
    size_t before = rest->size;
    int digit = 0;
    for (int64_t scale_ms = 100; take_field(rest, 1, 9, &digit); scale_ms /= 10) {
        *time_ms += digit * scale_ms;
    }
    return rest->size < before;
}

/* Second 60, a leap second, counts as the start of the next minute. */
static bool take_time(struct span *rest, int64_t *time_ms)
{
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!take_field(rest, 2, 23, &hour) || !take_one_of(rest, ":") ||
        !take_field(rest, 2, 59, &minute) || !take_one_of(rest, ":") ||
        !take_field(rest, 2, 60, &second)) {
        return false;
    }
    *time_ms = hour * HOUR_MS + minute * MINUTE_MS + second * SECOND_MS;
    return !take_one_of(rest, ".") || take_fraction(rest, time_ms);
}

/* Takes "Z", "+02:00", and the "+0200" and "+02" that strftime and PostgreSQL print. */
static bool take_offset(struct span *rest, int64_t *offset_ms)
{
    if (take_one_of(rest, "Zz")) {
        return true;
    }
    bool west = take_one_of(rest, "-");
    int hours = 0;
    int minutes = 0;
    if (!(west || take_one_of(rest, "+")) || !take_field(rest, 2, 23, &hours)) {
        return false;
    }
    if ((take_one_of(rest, ":") || rest->size > 0) && !take_field(rest, 2, 59, &minutes)) {
        return false;
    }
    *offset_ms = (west ? -1 : 1) * (hours * HOUR_MS + minutes * MINUTE_MS);
    return true;
}

bool timestamp_parse(struct span text, int64_t *at_ms, struct error *error)
{
    struct span rest = span_trim(text);
    struct date date = {0};
    int64_t time_ms = 0;
    int64_t offset_ms = 0;
    if (!take_date(&rest, &date) || !take_one_of(&rest, "Tt ") || !take_time(&rest, &time_ms)) {
        return error_set(error, "expected an RFC 3339 time such as 2026-10-21T07:28:00Z");
    }
    if (!take_offset(&rest, &offset_ms) || rest.size > 0) {
        return error_set(error, "the time must end with its offset from UTC, as in "
                                "2026-10-21T07:28:00Z or 2026-10-21T09:28:00+02:00");
    }
    *at_ms = (days_of(date) - DAYS_BEFORE_1970) * DAY_MS + time_ms - offset_ms;
    return true;
}
