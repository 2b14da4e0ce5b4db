/* Loads settings for a test, and looks at the result. */
#pragma once

#include "hookline/base/mem.h"
#include "hookline/config/settings.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Both fail the test unless the text is accepted. Errors call the text "test.conf". */
struct settings *parse(const char *text);

/* Gives what `hookline check` would print. The caller frees it. */
char *show(const char *text);

void assert_contains(const char *text, const char *part);

/* The text must be refused with a message that starts at `line` and holds `part`. No message may
 * hold the word SECRET. */
struct refusal {
    const char *text;
    int line;
    const char *part;
};

void assert_refusals(const struct refusal *refusals, size_t count);
