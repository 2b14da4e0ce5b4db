/* Splits a URL at its delimiters. Any thread. */
#include "url_parts.h"

#include <string.h>

static struct span until_any(const char *text, const char *delimiters)
{
    return (struct span){text, strcspn(text, delimiters)};
}

/* A proxy's URL may lack the scheme, and so start with its authority. */
static const char *skip_scheme(const char *url)
{
    const char *slash = url + strcspn(url, "/?#");
    bool has_scheme = slash == url ? strncmp(url, "//", 2) == 0 : slash[-1] == ':';
    return has_scheme ? slash + strspn(slash, "/") : url;
}

struct url_parts url_parts_of(const char *url)
{
    struct url_parts parts = {.host = until_any(skip_scheme(url), "/?#")};
    const char *end = parts.host.data + parts.host.size;
    parts.root = (struct span){url, (size_t)(end - url)};

    const char *at = memrchr(parts.host.data, '@', parts.host.size);
    if (at != NULL) {
        parts.userinfo = (struct span){parts.host.data, (size_t)(at - parts.host.data)};
        parts.host = (struct span){at + 1, (size_t)(end - at - 1)};
    }
    parts.path = until_any(end, "?#");
    if (end[parts.path.size] == '?') {
        parts.query = until_any(end + parts.path.size + 1, "#");
    }
    return parts;
}
