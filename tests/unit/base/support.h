/* What the tests of base share. */
#pragma once

#include "hookline/base/buf.h"
#include "hookline/base/mem.h"
#include "hookline/base/rng.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* A literal with any NULs that it holds. */
#define BYTES(literal) ((struct span){(literal), sizeof(literal) - 1})

#define REPLACEMENT "\xef\xbf\xbd"

/* Checks the size and the closing NUL too, then frees the buffer. */
void expect_text(struct buf *buf, const char *expected);
void expect_mention(const char *text, const char *part);

/* A copy with no byte to spare, so that a sanitizer sees any read past it. Free its data. */
struct span exact_copy(struct span text);

/* Appends up to `most` pieces that are hard on escaping: controls, quotes, good and bad UTF-8. */
void append_awkward_text(struct buf *out, struct rng *rng, int most);
