/* Records each change to the database's files, and fails one to order. Runs on any thread.
 *
 * Writes, truncations, syncs and removals of files whose path starts with $SHIM_DISK_PREFIX are
 * appended to $SHIM_TRACE_FILE, from which a test works out what a power cut could leave. A sync is
 * only recorded, and with $SHIM_TRACE_NO_SYNC not even that.
 *
 * Counting all but removals from 1, number $SHIM_TRACE_FAIL_AT fails with EIO. With
 * $SHIM_TRACE_FAIL_ON, so does each one after it. Once a write has held the text
 * $SHIM_TRACE_FAIL_SYNC_OF, the next sync fails, and all that follows. */

#include "on_disk.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>

enum kind { WRITE, TRUNCATE, SYNC, REMOVE };

/* As read by tests/e2e/support/power.py. A write's bytes follow it. */
struct record {
    int64_t kind;
    int64_t failed;
    int64_t offset;
    int64_t size;
    char suffix[16];
};

static int trace = -1;

__attribute__((constructor)) static void open_trace(void)
{
    const char *path = getenv("SHIM_TRACE_FILE");
    trace = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (trace < 0) {
        abort();
    }
}

static bool must_fail(void)
{
    static atomic_long operations;
    const char *setting = getenv("SHIM_TRACE_FAIL_AT");
    if (!setting) {
        return false;
    }
    long first = strtol(setting, NULL, 10);
    long number = ++operations;
    return number == first || (number > first && getenv("SHIM_TRACE_FAIL_ON"));
}

static bool follows_marked_write(struct record record, const void *bytes)
{
    static atomic_bool marked;
    static atomic_bool failing;
    const char *mark = getenv("SHIM_TRACE_FAIL_SYNC_OF");
    if (mark && bytes && memmem(bytes, (size_t)record.size, mark, strlen(mark))) {
        marked = true;
    }
    if (marked && record.kind == SYNC) {
        failing = true;
    }
    return failing;
}

/* Returns whether the operation may go ahead, and sets errno if not. */
static bool admit(const char *path, struct record record, const void *bytes)
{
    const char *suffix = suffix_on_disk(path);
    if (!suffix) {
        return true;
    }
    (void)snprintf(record.suffix, sizeof record.suffix, "%s", suffix);
    record.failed = record.kind != REMOVE && (must_fail() || follows_marked_write(record, bytes));
    struct iovec parts[] = {{&record, sizeof record}, {(void *)bytes, (size_t)record.size}};
    if (writev(trace, parts, 2) < 0) {
        abort();
    }
    if (record.failed) {
        errno = EIO;
    }
    return !record.failed;
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
    struct record record = {.kind = WRITE, .offset = offset, .size = (int64_t)n};
    return admit(path_of(fd).text, record, buf) ? real(fd, buf, n, offset) : -1;
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return pwrite64(fd, buf, n, offset);
}

int ftruncate64(int fd, off64_t length)
{
    int (*real)(int, off64_t) = dlsym(RTLD_NEXT, "ftruncate64");
    struct record record = {.kind = TRUNCATE, .offset = length};
    return admit(path_of(fd).text, record, NULL) ? real(fd, length) : -1;
}

int ftruncate(int fd, off_t length)
{
    return ftruncate64(fd, length);
}

int fsync(int fd)
{
    if (getenv("SHIM_TRACE_NO_SYNC")) {
        return 0;
    }
    return admit(path_of(fd).text, (struct record){.kind = SYNC}, NULL) ? 0 : -1;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

int unlink(const char *name)
{
    int (*real)(const char *) = dlsym(RTLD_NEXT, "unlink");
    admit(name, (struct record){.kind = REMOVE}, NULL);
    return real(name);
}
