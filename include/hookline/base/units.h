/* Quantities as people write them. Errors show a right example. Any thread. */
#pragma once

#include "hookline/base/buf.h"
#include "hookline/base/error.h"

struct units_text {
    char text[40];
};

/* Decimal digits with an optional sign. */
bool units_parse_integer(struct span text, int64_t *number, struct error *error);

/* A finite decimal such as "0.5", in any locale. */
bool units_parse_decimal(struct span text, double *number, struct error *error);

/* "500ms", "1.5s", "1h30m", "3d", or "0"; at most 100 years. Another bare number is refused. */
bool units_parse_duration(struct span text, int64_t *duration_ms, struct error *error);

/* "512", "512B", "512KiB", "1MiB", "2GiB". */
bool units_parse_size(struct span text, int64_t *size_bytes, struct error *error);

/* "5", "0.5", "5/s", "30/m", "100/h". */
bool units_parse_rate(struct span text, double *per_second, struct error *error);

/* Each gives a short text that parses back to the same value: "1h30m", "64KiB", "30/m". */
struct units_text units_format_duration(int64_t duration_ms);
struct units_text units_format_size(int64_t size_bytes);
struct units_text units_format_rate(double per_second);
