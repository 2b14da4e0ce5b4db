/* Finds a compiled-in file by its path. Any thread. */
#include "hookline/web/assets.h"

#include "hookline/base/mem.h"

#include <string.h>

static const struct {
    const char *path;
    const unsigned char *bytes;
    size_t size;
} FILES[] = {
#include "web.inc"
};

static const struct {
    const char *extension;
    const char *content_type;
} TYPES[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".json", "application/json"},
    {".svg", "image/svg+xml"},
};

static const char *content_type_of(const char *path)
{
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension != NULL && i < COUNT_OF(TYPES); i++) {
        if (strcmp(extension, TYPES[i].extension) == 0) {
            return TYPES[i].content_type;
        }
    }
    return "application/octet-stream";
}

bool web_asset_find(const char *path, struct web_asset *asset)
{
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        if (strcmp(path, FILES[i].path) == 0) {
            asset->content = (struct span){(const char *)FILES[i].bytes, FILES[i].size};
            asset->content_type = content_type_of(path);
            return true;
        }
    }
    return false;
}
