/* Adds 2 ms to each sync, as a network volume would. Runs on any thread. */

#include <dlfcn.h>
#include <unistd.h>

enum { ADDED_US = 2000 };

static int sync_late(const char *function, int fd)
{
    int (*real)(int) = dlsym(RTLD_NEXT, function);
    usleep(ADDED_US);
    return real(fd);
}

int fsync(int fd)
{
    return sync_late("fsync", fd);
}

int fdatasync(int fildes)
{
    return sync_late("fdatasync", fildes);
}
