/* Background threads. */
#pragma once

#include <pthread.h>

/* Starts a thread that takes no signals, which belong to the loop thread. `name` shows in top and
 * perf, and has at most 15 bytes. It aborts on failure, as mem.h does: the cause is the same. */
pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument);
