/* Tells the database's files, whose paths start with $SHIM_DISK_PREFIX, from all others. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct path {
    char text[PATH_MAX];
};

static inline struct path path_of(int fd)
{
    char link[64];
    struct path path = {""};
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path.text, sizeof path.text - 1) > 0 ? path : (struct path){""};
}

/* What follows the prefix, or NULL for any other file. */
static inline const char *suffix_on_disk(const char *path)
{
    const char *prefix = getenv("SHIM_DISK_PREFIX");
    return prefix && strncmp(path, prefix, strlen(prefix)) == 0 ? path + strlen(prefix) : NULL;
}
