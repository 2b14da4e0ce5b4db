/* A message for a person that names the cause and the fix. It never holds a secret. */
#pragma once

#include <stdbool.h>

struct error {
    char text[512];
};

void error_write(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Both are false, so that a failing function can `return error_set(...)`. They are macros to let
 * the static analyser see that. error_wrap puts "CONTEXT: " before the message. */
#define error_set(error, ...) (error_write((error), __VA_ARGS__), error_failed())
#define error_wrap(error, ...) (error_prefix((error), __VA_ARGS__), error_failed())

static inline bool error_failed(void)
{
    return false;
}
