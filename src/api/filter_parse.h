/* Reads a filter from a query string or a JSON object. Both take the same names and values. The
 * caller clears the filter, after a failure too. Loop thread. */
#pragma once

#include "call.h"
#include "hookline/store/filter.h"

#include <cJSON.h>

/* Asks for these rows' filters and then does call_check_query, so ask for the route's other
 * parameters first. On false the call has been answered. */
bool filter_parse_query(struct call *call, enum filter_rows rows, struct store_filter *filter);

/* `others` lists the members that the caller reads itself, and ends with NULL. Any further member
 * is refused. A null member is an absent one. */
bool filter_parse_object(const cJSON *object, enum filter_rows rows, const char *const *others,
                         struct store_filter *filter, struct problem *problem);
