/* The pieces of a URL as they were written, found without parsing or allocating. Any thread. */
#pragma once

#include "hookline/base/buf.h"

struct url_parts {
    struct span root;     /* all that comes before the path */
    struct span userinfo; /* without the "@" */
    struct span host;     /* with the port */
    struct span path;
    struct span query; /* without the "?" */
};

/* A piece that is absent is empty. "//host/path" is taken too. */
struct url_parts url_parts_of(const char *url);
