/* Recognises a Hookline database, and brings its schema up to date. */
#pragma once

#include "../sql/sql.h"

/* Refuses a foreign, corrupt or newer database. It only reads. */
bool migrate_check(struct sql *sql, struct error *error);

/* Applies the missing migrations inside the caller's transaction. */
void migrate_apply(struct sql *sql);
