/* Turns a finished transfer into its result. Loop thread. */
#pragma once

#include "transfer.h"

/* `code` is ignored if the attempt has a fault of our own finding. The result lives until the
 * transfer's next attempt. */
const struct dispatch_result *result_build(struct transfer *transfer);
