/* A disk that fills up or fails to order. Runs on any thread.
 *
 * While the file $SHIM_DISK_FILE exists, statvfs reports its size as the free space. While it is
 * empty, writes that would grow a file whose path starts with $SHIM_DISK_PREFIX fail with ENOSPC.
 * While the file $SHIM_DISK_BROKEN exists, syncing such a file fails with EIO.
 */

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Negative while the disk is left as it is. */
static off_t free_bytes(void)
{
    const char *path = getenv("SHIM_DISK_FILE");
    struct stat control;
    return path && stat(path, &control) == 0 ? control.st_size : -1;
}

static bool is_on_the_disk(int fd)
{
    const char *prefix = getenv("SHIM_DISK_PREFIX");
    char proc_path[64];
    char target[PATH_MAX] = "";
    (void)snprintf(proc_path, sizeof proc_path, "/proc/self/fd/%d", fd);
    return prefix && readlink(proc_path, target, sizeof target - 1) > 0 &&
           strncmp(target, prefix, strlen(prefix)) == 0;
}

/* Sets errno if it refuses. */
static bool refuses_size(int fd, off64_t size_bytes)
{
    struct stat file;
    if (free_bytes() != 0 || !is_on_the_disk(fd) || fstat(fd, &file) != 0 ||
        size_bytes <= file.st_size) {
        return false;
    }
    errno = ENOSPC;
    return true;
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
    return refuses_size(fd, offset + (off64_t)n) ? -1 : real(fd, buf, n, offset);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return pwrite64(fd, buf, n, offset);
}

static int sync_through(const char *function, int fd)
{
    const char *broken = getenv("SHIM_DISK_BROKEN");
    if (broken && access(broken, F_OK) == 0 && is_on_the_disk(fd)) {
        errno = EIO;
        return -1;
    }
    int (*real)(int) = dlsym(RTLD_NEXT, function);
    return real(fd);
}

int fsync(int fd)
{
    return sync_through("fsync", fd);
}

int fdatasync(int fildes)
{
    return sync_through("fdatasync", fildes);
}

/* The two forms of statvfs fill structures of different types. */
#define REPORT_FREE_SPACE(report)                                                                  \
    do {                                                                                           \
        off_t bytes = free_bytes();                                                                \
        if (bytes >= 0) {                                                                          \
            (report)->f_bavail = (report)->f_bfree = (unsigned long)bytes / (report)->f_frsize;    \
        }                                                                                          \
    } while (0)

int statvfs(const char *file, struct statvfs *buf)
{
    int (*real)(const char *, struct statvfs *) = dlsym(RTLD_NEXT, "statvfs");
    if (real(file, buf) != 0) {
        return -1;
    }
    REPORT_FREE_SPACE(buf);
    return 0;
}

int statvfs64(const char *file, struct statvfs64 *buf)
{
    int (*real)(const char *, struct statvfs64 *) = dlsym(RTLD_NEXT, "statvfs64");
    if (real(file, buf) != 0) {
        return -1;
    }
    REPORT_FREE_SPACE(buf);
    return 0;
}
