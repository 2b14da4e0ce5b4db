/* What the tests of the delivery rules share. */
#pragma once

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/policy/retry.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

void assert_mentions(const struct error *error, const char *text);
struct status_set statuses(const char *text);

/* The documented defaults, but with no jitter, so that delays are exact. */
struct retry_policy plain_policy(void);
