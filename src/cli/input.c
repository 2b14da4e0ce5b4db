/* Reads whole files and standard input, up to a limit. Main thread. */
#include "input.h"

#include "hookline/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MAX_INPUT_MIB = 256, CHUNK_BYTES = 64 * 1024 };

const char *input_name(const char *path)
{
    return text_equals(path, "-") ? "standard input" : path;
}

static bool read_all(int descriptor, struct buf *out, struct error *error)
{
    char chunk[CHUNK_BYTES];
    for (;;) {
        ssize_t size = read(descriptor, chunk, sizeof(chunk));
        if (size < 0) {
            return error_set(error, "%s", strerror(errno));
        }
        if (out->size + (size_t)size > (size_t)MAX_INPUT_MIB << 20) {
            return error_set(error, "it is larger than %d MiB", MAX_INPUT_MIB);
        }
        buf_append(out, chunk, (size_t)size);
        if (size == 0) {
            return true;
        }
    }
}

bool input_read(const char *path, struct buf *out, struct error *error)
{
    int descriptor = text_equals(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return error_set(error, "cannot read %s: %s", input_name(path), strerror(errno));
    }
    bool complete = read_all(descriptor, out, error);
    close(descriptor);
    return complete || error_wrap(error, "cannot read %s", input_name(path));
}

bool input_read_secret(const char *path, struct buf *out, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct buf file = {0};
    bool found = input_read(path, &file, error);
    if (found) {
        size_t mark_size = strlen(byte_order_mark);
        size_t skipped = strncmp(file.data, byte_order_mark, mark_size) == 0 ? mark_size : 0;
        struct span secret = span_trim((struct span){file.data + skipped, file.size - skipped});
        buf_append(out, secret.data, secret.size);
        found = secret.size > 0 || error_set(error, "%s is empty", input_name(path));
    }
    buf_free(&file);
    return found;
}

bool input_secret_flag(const struct args *args, struct buf *out, struct error *error)
{
    const char *secret = args_value(args, "secret");
    const char *path = args_value(args, "secret-file");
    if (secret != NULL && path != NULL) {
        return error_set(error, "give --secret or --secret-file, not both");
    }
    if (secret != NULL) {
        buf_append_text(out, secret);
    }
    return path == NULL || input_read_secret(path, out, error);
}
