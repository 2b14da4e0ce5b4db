/* A disk that fills up or fails to order, for the database's files. Runs on any thread.
 *
 * While the file $SHIM_DISK_FILE exists, its size is the free space. While $SHIM_DISK_CAPACITY
 * does, its size is what the database's files may take together. statvfs reports the free space,
 * and a write that needs more fails with ENOSPC. While the link $SHIM_DISK_BROKEN exists, syncing
 * the file that it points to fails with EIO.
 */

#include "on_disk.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Negative if there is no such file. */
static off_t size_of(const char *path)
{
    struct stat file;
    return path && stat(path, &file) == 0 ? file.st_size : -1;
}

static off_t used_bytes(void)
{
    static const char *const SUFFIXES[] = {"", "-wal", "-shm", "-reserve"};
    off_t total_bytes = 0;
    for (size_t i = 0; i < sizeof SUFFIXES / sizeof SUFFIXES[0]; i++) {
        struct path path;
        (void)snprintf(path.text, sizeof path.text, "%s%s", getenv("SHIM_DISK_PREFIX"),
                       SUFFIXES[i]);
        off_t size_bytes = size_of(path.text);
        total_bytes += size_bytes > 0 ? size_bytes : 0;
    }
    return total_bytes;
}

/* Negative while the disk is left as it is. */
static off_t free_bytes(void)
{
    off_t capacity_bytes = size_of(getenv("SHIM_DISK_CAPACITY"));
    if (capacity_bytes < 0) {
        return size_of(getenv("SHIM_DISK_FILE"));
    }
    off_t left_bytes = capacity_bytes - used_bytes();
    return left_bytes > 0 ? left_bytes : 0;
}

/* Sets errno if it refuses. */
static bool refuses_size(int fd, off64_t size_bytes)
{
    struct stat file;
    off_t room_bytes = free_bytes();
    if (room_bytes < 0 || !suffix_on_disk(path_of(fd).text) || fstat(fd, &file) != 0 ||
        size_bytes <= file.st_size + room_bytes) {
        return false;
    }
    errno = ENOSPC;
    return true;
}

static bool is_broken(int fd)
{
    const char *link = getenv("SHIM_DISK_BROKEN");
    struct stat target;
    struct stat file;
    return link && stat(link, &target) == 0 && suffix_on_disk(path_of(fd).text) &&
           fstat(fd, &file) == 0 && target.st_ino == file.st_ino;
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
    if (is_broken(fd)) {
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
