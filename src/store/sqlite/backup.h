/* A consistent copy of the running database. Backup thread. */
#pragma once

#include "files.h"

#include "hookline/store/retention.h"

#include <stdatomic.h>

/* Sets the request's results, or on false its error. It gives up once `interrupted` is set. */
bool backup_make(const struct files *files, atomic_bool *interrupted, struct store_backup *backup);
