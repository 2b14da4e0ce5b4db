/* Carries finished log lines to standard error. Any thread. */
#pragma once

#include "hookline/base/buf.h"

/* `report_drops` runs on the writer's thread once writing works again, and may log. */
void log_writer_start(void (*report_drops)(int64_t lines));
void log_writer_stop(void);

/* `line` ends with its only newline. */
void log_writer_put(struct span line);
int64_t log_writer_dropped_lines(void);
