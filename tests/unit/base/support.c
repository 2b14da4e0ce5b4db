/* What the tests of base share. */
#include "support.h"

void expect_text(struct buf *buf, const char *expected)
{
    assert_string_equal(buf->data, expected);
    assert_int_equal(buf->size, strlen(expected));
    buf_free(buf);
}

void expect_mention(const char *text, const char *part)
{
    if (strstr(text, part) == NULL) {
        fail_msg("\"%s\" is not in \"%s\"", part, text);
    }
}

struct span exact_copy(struct span text)
{
    char *copy = mem_alloc(text.size);
    if (text.size > 0) {
        memcpy(copy, text.data, text.size);
    }
    return (struct span){copy, text.size};
}

void append_awkward_text(struct buf *out, struct rng *rng, int most)
{
    static const char *const PIECES[] = {
        "a", "plain text", "\"", "\\", "\n", "\x1b", "\x7f", "é", "€", "😀", "\xc2\x9b", "\xe2\x82",
    };
    buf_reserve(out, 0);
    for (int64_t left = rng_between(rng, 0, most); left > 0; left--) {
        size_t pick = (size_t)rng_between(rng, 0, COUNT_OF(PIECES));
        if (pick < COUNT_OF(PIECES)) {
            buf_append_text(out, PIECES[pick]);
        } else {
            buf_append_char(out, (char)rng_next(rng));
        }
    }
}
