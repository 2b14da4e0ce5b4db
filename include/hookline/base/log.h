/* Structured log lines on standard error. Any thread.
 *
 * Between log_start and log_stop a thread of its own writes them from a bounded buffer, so a
 * stalled reader costs lines, which are counted, and never time. Otherwise they go out at once. */
#pragma once

#include "hookline/base/buf.h"

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };
enum log_format { LOG_FORMAT_AUTO, LOG_FORMAT_JSON, LOG_FORMAT_TEXT };

void log_configure(enum log_level level, enum log_format format);
void log_start(void);

/* Writes what is buffered, but gives up on a stalled reader after about a second. */
void log_stop(void);
int64_t log_dropped_lines(void);

struct log_line {
    struct buf text;
    bool json;
};

/* Starts a line with "time", "level" and "message". False if the level is off; otherwise add
 * fields, then call log_end. */
bool log_begin(struct log_line *line, enum log_level level, const char *message);

/* Values are escaped for the format. A NULL one leaves the field out. */
void log_add_text(struct log_line *line, const char *name, const char *value);
void log_add_span(struct log_line *line, const char *name, struct span value);
void log_add_int(struct log_line *line, const char *name, int64_t value);

/* Cheaper, for an id, a hash or a name of Hookline's own making, which needs no escaping. */
void log_add_word(struct log_line *line, const char *name, const char *word);

/* `value` must be valid JSON on one line. */
void log_add_json(struct log_line *line, const char *name, const char *value);
void log_end(struct log_line *line);

/* A whole line with no further fields. */
void log_say(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
