/* The log's own thread. Any thread adds lines to one buffer while this one writes the other. */
#include "log_writer.h"

#include "hookline/base/thread.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 1 << 20,
    HURRY_BYTES = BUFFER_BYTES / 4,
    KEPT_BYTES = 64 << 10,
    GATHER_MS = 10,
    STOP_MS = 1000,
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t thread;
    void (*report_drops)(int64_t lines);
    struct buf pending;
    struct buf writing; /* the thread's own */
    bool running;
    bool idle;
    bool stopping;
    bool torn; /* the last write stopped inside a line */
    int64_t reported_lines;
    _Atomic int64_t dropped_lines;
} writer = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static struct timespec deadline_after(clockid_t clock, int64_t delay_ms)
{
    struct timespec now;
    clock_gettime(clock, &now);
    int64_t nanoseconds = now.tv_nsec + delay_ms * 1000000;
    return (struct timespec){now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

/* Returns how much was written. Another process may have made the descriptor non-blocking. */
static size_t write_fully(struct span text)
{
    size_t done = 0;
    while (done < text.size) {
        ssize_t written = write(STDERR_FILENO, text.data + done, text.size - done);
        if (written > 0) {
            done += (size_t)written;
        } else if (written < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (written == 0 || errno != EINTR) {
            break;
        }
    }
    return done;
}

/* Counts as dropped the lines that do not get out whole. */
static bool write_lines(struct span lines)
{
    if (writer.torn) {
        writer.torn = write_fully(span_of("\n")) == 0;
    }
    size_t done = writer.torn ? 0 : write_fully(lines);
    if (done > 0) {
        writer.torn = lines.data[done - 1] != '\n';
    }
    for (size_t i = done; i < lines.size; i++) {
        if (lines.data[i] == '\n') {
            writer.dropped_lines++;
        }
    }
    return done == lines.size;
}

/* Swaps the buffers once there are lines; false means stop. It first lets lines gather, so that
 * under load nobody has to wake it and one write carries many. Then it sleeps with no timeout. */
static bool take_batch(void)
{
    struct timespec deadline = deadline_after(CLOCK_MONOTONIC, GATHER_MS);
    pthread_mutex_lock(&writer.lock);
    int status = 0;
    while (status == 0 && !writer.stopping && writer.pending.size < HURRY_BYTES) {
        status = pthread_cond_clockwait(&writer.wake, &writer.lock, CLOCK_MONOTONIC, &deadline);
    }
    while (!writer.stopping && writer.pending.size == 0) {
        writer.idle = true;
        pthread_cond_wait(&writer.wake, &writer.lock);
    }
    struct buf batch = writer.pending;
    writer.pending = writer.writing;
    writer.writing = batch;
    writer.running = batch.size > 0;
    if (!writer.running) {
        buf_free(&writer.pending);
        buf_free(&writer.writing);
    }
    pthread_mutex_unlock(&writer.lock);
    return batch.size > 0;
}

/* True on the writer's thread, whose one report must get into even a full buffer. */
static _Thread_local bool is_writer;

static void *run(void *unused)
{
    is_writer = true;
    while (take_batch()) {
        bool written = write_lines(buf_span(&writer.writing));
        if (writer.writing.capacity > KEPT_BYTES) {
            buf_free(&writer.writing);
        }
        buf_clear(&writer.writing);
        int64_t dropped_lines = writer.dropped_lines;
        if (written && dropped_lines > writer.reported_lines) {
            writer.report_drops(dropped_lines - writer.reported_lines);
            writer.reported_lines = dropped_lines;
        }
    }
    return unused;
}

void log_writer_start(void (*report_drops)(int64_t lines))
{
    /* The thread takes no signal, so a closed pipe is a mere EPIPE. */
    pthread_mutex_lock(&writer.lock);
    if (!writer.running) {
        writer.report_drops = report_drops;
        writer.stopping = false;
        writer.thread = thread_start("log", run, NULL);
        writer.running = true;
    }
    pthread_mutex_unlock(&writer.lock);
}

void log_writer_stop(void)
{
    pthread_mutex_lock(&writer.lock);
    bool must_join = writer.running && !writer.stopping;
    writer.stopping = true;
    pthread_cond_signal(&writer.wake);
    pthread_mutex_unlock(&writer.lock);

    /* A stalled thread is left running, so that later lines still cost their caller no time. */
    struct timespec deadline = deadline_after(CLOCK_REALTIME, STOP_MS);
    if (must_join && pthread_timedjoin_np(writer.thread, NULL, &deadline) != 0) {
        pthread_detach(writer.thread);
    }
}

/* The bound is checked before the line is added, so a line of any size can get through. Returns
 * whether the thread must be woken. */
static bool enqueue(struct span line)
{
    size_t before = writer.pending.size;
    if (before >= BUFFER_BYTES && !is_writer) {
        writer.dropped_lines++;
        return false;
    }
    buf_append(&writer.pending, line.data, line.size);
    bool was_idle = writer.idle;
    writer.idle = false;
    return was_idle || (before < HURRY_BYTES && writer.pending.size >= HURRY_BYTES);
}

void log_writer_put(struct span line)
{
    bool must_wake = false;
    pthread_mutex_lock(&writer.lock);
    if (writer.running) {
        must_wake = enqueue(line);
    } else {
        write_lines(line);
    }
    pthread_mutex_unlock(&writer.lock);
    if (must_wake) {
        pthread_cond_signal(&writer.wake);
    }
}

int64_t log_writer_dropped_lines(void)
{
    return writer.dropped_lines;
}
