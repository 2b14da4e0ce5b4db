/* Builds log lines, as JSON for programs or as text for people. Any thread. */
#include "hookline/base/log.h"

#include "hookline/base/clock.h"
#include "hookline/base/text.h"
#include "hookline/base/timestamp.h"
#include "log_writer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USUAL_LINE_BYTES = 767 };

static const struct {
    const char *json;
    const char *text;
    const char *priority; /* syslog's, as the journal reads it from the start of a line */
} LEVEL_NAMES[] = {
    [LOG_LEVEL_DEBUG] = {"debug", "DEBUG  ", "<7>"},
    [LOG_LEVEL_INFO] = {"info", "INFO   ", "<6>"},
    [LOG_LEVEL_WARNING] = {"warning", "WARNING", "<4>"},
    [LOG_LEVEL_ERROR] = {"error", "ERROR  ", "<3>"},
};

static _Atomic enum log_level lowest_level = LOG_LEVEL_INFO;
static _Atomic enum log_format chosen_format = LOG_FORMAT_AUTO;

static bool is_journal;

/* systemd names the journal's stream in a variable, which a redirected child would inherit too. */
static void look_for_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[sizeof "18446744073709551615:18446744073709551615"];
    if (journal != NULL && fstat(STDERR_FILENO, &status) == 0) {
        (void)snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev,
                       (uintmax_t)status.st_ino);
        is_journal = text_equals(journal, own);
    }
}

static void add_priority(struct log_line *line, enum log_level level)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_for_journal);
    if (is_journal) {
        buf_append_text(&line->text, LEVEL_NAMES[level].priority);
    }
}

static enum log_format resolve(enum log_format format)
{
    if (format != LOG_FORMAT_AUTO) {
        return format;
    }
    return isatty(STDERR_FILENO) ? LOG_FORMAT_TEXT : LOG_FORMAT_JSON;
}

void log_configure(enum log_level level, enum log_format format)
{
    lowest_level = level;
    chosen_format = resolve(format);
}

static void start_line(struct log_line *line, enum log_level level, const char *message)
{
    *line = (struct log_line){.json = resolve(chosen_format) == LOG_FORMAT_JSON};
    struct timestamp_text now = timestamp_format(clock_wall_ms());
    buf_reserve(&line->text, USUAL_LINE_BYTES);
    add_priority(line, level);
    if (line->json) {
        buf_append_text(&line->text, "{\"time\":\"");
        buf_append_text(&line->text, now.text);
        buf_append_char(&line->text, '"');
        log_add_word(line, "level", LEVEL_NAMES[level].json);
        log_add_text(line, "message", message);
    } else {
        buf_printf(&line->text, "%s %s ", now.text, LEVEL_NAMES[level].text);
        text_append_printable(&line->text, span_of(message));
    }
}

/* A gap in the log is reported at every level. */
static void report_drops(int64_t lines)
{
    struct log_line line;
    start_line(&line, LOG_LEVEL_WARNING,
               "log lines were dropped: standard error did not take them");
    log_add_int(&line, "dropped", lines);
    log_end(&line);
}

void log_start(void)
{
    log_writer_start(report_drops);
}

void log_stop(void)
{
    log_writer_stop();
}

int64_t log_dropped_lines(void)
{
    return log_writer_dropped_lines();
}

bool log_begin(struct log_line *line, enum log_level level, const char *message)
{
    if (level < lowest_level) {
        return false;
    }
    start_line(line, level, message);
    return true;
}

static void add_name(struct log_line *line, const char *name)
{
    buf_append_text(&line->text, line->json ? ",\"" : " ");
    buf_append_text(&line->text, name);
    buf_append_text(&line->text, line->json ? "\":" : "=");
}

static bool needs_quotes(struct span value)
{
    for (size_t i = 0; i < value.size; i++) {
        if (strchr(" \"\\=", value.data[i]) != NULL) {
            return true;
        }
    }
    return value.size == 0 || text_has_control(value);
}

/* Quotes a value that could pass for further fields. */
static void append_text_value(struct buf *out, struct span value)
{
    if (!needs_quotes(value)) {
        text_append_printable(out, value);
        return;
    }
    buf_append_char(out, '"');
    size_t start = 0;
    for (size_t i = 0; i < value.size; i++) {
        if (value.data[i] == '"' || value.data[i] == '\\') {
            text_append_printable(out, (struct span){value.data + start, i - start});
            buf_append_char(out, '\\');
            start = i;
        }
    }
    text_append_printable(out, (struct span){value.data + start, value.size - start});
    buf_append_char(out, '"');
}

void log_add_text(struct log_line *line, const char *name, const char *value)
{
    log_add_span(line, name, span_of(value));
}

void log_add_span(struct log_line *line, const char *name, struct span value)
{
    if (value.data == NULL) {
        return;
    }
    add_name(line, name);
    if (line->json) {
        buf_append_json_string(&line->text, value);
    } else {
        append_text_value(&line->text, value);
    }
}

void log_add_word(struct log_line *line, const char *name, const char *word)
{
    const char *quote = line->json ? "\"" : "";
    add_name(line, name);
    buf_append_text(&line->text, quote);
    buf_append_text(&line->text, word);
    buf_append_text(&line->text, quote);
}

void log_add_int(struct log_line *line, const char *name, int64_t value)
{
    add_name(line, name);
    buf_append_int(&line->text, value);
}

void log_add_json(struct log_line *line, const char *name, const char *value)
{
    if (value == NULL) {
        return;
    }
    add_name(line, name);
    if (line->json) {
        buf_append_text(&line->text, value);
    } else {
        text_append_printable(&line->text, span_of(value));
    }
}

void log_end(struct log_line *line)
{
    buf_append_text(&line->text, line->json ? "}\n" : "\n");
    log_writer_put(buf_span(&line->text));
    buf_free(&line->text);
}

void log_say(enum log_level level, const char *format, ...)
{
    if (level < lowest_level) {
        return;
    }
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);

    struct log_line line;
    start_line(&line, level, message.data);
    log_end(&line);
    buf_free(&message);
}
