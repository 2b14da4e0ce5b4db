/* What the store's threads need from a database, whichever it is. */
#pragma once

#include "store/access/token_index.h"

#include "hookline/store/store.h"

struct notices {
    struct store_notice *items;
    size_t count;
    size_t capacity;
};

void notices_add(struct notices *notices, struct store_notice notice);

/* Frees them, with what they own, and leaves the list empty. */
void notices_free(struct notices *notices);

/* The requests of one transaction, on their way to a worker and back. */
struct commit_group {
    struct list link;
    struct list requests;
    struct list put_off; /* those that did not fit, and lead the next group */
    struct notices notices;
    struct token_changes tokens;
    struct store_summary summary;
};

struct backend;

struct backend *backend_open(const struct store_options *options, struct store_summary *summary,
                             struct error *error);
void backend_close(struct backend *backend);

/* Writer thread: runs the group as one transaction, and sets its results, notices and summary. */
void backend_write(struct backend *backend, struct commit_group *group);

/* Writer thread: upkeep between transactions, after the last one's results are on their way. */
void backend_tidy(struct backend *backend);

/* Reader thread: answers each request of the group. */
void backend_read(struct backend *backend, struct commit_group *group);

/* Backup thread: makes the copy that each request of the group asks for. */
void backend_copy(struct backend *backend, struct commit_group *group);

/* Any thread. The first makes copies fail from now on. */
void backend_interrupt(struct backend *backend);
struct store_disk backend_disk(struct backend *backend);
