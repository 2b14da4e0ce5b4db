/* An endpoint's lifetime, and which events it subscribes to. Any thread. */
#include "hookline/model/endpoint.h"

#include "hookline/base/mem.h"
#include "hookline/model/endpoint_fields.h"

#include <stdlib.h>
#include <string.h>

struct endpoint *endpoint_new(void)
{
    struct endpoint *endpoint = mem_alloc(sizeof *endpoint);
    endpoint->state = ENDPOINT_ACTIVE;
    EACH_ENDPOINT_FIELD (field) {
        if (field->type == TYPE_RATE) {
            *(double *)endpoint_member(endpoint, field) = -1;
        }
    }
    return endpoint;
}

struct endpoint *endpoint_copy(const struct endpoint *endpoint)
{
    struct endpoint *copy = mem_alloc(sizeof *copy);
    *copy = *endpoint;
    EACH_ENDPOINT_FIELD (field) {
        if (endpoint_field_is_string(field)) {
            *(char **)endpoint_member(copy, field) = mem_copy_text(endpoint_text(endpoint, field));
        }
    }
    free(copy->keyring.secret); /* The current keys are fields too. */
    free(copy->keyring.signing_key);
    copy->keyring = keyring_copy(&endpoint->keyring);
    return copy;
}

void endpoint_free(struct endpoint *endpoint)
{
    if (endpoint == NULL) {
        return;
    }
    keyring_clear(&endpoint->keyring);
    EACH_ENDPOINT_FIELD (field) {
        if (endpoint_field_is_string(field)) {
            free(*(char **)endpoint_member(endpoint, field));
        }
    }
    free(endpoint);
}

const char *endpoint_state_name(enum endpoint_state state)
{
    static const char *const names[] = {
        [ENDPOINT_ACTIVE] = "active",
        [ENDPOINT_PAUSED] = "paused",
        [ENDPOINT_DISABLED] = "disabled",
        [ENDPOINT_DELETED] = "deleted",
    };
    return names[state];
}

static bool pattern_matches(struct span pattern, const char *type)
{
    if (pattern.data[pattern.size - 1] == '*') {
        return strncmp(type, pattern.data, pattern.size - 1) == 0;
    }
    return span_equals(pattern, type);
}

bool endpoint_subscribes(const char *event_types, const char *type)
{
    struct span patterns = span_of(event_types);
    struct span pattern;
    while (span_next_item(&patterns, ',', &pattern)) {
        if (pattern_matches(pattern, type != NULL ? type : "")) {
            return true;
        }
    }
    return event_types == NULL;
}

bool endpoint_listens(const char *channels, const char *event_channels)
{
    struct span own = span_of(channels);
    bool has_none = own.size == 0;
    for (struct span channel; span_next_item(&own, ',', &channel);) {
        struct span others = span_of(event_channels);
        for (struct span other; span_next_item(&others, ',', &other);) {
            if (other.size == channel.size && memcmp(other.data, channel.data, other.size) == 0) {
                return true;
            }
        }
    }
    return has_none;
}
