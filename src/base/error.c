/* Error messages. They may quote any bytes, so they are made printable here, and one that is too
 * long is cut at a character's end. Any thread. */
#include "hookline/base/error.h"

#include "hookline/base/text.h"

#include <stdarg.h>
#include <string.h>

/* The message is built apart from the error, since an argument may point into the old one. */
static void replace_text(struct error *error, struct buf *message)
{
    struct buf shown = {0};
    text_append_printable(&shown, buf_span(message));
    size_t size = shown.size;
    if (size >= sizeof error->text) {
        size = sizeof error->text - 1;
        while (size > 0 && (shown.data[size] & 0xc0) == 0x80) {
            size--;
        }
    }
    memcpy(error->text, shown.data, size);
    error->text[size] = '\0';
    buf_free(&shown);
    buf_free(message);
}

void error_write(struct error *error, const char *format, ...)
{
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);
    replace_text(error, &message);
}

void error_prefix(struct error *error, const char *format, ...)
{
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);
    buf_printf(&message, ": %s", error->text);
    replace_text(error, &message);
}
