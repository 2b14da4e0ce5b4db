/* Loads settings for a test, and looks at the result. */
#include "support.h"

#include <stdio.h>
#include <string.h>

struct settings *parse(const char *text)
{
    struct error error;
    struct settings *settings = settings_parse("test.conf", span_of(text), &error);
    if (settings == NULL) {
        fail_msg("refused: %s\n%s", error.text, text);
    }
    return settings;
}

char *show(const char *text)
{
    struct settings *settings = parse(text);
    struct buf shown = {0};
    settings_format(settings, &shown);
    settings_free(settings);
    return buf_take(&shown);
}

void assert_contains(const char *text, const char *part)
{
    if (strstr(text, part) == NULL) {
        fail_msg("\"%s\" is not in: %s", part, text);
    }
}

void assert_refusals(const struct refusal *refusals, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct error error;
        if (settings_parse("test.conf", span_of(refusals[i].text), &error) != NULL) {
            fail_msg("accepted: %s", refusals[i].text);
        }
        char place[32];
        snprintf(place, sizeof place, "test.conf:%d: ", refusals[i].line);
        assert_contains(error.text, place);
        assert_contains(error.text, refusals[i].part);
        if (strstr(error.text, "SECRET") != NULL) {
            fail_msg("a secret is in: %s", error.text);
        }
    }
}
