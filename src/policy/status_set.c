/* Sets of HTTP statuses, as `retry_on` and `success_on` list them. Any thread. */
#include "hookline/policy/retry.h"

#include <ctype.h>

enum { FIRST_STATUS = 100, LAST_STATUS = 599, CLASS_SIZE = 100, DIGITS = 3 };

struct status_range {
    int first;
    int last;
};

bool status_set_has(const struct status_set *set, int status)
{
    int capacity = (int)sizeof set->bits * 8;
    return status >= 0 && status < capacity && ((set->bits[status / 64] >> (status % 64)) & 1) != 0;
}

/* Gives 0 unless the first three bytes are digits. */
static int read_status(const char *text)
{
    int status = 0;
    for (size_t i = 0; i < DIGITS; i++) {
        if (!isdigit((unsigned char)text[i])) {
            return 0;
        }
        status = (status * 10) + (text[i] - '0');
    }
    return status;
}

/* Gives a range outside the statuses if the item is malformed. */
static struct status_range read_range(struct span item)
{
    if (item.size == DIGITS && span_equals_nocase((struct span){item.data + 1, 2}, "xx")) {
        int first = (item.data[0] - '0') * CLASS_SIZE;
        return (struct status_range){first, first + CLASS_SIZE - 1};
    }
    if (item.size == DIGITS) {
        return (struct status_range){read_status(item.data), read_status(item.data)};
    }
    if (item.size == DIGITS + 1 + DIGITS && item.data[DIGITS] == '-') {
        return (struct status_range){read_status(item.data), read_status(item.data + DIGITS + 1)};
    }
    return (struct status_range){0, 0};
}

bool status_set_parse(struct span text, struct status_set *set, struct error *error)
{
    struct status_set parsed = {0};
    struct span item;
    while (span_next_item(&text, ',', &item)) {
        struct status_range range = read_range(item);
        if (range.first < FIRST_STATUS || range.last > LAST_STATUS || range.first > range.last) {
            return error_set(error, "must list statuses from 100 to 599, such as 408,500-504,5xx");
        }
        for (int status = range.first; status <= range.last; status++) {
            parsed.bits[status / 64] |= UINT64_C(1) << (status % 64);
        }
    }
    *set = parsed;
    return true;
}

/* The run of members that starts at `first`, up to the end of its class. */
static struct status_range find_run(const struct status_set *set, int first)
{
    int last = first;
    while ((last + 1) % CLASS_SIZE != 0 && status_set_has(set, last + 1)) {
        last++;
    }
    return (struct status_range){first, last};
}

static void append_range(struct buf *out, struct status_range range)
{
    if (range.last - range.first == CLASS_SIZE - 1) {
        buf_printf(out, "%dxx", range.first / CLASS_SIZE);
    } else if (range.last > range.first) {
        buf_printf(out, "%d-%d", range.first, range.last);
    } else {
        buf_append_int(out, range.first);
    }
}

void status_set_format(const struct status_set *set, struct buf *out)
{
    const char *separator = "";
    for (int status = FIRST_STATUS; status <= LAST_STATUS; status++) {
        if (status_set_has(set, status)) {
            struct status_range run = find_run(set, status);
            buf_append_text(out, separator);
            append_range(out, run);
            separator = ",";
            status = run.last;
        }
    }
}
