/* Makes retries due now. Writer thread. */
#pragma once

#include "writer.h"

/* Finishes, at start, what revivals that the last run answered still owe their retries. */
void hurry_recover(struct writer *writer);
