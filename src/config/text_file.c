/* Reads a whole text file of bounded size. Any thread. */
#include "hookline/config/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FILE_MIB = 16, CHUNK_BYTES = 4096 };

bool text_file_check(struct span text, struct error *error)
{
    if (text.size > 0 && memchr(text.data, '\0', text.size) != NULL) {
        return error_set(error, "the file is UTF-16 or binary; save it as UTF-8");
    }
    return true;
}

static bool read_all(FILE *file, struct buf *out, struct error *error)
{
    char chunk[CHUNK_BYTES];
    size_t size = sizeof chunk;
    for (bool first = true; size == sizeof chunk; first = false) {
        size = fread(chunk, 1, sizeof chunk, file);
        size_t mark = first && size >= 3 && memcmp(chunk, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
        buf_append(out, chunk + mark, size - mark);
        if (out->size > (size_t)MAX_FILE_MIB << 20) {
            return error_set(error, "the file is larger than %d MiB", MAX_FILE_MIB);
        }
    }
    return !ferror(file) || error_set(error, "cannot read the file: %s", strerror(errno));
}

bool text_file_read(const char *path, struct buf *out, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return error_set(error, "cannot read the file: %s", strerror(errno));
    }
    bool read = read_all(file, out, error);
    (void)fclose(file);
    return read && text_file_check(buf_span(out), error);
}
