/* Steps the wall clock and leaves the monotonic clocks alone. Runs on any thread.
 *
 * The file $SHIM_CLOCK_FILE holds the offset in seconds, as one native int64_t. It is mapped, so a
 * step takes effect at once and reading the clock stays cheap. */

#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static int (*real_clock_gettime)(clockid_t, struct timespec *);
static const volatile int64_t *offset_s;

__attribute__((constructor)) static void map_offset(void)
{
    const char *path = getenv("SHIM_CLOCK_FILE");
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        abort();
    }
    offset_s = mmap(NULL, sizeof *offset_s, PROT_READ, MAP_SHARED, file, 0);
    if (offset_s == MAP_FAILED) {
        abort();
    }
    close(file);
    real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    /* Other libraries' constructors may run before ours. */
    if (!real_clock_gettime) {
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    }
    int status = real_clock_gettime(clock_id, tp);
    if (status == 0 && (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE)) {
        tp->tv_sec += *offset_s;
    }
    return status;
}

int gettimeofday(struct timeval *tv, void *tz)
{
    (void)tz;
    struct timespec now = {0};
    int status = clock_gettime(CLOCK_REALTIME, &now);
    *tv = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return status;
}

time_t time(time_t *timer)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    if (timer) {
        *timer = now.tv_sec;
    }
    return now.tv_sec;
}
