/* What the endpoint commands share. */
#pragma once

#include "hookline/base/buf.h"

#define ENDPOINTS "/v1/endpoints"

/* Prints "TITLE ID", then how the endpoint is set up. */
void endpoint_print_definition(const char *title, struct span endpoint);

/* True for a member, named with its quotes, that the API shows but does not take. */
bool endpoint_is_read_only(struct span quoted_name);
