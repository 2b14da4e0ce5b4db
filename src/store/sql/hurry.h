/* Makes retries due now. Writer thread. */
#pragma once

#include "writer.h"

/* Finishes what revivals still owe their retries, in partitions that this node takes over. */
void hurry_recover(struct writer *writer, uint64_t partitions);
