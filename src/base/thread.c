/* Starts background threads. Any thread. */
#include "hookline/base/thread.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument)
{
    /* A new thread inherits the mask, so no signal can reach it before it could set its own. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0) {
        (void)fputs("hookline: cannot start a thread\n", stderr);
        abort();
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(thread, name);
    return thread;
}
