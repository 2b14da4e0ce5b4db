/* Steps the clocks. Runs on any thread.
 *
 * The file $SHIM_CLOCK_FILE holds an offset in seconds for each, as a native int64_t. It is mapped,
 * so a step takes effect at once and reading the clock stays cheap. */

#include <dlfcn.h>
#include <endian.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* The machine's date, a PostgreSQL server's as the daemon reads it, and the time since boot. */
enum { WALL, SERVER, MONOTONIC, OFFSET_COUNT };

static int (*real_clock_gettime)(clockid_t, struct timespec *);
static char *(*real_get_value)(const void *, int, int);
static char *(*real_column_name)(const void *, int);
static const volatile int64_t *offset_s;

__attribute__((constructor)) static void map_offset(void)
{
    const char *path = getenv("SHIM_CLOCK_FILE");
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        abort();
    }
    offset_s = mmap(NULL, OFFSET_COUNT * sizeof *offset_s, PROT_READ, MAP_SHARED, file, 0);
    if (offset_s == MAP_FAILED) {
        abort();
    }
    close(file);
    real_get_value = dlsym(RTLD_NEXT, "PQgetvalue");
    real_column_name = dlsym(RTLD_NEXT, "PQfname");
    real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
}

static int64_t offset_of_s(clockid_t clock_id)
{
    switch (clock_id) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
        return offset_s[WALL];
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_MONOTONIC_RAW:
        return offset_s[MONOTONIC];
    default:
        return 0;
    }
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    /* Other libraries' constructors may run before ours. */
    if (!real_clock_gettime) {
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    }
    int status = real_clock_gettime(clock_id, tp);
    if (status == 0) {
        tp->tv_sec += offset_of_s(clock_id);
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

/* libpq's, without its header. */
/* NOLINTNEXTLINE(readability-identifier-naming) */
char *PQgetvalue(const void *result, int row, int column);

char *PQgetvalue(const void *result, int row, int column)
{
    static _Thread_local uint64_t stepped;
    char *value = real_get_value(result, row, column);
    if (strcmp(real_column_name(result, column), "server_clock_ms") != 0) {
        return value;
    }
    memcpy(&stepped, value, sizeof stepped);
    stepped = htobe64(be64toh(stepped) + (uint64_t)(offset_s[SERVER] * 1000));
    return (char *)&stepped;
}
