/* The dashboard's files and the OpenAPI description, compiled in from src/web. Any thread. */
#pragma once

#include "hookline/base/buf.h"

struct web_asset {
    struct span content;
    const char *content_type;
};

/* `path` is relative to src/web, as in "views/overview.js". False if there is no such file. */
bool web_asset_find(const char *path, struct web_asset *asset);
