/* The results of one statement that were asked for ahead of need, found by their parameters. */
#pragma once

#include "link.h"

#include "hookline/base/map.h"

/* Returns where the result must go, or NULL if one is expected already. */
PGresult **expected_add(struct map *expected, const struct parameters *parameters, bool lasting);

/* Returns a result for the caller to clear, after waiting for it, or NULL if none was expected. */
PGresult *expected_take(struct map *expected, const struct parameters *parameters,
                        struct link *link);

void expected_forget(struct map *expected, struct link *link);
