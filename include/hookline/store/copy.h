/* Moves a stopped SQLite installation into PostgreSQL. It blocks, and needs no open store. */
#pragma once

#include "hookline/base/error.h"

#include <stdint.h>

struct store_copy {
    const char *from; /* a file's path */
    const char *to;   /* a URL that database_url_check has passed */

    /* Called for each row. Returning false gives up. */
    bool (*on_progress)(void *context, int64_t copied_rows, int64_t total_rows);
    void *context;

    /* Results. */
    int64_t tables;
    int64_t rows;
    int64_t pending;
    int64_t dead_letters;
};

/* One transaction, which commits only if each table has as many rows on both sides. The file is
 * only read. */
bool store_copy(struct store_copy *copy, struct error *error);
